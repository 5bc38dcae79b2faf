"""Gathers what a Keras script gives to fit() and evaluate() into a record for the checks."""

import math
import time
from collections.abc import Iterator
from typing import Any, NoReturn

import numpy as np

from deepassay.arrays import Array, to_array
from deepassay.hook.diagnosis import conclusion
from deepassay.hook.diagnosis.flow import Origin
from deepassay.hook.diagnosis.record import Record, Rows, Training
from deepassay.hook.diagnosis.syntax import keyword_place
from deepassay.hook.findings import Finding
from deepassay.hook.keras import edits, findings
from deepassay.hook.keras import recipe as recipes
from deepassay.hook.keras.adapter import KerasAdapter
from deepassay.hook.keras.data import (
    Given,
    batching,
    is_lazy,
    pack,
    read_given,
    rewindable,
    single_output,
)
from deepassay.hook.keras.diagnosis.checks import check_own_loss, check_trainable
from deepassay.hook.keras.diagnosis.fit_fixes import FitFixes, can_join_epochs, possible_fixes
from deepassay.hook.keras.diagnosis.fixes import sites_of
from deepassay.hook.keras.diagnosis.model import ModelWatch, UsedLoss
from deepassay.hook.keras.order import is_sequence, length_of
from deepassay.hook.patching import Function, Patches
from deepassay.hook.places import Place, current_place, own_place_of, role_by_name
from deepassay.hook.samples import Samples
from deepassay.hook.session import Fields, Session
from deepassay.keras_model import is_built_in

#: No more batches than this are read from a data set that gives them one by one.
_MOST_BATCHES = 128


def _read(x: Any, y: Any, model: Any, steps: int | None) -> tuple[Given, int]:
    """Returns the rows, or the first of them, and how many there are."""
    if not is_lazy(x):
        given = read_given(x, y, model, None)
        return given, len(given.samples)
    batches = steps or (length_of(x) if is_sequence(x) else None)
    given = read_given(x, None, model, min(batches or _MOST_BATCHES, _MOST_BATCHES))
    is_whole = len(given.samples.shapes()) < _MOST_BATCHES or batches == _MOST_BATCHES
    more = (batches or 2 * _MOST_BATCHES) * (given.batch_size or 1)
    return given, len(given.samples) if is_whole else more


