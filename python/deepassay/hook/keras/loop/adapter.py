"""What the survey and the jobs of a script's own loop have in common."""

import weakref
from collections.abc import Sequence
from typing import Any

from deepassay.arrays import Array
from deepassay.hook.keras.adapter import KerasAdapter
from deepassay.hook.keras.backends import eagerly
from deepassay.hook.keras.data import pack
from deepassay.hook.keras.loop.chain import chain_model
from deepassay.hook.keras.loop.events import LayerCall, Listener
from deepassay.hook.keras.loop.graph import tensorflow
from deepassay.hook.keras.loop.observer import Observer
from deepassay.hook.keras.loop.probe import LoopPlan
from deepassay.hook.patching import Function, Patches
from deepassay.hook.places import Place, current_place
from deepassay.hook.session import USE_A_COMMAND, Fields, Session


class LoopAdapter(KerasAdapter, Listener):
    """Puts the model together and builds it, just before its first call under a tape."""

    def __init__(self, session: Session, keras: Any, plan: LoopPlan) -> None:
        super().__init__(session, keras)
        self.plan = plan
        self.model: Any = None
        self.members: list[Any] = []
        #: The model that the script last evaluated, which may be one that it loaded from a file.
        self.evaluated: Any = None
        #: The tf.data set that the script last began to iterate.
        self.dataset: Any = None
        self._made: list[weakref.ref[Any]] = []
        if len(plan.chain) > 1:
            Patches().wrap(keras.layers.Layer, "__init__", self._construct)

    def observe(self, listeners: Sequence[Listener]) -> None:
        self._observer = Observer(self.keras, listeners, lambda: self.is_inside, self._refuse)

    def stop_observing(self) -> None:
        self.is_inside = True
        self._observer.stop()

    def first_rows(self) -> list[Array]:
        """Returns inputs on which the model can be built."""
        raise NotImplementedError

    def training_begins(self) -> None:
        """Called once `model` is built, outside any graph."""
        raise NotImplementedError

    def has_trained(self) -> bool:
        return self.model is not None

    def fitting(self, original: Function, fit: Fields) -> Any:
        self.session.refuse(
            "it trains both in a loop of its own and with fit(), and only one training can be "
            f"tested. {USE_A_COMMAND}",
            current_place(),
        )

    def _refuse(self, reason: str, place: Place | None) -> None:
        self.session.refuse(f"{reason}. {USE_A_COMMAND}", place)

    def _construct(self, original: Function, layer: Any, *args: Any, **kwargs: Any) -> None:
        original(layer, *args, **kwargs)
        self._made.append(weakref.ref(layer))

    def dataset_opened(self, dataset: Any) -> None:
        self.dataset = dataset

    def layer_called(self, call: LayerCall) -> None:
        if call.layer.name != self.plan.chain[0]:
            return
        if not call.is_taped:
            self.note_evaluated(call.layer)
        elif self.model is None:
            with tensorflow().init_scope():
                self.begin_training(None)
                self._assemble(call.layer)
                self.training_begins()

    def note_evaluated(self, model: Any) -> None:
        is_whole = len(self.members) == 1 and self.model is self.members[0]
        if is_whole and model.name == self.plan.chain[0]:
            self.evaluated = model

    def _assemble(self, first: Any) -> None:
        made = {layer.name: layer for own in self._made if (layer := own()) is not None}
        self.members = [first, *(made[name] for name in self.plan.chain[1:])]
        # Each is built by itself, so that its weights get the names that the script's call gives.
        x = pack([part[:2].copy() for part in self.first_rows()], self.plan.keys)
        with eagerly():
            for member in self.members:
                x = member(x, training=False)
        self.session.draws.stop()
        is_whole = len(self.members) == 1 and self.plan.output_index is None
        self.model = self.evaluated = (
            first
            if is_whole and isinstance(first, self.keras.Model)
            else chain_model(self.keras, self.members, self.plan.output_index)
        )
