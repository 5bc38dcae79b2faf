"""What a loop does beyond taking one step for each batch, as far as the engine can do it too."""

import contextlib
import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from deepassay.hook.patching import Function
from deepassay.hook.pytorch.capture.accumulation import AccumulationWatch
from deepassay.hook.pytorch.capture.augmentation import CapturedAugmentation, outline_now
from deepassay.hook.pytorch.capture.best_weights import OTHER_WEIGHTS, KeptEpoch, find_rule
from deepassay.hook.pytorch.capture.lightning import LightningWatch
from deepassay.hook.pytorch.capture.monitors import Monitor
from deepassay.hook.pytorch.capture.plateau import PlateauWatch
from deepassay.hook.pytorch.capture.rankings import ORDERS
from deepassay.hook.pytorch.capture.recipe import Recipe
from deepassay.hook.pytorch.capture.transforms import has_torchvision
from deepassay.hook.pytorch.capture.validation import ValidationWatch, has_same_rows
from deepassay.hook.pytorch.events import Listener
from deepassay.hook.pytorch.feeds import Feed
from deepassay.hook.pytorch.loaders import augmentation_of, irregularity_of, read_loader
from deepassay.hook.pytorch.observer import Observer
from deepassay.hook.pytorch.sets import Sets
from deepassay.hook.samples import Samples
from deepassay.hook.session import Fields
from deepassay.model_file import UnsupportedError

#: A project may have a set named "validation" of its own.
_VALIDATION = "script_validation"


