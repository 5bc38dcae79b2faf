"""The layers of a Keras model: their outline, and the edits of them."""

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
_ACTIVATION_LAYERS = {"ReLU": "relu", "LeakyReLU": "leaky_relu", "ELU": "elu", "Softmax": "softmax"}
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
    for weight in model.weights:
        name = getattr(weight, "path", weight.name).removesuffix(":0")
        names[f"{name}_{len(names)}" if name in names else name] = weight
    return names


def weights_of(model: Any) -> dict[str, Array]:
    return dict(zip(named_weights(model), model.get_weights(), strict=True))


def _inner(layer: Any) -> list[Any]:
    if hasattr(layer, "forward_layer"):
        return [layer.forward_layer, layer.backward_layer]
    return [layer.layer] if type(layer).__name__ == "TimeDistributed" else [layer]


def _function_name(function: Any) -> str:
    name = str(getattr(function, "__name__", type(function).__name__))
    return {"swish": "silu"}.get(name, name)


def _editable_fields(layer: Any, is_loaded: bool) -> Fields:
    fields: Fields = {}
    for stem in ("kernel", "embeddings", "pointwise", "depthwise"):
        if getattr(layer, f"{stem}_initializer", None) is not None and not (
            stem == "kernel" and hasattr(layer, "depthwise_initializer")
        ):
            penalty = getattr(layer, f"{stem}_regularizer")
            fields[f"{stem}_initializer"] = {
                "name": snake_case(type(getattr(layer, f"{stem}_initializer")).__name__)
            }
            fields[f"{stem}_regularizer"] = {
                kind: float(getattr(penalty, kind, 0)) for kind in ("l1", "l2")
            }
    # Without its bias, a layer could not load its saved weights.
    if hasattr(layer, "use_bias") and not is_loaded:
        fields["use_bias"] = layer.use_bias
    if hasattr(layer, "rate"):
        fields["rate"] = float(layer.rate)
    return fields


class LayerWatch:
    """Numbers the editable layers as they are made. An edit changes a constructor's arguments."""

    def __init__(self, session: Session, keras: Any) -> None:
        self._session = session
        self._keras = keras
        self._made: dict[int, Any] = {}
        self._places: Mapping[str, list[int]] = session.surveyed.get("hook", {}).get("layers", {})
        patches = Patches()
        for kind in {
            kind for name, kind in vars(keras.layers).items() if _EDITABLE.fullmatch(name)
        }:
            patches.wrap(kind, "__init__", self._construct)

    def _number(self, layer: Any) -> int:
        return list(self._made).index(id(layer))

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
            return field, self._keras.regularizers.L1L2(**value) if any(value.values()) else None
        return field, value

    def outline(
        self, model: Any, start: Mapping[str, Array], other_start: Mapping[str, Array]
    ) -> tuple[list[Fields], dict[str, list[int]]]:
        """The layers, and the numbers of those behind each. The starts are from two seeds."""
        names = {id(weight): name for name, weight in named_weights(model).items()}
        layers: list[Fields] = []
        places = {}
        for name, layer in walk(model):
            nested = (
                {id(weight) for _, inner in walk(layer) for weight in inner.weights}
                if hasattr(layer, "fit") or not is_built_in(type(layer))
                else set()
            )
            own = [
                names[id(weight)]
                for weight in layer.weights
                if id(weight) in names and id(weight) not in nested
            ]
            is_loaded = any(
                len(np.unique(start[key])) > 2
                and np.array_equal(start[key], other_start.get(key, []))
                and "ormalization" not in type(layer).__name__
                for key in own
            )
            first = _inner(layer)[0]
            kind = type(layer).__name__
            is_editable = id(first) in self._made
            entry: Fields = {
                "name": name,
                "type": snake_case(kind),
                "frozen": bool(own) and not layer.trainable,
                "pretrained": is_loaded,
            }
            entry["fields"] = {
                "parameters": sum(start[key].size for key in own),
                **(_editable_fields(first, is_loaded) if is_editable else {}),
            }
            layers.append(entry)
            function = _ACTIVATION_LAYERS.get(kind) or (
                is_editable and hasattr(first, "activation") and _function_name(first.activation)
            )
            if function and hasattr(first, "cell"):
                entry["fields"]["activation"] = function
            elif function and own:
                layers.append(
                    {
                        "name": f"{name}/activation",
                        "owner": name,
                        "type": "activation",
                        "fields": {"parameters": 0, "function": function},
                    }
                )
            elif function:
                entry.update(type="activation", fields={"parameters": 0, "function": function})
            if is_editable:
                places[name] = places[f"{name}/activation"] = [
                    self._number(inner) for inner in _inner(layer)
                ]
        return layers, places

    def replace_activation_layers(self, model: Any) -> set[str]:
        """ReLU and its like have no argument for this. Saving the model loses the change."""
        replaced = set()
        for name, layer in walk(model):
            if type(layer).__name__ in _ACTIVATION_LAYERS and name in self._session.edits.layers:
                wanted = self._argument("function", self._session.edits.layers[name]["function"])[1]
                function = self._keras.activations.get(wanted)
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
            numbers = [self._number(inner) for inner in _inner(layer) if id(inner) in self._made]
            if numbers != self._places.get(name):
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
