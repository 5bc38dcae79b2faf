"""PyTorch's ReduceLROnPlateau, with the value that the script gives it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch

from deepassay.hook.patching import Function
from deepassay.hook.pytorch.capture.monitors import Monitor, find_monitor
from deepassay.hook.pytorch.observer import Observer
from deepassay.hook.session import Fields
from deepassay.model_file import UnsupportedError

_USUAL_EPS = 1e-8


class _Call(NamedTuple):
    scheduler: Any
    #: The number of the optimiser's steps before it.
    steps: int
    value: float
    #: The first group's learning rate afterwards.
    rate: float


class PlateauWatch:
    def __init__(self, observer: Observer) -> None:
        self._calls: list[_Call] = []
        self._observer = observer
        observer.patches.wrap(torch.optim.lr_scheduler.ReduceLROnPlateau, "step", self._step)

    @property
    def is_used(self) -> bool:
        return bool(self._calls)

    def _step(
        self, original: Function, scheduler: Any, metrics: Any, *args: Any, **kwargs: Any
    ) -> Any:
        self._observer.session.surveyed["follows_plateau"] = True
        result = original(scheduler, metrics, *args, **kwargs)
        rate = float(scheduler.optimizer.param_groups[0]["lr"])
        value = metrics.detach() if isinstance(metrics, torch.Tensor) else metrics
        self._calls.append(_Call(scheduler, self._observer.steps, float(value), rate))
        return result

    def describe(
        self, monitors: Sequence[Monitor], ends: Sequence[int], rates: Sequence[Sequence[float]]
    ) -> tuple[Monitor, Fields, list[list[float]]]:
        """Returns what it monitors, its keys, and each epoch's value and factor on the rate.

        `ends` counts the steps up to each epoch's end, and `rates` has the first group's rate in
        each step of each epoch.
        """
        scheduler = self._calls[0].scheduler
        if type(scheduler) is not torch.optim.lr_scheduler.ReduceLROnPlateau:
            raise UnsupportedError(f"the scheduler {type(scheduler).__name__}")
        if [(call.scheduler, call.steps) for call in self._calls] != [
            (scheduler, end) for end in ends
        ]:
            raise UnsupportedError("a ReduceLROnPlateau that does not step once after each epoch")
        wanted = [rates[0][0], *(call.rate for call in self._calls)]
        if not wanted[0] or any(
            set(own) != {rate} for own, rate in zip(rates, wanted, strict=False)
        ):
            raise UnsupportedError("ReduceLROnPlateau beside another change of the learning rate")
        groups = scheduler.optimizer.param_groups
        is_uneven = len({float(group["lr"]) for group in groups}) > 1
        if (
            scheduler.eps != _USUAL_EPS
            or np.ptp(scheduler.min_lrs)
            or (is_uneven and scheduler.min_lrs[0])
        ):
            raise UnsupportedError(
                "ReduceLROnPlateau with an eps, or a min_lr for groups that differ"
            )
        found = find_monitor([call.value for call in self._calls], monitors)
        if found is None:
            raise UnsupportedError(
                "ReduceLROnPlateau on a value other than the plain loss or the accuracy"
            )
        monitor, factor = found
        keys = {
            "like_pytorch": True,
            "monitor": monitor.name,
            "mode": scheduler.mode,
            "factor": scheduler.factor,
            "patience": scheduler.patience,
            "min_delta": scheduler.threshold / (1 if scheduler.threshold_mode == "rel" else factor),
            "threshold_mode": scheduler.threshold_mode,
            "cooldown": scheduler.cooldown,
            "min_learning_rate": scheduler.min_lrs[0],
        }
        return monitor, keys, [[call.value / factor, call.rate / wanted[0]] for call in self._calls]