class KerasDiagnosis(KerasAdapter):
    def __init__(self, session: Session, keras: Any) -> None:
        super().__init__(session, keras)
        self._fixes = FitFixes(self) if "trial" in session.job else None
        self._watch = ModelWatch(self)
        self._losses: list[float] = []
        self._rates: list[float] = []
        self._epochs = 0
        self._step_seconds: list[float] = []
        self._is_complete = True
        self._can_join_epochs = False
        #: This counts the script's calls up to the last that trains or that gives the test set.
        self._last_call = 0
        self._test: Rows | None = None
        self._validation: Rows | None = None
        self._validations: list[findings.Validation] = []
        name = "apply" if self.is_keras_3 else "apply_gradients"
        Patches().wrap(keras.optimizers.Optimizer, name, self._apply)

    def _apply(self, original: Function, *args: Any, **kwargs: Any) -> Any:
        if not self.is_inside and self.fits == 0 and "probe" not in self.session.job:
            self.session.end_diagnosis({"needs_probe": True})
        return original(*args, **kwargs)

    def fitting(self, original: Function, fit: Fields) -> Any:
        if self.fits == 1:
            self._begin(fit)
        elif fit["self"] is not self._model:
            self.session.note(
                f"it goes on to train another model, at {current_place()}; only its first is "
                "checked"
            )
            self.conclude()
        # In a later fold, the held-out rows are among those that the first fold trained on.
        self._is_on_other_data = fit["x"] is not self._fit_call["x"] and self._test is not None
        if self._fixes is not None:
            return self._fit_with(self._fixes, original, fit)
        self._can_join_epochs = can_join_epochs(self.keras, fit)
        fit["callbacks"].append(self._callback())
        history = original(**fit)
        self._last_call = self.fits + self.evaluations
        held_out = self._validation
        if held_out is not None and not fit["validation_split"]:
            decision = findings.decision_of(fit, list(history.history))
            place = keyword_place(current_place(), "validation_data")
            self._validations.append(
                findings.Validation(held_out.samples, held_out.role, place, decision)
            )
        if not self._is_complete:
            self.conclude()
        return history

    def _fit_with(self, fixes: FitFixes, original: Function, fit: Fields) -> Any:
        epochs, is_joined = fit["epochs"] - fit["initial_epoch"], can_join_epochs(self.keras, fit)
        fixes.edit_fit(fit)
        if is_joined:
            fixes.join_epochs(fit, self._is_last_call())
        fit["callbacks"].append(self._callback())
        history = original(**fit)
        if not self._is_complete or self._is_last_call():
            self.conclude()
        # The script may go on to plot a value for each of the epochs that it asked for.
        for values in [history.epoch, *history.history.values()]:
            values[:] = values * epochs if is_joined else values[-epochs:]
        return history

    def _is_last_call(self) -> bool:
        """Whether this is a trial, to which the rest of the script is of no use."""
        last = self.session.surveyed["hook"]["last_call"] if self._fixes is not None else None
        return last == self.fits + self.evaluations

    def _begin(self, fit: Fields) -> None:
        model = self._model = fit["self"]
        self._fit_call, self._fit_place = dict(fit), current_place()
        if self._fixes is not None:
            self._fixes.before_reading(fit)
        given, count = _read(fit["x"], fit["y"], model, fit["steps_per_epoch"])
        self._given, (self._batch_size, rows) = given, batching(fit, given)
        origin = Origin([fit["x"], fit["y"]], "fit", (0, "x", 1, "y"))
        is_split = rows < len(given.samples)
        self._trained = given.samples.select(slice(rows)) if is_split else given.samples
        self._train = Rows.mixed(self._trained, rows if is_split else count, origin)
        if (held := fit["validation_data"]) is not None:
            x, y = (held, None) if is_lazy(held) else held[:2]
            own = Origin([x, y], "fit", ("validation_data",))
            self._validation = self._held_out(x, y, fit["validation_steps"], own, [held, x, y])
        elif is_split:
            held = given.samples.select(slice(rows, None))
            self._validation = Rows.mixed(held, len(held), origin, "validation")
            self._validation.split_place = keyword_place(self._fit_place, "validation_split")
        self.build(model, given)
        if self._fixes is not None:
            self._fixes.edit_model(fit, self._train.parts[0])
        self._watch.keep_first_weights(model)
        self._has_trainable_weights = bool(model.trainable_weights)

    def _held_out(
        self, x: Any, y: Any, steps: int | None, origin: Origin, names: list[Any]
    ) -> Rows:
        given, count = _read(x, y, self._model, steps)
        rows = Rows.mixed(given.samples, count, origin, role_by_name(names))
        if (
            is_lazy(x)
            and not isinstance(x, Iterator)
            and self._fixes is None
            and rows.is_whole()
            and not steps
        ):
            again = set(_read(x, y, self._model, steps)[0].samples.input_hashes())
            changed = np.mean([key not in again for key in given.samples.input_hashes()])
            # A shuffled set that drops its last batch differs by less than that batch.
            rows.varying = float(changed) if changed > (given.batch_size or 1) / count else 0
        return rows

    def _callback(self) -> Any:
        means: list[float] = []

        def begin_epoch(_: Any, epoch: int, logs: Any = None) -> None:
            means.clear()
            self._epochs += 1

        def begin_batch(_: Any, batch: int, logs: Any = None) -> None:
            self._step_seconds.append(-time.monotonic())

        def end_batch(_: Any, batch: int, logs: Fields) -> None:
            self._step_seconds[-1] += time.monotonic()
            # Keras tells only the mean loss of the epoch so far.
            mean, count = edits.logged_loss(logs), len(means)
            self._losses.append(mean + count * (mean - means[-1]) if count else mean)
            means.append(mean)
            self.session.note_step()
            if not math.isfinite(mean) or len(self._losses) == self.session.step_limit:
                self._is_complete, self._model.stop_training = False, True

        def end_epoch(_: Any, epoch: int, logs: Any = None) -> None:
            optimizer = edits.unscaled(self._model.optimizer)
            schedule = recipes.learning_rate_schedule(optimizer)
            steps = np.arange(len(self._rates), len(self._losses))
            sampled = steps[:: max(1, len(steps) // 4)]
            rates = [
                schedule(int(step)) if schedule else optimizer.learning_rate for step in sampled
            ]
            if len(steps):
                self._rates += np.interp(steps, sampled, [to_array(own) for own in rates]).tolist()

        handlers: Fields = {"on_epoch_begin": begin_epoch, "on_train_batch_end": end_batch}
        handlers["on_train_batch_begin"] = begin_batch
        # Or Keras 3 would call it from another thread, after the next step has begun.
        members = {**handlers, "on_epoch_end": end_epoch, "async_safe": False}
        return type("Hook", (self.keras.callbacks.Callback,), members)()

    def evaluating(self, call: Fields) -> None:
        x, y = rewindable(call["x"]), call.get("y")
        if call["self"] is not self._model or x is self._fit_call["x"] or self._is_on_other_data:
            return
        if not is_lazy(x) and y is None:
            found = self.evaluated_data(call, self._given.samples.y)
            if found is None or self._test is not None:
                return
            y = found[0].y
        elif is_lazy(x) and "y" not in call:
            return
        origin = Origin([x, y], "evaluate|predict", (0, "x", 1, "y"))
        rows = self._held_out(x, y, call["steps"], origin, [x, y])
        if rows.samples.can_test(self._trained, self._test is not None):
            self._test, self._last_call = rows, self.fits + self.evaluations
            if self._is_last_call():
                self.conclude()

    def _outputs(self, x: list[Array]) -> Array:
        # Tracing a graph for each size of batch would take longer than these few calls.
        outputs = to_array(single_output(self._model(self._packed(x), training=False)))
        outputs = outputs.astype(np.float32)
        return outputs if self._fixes is None else self._fixes.outputs(outputs)

    def conclude(self) -> NoReturn:
        self.is_inside = True
        session, train = self.session, self._train
        held_out = [rows for rows in (self._test, self._validation) if rows is not None]
        scored = conclusion.scored_rows(session, len(self._losses) * self._batch_size)
        record = Record.of(train, held_out, self._training(), scored)
        record.predict = self._outputs
        head = self._watch.describe(record, self._model, self._packed, self._used_loss())
        if self._fixes is not None:
            self._fixes.adjust_threshold(record, head)
        record.overfit = self._overfit
        record.own_checks += [self._check_model, self._check_test_use]
        last_call = self._last_call if self.fits == 1 else None
        session.surveyed["hook"] = {**sites_of(head), "last_call": last_call}
        conclusion.conclude(session, record, self.keras.__name__)

    def _packed(self, x: list[Array]) -> Any:
        first = x[0] if self._fixes is None else self._fixes.inputs(x[0])
        return pack([first, *x[1:]], self._given.keys)

    def _used_loss(self) -> UsedLoss:
        model = self._model
        is_plain = is_built_in(type(model).train_step) and is_built_in(type(model).compute_loss)
        loss = recipes.single_loss(self.keras, model.loss) if is_plain else None
        return UsedLoss(loss, keyword_place(self.compiled_at.get(id(model)), "loss"))

    def _training(self) -> Training:
        fit, optimizer = self._fit_call, edits.unscaled(self._model.optimizer)
        places = {
            "loop": self._fit_place,
            "epochs": keyword_place(self._fit_place, "epochs"),
            "shuffle": self._shuffle_place(),
            "model": self._watch.place_of(self._model),
            **self._watch.optimizer_places(optimizer),
        }
        for callback in recipes.callbacks_of("LearningRateScheduler", fit["callbacks"]):
            places["schedule"] = own_place_of(callback.schedule) or self._fit_place
        is_ordered = is_lazy(fit["x"]) or not fit["shuffle"]
        y, size = self._trained.y, self._batch_size
        # A schedule sets the rate by itself.
        possible = possible_fixes(fit) - ({"rate", "adam"} if "schedule" in places else set())
        can_save_time = self._can_join_epochs and self._step_seconds
        return Training(
            self._losses or [math.nan],
            self._rates or [recipes.current_learning_rate(optimizer)],
            self._epochs,
            [y[i : i + size] for i in range(0, len(y), size)] if is_ordered else [],
            type(optimizer).__name__.lower(),
            self._is_complete,
            places,
            possible,
            recipes.learning_rate_schedule(optimizer) is not None,
            not np.isfinite(self._losses).all(),
            trial_seconds_a_step=float(np.median(self._step_seconds))
            if can_save_time
            else math.inf,
        )

    def _shuffle_place(self) -> Place | None:
        is_lazy_set = is_lazy(self._fit_call["x"])
        for pattern in ("shuffle", "batch", r"flow\w*|\w+_from_directory") if is_lazy_set else ():
            for statement in self._train.statements():
                if statement.calls(pattern):
                    return statement.place_of(pattern)
        return keyword_place(self._fit_place, "shuffle")

    def _overfit(self, batch: Samples) -> Array | None:
        model = self._model
        if model.count_params() > 2_000_000:
            return None
        self.keras.Model.compile(model, self.keras.optimizers.Adam(3e-3), model.loss)
        for _ in range(200):
            model.train_on_batch(pack(batch.x, self._given.keys), batch.y)
        # Batch norm's running statistics lag far behind after so few steps.
        return to_array(model(pack(batch.x, self._given.keys), training=True))

    def _check_model(self) -> Iterator[Finding]:
        yield from check_trainable(self._model, self._has_trainable_weights, self._fit_place)
        loss = recipes.single_loss(self.keras, self._model.loss)
        yield from check_own_loss(loss, self._losses, self._train.samples)

    def _check_test_use(self) -> Iterator[Finding]:
        test = self._test
        found = findings.steering_by_test(
            self._validations,
            self._trained,
            test.samples if test else None,
            test.role if test else "",
        )
        yield from filter(None, [found])
