"""Runs a Keras script's own loop with a job's edits."""

from collections import defaultdict
from typing import Any, NoReturn

import numpy as np

from deepassay.arrays import Array
from deepassay.hook.keras import edits
from deepassay.hook.keras.layers import load_weights, weights_of
from deepassay.hook.keras.loop.adapter import LoopAdapter
from deepassay.hook.keras.loop.edits import (
    Freezing,
    InputRescaling,
    LossEdit,
    OptimizerEdit,
    RowEdit,
)
from deepassay.hook.keras.loop.evaluations import Evaluations
from deepassay.hook.keras.loop.events import Gradients, LayerCall, Listener
from deepassay.hook.keras.loop.graph import is_eager
from deepassay.hook.keras.loop.inspection import GradientWatch, Inspection
from deepassay.hook.keras.loop.probe import LoopPlan
from deepassay.hook.keras.loop.progress import Progress
from deepassay.hook.keras.loop.survey import loss_object
from deepassay.hook.keras.loop.training_rows import TrainingRows
from deepassay.hook.keras.served import KerasNetwork
from deepassay.hook.keras.tuning import Tuning
from deepassay.hook.places import call_chain
from deepassay.hook.samples import Samples
from deepassay.hook.session import Fields, Session


class LoopJob(LoopAdapter):
    def __init__(self, session: Session, keras: Any, plan: LoopPlan) -> None:
        super().__init__(session, keras, plan)
        self._hook, recipe = session.surveyed["hook"], session.edits.recipe
        self.evaluates_in_training_mode = self._hook["evaluates_in_training_mode"]
        self._epochs = session.surveyed["training"]["epochs"]
        if recipe.get("/epochs", 0) > self._epochs:
            session.not_applicable("a loop of the script's own can only be ended earlier")
        #: With fewer epochs, the script may ask for only this many steps.
        self._last_step: int | None = None
        if "/epochs" in recipe:
            self._last_step = max(1, round(self._hook["steps"] * recipe["/epochs"] / self._epochs))
        #: The weights when the job's training ended. Later batches still move running statistics.
        self._final: dict[str, Array] | None = None
        self._loss: Any = None
        progress = self._progress = Progress(self._allows_step)
        self._rows = TrainingRows(lambda: self.members, lambda: progress.asked)
        self._evaluations = Evaluations(self, self._rows, lambda: progress.asked)
        self._row_edit = RowEdit(self, session.selection) if session.selection else None
        self._loss_edit = LossEdit(self, recipe["/loss/name"]) if "/loss/name" in recipe else None
        self._optimizer_edit: OptimizerEdit | None = None
        if edits.edits_optimizer(recipe):
            factor = session.edits.rate_factor(session.surveyed["training"]["learning_rate"])
            self._optimizer_edit = OptimizerEdit(keras, recipe, factor)
        watch = Inspection if session.inspects else GradientWatch
        self._gradients = watch(self, progress) if session.traces_gradients else None
        listeners: list[Listener | None] = [
            *([self._rows, self._evaluations] if session.has_own_data else []),
            self,
            self._row_edit,
            InputRescaling(self) if session.edits.rescaling else None,
            self._loss_edit,
            Freezing(self) if session.edits.frozen is not None else None,
            self._optimizer_edit,
            progress,
            self._gradients,
        ]
        self.observe([listener for listener in listeners if listener is not None])

    def first_rows(self) -> list[Array]:
        return next(self.session.recorded("train").batches()).x

    def training_begins(self) -> None:
        self.layers.apply_to(self.model)
        if self.session.step_limit == 0:
            self._final = weights_of(self.model)

    def gradients_taken(self, gradients: Gradients) -> None:
        if gradients.losses and self.plan.feeds_loss and self._loss is None:
            self._loss = loss_object(self.keras, gradients.losses[0])

    def _has_ended(self) -> bool:
        limit, progress = self.session.step_limit, self._progress
        is_at_limit = limit is not None and progress.steps >= limit
        return is_at_limit or (self._last_step is not None and progress.asked >= self._last_step)

    def _allows_step(self) -> bool:
        return not self._has_ended() and not (self._row_edit and self._row_edit.queue.is_idle)

    def between_calls(self) -> None:
        # One step is always seen, since it shows the loss and the optimiser for fine-tuning.
        if not self._progress.asked:
            return
        if self._has_ended():
            self._final = self._final or weights_of(self.model)
        if not self.session.wants_own_sets() and self._has_ended():
            self.conclude()

    def layer_returned(self, call: LayerCall) -> None:
        if not call.is_taped and is_eager():
            self._conclude_at_evaluation()

    def evaluating(self, call: Fields) -> None:
        self.note_evaluated(call["self"])
        if self.session.has_own_data:
            self._evaluations.add_call(call)
        self.between_calls()
        self._conclude_at_evaluation()

    def _conclude_at_evaluation(self) -> None:
        """What the script does after its last evaluation is of no use to a job."""
        is_trained = (
            self._progress.asked >= self._hook["steps"] and not self._hook["may_stop_early"]
        )
        is_last = is_trained and call_chain() == self._hook["evaluation_calls"]
        if is_last and not self.session.wants_own_sets():
            self.conclude()

    def conclude(self) -> NoReturn:
        self.stop_observing()
        queue = self._row_edit and self._row_edit.queue
        if queue and queue.unknown > queue.known:
            self.session.not_applicable("the loop's rows are not those of the script's first run")
        model = self.evaluated
        if self._final is not None:
            load_weights(model := self.model, self._final)
        self.layers.replace_activation_layers(model)
        self._report_steps()
        self.session.end_job(
            lambda x: {"scores": self.predict(model, x, self.plan.keys)},
            weights_of(model),
            self._own_sets(),
            network=lambda: KerasNetwork(self, model, self._tuning()),
        )

    def _own_sets(self) -> dict[str, Samples]:
        if not self._rows.size:
            return {}
        evaluation, sets = self._evaluations.test(), {"train": self._rows.samples()}
        if evaluation is not None and evaluation.samples is not None:
            sets["test"] = evaluation.samples
        return {name: self.session.task.labelled(samples) for name, samples in sets.items()}

    def _tuning(self) -> Tuning:
        optimizer = self._progress.optimizers[0]
        if self._optimizer_edit is not None:
            optimizer = self._optimizer_edit.replacements[id(optimizer)]
        if self._loss_edit is not None:
            return Tuning(optimizer, self._loss_edit.loss, self._loss_edit.label_form)
        return Tuning(optimizer, self._loss, edits.own_label_form(self.session))

    def _report_steps(self) -> None:
        result, progress = self.session.result, self._progress
        by_epoch = defaultdict(list)
        for position, loss in zip(progress.positions, progress.losses, strict=True):
            by_epoch[position * self._epochs // self._hook["steps"]].append(loss)
        result["loss"] = [float(np.mean(losses)) for losses in by_epoch.values()]
        if isinstance(self._gradients, Inspection):
            result["inspection"] = {"parameters": self._gradients.log.describe()}
        if self.session.job["trace"]:
            factor = self._optimizer_edit.rate_factor if self._optimizer_edit else 1.0
            result["trace"] = [
                {
                    "rate": factor * rate,
                    "loss": loss,
                    "gradients": self._gradients and self._gradients.names.get(step, []),
                }
                for step, (rate, loss) in enumerate(
                    zip(progress.rates, progress.losses, strict=True)
                )
            ]
