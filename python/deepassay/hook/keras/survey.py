"""Describes what a Keras script trains."""

import functools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

import numpy as np

from deepassay.arrays import Array
from deepassay.hook.keras import findings
from deepassay.hook.keras import recipe as recipes
from deepassay.hook.keras.adapter import KerasAdapter
from deepassay.hook.keras.data import (
    Given,
    is_lazy,
    pack,
    read_given,
    read_second_epoch,
    read_training,
)
from deepassay.hook.keras.layers import (
    named_weights,
    redrawn_weights,
    turn_chance_off,
    walk,
    weights_of,
)
from deepassay.hook.keras.order import is_sequence
from deepassay.hook.patching import Function, Patches, named_arguments
from deepassay.hook.places import call_chain, current_place, early_exit, role_by_name
from deepassay.hook.samples import Samples
from deepassay.hook.session import (
    CHECKED_ROWS,
    CHECKED_STEPS,
    STANDS_IN,
    Fields,
    Session,
    save_arrays,
)
from deepassay.hook.windows import has_oblong_window
from deepassay.keras_model import is_built_in, save_model
from deepassay.model_file import UnsupportedError

_OPTIMIZERS = ("sgd", "rmsprop", "adagrad", "adadelta", "adam", "adamax", "nadam")


def _batching(fit: Fields, given: Given) -> tuple[int, int]:
    """The size of a batch, and the rows that are not held out."""
    rows = math.floor(
        len(given.samples) * (1 - (0 if fit["validation_data"] else fit["validation_split"] or 0))
    )
    return given.batch_size or fit["batch_size"] or 32, rows


class KerasProbe(KerasAdapter):
    def fitting(self, original: Function, fit: Fields) -> NoReturn:
        model = fit["self"]
        given = read_training(fit)
        self.build(model, given)
        start = weights_of(model)
        arrays: dict[str, Any] = {f"before/{name}": array for name, array in start.items()}
        trained = {id(weight) for weight in model.trainable_weights}
        arrays["draws/weights"] = sorted(
            self.session.draws.calls_behind(
                start[name] for name, own in named_weights(model).items() if id(own) in trained
            )
        )
        if self.session.job["capture"] and not given.irregularity:
            size, rows = _batching(fit, given)
            first = given.samples.select(slice(min(rows, CHECKED_STEPS * size)))
            turn_chance_off(model)
            history = original(
                model,
                pack(first.x, given.keys),
                first.y,
                batch_size=size,
                initial_epoch=fit["initial_epoch"],
                epochs=fit["initial_epoch"] + 1,
                shuffle=False,
                class_weight=fit["class_weight"],
                callbacks=recipes.callbacks_of("LearningRateScheduler", fit["callbacks"]),
                verbose=0,
            )
            arrays.update({f"after/{name}": array for name, array in weights_of(model).items()})
            arrays.update({f"check/x{i}": part for i, part in enumerate(first.x)})
            arrays.update({"check/y": first.y, "check/loss": history.history["loss"]})
        self.session.end_probe(arrays)


@dataclass
class _Evaluation:
    number: int
    samples: Samples
    label_variable: str
    weights: list[Array]
    is_prediction: bool
    #: Whether its data set gives other inputs when it is read again.
    varies: bool
    #: What the script's names take the set for.
    role: str
    calls: str


