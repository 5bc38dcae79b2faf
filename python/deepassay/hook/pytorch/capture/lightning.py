"""Lightning's EarlyStopping and ModelCheckpoint, with the logged values that they monitor."""

import importlib
import os
from collections.abc import Sequence
from typing import Any

import torch

from deepassay.hook.patching import Function, Patches
from deepassay.hook.pytorch.capture.monitors import Monitor, find_monitor
from deepassay.hook.pytorch.observer import Observer
from deepassay.hook.session import Fields
from deepassay.model_file import UnsupportedError

_PACKAGES = ("lightning.pytorch", "pytorch_lightning")


class LightningWatch:
    def __init__(self, trainer: Any, callbacks: Any, patches: Patches) -> None:
        self._trainer = trainer
        self._callbacks = callbacks
        self._logged: list[dict[str, float]] = []
        self._loaded: str | None = None
        self._was_stopped = False
        trainer.callbacks.append(
            callbacks.LambdaCallback(on_validation_end=self._validated, on_train_end=self._ended)
        )
        patches.wrap(torch, "load", self._load)

    @staticmethod
    def of(observer: Observer) -> "LightningWatch | None":
        """Returns None unless Lightning's Trainer runs the loop."""
        homes = {kind.__module__ for kind in type(observer.trainer).__mro__}
        for package in _PACKAGES:
            if f"{package}.trainer.trainer" in homes:
                callbacks = importlib.import_module(f"{package}.callbacks")
                return LightningWatch(observer.trainer, callbacks, observer.patches)
        return None

    def _validated(self, trainer: Any, _: Any) -> None:
        if trainer.state.fn == "fit":
            logged = trainer.callback_metrics.items()
            self._logged.append(
                {name: float(value) for name, value in logged if value.numel() == 1}
            )

    def _ended(self, trainer: Any, _: Any) -> None:
        self._was_stopped = trainer.should_stop

    def _load(self, original: Function, f: Any, *args: Any, **kwargs: Any) -> Any:
        path = f if isinstance(f, str | os.PathLike) else getattr(f, "name", None)
        self._loaded = os.path.realpath(path) if isinstance(path, str | os.PathLike) else None
        return original(f, *args, **kwargs)

    def _monitor_of(self, callback: Any, monitors: Sequence[Monitor]) -> tuple[Monitor, float]:
        name = type(callback).__name__
        if type(callback) not in (self._callbacks.EarlyStopping, self._callbacks.ModelCheckpoint):
            raise UnsupportedError(f"the callback {name}")
        values = [logged.get(callback.monitor, float("nan")) for logged in self._logged]
        found = find_monitor(
            values, [monitor for monitor in monitors if monitor.loader is not None]
        )
        if found is None or found[0].lower_is_better != (callback.mode == "min"):
            raise UnsupportedError(
                f"{name} on the {callback.mode} of '{callback.monitor}', which is not the lowest "
                "plain loss or the highest accuracy of a validation after each epoch"
            )
        return found

    def early_stopping(
        self, monitors: Sequence[Monitor], epochs: int
    ) -> tuple[Monitor, Fields] | None:
        """Returns what it monitors, and the keys of `training`. `epochs` counts those run."""
        trainer = self._trainer
        stoppers = trainer.early_stopping_callbacks
        if len(stoppers) > 1 or (self._was_stopped and not stoppers):
            raise UnsupportedError("a Trainer that is stopped by anything but one EarlyStopping")
        if not stoppers:
            return None
        stopper = stoppers[0]
        has_limits = (trainer.min_epochs or 0) > 1 or trainer.min_steps or trainer.max_steps != -1
        has_thresholds = (stopper.stopping_threshold, stopper.divergence_threshold) != (None, None)
        if has_limits or has_thresholds or trainer.max_epochs < 0:
            raise UnsupportedError(
                "EarlyStopping with a threshold, or with limits other than max_epochs"
            )
        is_scheduled = any(not config.reduce_on_plateau for config in trainer.lr_scheduler_configs)
        if is_scheduled and epochs < trainer.max_epochs:
            raise UnsupportedError(
                "a schedule whose later rates EarlyStopping kept from being seen"
            )
        monitor, factor = self._monitor_of(stopper, monitors)
        stopping = {
            "monitor": monitor.name,
            "patience": stopper.patience,
            "min_delta": abs(stopper.min_delta) / factor,
        }
        return monitor, {"epochs": trainer.max_epochs, "early_stopping": stopping}

    def loaded_checkpoint(self) -> Any:
        """Returns the ModelCheckpoint whose best file was the last that the script loaded."""
        for callback in self._trainer.checkpoint_callbacks:
            best = getattr(callback, "best_model_path", "")
            if best and os.path.realpath(best) == self._loaded:
                return callback
        return None

    def checkpoint_monitor(self, callback: Any, monitors: Sequence[Monitor]) -> Monitor | None:
        """Returns None for a checkpoint that is always the latest."""
        if callback.every_n_epochs != 1:
            raise UnsupportedError("a ModelCheckpoint that does not look after each epoch")
        return None if callback.monitor is None else self._monitor_of(callback, monitors)[0]
