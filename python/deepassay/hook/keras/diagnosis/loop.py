"""Gathers what a Keras script does in a loop with tf.GradientTape into a record for the checks."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NoReturn

import numpy as np

from deepassay.arrays import Array
from deepassay.hook.diagnosis import conclusion
from deepassay.hook.diagnosis.flow import Origin
from deepassay.hook.diagnosis.record import Record, Rows, Training
from deepassay.hook.findings import Finding, Fix
from deepassay.hook.keras import edits
from deepassay.hook.keras.data import pack
from deepassay.hook.keras.diagnosis.fixes import sites_of
from deepassay.hook.keras.diagnosis.inside import leaves_of
from deepassay.hook.keras.diagnosis.loop_fixes import LOOP_FIXES, LoopFixes
from deepassay.hook.keras.diagnosis.model import ModelWatch, UsedLoss
from deepassay.hook.keras.loop.adapter import LoopAdapter
from deepassay.hook.keras.loop.evaluations import Evaluations
from deepassay.hook.keras.loop.events import LayerCall
from deepassay.hook.keras.loop.graph import place_of_call, tensorflow
from deepassay.hook.keras.loop.probe import LoopPlan
from deepassay.hook.keras.loop.progress import Progress
from deepassay.hook.keras.loop.survey import loss_object
from deepassay.hook.keras.loop.training_rows import TrainingRows
from deepassay.hook.keras.texts import VOCABULARY
from deepassay.hook.loss_fit import broadcast_in_own_loss
from deepassay.hook.patching import Function, Patches
from deepassay.hook.places import Place, is_called_by_script
from deepassay.hook.session import Fields, Session


class LoopDiagnosis(LoopAdapter):
    def __init__(self, session: Session, keras: Any, plan: LoopPlan) -> None:
        super().__init__(session, keras, plan)
        VOCABULARY.load(Path(session.job["probe"]))
        self._watch = ModelWatch(self)
        progress = self._progress = Progress(lambda: not self._has_seen_enough())
        self._rows = TrainingRows(lambda: self.members, lambda: progress.steps)
        self._evaluations = Evaluations(self, self._rows, lambda: progress.steps)
        self._fixes = LoopFixes(self) if "trial" in session.job else None
        # The rows are recorded as the script has them, before a fix changes them.
        editing = self._fixes.listeners() if self._fixes else []
        self.observe([self, self._rows, self._evaluations, *editing, progress])
        self._broadcast: Place | None = None
        for name in ("__sub__", "__rsub__"):
            Patches().wrap(tensorflow().Tensor, name, self._subtract)
        self._opened: Origin | None = None
        self._origins: dict[str, Origin] = {}
        #: These map whether a call was under the tape to its line and its `training` argument.
        self._calls: dict[bool, tuple[Place | None, bool]] = {}

    def _subtract(self, original: Function, one: Any, other: Any) -> Any:
        """Notices a column and a row of one batch, which give a square of all their differences."""
        shapes = sorted((tuple(getattr(own, "shape", None) or ()) for own in (one, other)), key=len)
        is_square = len(shapes[0]) == 1 and shapes[1] == (*shapes[0], 1) and shapes[0] != (1,)
        if is_square and self._progress.steps == 0 and self.model is not None:
            self._broadcast = self._broadcast or (
                place_of_call() if is_called_by_script() else None
            )
        return original(one, other)

    def _has_seen_enough(self) -> bool:
        losses = self._progress.losses
        return len(losses) == self.session.step_limit or not math.isfinite(sum(losses[-1:]))

    def first_rows(self) -> list[Array]:
        return list(self.session.probed("loop/x").values())

    def training_begins(self) -> None:
        if self._fixes is not None:
            self._fixes.edit_layers(self.model)
        self._watch.keep_first_weights(self.model)

    def dataset_opened(self, dataset: Any) -> None:
        # A step may run in a graph, where the script cannot be ended.
        if self._has_seen_enough():
            self.conclude()
        super().dataset_opened(dataset)
        self._opened = Origin([dataset])

    def layer_called(self, call: LayerCall) -> None:
        super().layer_called(call)
        is_first = call.layer.name == self.plan.chain[0] and call.is_taped not in self._calls
        if is_first and self.model is not None:
            self._calls[call.is_taped] = (call.place, call.is_training_mode)
            self._origins["train" if call.is_taped else "test"] = self._opened or Origin([])

    def evaluating(self, call: Fields) -> None:
        self.note_evaluated(call["self"])
        self._evaluations.add_call(call)
        self._origins["test"] = Origin([call["x"]], "evaluate|predict", (0, "x"))

    def conclude(self) -> NoReturn:
        session, first = self.session, self._rows.first
        self.stop_observing()
        if first is None or not self._progress.steps:
            session.refuse("its loop took steps in a first run, and none in a second")
        samples, evaluation = self._rows.samples(), self._evaluations.test()
        held_out = []
        if evaluation is not None and (test := evaluation.samples) is not None:
            held_out = [Rows.mixed(test, len(test), self._origins.get("test"), evaluation.role)]
        record = Record.of(
            Rows.mixed(samples, len(samples), self._origins["train"]),
            held_out,
            self._training(samples.y),
            conclusion.scored_rows(session, self._progress.steps * self._rows.batch_size),
        )
        record.predict = self._outputs
        used = UsedLoss(None, None)
        if first.loss is not None and self.plan.feeds_loss:
            is_keras_loss = not first.loss.loss.__module__.startswith("tensorflow")
            used = UsedLoss(loss_object(self.keras, first.loss), first.loss.place, is_keras_loss)
        head = self._watch.describe(record, self.model, lambda x: pack(x, self.plan.keys), used)
        if record.training is not None and used.loss is not None:
            record.training.fixes.add("head")
        if self._fixes is not None:
            self._fixes.adjust_threshold(record, head)
        record.own_checks += [self._check_modes, self._check_broadcast]
        session.surveyed["hook"] = {**sites_of(head), "rate": max(self._progress.rates)}
        conclusion.conclude(session, record, self.keras.__name__)

    def _outputs(self, x: list[Array]) -> Array:
        """The model is scored in the mode of the script's own evaluation."""
        is_mended = self._fixes is not None and self._fixes.has("eval_mode")
        self.evaluates_in_training_mode = self._calls.get(False, (None, False))[1] and not is_mended
        first = x[0] if self._fixes is None else self._fixes.inputs(x[0])
        return self.predict(self.evaluated, [first, *x[1:]], self.plan.keys)

    def _training(self, labels: Array) -> Training:
        progress, size = self._progress, self._rows.batch_size
        optimizer = edits.unscaled(progress.optimizers[0])
        places = {"loop": self._calls[True][0], "model": self._watch.place_of(self.members[0])}
        places.update(self._watch.optimizer_places(optimizer))
        places["shuffle"] = next((own.place for own in self._origins["train"].statements), None)
        return Training(
            progress.losses,
            progress.rates,
            self._rows.epochs(),
            [labels[i : i + size] for i in range(0, len(labels), size)],
            type(optimizer).__name__.lower(),
            not self._has_seen_enough(),
            places,
            set(LOOP_FIXES),
            "schedule" in places,
            not np.isfinite(progress.losses).all(),
        )

    def _check_modes(self) -> Iterator[Finding]:
        kinds = [
            type(layer).__name__ for layer in leaves_of(self.model).values() if layer.trainable
        ]
        named = [kind for kind in kinds if kind.endswith("Dropout") or kind == "BatchNormalization"]
        (place, is_training), evaluation = self._calls[True], self._calls.get(False)
        if named and not is_training:
            yield Finding(
                "training_mode",
                "fault",
                "The model trains in evaluation mode",
                f"It is called without training=True, so layers such as "
                f"{named[0]} act as they do in a test.",
                "Call it with training=True under the tape.",
                place,
                Fix("train_mode", "call the model with training=True under the tape"),
            )
        if named and evaluation is not None and evaluation[1]:
            yield Finding(
                "evaluation_mode",
                "fault",
                "The model is evaluated in training mode",
                f"It is called with training=True, so layers such as {named[0]} "
                "act as they do in training.",
                "Call it with training=False outside the tape.",
                evaluation[0],
                Fix("eval_mode", "call the model with training=False outside the tape"),
            )

    def _check_broadcast(self) -> Iterator[Finding]:
        if self._broadcast is not None:
            size = self._rows.batch_size
            yield broadcast_in_own_loss([size, 1], size, self._broadcast)
