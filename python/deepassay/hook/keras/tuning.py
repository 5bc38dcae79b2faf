"""Fine-tunes a trained Keras model with the script's loss, and an optimiser like the script's."""

import contextlib
import sys
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from deepassay.hook import seeds
from deepassay.hook.keras import edits
from deepassay.hook.keras.adapter import KerasAdapter
from deepassay.hook.keras.data import pack
from deepassay.hook.keras.layers import walk
from deepassay.hook.keras.loop.chain import chain_model
from deepassay.hook.worker.network import Step


@dataclass
class Tuning:
    """How the script trains its model."""

    optimizer: Any
    #: It is None if the script computes its loss by hand.
    loss: Any
    #: The form in which that loss takes the labels.
    label_form: edits.LabelForm
    class_weight: dict[int, float] | None = None
    #: Whether the model's own train_step() can do it, since that steps the compiled optimiser.
    uses_train_step: bool = False


@contextlib.contextmanager
def _freezing(model: Any, frozen: Collection[str]) -> Iterator[None]:
    layers = list(walk(model))
    # Setting a layer sets those inside it, and the outer ones come first.
    before = [(layer, layer.trainable) for _, layer in layers]
    flags = [(weight, weight.trainable) for weight in model.weights if hasattr(weight, "path")]
    for name, layer in layers:
        if name in frozen and not any(inner.startswith(f"{name}/") for inner, _ in layers):
            layer.trainable = False
    try:
        yield
    finally:
        for part, is_trainable in [*before, *flags]:
            part.trainable = is_trainable


def _reseed(keras: Any, model: Any, seed: int) -> None:
    """Keras 3 keeps the state of dropout in variables, and Keras 2 leaves it to TensorFlow."""
    if keras.backend.backend() == "tensorflow":
        sys.modules["tensorflow"].random.set_seed(seed)
    for number, layer in enumerate(model._flatten_layers()):
        for generator in getattr(layer, "_seed_generators", []):
            generator.state.assign(np.array([seeds.mix(seed, number), 0], generator.state.dtype))


def fine_tune(
    adapter: KerasAdapter,
    model: Any,
    tuning: Tuning,
    steps: Iterable[Step],
    frozen: Collection[str],
    seed: int,
) -> Iterator[float]:
    keras, session = adapter.keras, adapter.session
    loss, form = tuning.loss, tuning.label_form
    if loss is None and not tuning.uses_train_step:
        loss, form = edits.named_loss(keras, session, edits.usual_loss_name(session))
    optimizer = edits.copy_optimizer(tuning.optimizer, learning_rate=0.0)
    trained = model if tuning.uses_train_step else chain_model(keras, [model])
    _reseed(keras, model, seed)
    with _freezing(model, frozen):
        compiled = adapter.compiled.get(id(trained), {})
        keras.Model.compile(trained, optimizer, loss, metrics=compiled.get("metrics"))
        for step in steps:
            optimizer.learning_rate = step.learning_rate
            trained.reset_metrics()
            logs = trained.train_on_batch(
                pack(step.x, session.surveyed["hook"]["keys"]),
                session.task.labels_of(step.targets, *form),
                class_weight=tuning.class_weight,
                return_dict=True,
            )
            yield edits.logged_loss(logs)
