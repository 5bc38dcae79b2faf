"""How a Keras model is trained, in the words of a project file."""

import math
from collections.abc import Callable, Sequence
from typing import Any

from deepassay.arrays import to_array
from deepassay.hook.keras_layers import snake_case
from deepassay.hook.schedules import describe_schedule
from deepassay.hook.session import Fields, Session
from deepassay.keras_model import is_built_in

CLIPPINGS = ("clipnorm", "global_clipnorm", "clipvalue")
_BYSTANDERS = {
    "ModelCheckpoint",
    "TensorBoard",
    "CSVLogger",
    "History",
    "ProgbarLogger",
    "BaseLogger",
    "TerminateOnNaN",
    "LearningRateScheduler",
    "TqdmCallback",
}
_LOSSES = {
    *(
        "mean_squared_error",
        "mean_absolute_error",
        "mean_absolute_percentage_error",
        "mean_squared_logarithmic_error",
    ),
    *(
        "squared_hinge",
        "hinge",
        "categorical_hinge",
        "log_cosh",
        "huber",
        "poisson",
        "kl_divergence",
        "kldivergence",
    ),
    *("categorical_crossentropy", "sparse_categorical_crossentropy", "binary_crossentropy"),
}
_RATES_AN_EPOCH = 200


def callbacks_of(kind: str, callbacks: Sequence[Any] | None) -> list[Any]:
    return [
        callback
        for callback in callbacks or []
        if type(callback).__name__ == kind and is_built_in(type(callback))
    ]


def rate_schedule(optimizer: Any) -> Callable[[int], Any] | None:
    rate = getattr(optimizer, "_learning_rate", None)
    return rate if callable(rate) and not hasattr(rate, "assign") else None


def current_rate(optimizer: Any) -> float:
    """Under a schedule, the first."""
    schedule = rate_schedule(optimizer)
    return float(to_array(schedule(0) if schedule else optimizer.learning_rate))


def follows_known_schedule(optimizer: Any, fit: Fields) -> bool:
    known = [
        callbacks_of(kind, fit["callbacks"])
        for kind in ("LearningRateScheduler", "ReduceLROnPlateau")
    ]
    return rate_schedule(optimizer) is not None or any(known)


def next_rate(callback: Any, epoch: int, rate: float) -> float:
    try:
        return float(callback.schedule(epoch, rate))
    except TypeError:
        return float(callback.schedule(epoch))


def single_loss(keras: Any, loss: Any) -> Any:
    if isinstance(loss, dict | list | tuple) and len(loss) == 1:
        loss = next(iter(loss.values() if isinstance(loss, dict) else loss))
    return keras.losses.get(loss) if isinstance(loss, str) else loss


def describe_loss(loss: Any, session: Session) -> Fields:
    name = snake_case(getattr(loss, "__name__", type(loss).__name__))
    if name not in _LOSSES or not is_built_in(loss):
        session.obstacle(f"the loss {getattr(loss, '__name__', type(loss).__name__)}")
        return {}
    config = loss.get_config() if hasattr(loss, "get_config") else {}
    smoothing = (
        {"label_smoothing": config["label_smoothing"]} if config.get("label_smoothing") else {}
    )
    return {"loss": name, "from_logits": bool(config.get("from_logits")), **smoothing}


def describe_rates(optimizer: Any, fit: Fields, steps: int) -> Fields:
    """Worked out and not watched, because the script may stop before its last epoch."""
    schedule = rate_schedule(optimizer)
    rate = current_rate(optimizer)
    epochs = []
    for number, epoch in enumerate(range(fit["initial_epoch"], fit["epochs"])):
        for callback in callbacks_of("LearningRateScheduler", fit["callbacks"]):
            rate = next_rate(callback, epoch, rate)
        count = min(steps, _RATES_AN_EPOCH)
        sampled = [number * steps + math.floor(i * steps / count) for i in range(count)]
        epochs.append([float(to_array(schedule(step))) for step in sampled] if schedule else [rate])
    peak, factors = describe_schedule(epochs)
    return {"learning_rate": peak, **({"schedule": factors} if factors else {})}


def _watch(callback: Any, has_validation: bool, session: Session) -> Fields | None:
    """Null if it watches nothing that we know."""
    monitor = callback.monitor
    if monitor.startswith("val_") and not has_validation:
        return None
    if (
        monitor.startswith("val_")
        and monitor.endswith(("acc", "accuracy"))
        and "top_k" not in monitor
    ):
        monitor = "val_accuracy"
    if monitor not in ("loss", "val_loss", "val_accuracy"):
        session.obstacle(f"{type(callback).__name__} watches {monitor}")
        return None
    return {
        "monitor": monitor,
        "patience": getattr(callback, "patience", 0),
        "min_delta": abs(float(vars(callback).get("min_delta", 0))),
    }


def describe_callbacks(
    fit: Fields, has_validation: bool, is_reloaded: bool, session: Session
) -> Fields:
    """`is_reloaded`: the model that is evaluated has other weights than fit() left."""
    training: Fields = {}
    for callback in fit["callbacks"] or []:
        kind = type(callback).__name__
        if kind == "EarlyStopping" and (watch := _watch(callback, has_validation, session)):
            training["early_stopping"] = {
                **watch,
                "restore_best_weights": callback.restore_best_weights,
            }
            if callback.baseline is not None or vars(callback).get("start_from_epoch"):
                session.obstacle("EarlyStopping with a baseline or start_from_epoch")
        elif kind == "ReduceLROnPlateau" and (watch := _watch(callback, has_validation, session)):
            training["reduce_on_plateau"] = {
                **watch,
                "factor": callback.factor,
                "cooldown": callback.cooldown,
                "min_learning_rate": callback.min_lr,
            }
        elif kind not in {*_BYSTANDERS, "EarlyStopping", "ReduceLROnPlateau"}:
            session.obstacle(f"the callback {kind}")
    best = [
        callback
        for callback in callbacks_of("ModelCheckpoint", fit["callbacks"])
        if callback.save_best_only
    ]
    watch = _watch(best[0], has_validation, session) if is_reloaded and len(best) == 1 else None
    if (
        watch
        and training.setdefault("early_stopping", {**watch, "patience": fit["epochs"]})["monitor"]
        == watch["monitor"]
    ):
        training["early_stopping"]["restore_best_weights"] = True
    elif is_reloaded:
        session.obstacle("it changes the weights between fit() and its evaluation")
    return training
