"""Grows a graph in our model format from a trace of one sample.

With one sample, every tensor of the trace belongs to it, whatever the order of its axes.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import torch

from deepassay.arrays import Array, to_array
from deepassay.model_file import UnsupportedError
from deepassay.pytorch.naming import Names

Shape = list[int]
Fields = dict[str, Any]
#: A model's parameters and buffers by name.
State = Mapping[str, Array]
_OPSET = 18


@dataclass(frozen=True)
class Value:
    """A tensor that depends on the inputs or on weights."""

    node: str
    #: These are its shapes in PyTorch and at the node. A reshape changes only the first.
    shape: Shape
    held: Shape
    #: Its channels are held last, where the engine's convolutions are fastest.
    channels_last: bool = False
    #: It comes straight from a dense or convolution layer, and may become its activation.
    is_raw: bool = False


@dataclass(frozen=True)
class Weight:
    """A parameter or buffer of the model."""

    name: str
    tensor: Any


@dataclass(frozen=True)
class Source:
    """How one of our parameters is made. Those from two of PyTorch's are their sum."""

    layer: str
    names: list[str]
    convert: Callable[..., Array] = field(default=lambda array: array)
    is_sum: bool = False


def sample_shape(shape: Sequence[int]) -> Shape:
    return list(shape[1:] if len(shape) > 1 and shape[0] == 1 else shape) or [1]


def uniform_within(bound: float) -> Fields:
    return {"name": "random_uniform", "minval": -bound, "maxval": bound}


