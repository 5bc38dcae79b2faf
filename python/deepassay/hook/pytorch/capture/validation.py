"""Records the model's answers on the loaders that a loop evaluates after each of its epochs."""

import itertools
from typing import Any

from torch import nn

from deepassay.arrays import to_array
from deepassay.hook.pytorch.capture.monitors import Monitor, Validation, validation_monitors
from deepassay.hook.pytorch.events import Forward, Listener, Pass
from deepassay.hook.pytorch.feeds import Feed, find_feeds
from deepassay.hook.pytorch.loaders import (
    augmentation_of,
    batching_of,
    indices_of,
    irregularity_of,
    rows_of,
)
from deepassay.hook.pytorch.observer import Observer
from deepassay.hook.session import Fields

#: Beyond this, the answers are not kept, and what follows a validation falls back to the script.
_MOST_BYTES = 500_000_000


def has_same_rows(one: Any, other: Any) -> bool:
    """Scripts and libraries may make a loader anew for each pass."""
    if one is other:
        return True
    if one.dataset is not other.dataset or not hasattr(one.dataset, "__len__"):
        return False
    first, second = (indices_of(each.dataset, batching_of(each).sampler) for each in (one, other))
    return first == second


def modules_with_modes(model: nn.Module) -> set[str]:
    """Names the modules that compute otherwise in training than in evaluation."""
    return {
        name
        for name, module in model.named_modules()
        if "Dropout" in type(module).__name__ or "BatchNorm" in type(module).__name__
    }


class ValidationWatch(Listener):
    def __init__(self, observer: Observer) -> None:
        self._observer = observer
        self._validations: list[Validation] = []
        #: This is the pass of the last call, and its record if the engine can repeat it.
        self._latest: tuple[Pass | None, Validation | None] = (None, None)
        self._feeds: list[Feed] | None = None
        self._size = 0

    def model_called(self, forward: Forward) -> None:
        observer, over = self._observer, forward.over
        if observer.steps == 0 or over is None or over.steps > 0 or self._size > _MOST_BYTES:
            return
        if self._latest[0] is not over:
            self._latest = (over, self._open(forward, over))
        if (validation := self._latest[1]) is not None and self._feeds is not None:
            scores = observer.network.call.scores_in(forward.output)
            validation.outputs.append(to_array(scores.float()).reshape(len(scores), -1).copy())
            validation.labels.append(self._feeds[-1].of(forward.batch))
            self._size += validation.outputs[-1].nbytes + validation.labels[-1].nbytes

    def _open(self, forward: Forward, over: Pass) -> Validation | None:
        network = self._observer.network
        if forward.model is not network.module or network.loader() is None:
            return None
        first = network.forwards[0]
        if has_same_rows(over.loader, network.loader()) or len(forward.batch) != len(first.batch):
            return None
        self._feeds = self._feeds or find_feeds(
            network.inputs_of(first), network.target, first.batch
        )
        pairs = zip(self._feeds or [], network.inputs_of(forward), strict=False)
        is_fed = self._feeds and all(feed.gives(x, forward.batch) for feed, x in pairs)
        is_alike = all(
            own.shape[1:] == like.shape[1:]
            for own, like in zip(forward.batch, first.batch, strict=True)
        )
        has_scores = network.call.scores_in(forward.output) is not None
        if not (is_fed and is_alike and has_scores) or modules_with_modes(forward.model) & set(
            forward.training_modules
        ):
            return None
        self._validations.append(Validation(over.loader, self._observer.steps))
        return self._validations[-1]

    def monitors(self, training: Fields) -> list[Monitor]:
        """Call it once the observer has stopped, and the task is known."""
        observer = self._observer
        ends = list(itertools.accumulate(epoch.steps for epoch in observer.epochs))
        whole = [
            own for own in self._validations if sum(map(len, own.outputs)) == rows_of(own.loader)
        ]
        loaders: list[Any] = []
        for own in whole:
            if own.steps == ends[0] and not any(
                has_same_rows(own.loader, other) for other in loaders
            ):
                loaders.append(own.loader)
        monitors = []
        for loader in loaders:
            # A later pass after the same step may be one with restored weights.
            passes = {
                own.steps: own for own in reversed(whole) if has_same_rows(own.loader, loader)
            }
            if (
                sorted(passes) == ends
                and not irregularity_of(loader)
                and not augmentation_of(loader)
            ):
                monitors += validation_monitors(
                    [passes[end] for end in ends], training, observer.session.task
                )
        return monitors
