"""A loop's gradient accumulation, from the batches that each of its steps took."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from deepassay.hook.patching import Function
from deepassay.hook.pytorch.capture.monitors import Monitor
from deepassay.hook.pytorch.events import Listener, Pass
from deepassay.hook.pytorch.observer import Observer
from deepassay.hook.session import Fields
from deepassay.model_file import UnsupportedError

#: A batch is named by its epoch and its place in it.
Batch = tuple[int, int]


def _steps_of(lengths: Sequence[int], count: int, remainder: str) -> list[list[Batch]]:
    """Returns the batches of each step under one of the engine's rules."""
    steps: list[list[Batch]] = []
    pending: list[Batch] = []
    for epoch, length in enumerate(lengths):
        earlier = sum(lengths[:epoch]) if remainder == "continue" else 0
        pending = [] if remainder == "drop" else pending
        for place in range(length):
            pending.append((epoch, place))
            if (earlier + place + 1) % count == 0 or (
                remainder == "update" and place + 1 == length
            ):
                steps.append(pending)
                pending = []
    return steps


def describe_accumulation(steps: Sequence[Sequence[Batch]], lengths: Sequence[int]) -> Fields:
    """`lengths` counts each epoch's batches. Where they leave no remainder, it makes an update."""
    count = len(steps[0])
    for remainder in ("update", "drop", "carry", "continue"):
        if _steps_of(lengths, count, remainder) == list(map(list, steps)):
            return {"batches": count, "remainder": remainder}
    raise UnsupportedError("steps of the optimiser that take uneven numbers of backward passes")


class AccumulationWatch(Listener):
    """Notes which batches' gradients each step takes, and the loss of each batch."""

    def __init__(self, observer: Observer) -> None:
        self._observer = observer
        self._over: Pass | None = None
        self._pending: list[Batch] = []
        self._steps: list[list[Batch]] = []
        #: Each batch of each epoch has its loss and its number of rows.
        self._losses: list[list[tuple[float, int]]] = []
        self._factors: set[float | None] = set()

    @property
    def is_used(self) -> bool:
        return sum(map(len, self._losses)) > len(self._steps)

    def around_backward(self, backward: Function, loss: Any) -> Any:
        observer, last = self._observer, self._observer.propagated[-1]
        if not self._losses or last.over is not self._over:
            self._over = last.over
            self._losses.append([])
        if self._pending and not self._has_gradients():
            self._pending = []
        result = backward(loss)
        self._pending.append((len(self._losses) - 1, len(self._losses[-1])))
        self._losses[-1].append((observer.loss_value, len(last.tensors()[0])))
        factor = observer.loss_factor
        self._factors.add(factor and float(f"{factor / observer.loss_scale:.5g}"))
        return result

    def _has_gradients(self) -> bool:
        parameters = self._observer.network.module.parameters()
        return any(own.grad is not None and own.grad.any() for own in parameters)

    def stepped(self) -> None:
        self._steps.append(self._pending)
        self._pending = []

    def training_loss(self) -> Monitor:
        means = [
            [np.average(losses, weights=rows), np.mean(losses)]
            for losses, rows in (zip(*epoch, strict=True) for epoch in self._losses)
        ]
        return Monitor("loss", None, np.array(means))

    def describe(self) -> Fields:
        """Returns the keys of `training`. The engine divides by the number of batches itself."""
        lengths = [len(epoch) for epoch in self._losses]
        if lengths != [len(epoch.loader) for epoch in self._observer.epochs]:
            raise UnsupportedError(
                "several backward passes for each step of the optimiser, but not one for each batch"
            )
        accumulate = describe_accumulation(self._steps, lengths)
        factor, *others = self._factors
        if factor is None or factor < 0 or others:
            raise UnsupportedError(
                "accumulated gradients of a loss that is not always the same multiple of PyTorch's"
            )
        weight = float(f"{factor * accumulate['batches']:.4g}")
        return {"accumulate": accumulate, **({"loss_weight": weight} if weight != 1 else {})}

    def steps_by_batch(self) -> list[list[int]]:
        """For each batch of each epoch, this numbers the step whose settings hold for it."""
        epochs = []
        for epoch, losses in enumerate(self._losses):
            own = [
                (step[-1][1], number)
                for number, step in enumerate(self._steps)
                if step[-1][0] == epoch
            ]
            epochs.append(
                [
                    next((number for end, number in own if end >= place), own[-1][1])
                    for place in range(len(losses))
                ]
            )
        return epochs