class Builder:
    def __init__(self, model: Any, initializers: Mapping[str, Fields]) -> None:
        self.names = Names(model)
        self.inputs: list[Fields] = []
        self.layers: list[Fields] = []
        self.sources: dict[str, Source] = {}
        #: Modules that act in training as in inference.
        self.evaluating = {name for name, module in model.named_modules() if not module.training}
        self._initializers = initializers
        self._first_uses: dict[str, Fields] = {}
        self._weight_values: dict[str, Value] = {}

    def initializer(self, weight: Weight, usual: Fields) -> Fields:
        return self._initializers.get(weight.name, usual)

    def add_input(self, name: str, shape: Shape) -> Value:
        self.inputs.append({"name": self.names.unique(name), "shape": sample_shape(shape)})
        return Value(self.inputs[-1]["name"], shape, sample_shape(shape))

    def add(
        self, name: str, kind: str, inputs: Sequence[Value], fields: Fields, **more: Any
    ) -> str:
        """`name` must be unique already."""
        self.layers.append(
            {
                "name": name,
                "type": kind,
                "inputs": [value.node for value in inputs],
                "fields": fields,
                **more,
            }
        )
        return name

    def add_plain(self, kind: str, inputs: Sequence[Value], fields: Fields) -> str:
        return self.add(self.names.unique(kind), kind, inputs, fields)

    def add_weighted(
        self,
        owner: str,
        kind: str,
        inputs: Sequence[Value],
        fields: Fields,
        parts: Mapping[str, Source],
        **more: Any,
    ) -> str:
        """A second use of the same weights shares those of the first."""
        name = self.add(self.names.unique(owner), kind, inputs, fields, **more)
        key = next((source.names[0] for source in parts.values()), name)
        first = self._first_uses.setdefault(key, self.layers[-1])
        if first["type"] != kind:
            raise UnsupportedError(f"the weight '{key}' is tied between layers of two kinds")
        if first["name"] != name:
            self.layers[-1]["shares"] = first["name"]
        else:
            self.sources.update(
                {f"{name}/{part}": replace(source, layer=name) for part, source in parts.items()}
            )
        return name

    def view(self, value: Value, held: Shape) -> Value:
        if value.held == held:
            return value
        node = self.add_plain("reshape", [value], {"target_shape": held})
        return Value(node, value.shape, held, value.channels_last)

    def in_torch_order(self, value: Value) -> Value:
        if not value.channels_last:
            return value
        if 1 in (value.shape[1], math.prod(value.shape[2:])):
            return Value(value.node, value.shape, value.held)
        rank = len(value.held)
        node = self.add_plain("permute", [value], {"dims": [rank, *range(1, rank)]})
        return Value(node, value.shape, value.shape[1:])

    def with_channels_last(self, value: Value) -> Value:
        if value.channels_last:
            return value
        if value.shape[0] != 1 or len(value.shape) < 3:
            raise UnsupportedError(
                "a convolution, pooling or normalisation whose first axis is not the batch"
            )
        held = [*value.shape[2:], value.shape[1]]
        if 1 in (value.shape[1], math.prod(value.shape[2:])):
            return replace(self.view(value, held), channels_last=True)
        dims = [*range(2, len(held) + 1), 1]
        node = self.add_plain("permute", [self.view(value, value.shape[1:])], {"dims": dims})
        return Value(node, value.shape, held, channels_last=True)

    def plain(self, operand: Any) -> Value:
        """Returns the operand held in its own shape, without the batch axis."""
        value = self.in_torch_order(self.value_of(operand))
        return self.view(value, sample_shape(value.shape))

    def value_of(self, operand: Any) -> Value:
        if isinstance(operand, Value):
            return operand
        if not isinstance(operand, Weight):
            return self._stored(to_array(operand))
        if operand.name not in self._weight_values:
            values = to_array(operand.tensor)
            spread = {
                "name": "random_normal",
                "mean": float(values.mean()),
                "stddev": float(values.std()),
            }
            self._weight_values[operand.name] = self._stored(
                values, operand.name, self.initializer(operand, spread)
            )
        return self._weight_values[operand.name]

    def operator(
        self, name: str, operands: Sequence[Any], shape: Shape, **attributes: Any
    ) -> Value:
        """An ONNX operator. Lists are its whole-number operands."""
        inputs = []
        described: list[Fields] = []
        for operand in operands:
            if isinstance(operand, list | np.integer):
                described.append(
                    {"type": "i8", "shape": np.shape(operand), "values": np.ravel(operand).tolist()}
                )
            elif isinstance(operand, int | float):
                described.append(
                    {
                        "type": "f4",
                        "shape": [],
                        "values": [float(operand) if math.isfinite(operand) else str(operand)],
                    }
                )
            else:
                inputs.append(self.in_torch_order(self.value_of(operand)))
                described.append({"type": "f4", "shape": inputs[-1].shape})
        fields = self._operator_fields(name, described, shape, attributes)
        return Value(
            self.add(self.names.unique(name.lower()), "operator", inputs, fields),
            shape,
            sample_shape(shape),
        )

    @staticmethod
    def _operator_fields(
        name: str, operands: list[Fields], shape: Shape, attributes: Fields
    ) -> Fields:
        return {
            "operator": name,
            "opset": _OPSET,
            "attributes": attributes,
            "operands": operands,
            "outputs": [sample_shape(shape)],
        }

    def _stored(
        self, values: Array, parameter: str = "", initializer: Fields | None = None
    ) -> Value:
        """A parameter, or else a constant. It reads an input only for the batch's size."""
        shape = list(values.shape)
        held = sample_shape(shape)
        fields = self._operator_fields(
            "Identity", [{"type": "f4", "shape": held, "initializer": initializer}], shape, {}
        )
        name = self.add(
            self.names.unique(parameter or "constant"),
            "operator",
            [Value(self.inputs[0]["name"], [], [])],
            fields,
        )
        self.sources[f"{name}/operand_0"] = Source(
            name, [parameter] if parameter else [], lambda array=values: array.reshape(held)
        )
        return Value(name, shape, held)

    def weights(self, state: State) -> dict[str, Array]:
        return {
            name: source.convert(*(state[part] for part in source.names))
            for name, source in self.sources.items()
        }


def state_of(model: Any) -> dict[str, Array]:
    """Copies. A lazy module's parameters are left out until it has run."""
    named = [
        *model.named_parameters(remove_duplicate=False),
        *model.named_buffers(remove_duplicate=False),
    ]
    return {
        name: to_array(tensor).copy()
        for name, tensor in named
        if not torch.nn.parameter.is_lazy(tensor)
    }


@dataclass(frozen=True)
class Call:
    """One operation of the trace, with its arguments by the names of its ATen schema."""

    builder: Builder
    function: str
    arguments: dict[str, Any]
    #: This is the path of the innermost module that made it.
    path: str
    #: These are the shapes of its results.
    shapes: list[Shape]

    def __getitem__(self, name: str) -> Any:
        return self.arguments[name]

    @property
    def first(self) -> Any:
        return next(iter(self.arguments.values()))

    @property
    def shape(self) -> Shape:
        return self.shapes[0]

    def require(self, holds: object, what: str) -> None:
        if not holds:
            place = f" in '{self.path}'" if self.path else ""
            raise UnsupportedError(f"{self.function}{place} with {what}")


Translator = Callable[[Call], Value | list[Value]]
