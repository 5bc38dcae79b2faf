"""Faults of a Keras script: a loss that misreads the outputs, and a test set that steers fit()."""

import sys
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from deepassay.arrays import Array, to_array
from deepassay.hook.keras.recipe import BYSTANDERS, callbacks_of
from deepassay.hook.places import Place
from deepassay.hook.samples import Samples
from deepassay.hook.session import STANDS_IN, Fields, Session
from deepassay.keras_model import is_built_in

_ROUNDING = 0.02


def _squashes_twice(keras: Any, model: Any, loss: Any, x: Any, y: Array) -> bool | None:
    """On TensorFlow, Keras often finds the logits behind an activation, and nothing goes wrong."""

    def as_in_training(inputs: Any) -> Any:
        outputs = model(inputs, training=False)
        return outputs, loss(y, outputs)

    if keras.backend.backend() == "tensorflow" and not model.run_eagerly:
        as_in_training = sys.modules["tensorflow"].function(as_in_training, autograph=False)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        outputs, value = map(to_array, as_in_training(x))
    twice = to_array(loss(y, outputs))
    once = to_array(type(loss).from_config({**loss.get_config(), "from_logits": False})(y, outputs))
    is_known = np.isfinite(value).all() and not np.allclose(once, twice, rtol=1e-3)
    return bool(np.allclose(value, twice, rtol=1e-4)) if is_known else None


def judge_loss(
    keras: Any,
    model: Any,
    loss: Any,
    described: Fields,
    x: Any,
    y: Array,
    outputs: Array,
    *,
    is_keras_loss: bool = True,
) -> str | None:
    """The fault, which is empty if there is none, or None if that cannot be told.

    Only the losses of Keras itself may find the logits behind an activation.
    """
    name = described.get("loss")
    if not name or not np.isfinite(outputs).all():
        return None
    width = outputs[0].size
    if width > 1 and y[0].size == 1 and not name.startswith("sparse"):
        if not np.array_equal(y, np.round(y)):
            return None  # Several heads may share a target on purpose.
        return (
            f"{name} broadcasts each sample's one label against all {width} outputs, and does not "
            "read it as a class. Use sparse_categorical_crossentropy, or one-hot labels."
        )
    if not name.endswith("crossentropy"):
        return ""
    is_binary = name.startswith("binary")
    if is_binary and (y.min() < -_ROUNDING or y.max() > 1 + _ROUNDING):
        return (
            f"{name} gets targets outside 0 to 1, for which it has no minimum. Turn the two "
            "labels into 0 and 1."
        )
    function = "sigmoid" if is_binary else "softmax"
    if not described["from_logits"]:
        if outputs.min() < -_ROUNDING or (is_binary and outputs.max() > 1 + _ROUNDING):
            return (
                f"{name} expects probabilities, but the model's outputs range from "
                f"{outputs.min():.3g} to {outputs.max():.3g}. Set from_logits=True, or end the "
                f"model with a {function}."
            )
        return "" if outputs.max() <= 1 + _ROUNDING and (is_binary or width > 1) else None
    are_distributions = (
        width > 1 and outputs.min() >= 0 and np.allclose(outputs.sum(-1), 1, 0, 1e-4)
    )
    if described["function"] not in ("sigmoid", "softmax") and not are_distributions:
        return "" if outputs.min() < 0 or outputs.max() > 1 else None
    is_twice = _squashes_twice(keras, model, loss, x, y) if is_keras_loss else True
    if not is_twice:
        return None if is_twice is None else ""
    return (
        f"{name} has from_logits=True, and applies a {function} to the probabilities that the "
        "model gives, which flattens the loss and its gradients. Set from_logits=False."
    )


@dataclass
class Validation:
    """The held-out data of one call of fit(), and what was done with their scores."""

    samples: Samples
    #: What the script's names take them for; see `role_by_name`.
    role: str
    place: Place | None
    #: The first callback that acts on their scores, and what it decides.
    decision: tuple[str, str] | None


def decision_of(fit: Fields, logged: Sequence[str]) -> tuple[str, str] | None:
    epochs = fit["epochs"] - fit["initial_epoch"]
    for kind, decision in (
        ("EarlyStopping", "when training stops"),
        ("ModelCheckpoint", "which checkpoint is kept"),
        ("ReduceLROnPlateau", "the learning rate"),
    ):
        for callback in callbacks_of(kind, fit["callbacks"]):
            if not callback.monitor.startswith("val_") or callback.monitor not in logged:
                continue
            # What happens after the last epoch changes nothing.
            if getattr(callback, "patience", epochs) + 1 < epochs:
                return kind, decision
            keeps_best = any(
                vars(callback).get(key) for key in ("save_best_only", "restore_best_weights")
            )
            if keeps_best and epochs > 1:
                return kind, "which checkpoint is kept"
    return None


def has_own_callback(fit: Fields) -> bool:
    known = {*BYSTANDERS, "EarlyStopping", "ReduceLROnPlateau"}
    return any(
        type(callback).__name__ not in known or not is_built_in(type(callback))
        for callback in fit["callbacks"]
    )


def judge_test_use(
    session: Session,
    validations: Sequence[Validation],
    train: Samples,
    test: Samples | None,
    role: str,
    is_opaque: bool,
) -> None:
    """`test` is what the script evaluates on after fit(), and `role` what it calls that.

    `is_opaque` says that the script's own code may have seen test scores before training ended.
    """
    for validation in validations:
        held_out = validation.samples
        is_same = test is None or test.holds(held_out) or held_out.holds(test)
        if not validation.decision or not is_same:
            continue
        roles = {validation.role, role} - {""}
        # With few different rows, any set holds another.
        if "test" in roles or (not roles and test is not None and not train.holds(held_out)):
            kind, decision = validation.decision
            session.finding(
                "test_data",
                f"The test set is fit()'s validation data, and {kind} decides by it {decision}. So "
                "the test score is too good. Validate on a part of the training data.",
                validation.place,
            )
        elif test is not None:
            session.note(STANDS_IN)
        return
    if test is not None and not is_opaque and not train.shares_most_of(test):
        session.watched("test_data")
