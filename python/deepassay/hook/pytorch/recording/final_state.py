"""Keeps the weights that the script last evaluated, and tells whether it had restored them."""

from typing import Any

import torch

from deepassay.arrays import Array
from deepassay.hook.patching import Function
from deepassay.hook.pytorch.events import Evaluation, Listener
from deepassay.hook.pytorch.model import fingerprint
from deepassay.hook.pytorch.observer import Observer
from deepassay.pytorch.builder import state_of


class FinalState(Listener):
    def __init__(self, observer: Observer) -> None:
        self._observer = observer
        self._evaluated: dict[str, Array] | None = None
        self._is_restored = False
        #: The fingerprint of the weights after the last step, unless others were loaded since.
        self._stepped: tuple[float, ...] | None = None
        observer.patches.wrap(torch.nn.Module, "load_state_dict", self._on_load)

    def _on_load(self, original: Function, *args: Any, **kwargs: Any) -> Any:
        """The best weights may happen to be the last ones in this run, and not in others."""
        self._stepped = None
        return original(*args, **kwargs)

    def around_step(self, step: Function, optimizer: Any) -> Any:
        result = step()
        self._evaluated, self._stepped = None, fingerprint(self._observer.network.module)
        return result

    def evaluated(self, evaluation: Evaluation) -> None:
        network = self._observer.network
        model = network.module_of(evaluation.forward)
        self._evaluated = state_of(model)
        self._is_restored = model is not network.module or fingerprint(model) != self._stepped

    def is_restored(self) -> bool:
        """A script may also load its best weights after its last evaluation, only to save them."""
        return self._is_restored or self._stepped is None

    def state(self) -> dict[str, Array]:
        return self._evaluated or state_of(self._observer.network.module)
