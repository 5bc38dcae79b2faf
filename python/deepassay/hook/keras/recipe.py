"""How a Keras model is trained, in the words of a project file."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from deepassay.arrays import to_array
from deepassay.hook.keras.layers import snake_case
from deepassay.hook.schedules import describe_schedule
from deepassay.hook.session import Fields, Session
from deepassay.keras_model import is_built_in

CLIPPINGS = ("clipnorm", "global_clipnorm", "clipvalue")
BYSTANDERS = {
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
_ACCURACIES = [
    f"val_{name}"
    for name in (
        "acc",
        "accuracy",
        "binary_accuracy",
        "categorical_accuracy",
        "sparse_categorical_accuracy",
    )
]


def callbacks_of(kind: str, callbacks: Sequence[Any] | None) -> list[Any]:
    return [
        callback
        for callback in callbacks or []
        if type(callback).__name__ == kind and is_built_in(type(callback))
    ]


def learning_rate_schedule(optimizer: Any) -> Callable[[int], Any] | None:
    rate = getattr(optimizer, "_learning_rate", None)
    return rate if callable(rate) and not hasattr(rate, "assign") else None


def current_learning_rate(optimizer: Any) -> float:
    """Returns the learning rate, which under a schedule is that of the first step."""
    schedule = learning_rate_schedule(optimizer)
    return float(to_array(schedule(0) if schedule else optimizer.learning_rate))


def step_counter(optimizer: Any) -> Any:
    """Under gradient accumulation, `iterations` counts updates, and schedules count batches."""
    return optimizer._iterations if hasattr(optimizer, "apply") else optimizer.iterations


def learning_rate_now(optimizer: Any) -> Any:
    """Returns the rate of the next step, which in a graph is a tensor."""
    rate = getattr(optimizer, "_learning_rate", None)
    rate = optimizer.learning_rate if rate is None else rate
    if hasattr(rate, "assign") or not callable(rate):
        return rate
    return rate(step_counter(optimizer)) if hasattr(rate, "get_config") else rate()


def optimizers_of(keras: Any, model: Any) -> dict[str, Any]:
    """A train_step() of the script's may step an optimiser that compile() never got."""
    own = {
        name: value
        for name, value in vars(model).items()
        if isinstance(value, keras.optimizers.Optimizer)
    }
    named = own if model.optimizer is None else {"optimizer": model.optimizer, **own}
    return {name: getattr(value, "inner_optimizer", value) for name, value in named.items()}


def updates_of(optimizer: Any) -> int:
    return int(to_array(step_counter(optimizer)))


def uses_compiled_loss(model: Any) -> bool:
    """Whether another loss in compile() would be trained, as far as the model's code shows."""
    step = getattr(type(model).train_step, "python_function", type(model).train_step)
    asks = is_built_in(step) or {"compute_loss", "compiled_loss"} & set(step.__code__.co_names)
    return bool(asks) and is_built_in(type(model).compute_loss)


def follows_known_schedule(optimizer: Any, fit: Fields) -> bool:
    known = [
        callbacks_of(kind, fit["callbacks"])
        for kind in ("LearningRateScheduler", "ReduceLROnPlateau")
    ]
    return learning_rate_schedule(optimizer) is not None or any(known)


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
        own = getattr(loss, "__name__", type(loss).__name__)
        session.obstacle("a loss of its own" if loss is None else f"the loss {own}")
        return {}
    config = loss.get_config() if hasattr(loss, "get_config") else {}
    described = {"loss": name, "from_logits": bool(config.get("from_logits"))}
    if config.get("label_smoothing"):
        described["label_smoothing"] = config["label_smoothing"]
    if config.get("ignore_class") is not None:
        described["ignored_label"] = config["ignore_class"]
    return described


def describe_rates(
    optimizer: Any, first_rate: float, fit: Fields, steps: int, history: Fields, session: Session
) -> Fields:
    """Worked out and not watched, because the script may stop before its last epoch.

    That calls the script's schedule, which may count its calls, so it has to wait until fit() ends.
    """
    schedule = learning_rate_schedule(optimizer)
    schedulers = callbacks_of("LearningRateScheduler", fit["callbacks"])
    rate, epochs = first_rate, []
    for number, epoch in enumerate(range(fit["initial_epoch"], fit["epochs"])):
        try:
            for callback in schedulers:
                rate = next_rate(callback, epoch, rate)
        except Exception:
            session.obstacle("a LearningRateScheduler that fails when it is asked again")
        count = min(steps, _RATES_AN_EPOCH)
        sampled = [number * steps + math.floor(i * steps / count) for i in range(count)]
        epochs.append([float(to_array(schedule(step))) for step in sampled] if schedule else [rate])
    logged = (history.get("learning_rate") or history.get("lr") or []) if schedulers else []
    if not np.allclose(logged, [epoch[0] for epoch in epochs[: len(logged)]], rtol=1e-3, atol=0):
        session.obstacle("a LearningRateScheduler whose rates depend on more than the epoch")
        epochs = [[float(rate)] for rate in logged]
    peak, factors = describe_schedule(epochs)
    return {"learning_rate": peak, **({"schedule": factors} if factors else {})}


