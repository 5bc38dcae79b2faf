"""What a survey says of a Keras model and its optimiser, whichever loop trains them."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from deepassay.arrays import Array
from deepassay.hook.keras.layers import walk
from deepassay.hook.keras.recipe import CLIPPINGS
from deepassay.hook.keras.texts import VOCABULARY
from deepassay.hook.samples import Samples
from deepassay.hook.session import Fields, Session
from deepassay.hook.windows import has_oblong_window

_OPTIMIZERS = ("sgd", "rmsprop", "adagrad", "adadelta", "adam", "adamax", "nadam")
#: Outputs in half precision sum to 1 only this closely.
_ROUNDING = 0.02


def output_function(model: Any, layers: Sequence[Fields], outputs: Array) -> str | None:
    """Names the last activation. A model's own call() may apply one, or undo its last layer's."""
    function: str | None = layers[-1]["fields"].get("function") if layers else None
    if getattr(model, "outputs", None) or not np.isfinite(outputs).all():
        return function
    are_fractions = outputs.min() >= 0 and outputs.max() <= 1
    if are_fractions and outputs.shape[-1] > 1 and np.allclose(outputs.sum(-1), 1, 0, _ROUNDING):
        return function if function == "sigmoid" else "softmax"
    return None if function == "softmax" or not are_fractions else function


def find_task(
    session: Session,
    sets: Mapping[str, Samples],
    outputs: Array,
    loss: Fields,
    function: str | None,
) -> dict[str, Samples]:
    if loss and function in ("softmax", "sigmoid"):
        # Whatever the loss was told, the outputs are probabilities.
        loss["from_logits"] = False
    return session.find_task(sets, list(outputs.shape[1:]) or [1], loss, function)


def describe_training(
    session: Session,
    model: Any,
    layers: Sequence[Fields],
    optimizer: Any,
    training: Fields,
    train: Samples,
    outputs: Array,
) -> None:
    """`train` has the script's own labels. The adapter adds its own fields to "hook"."""
    name = type(optimizer).__name__.lower().replace("adamw", "adam")
    clipping = {kind: limit for kind in CLIPPINGS if (limit := getattr(optimizer, kind, None))}
    has_embedding = any("embeddings_initializer" in layer["fields"] for layer in layers)
    session.surveyed.update(
        adapter="keras",
        optimizer=name,
        training={**training, **clipping, "optimizer": name if name in _OPTIMIZERS else "adam"},
        layers=layers,
        id_inputs=[
            index
            for index, part in enumerate(train.x)
            if (part.dtype.kind in "iu" and has_embedding) or index in VOCABULARY.inputs
        ],
        augments=any(type(layer).__name__.startswith("Rand") for _, layer in walk(model)),
        has_oblong_windows=any(has_oblong_window(layer) for _, layer in walk(model)),
        hook={
            "label_shape": train.y.shape[1:],
            "label_type": train.y.dtype.str,
            "output_shape": outputs.shape[1:] or [1],
        },
    )
    session.followed_model = model


def describe_texts(session: Session, sets: Mapping[str, Samples]) -> None:
    VOCABULARY.save(session.folder)
    if VOCABULARY.inputs == [0] and len(sets["train"].x) == 1:
        session.sources.words = VOCABULARY.words
