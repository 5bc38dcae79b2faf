"""Takes a PyTorch script's first steps, without dropout, and refuses what cannot be followed."""

from typing import Any, NoReturn

import numpy as np
import torch
from torch.nn import functional

from deepassay.arrays import to_array
from deepassay.hook import scope
from deepassay.hook.patching import Function
from deepassay.hook.places import Place, current_place
from deepassay.hook.pytorch.batches import row_keys
from deepassay.hook.pytorch.editing.loader import seed_training
from deepassay.hook.pytorch.events import Listener, Pass
from deepassay.hook.pytorch.layers import DROPOUTS
from deepassay.hook.pytorch.observer import Observer
from deepassay.hook.pytorch.recording.first_state import FirstState
from deepassay.hook.pytorch.recording.one_model import OneModel
from deepassay.hook.pytorch.sets import Sets
from deepassay.hook.samples import Samples
from deepassay.hook.session import CHECKED_STEPS, Fields
from deepassay.pytorch.builder import state_of

#: No loop accumulates gradients over more batches than this before its first step.
_MOST_BATCHES_OF_A_STEP = 1024


class Probe(Listener):
    is_classical = False

    def __init__(self, observer: Observer) -> None:
        self._observer, self._session = observer, observer.session
        self._first, self._sets = FirstState(observer), Sets(observer)
        observer.listeners += [
            OneModel(observer, self._sets, self.conclude),
            self._sets,
            self,
            self._first,
        ]
        #: These hold every batch that was propagated, and its loss.
        self._batches: list[Samples] = []
        self._losses: list[float] = []
        self._keys: list[bytes] = []
        self._backward_place: Place | None = None
        for name in DROPOUTS:
            observer.patches.wrap(functional, name, lambda _, input, *__, **___: input)
        observer.patches.wrap(
            functional,
            "scaled_dot_product_attention",
            lambda original, *args, **kwargs: original(
                *args[:4],
                *([0.0, *args[5:]] if len(args) > 4 else []),
                **{key: value for key, value in kwargs.items() if key != "dropout_p"},
            ),
        )

    def around_model(self, call: Function, model: Any, args: Any, kwargs: Fields) -> Any:
        if scope.has_boxes([*args, kwargs]):
            scope.refuse(self._session, scope.DETECTION, "its model is given boxes as targets")
        for module in model.modules():
            if isinstance(module, torch.nn.RNNBase):
                module.dropout = 0.0
        return call(args, kwargs)

    def around_backward(self, backward: Function, loss: Any) -> Any:
        self._backward_place = self._backward_place or current_place()
        result = backward(loss)
        inputs, target = self._sets.batch_of_step()
        # Rows that a loop augments by hand then differ from those that the survey will see.
        if not self._keys and not self._observer.network.has_loader:
            seed_training(self._session.seed)
        self._keys = row_keys(inputs)
        if self._observer.steps == 0 and not self._observer.optimizers and self._has_moved():
            self._observer.refuse(
                "it updates its weights by hand, with none of PyTorch's optimisers",
                self._backward_place,
            )
        if target is not None and self._session.job["capture"]:
            x = [to_array(tensor).copy() for tensor in inputs]
            self._batches.append(Samples(x, to_array(target).copy()))
            self._losses.append(self._observer.loss_value)
        if self._observer.steps == 0 and len(self._observer.propagated) > _MOST_BATCHES_OF_A_STEP:
            self.conclude()
        return result

    def _has_moved(self) -> bool:
        named = self._observer.network.module.named_parameters()
        start = self._first.state
        return not all(np.array_equal(to_array(own), start[name]) for name, own in named)

    def has_trained(self) -> bool:
        """A loop that only lacks its step is told so by `conclude`."""
        observer = self._observer
        if observer.steps > 0 or not observer.has_network():
            return observer.steps > 0
        # One that has no optimiser may want only the gradients.
        return bool(observer.optimizers) and not self._has_moved()

    def _drawn(self) -> dict[str, list[str]]:
        """The draws behind the trained parameters, and those behind other modules that it ran."""
        draws, network, start = self._session.draws, self._observer.network, self._first.state
        named = [pair for pair in network.module.named_parameters() if pair[0] in start]
        trained = draws.calls_behind(start[name] for name, own in named if own.requires_grad)
        others = draws.calls_behind(
            to_array(parameter)
            for other in self._observer.models
            if not any(other is part for part in network.parts().values())
            for parameter in other.parameters()
        )
        others -= draws.calls_behind(start.values()) if others else set()
        return {"draws/weights": sorted(trained), "draws/others": sorted(others)}

    def stepped(self) -> None:
        if self._observer.steps == CHECKED_STEPS:
            self.conclude()

    def pass_ended(self, over: Pass) -> None:
        if over.steps > 0:
            self.conclude()

    def conclude(self) -> NoReturn:
        observer = self._observer
        if observer.steps == 0:
            place = self._backward_place
            where = f" in line {place.line} of {place.file}" if place else ""
            self._session.refuse(
                f"it computes gradients, with backward(){where}, but never steps, so its weights "
                "stay as they started; call optimizer.step() after backward()"
            )
        arrays: dict[str, Any] = {f"before/{name}": own for name, own in self._first.state.items()}
        arrays.update(self._drawn())
        arrays["rows/keys"] = self._keys
        if self._batches and len({batch.y.shape[1:] for batch in self._batches}) == 1:
            first = Samples.joined(self._batches)
            after = state_of(observer.network.module)
            arrays.update({f"after/{name}": array for name, array in after.items()})
            arrays.update({f"check/x{i}": part for i, part in enumerate(first.x)})
            mean = np.average(self._losses, weights=[len(batch) for batch in self._batches])
            arrays.update({"check/y": first.y, "check/loss": [mean]})
        self._session.end_probe(arrays)