class KerasSurvey(KerasAdapter):
    def __init__(self, session: Session, keras: Any) -> None:
        super().__init__(session, keras)
        self._evaluation: _Evaluation | None = None
        #: Whether its own callback sets the learning rate, which would undo an edit.
        self._sets_learning_rate = False
        self._has_loaded = False
        self._loaded_files: set[str] = set()
        self._validations: list[findings.Validation] = []
        #: Each evaluate() or predict() on held-out data adds the hashes of a row and the weights.
        self._looks: list[tuple[int, int]] = []
        self._has_own_callback = False
        Patches().wrap(keras.Model, "load_weights", self._load_weights)

    def _load_weights(self, original: Function, *args: Any, **kwargs: Any) -> Any:
        """The best weights may happen to be the last ones in this run, and not in others."""
        self._has_loaded |= self._evaluation is None
        self._loaded_files.add(str(named_arguments(original, *args, **kwargs)["filepath"]))
        return original(*args, **kwargs)

    def fitting(self, original: Function, fit: Fields) -> Any:
        model = fit["self"]
        given = read_training(fit)
        validation = self._read_validation(fit, given)
        if self.fits == 1:
            self._record_first_fit(fit, given)
            self._validation = None if fit["validation_data"] is None else validation
        elif model is not self._model or len(given.samples) != len(self._given.samples):
            raise UnsupportedError(
                "it fits several models or data sets, and only one training can be tested"
            )
        rate = recipes.current_learning_rate(model.optimizer)
        if self.fits == 1 and not is_sequence(fit["x"]):
            read_second_epoch(fit, given)
        history = original(**fit)
        if self.fits == 1:
            if is_sequence(fit["x"]):
                read_second_epoch(fit, given)
            self._history = dict(history.history)
            self._rates = recipes.describe_rates(
                self._optimizer, rate, fit, self._steps, self._history, self.session
            )
        if (
            not recipes.follows_known_schedule(model.optimizer, fit)
            and recipes.current_learning_rate(model.optimizer) != rate
        ):
            self._sets_learning_rate = True
        if validation is not None:
            data = fit["validation_data"]
            role = role_by_name([data, *(data if isinstance(data, list | tuple) else [])])
            decision = findings.decision_of(fit, list(history.history))
            self._validations.append(
                findings.Validation(validation, role, current_place(), decision)
            )
        self._has_own_callback |= findings.has_own_callback(fit)
        self._fitted = model.get_weights()
        self._evaluation, self._has_loaded, self._loaded_files = None, False, set()
        return history

    @staticmethod
    def _read_validation(fit: Fields, given: Given) -> Samples | None:
        if (data := fit["validation_data"]) is not None:
            x, y = (data, None) if is_lazy(data) else data[:2]
            return read_given(x, y, fit["self"], fit["validation_steps"]).samples
        rows = _batching(fit, given)[1]
        return given.samples.select(slice(rows, None)) if rows < len(given.samples) else None

    def _record_first_fit(self, fit: Fields, given: Given) -> None:
        model = self._model = fit["self"]
        self.build(model, given)
        self._fit_call, self._given = fit, given
        self._start = weights_of(model)
        self._layers, self._places = self.layers.outline(
            model, self._start, self.session.probed("before/")
        )
        self._optimizer = getattr(model.optimizer, "inner_optimizer", model.optimizer)
        self._loss = recipes.single_loss(self.keras, model.loss)
        size, rows = _batching(fit, given)
        self._steps = math.ceil(rows / size)
        self._early_exit = early_exit(inner_loops=0)
        self._checkpoints = recipes.best_checkpoints(fit)
        recipes.name_unusual_callbacks(fit, self.session)

    def evaluating(self, call: Fields) -> None:
        found = self.evaluated_data(call, self._given.samples.y)
        rival = self._evaluation
        if (
            found is None
            or call["x"] is self._fit_call["x"]
            or not found[0].can_test(self._given.samples, rival is not None)
        ):
            return
        self.session.note_evaluation(found[0].x[0])
        weights = call["self"].get_weights()
        state = hash(tuple(part.tobytes() for part in weights))
        self._looks.append((found[0].select(slice(1)).input_hashes()[0], state))
        # Predictions for a few examples often follow the real evaluation.
        if (
            rival is None
            or "y" in call
            or (rival.is_prediction and len(found[0]) > len(rival.samples))
        ):
            self._has_loaded |= call["self"] is not self._model
            self._evaluation = _Evaluation(
                self.evaluations,
                *found,
                weights,
                "y" not in call,
                self._varies(call, found[0]),
                role_by_name([call["x"], call.get("y")]),
                call_chain(),
            )

    def _varies(self, call: Fields, first: Samples) -> bool:
        if not is_lazy(call["x"]) or isinstance(call["x"], Iterator) or call["steps"]:
            return False
        again = read_given(call["x"], None, call["self"], None).samples
        # A shuffled set that drops its last batch differs by less than that batch.
        return len(set(first.row_hashes()) - set(again.row_hashes())) > len(first) / 2

    def _sets(self, training: Fields) -> dict[str, Samples]:
        sets = {"train": self._given.samples}
        if self._evaluation is not None:
            sets["test"] = self._evaluation.samples
            if self._evaluation.label_variable:
                self.session.note(
                    f"the test labels are its variable '{self._evaluation.label_variable}'"
                )
        elif self._validation is not None:
            sets["test"] = self._validation
            self.session.note(STANDS_IN)
        elif self._fit_call["validation_split"]:
            sets["test"] = self._given.samples.select(
                slice(_batching(self._fit_call, self._given)[1], None)
            )
            self.session.note("it has no test set, so its validation split stands in")
        if self._validation is not None:
            is_test = sorted(self._validation.row_hashes()) == sorted(sets["test"].row_hashes())
            training["validation_data"] = "test" if is_test else "validation"
            sets.setdefault(training["validation_data"], self._validation)
        elif self._fit_call["validation_split"]:
            training["validation_split"] = self._fit_call["validation_split"]
        return sets

    def _name_obstacles(self) -> None:
        fit, model = self._fit_call, self._model
        validation = fit["validation_data"]
        named = {
            f"it calls fit() {self.fits} times": self.fits > 1,
            self._given.irregularity: self._given.irregularity,
            self._given.own_order: self._given.own_order,
            "sample weights": fit["sample_weight"] is not None
            or (isinstance(validation, list | tuple) and len(validation) > 2),
            "shuffle='batch'": fit["shuffle"] == "batch",
            "first weights that the script draws itself": self.session.draws.of_weights
            or redrawn_weights(model, self._start, self.session.probed("before/")),
            f"its loop can stop early, in {self._early_exit}": self._early_exit,
            "validation_steps, with which it validates on a part of the set": fit[
                "validation_steps"
            ]
            and isinstance(validation, list | tuple),
            "steps_per_epoch, with which an epoch is not the whole set": not is_lazy(fit["x"])
            and (fit["steps_per_epoch"] or self._steps) != self._steps,
            "validation_freq": fit["validation_freq"] != 1,
            "loss weights": self.compiled.get(id(model), {}).get("loss_weights"),
            f"the model's own class, {type(model).__name__}": not is_built_in(type(model)),
            f"the optimiser {type(self._optimizer).__name__}": not is_built_in(
                type(self._optimizer)
            ),
            "exclusions from weight decay": getattr(
                self._optimizer, "_exclude_from_weight_decay", None
            )
            or getattr(self._optimizer, "_exclude_from_weight_decay_pattern", None),
        }
        named.update(
            {
                f"the custom layer '{name}' ({type(layer).__name__})": not is_built_in(type(layer))
                for name, layer in walk(model)
            }
        )
        for obstacle, is_present in named.items():
            if is_present:
                self.session.obstacle(obstacle)

    def conclude(self) -> NoReturn:
        session, fit, given = self.session, self._fit_call, self._given
        session.script_has_ended()
        final = self._evaluation.weights if self._evaluation else self._fitted
        is_reloaded = self._evaluation is not None and (
            self._has_loaded or not all(map(np.array_equal, final, self._fitted))
        )
        examples = given.samples.examples(CHECKED_ROWS)
        outputs = self.predict(self._model, examples.x, given.keys)
        if outputs.ndim > 2:
            session.refuse(
                f"its model gives {list(outputs.shape[1:])} for each sample, not one row of numbers"
            )
        self._name_obstacles()
        loss = recipes.describe_loss(self._loss, session)
        function = self._layers[-1]["fields"].get("function")
        training = {
            "epochs": fit["epochs"] - fit["initial_epoch"],
            "batch_size": _batching(fit, given)[0],
            **self._rates,
        }
        if not (given.is_shuffled if given.batch_size else fit["shuffle"]):
            training["shuffle"] = False
        own_sets = self._sets(training)
        self._judge_loss({**loss, "function": function}, examples, outputs)
        self._judge_test_use(is_reloaded)
        if loss and function in ("softmax", "sigmoid"):
            loss["from_logits"] = (
                False  # Whatever the loss was told, the outputs are probabilities.
            )
        sets = session.find_task(own_sets, outputs[0].size, loss, function)
        task = session.task.name
        reloaded = self._reloaded_checkpoints() if is_reloaded else None
        training.update(recipes.describe_callbacks(fit, self._history, reloaded, session))
        if fit["class_weight"] and task == "classification":
            training["class_weights"] = [
                fit["class_weight"].get(label, 1) for label in range(max(2, outputs[0].size))
            ]
        if "label_smoothing" in loss:
            training["label_smoothing"] = loss.pop("label_smoothing")
        if "test" not in sets:
            session.obstacle("no evaluation with labels was seen, so add a set 'test' under 'data'")
        predict = functools.partial(self.predict, self._model, keys=given.keys)
        loss = loss or {
            "from_logits": session.task.reads_as_logits(function, sets["train"], predict)
        }
        self._describe(training, loss)
        session.surveyed.update(
            augments="augmentation" in given.irregularity
            or any(type(layer).__name__.startswith("Rand") for _, layer in walk(self._model)),
            test_varies=bool(self._evaluation and self._evaluation.varies),
            test_stands_in=self._evaluation is None,
            has_oblong_windows=any(has_oblong_window(layer) for _, layer in walk(self._model)),
        )
        session.surveyed["hook"].update(
            is_reloaded=is_reloaded,
            evaluation=self._evaluation and self._evaluation.number,
            evaluation_calls=self._evaluation and self._evaluation.calls,
            may_stop_early=self._early_exit is not None,
        )
        if session.job["capture"] and not session.surveyed["obstacles"]:
            try:
                self._capture(training, final, sets["test"])
            except UnsupportedError as error:
                session.cannot_capture(error)
        backend = self.keras.backend.backend()
        session.end_survey(sets, [self.keras.__name__, backend])

    def _reloaded_checkpoints(self) -> list[Any]:
        """Returns the checkpoints that the script may have loaded. A pattern names many files."""
        return [
            callback
            for callback in self._checkpoints
            if not self._loaded_files
            or "{" in str(callback.filepath)
            or any(Path(file) == Path(callback.filepath) for file in self._loaded_files)
        ]

    def _judge_loss(self, loss: Fields, examples: Samples, outputs: Array) -> None:
        model, x = self._model, pack(examples.x, self._given.keys)
        fault = findings.judge_loss(self.keras, model, self._loss, loss, x, examples.y, outputs)
        if fault:
            self.session.finding("loss_function", fault, self.compiled_at.get(id(model)))
        elif fault is not None:
            self.session.watched("loss_function")

    def _judge_test_use(self, is_reloaded: bool) -> None:
        evaluation = self._evaluation
        test = evaluation.samples if evaluation else None
        rows = set(test.input_hashes() if test else [])
        # With test scores of several weights, the script's own code may choose among those.
        states = {state for row, state in self._looks if row in rows}
        validates_on_test = test is not None and any(
            test.shares_most_of(each.samples) for each in self._validations[:1]
        )
        may_choose = len(states) > 1 or (validates_on_test and (self.fits > 1 or is_reloaded))
        findings.judge_test_use(
            self.session,
            self._validations,
            self._given.samples.select(slice(_batching(self._fit_call, self._given)[1])),
            test,
            evaluation.role if evaluation else "",
            is_opaque=self._has_own_callback or may_choose,
        )

    def _describe(self, training: Fields, loss: Fields) -> None:
        name = type(self._optimizer).__name__.lower().replace("adamw", "adam")
        clipping = {
            kind: value
            for kind in recipes.CLIPPINGS
            if (value := getattr(self._optimizer, kind, None))
        }
        adjustable = [
            "clipping",
            "early_stopping",
            "validation_split",
            "validation_data",
            "weighting",
        ]
        adjustable += [] if self._sets_learning_rate else ["learning_rate", "optimizer"]
        adjustable += ["epochs"] if self.fits == 1 else []
        task = self.session.task
        is_regular = not self._given.irregularity and not task.is_soft
        adjustable += ["data", "batch_size"] if is_regular else []
        adjustable += ["loss"] if is_regular and "loss" in loss and not task.obstacle() else []
        self.session.surveyed.update(
            adapter="keras",
            optimizer=name,
            training={
                **training,
                **loss,
                **clipping,
                "optimizer": name if name in _OPTIMIZERS else "adam",
            },
            layers=self._layers,
            id_inputs=[
                i
                for i, part in enumerate(self._given.samples.x)
                if part.dtype.kind in "iu"
                and any("embeddings_initializer" in layer["fields"] for layer in self._layers)
            ],
            adjustable=adjustable,
            hook={
                "layers": self._places,
                "fits": self.fits,
                "keys": self._given.keys,
                "is_regular": is_regular,
                "has_own_order": bool(self._given.own_order),
                "shuffles": self.shuffles.behind(self._fit_call["x"]) if self.shuffles else [],
                "label_shape": self._given.samples.y.shape[1:],
                "label_type": self._given.samples.y.dtype.str,
            },
        )

    def _capture(self, training: Fields, final: list[Array], test: Samples) -> None:
        """Saves the model as it starts, as it ends, and before and after the probe's steps."""
        session, model = self.session, self._model
        training = dict(training)
        optimizer = type(self._optimizer).from_config(
            {**self._optimizer.get_config(), "learning_rate": training.pop("learning_rate")}
        )
        loss = self._loss
        if "label_smoothing" in training:
            loss = type(loss).from_config({**loss.get_config(), "label_smoothing": 0.0})
        model.compile(optimizer=optimizer, loss=loss)
        capture: Fields = {"training": training}
        looks_up = any(hasattr(layer, "embeddings") for _, layer in walk(model))
        if looks_up and self.is_keras_3 and self.keras.backend.backend() == "tensorflow":
            capture["sparse_squares"] = session.surveyed["optimizer"] in ("adam", "rmsprop")
        states = {
            "start": self._start,
            "before": session.probed("before/"),
            "after": session.probed("after/"),
        }
        for stem, weights in [
            *((stem, list(state.values())) for stem, state in states.items()),
            ("model", final),
        ]:
            model.set_weights(weights)
            capture[stem] = save_model(model, session.folder, stem)
        check = session.probed("check/")
        check["y"] = session.task.targets_of(check["y"])
        outputs = self.predict(model, [part[:CHECKED_ROWS] for part in test.x], self._given.keys)
        save_arrays(
            session.folder / "check.npz",
            {**check, "outputs": outputs, "steps_per_epoch": [self._steps]},
        )
        session.surveyed["capture"] = capture
