"""The fixes of a trial that are the same whichever loop trains a Keras model."""

import sys
from typing import Any

import numpy as np

from deepassay.arrays import Array
from deepassay.hook.diagnosis.record import Record
from deepassay.hook.keras.adapter import KerasAdapter
from deepassay.hook.keras.diagnosis.inside import activation_of, kernel_of, leaves_of
from deepassay.hook.loss_fit import Head
from deepassay.hook.session import Fields

FIXES_OF_MODEL = {"initializer", "relu", "dropout", "penalty"}
_REGULARIZERS = ("kernel", "bias", "activity", "recurrent")


def sites_of(head: Head) -> Fields:
    """The watched run leaves this for the trials."""
    return {"site": head.activation_site, "output_size": head.outputs[0].size}


class Fixes:
    def __init__(self, adapter: KerasAdapter) -> None:
        self._adapter, self._keras = adapter, adapter.keras
        self._wanted: Fields = adapter.session.job["trial"]
        self._watched: Fields = adapter.session.surveyed["hook"]

    def has(self, name: str) -> bool:
        return name in self._wanted

    def inputs(self, x: Any) -> Any:
        """`x` is the first input, as an array or as a tensor of TensorFlow's."""
        is_array = isinstance(x, np.ndarray)
        library = np if is_array else sys.modules["tensorflow"]
        if self.has("standardize"):
            mean, deviation = (np.array(own, "f4") for own in self._wanted["standardize"])
            x = ((x.astype("f4") if is_array else library.cast(x, "float32")) - mean) / deviation
        if self.has("finite"):
            x = library.where(np.isfinite(x) if is_array else library.math.is_finite(x), x, 0.0)
        return x

    def _targets(self, y: Any) -> Any:
        mean, deviation = self._wanted.get("standardize_targets", (None, None))
        return y if mean is None else (y - mean) / deviation

    def outputs(self, outputs: Array) -> Array:
        mean, deviation = self._wanted.get("standardize_targets", (0, 1))
        return np.asarray(outputs * deviation + mean)

    def adjust_threshold(self, record: Record, head: Head) -> None:
        if self.has("head") and head.activation == "sigmoid":
            record.threshold = 0.5

    def edit_layers(self, model: Any) -> None:
        layers = leaves_of(model)
        last = layers.get(self._watched["site"])
        weighted = [layer for layer in layers.values() if kernel_of(layer) is not None]
        for layer in layers.values():
            is_hidden = layer is not last and layer is not next(reversed(weighted), None)
            self._edit_layer(layer, is_hidden)
        if self.has("head") and last is not None:
            self._set_activation(last, self._wanted["head"]["activation"])

    def _edit_layer(self, layer: Any, is_hidden: bool) -> None:
        kernel, function = kernel_of(layer), activation_of(layer)
        is_inserted = self._wanted.get("relu") == "insert" and kernel is not None
        if self.has("relu") and is_hidden and (is_inserted or function not in ("", "linear")):
            self._set_activation(layer, "relu")
        if self.has("initializer") and kernel is not None:
            initializers = self._keras.initializers
            draw = initializers.HeUniform() if is_hidden else initializers.GlorotUniform()
            kernel.assign(draw(tuple(kernel.shape)))
            if getattr(layer, "bias", None) is not None:
                layer.bias.assign(np.zeros(tuple(layer.bias.shape)))
        if self.has("dropout") and type(layer).__name__.endswith("Dropout") and layer.rate > 0.5:
            layer.rate = self._wanted["dropout"]
        if self.has("penalty"):
            for name in _REGULARIZERS:
                if getattr(layer, f"{name}_regularizer", None) is not None:
                    setattr(layer, f"{name}_regularizer", None)
            for weight in (own for own in layer.weights if hasattr(own, "regularizer")):
                weight.regularizer = None

    def _set_activation(self, layer: Any, name: str) -> None:
        function = self._keras.activations.get(name)
        layer = layer.layer if type(layer).__name__ == "TimeDistributed" else layer
        if hasattr(layer, "activation"):
            layer.activation = function
        elif activation_of(layer):
            object.__setattr__(layer, "call", lambda inputs, **_: function(inputs))

    def proper_loss(self, label_size: int, **options: Any) -> Any:
        wanted = self._wanted["head"]
        losses, from_logits = self._keras.losses, wanted["activation"] == "linear"
        if wanted["loss"] == "values":
            return losses.MeanSquaredError(**options)
        if wanted["loss"] == "classes":
            is_sparse = label_size < self._watched["output_size"]
            kind = (
                losses.SparseCategoricalCrossentropy
                if is_sparse
                else losses.CategoricalCrossentropy
            )
            return kind(from_logits=from_logits, **options)
        low, high = wanted["labels"]
        binary = losses.BinaryCrossentropy(from_logits=from_logits, **options)
        return lambda labels, outputs: binary((labels - low) / (high - low), outputs)
