"""The layers and weights of a Keras model, and the edits of them."""

import inspect
import re
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from deepassay.arrays import Array, to_array
from deepassay.hook import seeds
from deepassay.hook.patching import Function, Patches, named_arguments
from deepassay.hook.session import Fields, Session
from deepassay.keras_model import is_built_in

_EDITABLE = re.compile(
    r"Dense|(Separable|Depthwise)?Conv\dD(Transpose)?|Embedding|LSTM|GRU|SimpleRNN|\w*Dropout(\dD)?|Activation"
)
ACTIVATION_LAYERS = {"ReLU": "relu", "LeakyReLU": "leaky_relu", "ELU": "elu", "Softmax": "softmax"}
_WEIGHTS = {
    "kernel": "kernel",
    "recurrent_kernel": "recurrent",
    "depthwise_kernel": "depthwise",
    "pointwise_kernel": "pointwise",
}
_WEIGHTS.update(
    {
        name: name
        for name in ("bias", "gamma", "beta", "moving_mean", "moving_variance", "embeddings")
    }
)
_KERAS_NAMES = {"hard_sigmoid6": "hard_sigmoid", "silu": "swish"}


def snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()


def walk(model: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Goes into nested models and the user's own layers."""
    for layer in model._flatten_layers(include_self=False, recursive=False):
        if type(layer).__name__ == "InputLayer" or hasattr(layer, "update_state"):
            continue
        # Keras 3 keeps a Sequential's layers a second time, in a functional model.
        if layer is getattr(model, "_functional", None):
            continue
        yield prefix + layer.name, layer
        if hasattr(layer, "fit") or not is_built_in(type(layer)):
            yield from walk(layer, f"{prefix}{layer.name}/")


def named_weights(model: Any) -> dict[str, Any]:
    names: dict[str, Any] = {}
    # Keras 2 lists a text layer's vocabulary among its weights.
    for weight in (weight for weight in model.weights if hasattr(weight, "assign")):
        name = getattr(weight, "path", weight.name).removesuffix(":0")
        names[f"{name}_{len(names)}" if name in names else name] = weight
    return names


def weights_of(model: Any) -> dict[str, Array]:
    return {name: np.array(weight.numpy()) for name, weight in named_weights(model).items()}


def load_weights(model: Any, values: Mapping[str, Array]) -> None:
    weights = named_weights(model)
    for name, value in values.items():
        weights[name].assign(value.reshape(tuple(weights[name].shape)))


def inner_layers(layer: Any) -> list[Any]:
    if hasattr(layer, "forward_layer"):
        return [layer.forward_layer, layer.backward_layer]
    return [layer.layer] if type(layer).__name__ == "TimeDistributed" else [layer]


class LayerWatch:
    """Numbers the editable layers as they are made. An edit changes a constructor's arguments."""

    def __init__(self, session: Session, keras: Any) -> None:
        self._session = session
        self.keras = keras
        self._made: dict[int, Any] = {}
        self._places: Mapping[str, list[int]] = session.surveyed.get("hook", {}).get("layers", {})
        patches = Patches()
        for kind in {
            kind for name, kind in vars(keras.layers).items() if _EDITABLE.fullmatch(name)
        }:
            patches.wrap(kind, "__init__", self._construct)

    def _construct(self, original: Function, layer: Any, *args: Any, **kwargs: Any) -> None:
        changes: Fields = {}
        if id(layer) not in self._made:
            for name, fields in self._session.edits.layers.items():
                if len(self._made) in self._places.get(name, []):
                    changes.update(self._argument(field, value) for field, value in fields.items())
            if "seed" in inspect.signature(original).parameters:
                changes["seed"] = seeds.mix(self._session.seed, f"layer {len(self._made)}")
            self._made[id(layer)] = layer
        if changes:
            original(**{**named_arguments(original, layer, *args, **kwargs), **changes})
        else:
            original(layer, *args, **kwargs)

    def _argument(self, field: str, value: Any) -> tuple[str, Any]:
        if field in ("function", "activation"):
            return "activation", _KERAS_NAMES.get(value, value)
        if field.endswith("_initializer"):
            return field, "zeros" if value["name"] == "constant" else value["name"]
        if field.endswith("_regularizer"):
            return field, self.keras.regularizers.L1L2(**value) if any(value.values()) else None
        return field, value

    def numbers_of(self, layer: Any) -> list[int]:
        """Returns the numbers of the editable layers that this one is, or that it wraps."""
        made = list(self._made)
        return [made.index(id(inner)) for inner in inner_layers(layer) if id(inner) in self._made]

    def replace_activation_layers(self, model: Any) -> set[str]:
        """ReLU and its like have no argument for this. Saving the model loses the change."""
        replaced = set()
        for name, layer in walk(model):
            if type(layer).__name__ in ACTIVATION_LAYERS and name in self._session.edits.layers:
                wanted = self._argument("function", self._session.edits.layers[name]["function"])[1]
                function = self.keras.activations.get(wanted)
                object.__setattr__(
                    layer, "call", lambda x, *_, function=function, **__: function(x)
                )
                replaced.add(name)
        return replaced

    def apply_to(self, model: Any) -> None:
        """Makes the edits that wait for the whole model, and checks that the others reached it."""
        edits = self._session.edits
        layers = dict(walk(model))
        for name in set(edits.layers) - self.replace_activation_layers(model):
            layer = layers.get(name, layers.get(name.removesuffix("/activation")))
            if self.numbers_of(layer) != self._places.get(name):
                self._session.not_applicable(f"the layer '{name}' is not in the trained model")
        if edits.frozen is not None:
            for name, layer in layers.items():
                layer.trainable = name not in edits.frozen
        if edits.forgets_pretraining:
            for layer in model._flatten_layers():
                for attribute, stem in _WEIGHTS.items():
                    weight, initializer = (
                        getattr(layer, attribute, None),
                        getattr(layer, f"{stem}_initializer", None),
                    )
                    if hasattr(weight, "assign") and initializer is not None and weight is not None:
                        weight.assign(initializer(tuple(weight.shape)))
        load_weights(model, self._session.given_weights() or {})


def redrawn_weights(
    model: Any, start: Mapping[str, Array], other_start: Mapping[str, Array]
) -> list[str]:
    """Names the weights that differ between seeds but do not follow their initialiser."""
    names = {id(weight): name for name, weight in named_weights(model).items()}
    found = []
    for layer in model._flatten_layers():
        # An EinsumDense tells its initialiser which axes are the inputs.
        for attribute, stem in _WEIGHTS.items() if type(layer).__name__ != "EinsumDense" else ():
            name = names.get(id(vars(layer).get(f"_{attribute}", vars(layer).get(attribute))))
            initializer = getattr(layer, f"{stem}_initializer", None)
            if name is None or not is_built_in(type(initializer)) or initializer is None:
                continue
            values = start[name]
            if np.array_equal(values, other_start.get(name, [])):
                continue
            usual = to_array(initializer(values.shape))
            apart = max(abs(values.mean() - usual.mean()), abs(values.std() - usual.std()))
            if apart > 5 * usual.std() / np.sqrt(values.size):
                found.append(name)
    return found


def turn_chance_off(model: Any) -> None:
    for layer in model._flatten_layers():
        for name in ("rate", "dropout", "recurrent_dropout", "stddev", "_dropout"):
            if isinstance(vars(layer).get(name), float):
                setattr(layer, name, 0.0)
        if type(layer).__name__.startswith("Random"):
            object.__setattr__(
                layer, "call", lambda x, *_, call=layer.call, **__: call(x, training=False)
            )