class LoopCapture(Listener):
    """Each part that it is not certain of becomes an obstacle."""

    def __init__(self, observer: Observer, sets: Sets, recipe: Recipe) -> None:
        self._observer, self._session, self._sets, self._recipe = (
            observer,
            observer.session,
            sets,
            recipe,
        )
        self._accumulation, self._validation = (
            AccumulationWatch(observer),
            ValidationWatch(observer),
        )
        self._kept = KeptEpoch(observer)
        self._plateau = PlateauWatch(observer)
        self._lightning: LightningWatch | None = None
        #: These are the geometric transforms of the training set, as each epoch starts.
        self._outlines: list[list[Fields] | None] = []
        #: These are added to the engine's `training` section, and to the capture's other fields.
        self._training: Fields = {}
        self._fields: Fields = {}
        self._monitors: list[Monitor] = []
        self._validated: Any = None
        self._augmentation: CapturedAugmentation | None = None
        self._awaits_rule = False
        if self._session.job["capture"]:
            observer.listeners += [self, self._accumulation, self._validation, self._kept]

    def around_step(self, step: Function, optimizer: Any) -> Any:
        observer = self._observer
        if observer.steps == 0 and self._lightning is None:
            self._lightning = LightningWatch.of(observer)
        over = observer.propagated[-1].over if observer.propagated else None
        is_opening = over is not None and over.steps == 0 and observer.network.has_loader
        if over and is_opening and has_torchvision() and not irregularity_of(over.loader):
            with observer.paused():
                self._outlines.append(outline_now(over.loader))
        return step()

    @contextlib.contextmanager
    def _or_obstacle(self, subject: str = "") -> Iterator[None]:
        try:
            yield
        except UnsupportedError as error:
            self._session.obstacle(f"{subject}, with {error}" if subject else str(error))

    def describe(self, training: Fields, feeds: Sequence[Feed], is_restored: bool) -> None:
        """`training` has the script's loss and batching. Call it once the observer has stopped."""
        loader = self._observer.network.loader()
        if loader is None or irregularity_of(loader) or not self._session.job["capture"]:
            return
        self._training = dict(training)
        self._monitors = [*self._validation.monitors(training), self._accumulation.training_loss()]
        with self._or_obstacle():
            self._describe_accumulation()
        with self._or_obstacle():
            self._describe_plateau()
        with self._or_obstacle():
            self._describe_stopping()
        with self._or_obstacle():
            if is_restored and not self._kept.had_no_choice():
                self._describe_restoring()
        found = augmentation_of(loader)
        if found or any(outline != [] for outline in self._outlines):
            with self._or_obstacle(found or "augmentation"):
                self._describe_augmentation(loader, feeds)

    def _validate_on(self, monitor: Monitor) -> None:
        if monitor.loader is None:
            return
        if self._validated is not None and not has_same_rows(self._validated, monitor.loader):
            raise UnsupportedError("decisions by two different validation sets")
        self._validated = monitor.loader

    def _in_engine_units(self, monitor: Monitor) -> float:
        """The engine monitors the loss times its weight."""
        return float(self._training.get("loss_weight", 1)) if monitor.lower_is_better else 1

    def _describe_accumulation(self) -> None:
        if self._accumulation.is_used:
            self._training.update(self._accumulation.describe())
            self._training.update(self._recipe.schedules_over(self._accumulation.steps_by_batch()))

    def _describe_plateau(self) -> None:
        if not self._plateau.is_used:
            return
        ends = list(itertools.accumulate(self._sets.epoch_steps()))
        monitor, keys, epochs = self._plateau.describe(self._monitors, ends, self._recipe.rates())
        self._validate_on(monitor)
        unit = self._in_engine_units(monitor)
        keys["min_delta"] *= unit if keys["threshold_mode"] == "abs" else 1
        self._training["reduce_on_plateau"] = keys
        self._training.pop("schedule", None)
        self._fields["plateau"] = [[value * unit, factor] for value, factor in epochs]

    def _describe_stopping(self) -> None:
        if self._lightning is None:
            if self._observer.trainer is not None:
                raise UnsupportedError("a library's trainer runs its loop")
            return
        if found := self._lightning.early_stopping(self._monitors, self._training["epochs"]):
            monitor, keys = found
            self._validate_on(monitor)
            keys["early_stopping"]["min_delta"] *= self._in_engine_units(monitor)
            is_cut = keys["epochs"] > self._training["epochs"]
            if is_cut and self._training.keys() & {"schedule", "momentum_schedule"}:
                raise UnsupportedError(
                    "a schedule whose later rates EarlyStopping kept from being seen"
                )
            self._training.update(keys)

    def _describe_restoring(self) -> None:
        kept = self._kept.epoch()
        if kept is None:
            raise UnsupportedError(OTHER_WEIGHTS)
        callback = self._lightning and self._lightning.loaded_checkpoint()
        if self._lightning and callback:
            monitor = self._lightning.checkpoint_monitor(callback, self._monitors)
            if not (monitor.could_be_best(kept) if monitor else self._kept.is_last()):
                raise UnsupportedError(OTHER_WEIGHTS)
            if monitor:
                self._validate_on(monitor)
                self._training["keep_best"] = {"monitor": monitor.name}
            return
        held_out = [monitor for monitor in self._monitors if monitor.loader is not None]
        apart = [monitor for monitor in held_out if not self._is_test(monitor.loader)]
        can_rank = self._session.task.name == "classification" or (
            self._session.task.name == "regression"
            and self._training.get("loss", "").endswith("_error")
        )
        if not held_out or not can_rank or "early_stopping" in self._training:
            raise UnsupportedError(OTHER_WEIGHTS)
        if len(self._observer.epochs) < len(ORDERS[0]):
            raise UnsupportedError(
                f"{OTHER_WEIGHTS}, and has too few epochs to show by which value"
            )
        self._validate_on((apart or held_out)[0])
        self._awaits_rule = True

    def _describe_augmentation(self, loader: Any, feeds: Sequence[Feed]) -> None:
        if self._session.task.name == "segmentation":
            raise UnsupportedError("masks that would have to move with their images")
        self._augmentation = CapturedAugmentation(loader, feeds)
        if any(outline != self._augmentation.outline for outline in self._outlines):
            raise UnsupportedError("transforms that change from epoch to epoch")

    def _is_test(self, loader: Any) -> bool:
        evaluation = self._sets.evaluation
        return bool(
            evaluation
            and evaluation.loader is not None
            and has_same_rows(loader, evaluation.loader)
        )

    def _read(self, loader: Any) -> Samples:
        return self._session.task.labelled(Samples.joined(read_loader(loader, self._sets.feeds())))

    def final_module(self) -> Any:
        return self._kept.module()

    def save(self) -> tuple[Fields, Fields]:
        """Writes its sets. Returns the section `training`, and the capture's further fields."""
        folder, sets = self._session.folder, {}
        count = len(self._observer.network.call.inputs())
        if self._augmentation is not None:
            try:
                plain, fields = self._augmentation.save(folder)
            except UnsupportedError as error:
                raise UnsupportedError(f"augmentation, with {error}") from error
            self._fields.update(fields)
            sets["train"] = {
                "x": [plain, *(f"train.x{i}.npy" for i in range(1, count))],
                "y": "train.y.npy",
            }
        if self._validated is not None and self._is_test(self._validated):
            self._training["validation_data"] = "test"
        elif self._validated is not None:
            self._training["validation_data"] = _VALIDATION
            samples = self._read(self._validated)
            names = [*(f"{_VALIDATION}.x{i}.npy" for i in range(count)), f"{_VALIDATION}.y.npy"]
            for name, array in zip(names, [*samples.x, samples.y], strict=True):
                np.save(folder / name, np.ascontiguousarray(array))
            sets[_VALIDATION] = {"x": names[:-1], "y": names[-1]}
        return self._training, {**self._fields, "sets": sets}

    def examine(self) -> None:
        """Finds by which value the best weights are chosen, which takes further runs."""
        kept, session = self._kept.epoch(), self._session
        if not self._awaits_rule or kept is None or session.surveyed["obstacles"]:
            return
        held_out = [monitor for monitor in self._monitors if monitor.loader is not None]
        own = [monitor for monitor in held_out if has_same_rows(monitor.loader, self._validated)]
        others = {
            id(monitor.loader): monitor.loader
            for monitor in held_out
            if monitor.loader is not own[0].loader
        }
        sets = [self._read(loader) for loader in (self._validated, *others.values())]
        with self._or_obstacle():
            if rule := find_rule(self._observer, sets, self._training, own, kept):
                session.surveyed["capture"]["training"]["keep_best"] = rule
