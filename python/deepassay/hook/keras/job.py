"""Trains a Keras script's model with a job's edits."""

import collections
import copy
import math
import sys
from collections.abc import Mapping
from typing import Any, NoReturn

import numpy as np

from deepassay.arrays import Array, to_array
from deepassay.hook.keras import edits
from deepassay.hook.keras import recipe as recipes
from deepassay.hook.keras.adapter import KerasAdapter
from deepassay.hook.keras.backends import dense_array, take_pairs
from deepassay.hook.keras.data import Given, is_lazy, joined, pack, read_given, read_training
from deepassay.hook.keras.layers import named_weights, weights_of
from deepassay.hook.keras.order import edited_orders, epochs_of, is_sequence, sequence_of
from deepassay.hook.keras.served import KerasNetwork
from deepassay.hook.keras.tuning import Tuning
from deepassay.hook.patching import Function, named_arguments
from deepassay.hook.places import call_chain
from deepassay.hook.samples import Samples, differ_in_length
from deepassay.hook.session import Fields, Session


def _scaled_schedule(callback: Any, factor: float) -> Function:
    return lambda epoch, rate: factor * recipes.next_rate(callback, epoch, rate / factor)


class KerasJob(KerasAdapter):
    def __init__(self, session: Session, keras: Any) -> None:
        super().__init__(session, keras)
        self._hook = session.surveyed["hook"]
        self._training = session.surveyed["training"]
        self._recipe = session.edits.recipe
        self._label_form = edits.own_label_form(session)
        self._own_sets: dict[str, Samples] = {}
        self._steps = 0
        #: The steps of this epoch so far, and their mean loss, which is all that Keras tells.
        self._epoch_loss = (0, 0.0)
        self._schedule: Any = None
        #: A script may call fit() again with what has been edited already.
        self._edited: list[Any] = []

    def fitting(self, original: Function, fit: Fields) -> Any:
        session = self.session
        model = self._model = self._fitted = fit["self"]
        self._fit_call = fit
        train = session.recorded("train")
        if not differ_in_length([train]):
            train = train.unpadded()
        if session.has_own_data:
            train = session.task.labelled(read_training(fit).samples)
            self._keep_own_sets(fit, train)
        self.build(model, Given(train, self._hook["keys"]))
        if self.fits == 1:
            self.layers.apply_to(model)
        history = self.keras.callbacks.History()
        history.history = collections.defaultdict(lambda: [0.0])
        if session.step_limit is None or self._steps < session.step_limit:
            self._edit_compilation(model)
            self._edit_data(fit, train)
            self._edit_callbacks(fit)
            history = original(**fit)
        must_go_on = session.wants_own_sets() or (
            self._hook["is_reloaded"] and session.step_limit is None
        )
        # A loop that can stop early may call fit() more or less often than in the survey.
        is_last = self.fits == self._hook["fits"] and not self._hook["may_stop_early"]
        if is_last and not (must_go_on and self._hook["evaluation"]):
            self.conclude()
        return history

    def _keep_own_sets(self, fit: Fields, train: Samples) -> None:
        self._own_sets["train"] = train
        validation = fit["validation_data"]
        # Without an evaluation, the validation data stand in for the test set.
        if validation is not None and not self._hook["evaluation"]:
            x, y = (validation, None) if is_lazy(validation) else validation[:2]
            given = read_given(x, y, fit["self"], fit["validation_steps"])
            self._own_sets["test"] = self.session.task.labelled(given.samples)

    def evaluating(self, call: Fields) -> None:
        is_counted = not self._hook["may_stop_early"]
        if call_chain() != self._hook["evaluation_calls"] or (
            is_counted and self.evaluations != self._hook["evaluation"]
        ):
            return
        self._model = call["self"]
        self.layers.replace_activation_layers(self._model)
        like = self.session.task.labels_of(
            self.session.recorded("train").y, self._hook["label_shape"], self._hook["label_type"]
        )
        if self.session.has_own_data and (found := self.evaluated_data(call, like)):
            self._own_sets["test"] = self.session.task.labelled(found[0])
        if is_counted:
            self.conclude()

    def conclude(self) -> NoReturn:
        model, keys = self._model, self._hook["keys"]
        self.is_inside = True
        self.session.end_job(
            lambda x: {"scores": self.predict(model, x, keys)},
            weights_of(model),
            self._own_sets,
            network=lambda: KerasNetwork(self, model, self._tuning()),
        )

    def _tuning(self) -> Tuning:
        model, fit = self._fitted, self._fit_call
        tuning = Tuning(self._optimizer(), model.loss, self._label_form, fit["class_weight"])
        tuning.uses_train_step = self._hook["optimizer"] == "optimizer"
        return tuning

    def _optimizer(self) -> Any:
        """Under mixed precision it is the inner one, whose gradients are no longer scaled."""
        return edits.unscaled(getattr(self._fitted, self._hook["optimizer"]))

    def _is_edited(self, thing: object) -> bool:
        return any(thing is other for other in self._edited)

    def _edit_compilation(self, model: Any) -> None:
        if self._is_edited(self.compiled[id(model)]):
            return
        changes: Fields = {}
        if edits.edits_optimizer(self._recipe) and not self._is_edited(model.optimizer):
            changes["optimizer"] = self._edited_optimizer(edits.unscaled(model.optimizer))
        if name := self._recipe.get("/loss/name"):
            changes["loss"], self._label_form = edits.named_loss(self.keras, self.session, name)
            # The script's metrics may not take the labels in their new form.
            if self.session.task.name in ("classification", "segmentation"):
                changes["metrics"] = ["accuracy"]
        if self.session.traces_gradients:
            changes.update(run_eagerly=True, jit_compile=False)
        if changes or self.session.edits.frozen is not None:
            arguments = {
                key: value for key, value in self.compiled[id(model)].items() if key != "self"
            }
            # The model's own compile() may take other arguments, and has had them already.
            self.keras.Model.compile(model, **{**arguments, **changes})
        if self.session.traces_gradients and not self._is_edited(self._optimizer()):
            self._watch_gradients()
        self._edited += [self.compiled[id(model)], model.optimizer, self._optimizer()]

    def _edited_optimizer(self, own: Any) -> Any:
        self._schedule = recipes.learning_rate_schedule(own)
        rate = recipes.current_learning_rate(own) * self._rate_factor()
        return edits.edited_optimizer(self.keras, own, self._recipe, rate)

    def _rate_factor(self) -> float:
        return self.session.edits.rate_factor(self._training["learning_rate"])

    def _pair(self, samples: Samples) -> tuple[Any, Any]:
        x = [self.session.edits.rescaled(np.asarray(samples.x[0])), *map(np.asarray, samples.x[1:])]
        return pack(x, self._hook["keys"]), self.session.task.labels_of(
            samples.y, *self._label_form
        )

    def _edit_data(self, fit: Fields, train: Samples) -> None:
        session = self.session
        if "/epochs" in self._recipe:
            fit["epochs"] = fit["initial_epoch"] + self._recipe["/epochs"]
        if "/weighting/class_weights" in self._recipe:
            fit["class_weight"] = None
        validates = "/validation_data" not in self._recipe
        if not validates:
            fit.update(validation_data=None, validation_split=0.0)
        if not self._hook["is_regular"]:
            if session.edits.rescaling is not None:
                session.not_applicable("the script makes its batches itself")
            return
        changes_form = session.edits.rescaling is not None or "/loss/name" in self._recipe
        changes_rows = session.selection is not None or "/batch_size" in self._recipe
        if is_lazy(fit["x"]) and not changes_form and not changes_rows:
            return
        rows = np.arange(
            math.floor(len(train) * (1 - self._training.get("validation_split", 0) * validates))
        )
        self._edit_validation(fit, train, len(rows), changes_form)
        trained, own_rows = train.select(slice(len(rows))), len(rows)
        if session.selection is not None:
            rows, trained = session.selection.rows, session.selection.of(train)
        if fit["sample_weight"] is not None:
            fit["sample_weight"] = to_array(fit["sample_weight"])[rows]
        size = self._recipe.get("/batch_size", self._training["batch_size"])
        is_resized = (len(rows), size) != (own_rows, self._training["batch_size"])
        if is_resized and fit["steps_per_epoch"]:
            # An epoch stays the same fraction of the set.
            fraction = fit["steps_per_epoch"] / math.ceil(own_rows / self._training["batch_size"])
            steps = max(1, round(fraction * math.ceil(len(rows) / size)))
        else:
            steps = fit["steps_per_epoch"]
        if self._hook["has_own_order"]:
            x = self._in_own_order(fit, train, trained, rows, size if is_resized else None)
            fit.update(x=x, shuffle=False, steps_per_epoch=steps if is_sequence(fit["x"]) else None)
            return
        if is_lazy(fit["x"]):
            fit["shuffle"], steps = self._training.get("shuffle", True), None
        fit["x"], fit["y"] = self._pair(trained)
        fit.update(validation_split=0.0, batch_size=size, steps_per_epoch=steps)

    def _edit_validation(self, fit: Fields, train: Samples, first: int, changes_form: bool) -> None:
        """The rows of `train` from `first` on are held out."""
        own = fit["validation_data"]
        if first < len(train):
            weights = (
                [] if fit["sample_weight"] is None else [to_array(fit["sample_weight"])[first:]]
            )
            fit["validation_data"] = (*self._pair(train.select(slice(first, None))), *weights)
        elif (
            own is not None and not self.session.has_own_data and (changes_form or not is_lazy(own))
        ):
            recorded = self.session.recorded(self._training["validation_data"])
            if differ_in_length([recorded]):
                self.session.not_applicable("the script makes its validation batches itself")
            if is_lazy(own):
                fit.update(validation_data=self._pair(recorded.unpadded()), validation_steps=None)
            else:
                fit["validation_data"] = (*self._pair(recorded.unpadded()), *own[2:])

    def _in_own_order(
        self, fit: Fields, train: Samples, trained: Samples, rows: Array, batch_size: int | None
    ) -> Any:
        """The edited rows, in the order in which the script's data set gives them in each epoch."""
        epochs = (
            self.session.task.labelled(joined(batches, self._model))
            for batches in epochs_of(fit["x"], fit["steps_per_epoch"], bool(fit["shuffle"]))
        )
        return sequence_of(
            self.keras,
            edited_orders(epochs, train, rows, batch_size),
            lambda positions: self._pair(trained.select(positions)),
        )

    def _edit_callbacks(self, fit: Fields) -> None:
        factor = self._rate_factor()
        for callback in recipes.callbacks_of("EarlyStopping", fit["callbacks"]):
            callback.patience = self._recipe.get("/early_stopping/patience", callback.patience)
        if "/early_stopping/patience" in self._recipe and not recipes.callbacks_of(
            "EarlyStopping", fit["callbacks"]
        ):
            self.session.not_applicable("the script keeps its best weights, but never stops early")
        for callback in recipes.callbacks_of("LearningRateScheduler", fit["callbacks"]):
            if not self._is_edited(callback):
                callback.schedule = _scaled_schedule(copy.copy(callback), factor)
                self._edited.append(callback)
        # A callback on batches slows every step, so there is one only where it is needed.
        handlers: Fields = {"on_epoch_end": self._end_epoch}
        if self._schedule or self.session.step_limit is not None or self.session.job["trace"]:
            handlers.update(
                on_train_batch_begin=self._begin_step, on_train_batch_end=self._end_step
            )
        methods = {
            name: lambda _, number, logs=None, handler=handler: handler(logs)
            for name, handler in handlers.items()
        }
        # Or Keras 3 would call it from another thread, after the next step has begun.
        fit["callbacks"].append(
            type("Hook", (self.keras.callbacks.Callback,), {**methods, "async_safe": False})()
        )
        fit["verbose"] = 2

    def _end_epoch(self, logs: Fields) -> None:
        for ours, theirs in (("loss", "loss"), ("validation_loss", "val_loss")):
            if theirs in logs:
                self.session.result[ours].append(float(logs[theirs]))
        if "val_loss" in logs and self.session.job["trace"]:
            self.session.result["evaluations"].append([self._steps, float(logs["val_loss"])])
        self._epoch_loss = (0, 0.0)

    def _begin_step(self, _: object) -> None:
        optimizer = self._optimizer()
        if self._schedule:
            optimizer.learning_rate = self._rate_factor() * float(
                to_array(self._schedule(self._steps))
            )
        if self.session.job["trace"]:
            if self.session.traces_gradients:
                self._model.reset_metrics()
            rate = recipes.learning_rate_now(optimizer)
            self.session.result["trace"].append({"rate": float(to_array(rate)), "gradients": None})

    def _end_step(self, logs: Fields) -> None:
        self._steps += 1
        if self.session.job["trace"]:
            steps, mean = (0, 0.0) if self.session.traces_gradients else self._epoch_loss
            self._epoch_loss = (steps + 1, edits.logged_loss(logs))
            self.session.result["trace"][-1]["loss"] = (
                self._epoch_loss[1] + (self._epoch_loss[1] - mean) * steps
            )
        if self._steps == self.session.step_limit:
            self._model.stop_training = True

    def takes_step(self, gradients: Mapping[str, tuple[Any, Array]]) -> bool:
        """Told of each weight that has a gradient, by name, before the optimiser is."""
        self.session.result["trace"][-1]["gradients"] = [
            name for name, (_, gradient) in gradients.items() if gradient.any()
        ]
        return True

    def _watch_gradients(self) -> None:
        # A train_step() of the script's may be a tf.function of its own.
        if self.keras.backend.backend() == "tensorflow":
            sys.modules["tensorflow"].config.run_functions_eagerly(True)
        optimizer = self._optimizer()
        names = {id(weight): name for name, weight in named_weights(self._model).items()}
        method = "apply" if self.is_keras_3 else "apply_gradients"
        apply = getattr(optimizer, method)

        def watched(*args: Any, **kwargs: Any) -> Any:
            call = named_arguments(apply, *args, **kwargs)
            pairs = take_pairs(optimizer, call)
            gradients = {
                names[id(weight)]: (weight, dense_array(gradient))
                for gradient, weight in pairs
                if gradient is not None and id(weight) in names
            }
            return apply(**call) if self.takes_step(gradients) else None

        object.__setattr__(optimizer, method, watched)