def name_unusual_callbacks(fit: Fields, session: Session) -> None:
    """Call it before fit(), which changes their state."""
    callbacks = fit["callbacks"]
    for callback in callbacks:
        kind = type(callback).__name__
        is_known = kind in {*BYSTANDERS, "EarlyStopping", "ReduceLROnPlateau"}
        is_progress_bar = type(callback).__module__.startswith("tqdm.")
        if not is_known or not (is_built_in(type(callback)) or is_progress_bar):
            session.obstacle(f"the callback {kind}")
    stoppers, reducers = (
        callbacks_of(kind, callbacks) for kind in ("EarlyStopping", "ReduceLROnPlateau")
    )
    if len(stoppers) > 1:
        session.obstacle("several EarlyStopping callbacks")
    if len(reducers) > 1 or (reducers and callbacks_of("LearningRateScheduler", callbacks)):
        session.obstacle("ReduceLROnPlateau beside another callback that sets the rate")
    for callback in stoppers:
        if callback.baseline is not None or vars(callback).get("start_from_epoch"):
            session.obstacle("EarlyStopping with a baseline or start_from_epoch")
        restores_at_end = "set_weights" in callback.on_train_end.__code__.co_names
        if callback.restore_best_weights and not restores_at_end:
            session.obstacle("an EarlyStopping that restores the best weights only if it stops")


def best_checkpoints(fit: Fields) -> list[Any]:
    """Returns the callbacks that keep the best weights of all epochs. Call it before fit()."""
    return [
        callback
        for callback in callbacks_of("ModelCheckpoint", fit["callbacks"])
        if callback.save_best_only
        and callback.save_freq == "epoch"
        and vars(callback).get("period", 1) == 1
        and (callback.best is None or not math.isfinite(callback.best))
    ]


def _watch(callback: Any, history: Fields, session: Session) -> Fields | None:
    """Describes what a callback monitors, or returns None if that is nothing we know."""
    kind = type(callback).__name__
    # Keras only warns of a value that it does not log, and the callback then does nothing.
    if callback.monitor not in history:
        return None
    monitor = "val_accuracy" if callback.monitor in _ACCURACIES else callback.monitor
    if monitor not in ("loss", "val_loss", "val_accuracy"):
        session.obstacle(f"{kind} watches {monitor}")
        return None
    wants_more = bool(callback.monitor_op(1e6, 0.0))
    if wants_more != (monitor == "val_accuracy"):
        session.obstacle(f"{kind} wants {monitor} to {'rise' if wants_more else 'fall'}")
    return {
        "monitor": monitor,
        "patience": getattr(callback, "patience", 0),
        "min_delta": abs(float(vars(callback).get("min_delta", 0))),
    }


def describe_callbacks(
    fit: Fields, history: Fields, reloaded: Sequence[Any] | None, session: Session
) -> Fields:
    """If the evaluated weights are not those that fit() left, `reloaded` may have saved them."""
    training: Fields = {}
    for callback in callbacks_of("EarlyStopping", fit["callbacks"]):
        if watch := _watch(callback, history, session):
            training["early_stopping"] = {
                **watch,
                "restore_best_weights": callback.restore_best_weights,
            }
    for callback in callbacks_of("ReduceLROnPlateau", fit["callbacks"]):
        if watch := _watch(callback, history, session):
            training["reduce_on_plateau"] = {
                **watch,
                "factor": callback.factor,
                "cooldown": callback.cooldown,
                "min_learning_rate": callback.min_lr,
            }
    if reloaded is None:
        return training
    watch = _watch(reloaded[0], history, session) if len(reloaded) == 1 else None
    stopping = watch and training.setdefault("early_stopping", {**watch, "patience": fit["epochs"]})
    # The engine has one notion of the best epoch, for stopping and for restoring.
    if watch and stopping and (stopping["monitor"], stopping["min_delta"]) == (watch["monitor"], 0):
        stopping["restore_best_weights"] = True
    else:
        session.obstacle("it changes the weights between fit() and its evaluation")
    return training
