"""What our engine needs to repeat a call of fit(), and what keeps it from doing so."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from deepassay.arrays import Array
from deepassay.hook.keras.adapter import KerasAdapter
from deepassay.hook.keras.data import Given, batching, is_lazy
from deepassay.hook.keras.edits import unscaled
from deepassay.hook.keras.layers import redrawn_weights, walk
from deepassay.hook.keras.texts import VOCABULARY
from deepassay.hook.places import Place
from deepassay.hook.session import Fields, Session, save_arrays
from deepassay.keras_model import is_built_in, save_model


def name_obstacles(
    adapter: KerasAdapter,
    fit: Fields,
    given: Given,
    start: Mapping[str, Array],
    early_exit: Place | None,
) -> None:
    session, model, validation = adapter.session, fit["self"], fit["validation_data"]
    optimizer = unscaled(model.optimizer)
    size, rows = batching(fit, given)
    steps = math.ceil(rows / size)
    named = {
        f"it calls fit() {adapter.fits} times": adapter.fits > 1,
        given.irregularity: given.irregularity,
        given.own_order: given.own_order,
        "inputs that are strings": VOCABULARY.inputs,
        "sample weights": fit["sample_weight"] is not None
        or (isinstance(validation, list | tuple) and len(validation) > 2),
        "shuffle='batch'": fit["shuffle"] == "batch",
        "first weights that the script draws itself": session.draws.of_weights
        or redrawn_weights(model, start, session.probed("before/")),
        f"its loop can stop early, in {early_exit}": early_exit,
        "validation_steps, with which it validates on a part of the set": fit["validation_steps"]
        and isinstance(validation, list | tuple),
        "steps_per_epoch, with which an epoch is not the whole set": not is_lazy(fit["x"])
        and (fit["steps_per_epoch"] or steps) != steps,
        "validation_freq": fit["validation_freq"] != 1,
        "loss weights": adapter.compiled.get(id(model), {}).get("loss_weights"),
        f"the model's own class, {type(model).__name__}": not is_built_in(type(model)),
        f"the optimiser {type(optimizer).__name__}": not is_built_in(type(optimizer)),
        "gradient accumulation": getattr(optimizer, "gradient_accumulation_steps", None),
        "mixed precision": any("16" in str(layer.compute_dtype) for _, layer in walk(model)),
        "exclusions from weight decay": getattr(optimizer, "_exclude_from_weight_decay", None)
        or getattr(optimizer, "_exclude_from_weight_decay_pattern", None),
    }
    for name, layer in walk(model):
        named[f"the custom layer '{name}' ({type(layer).__name__})"] = not is_built_in(type(layer))
    for obstacle, is_present in named.items():
        if is_present:
            session.obstacle(obstacle)


def save_states(
    adapter: KerasAdapter,
    model: Any,
    loss: Any,
    training: Fields,
    start: Mapping[str, Array],
    final: Sequence[Array],
) -> None:
    """Saves the model as it starts, before and after the probe's steps, and as it ends."""
    session, training, own = adapter.session, dict(training), unscaled(model.optimizer)
    optimizer = type(own).from_config(
        {**own.get_config(), "learning_rate": training.pop("learning_rate")}
    )
    if "label_smoothing" in training:
        loss = type(loss).from_config({**loss.get_config(), "label_smoothing": 0.0})
    model.compile(optimizer=optimizer, loss=loss)
    capture: Fields = {"training": training}
    looks_up = any(hasattr(layer, "embeddings") for _, layer in walk(model))
    if looks_up and adapter.is_keras_3 and adapter.keras.backend.backend() == "tensorflow":
        capture["sparse_squares"] = session.surveyed["optimizer"] in ("adam", "rmsprop")
    states = {
        "start": start.values(),
        "before": session.probed("before/").values(),
        "after": session.probed("after/").values(),
        "model": final,
    }
    for stem, weights in states.items():
        model.set_weights(list(weights))
        capture[stem] = save_model(model, session.folder, stem)
    session.surveyed["capture"] = capture


def save_check(session: Session, outputs: Array, steps_per_epoch: int) -> None:
    """Saves the probe's batches, and the trained model's `outputs` on the first test rows."""
    check = session.probed("check/")
    check["y"] = session.task.targets_of(check["y"])
    save_arrays(
        session.folder / "check.npz",
        {**check, "outputs": outputs, "steps_per_epoch": [steps_per_epoch]},
    )
