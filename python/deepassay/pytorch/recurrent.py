"""PyTorch's LSTM, GRU and RNN, as one of our layers for each of their levels."""

import math
from dataclasses import replace

import numpy as np

from deepassay.arrays import Array
from deepassay.pytorch.builder import (
    Call,
    Fields,
    Source,
    Translator,
    Value,
    Weight,
    uniform_within,
)
from deepassay.pytorch.naming import owner_of


def _parts(call: Call, weights: list[Weight], prefix: str) -> dict[str, Source]:
    is_gru = call.function == "gru"

    def ordered(array: Array) -> Array:
        """A GRU's reset gate comes first in PyTorch, and second in Keras."""
        return np.concatenate([np.split(array, 3)[gate] for gate in (1, 0, 2)]) if is_gru else array

    names = [weight.name for weight in weights]
    parts = {
        f"{prefix}kernel": Source("", names[:1], lambda array: ordered(array).T),
        f"{prefix}recurrent_kernel": Source("", names[1:2], lambda array: ordered(array).T),
    }
    if len(names) > 2 and is_gru:
        parts[f"{prefix}bias"] = Source(
            "", names[2:], lambda *biases: np.stack([ordered(bias) for bias in biases])
        )
    elif len(names) > 2:
        parts[f"{prefix}bias"] = Source("", names[2:], np.add, is_sum=True)
    return parts


def _fields(call: Call, weights: list[Weight]) -> Fields:
    units = weights[1].tensor.shape[1]
    usual = uniform_within(1 / math.sqrt(units))
    fields = {
        "units": units,
        "return_sequences": True,
        "bidirectional": "concat" if call["bidirectional"] else "no",
        "use_bias": call["has_biases"],
        "kernel_initializer": call.builder.initializer(weights[0], usual),
        "recurrent_initializer": call.builder.initializer(weights[1], usual),
        "bias_initializer": call.builder.initializer(weights[-1], usual)
        if call["has_biases"]
        else usual,
    }
    if call.function != "gru" and fields["bias_initializer"]["name"] == "random_uniform":
        fields["bias_initializer"] = uniform_within(
            fields["bias_initializer"]["maxval"] * math.sqrt(2)
        )
    if call.function == "lstm":
        fields["unit_forget_bias"] = False
    if call.function == "rnn_relu":
        fields["activation"] = "relu"
    return fields


def _recurrent(call: Call) -> list[Value]:
    builder = call.builder
    call.require("input" in call.arguments, "packed sequences")
    starts = call["hx"] if call.function == "lstm" else [call["hx"]]
    call.require(
        not any(isinstance(start, Value | Weight) or start.any() for start in starts),
        "a state that does not start at zero",
    )
    x = builder.in_torch_order(call["input"])
    call.require(
        x.shape[0 if call["batch_first"] else 1] == 1, "another axis than the batch as its batch"
    )
    steps = x.shape[1 if call["batch_first"] else 0]
    x = builder.view(x, [steps, x.shape[2]])
    prefixes = ["", "backward_"] if call["bidirectional"] else [""]
    each = 4 if call["has_biases"] else 2
    call.require(len(call["params"]) == each * len(prefixes) * call["num_layers"], "a projection")
    owner = owner_of(call["params"][0].name)
    kind = call.function if call.function in ("lstm", "gru") else "simple_rnn"
    states: list[list[Value]] = [[] for _ in starts]
    for level in range(call["num_layers"]):
        if level > 0 and call["dropout"] > 0 and call["train"]:
            x = replace(
                x,
                node=builder.add(
                    builder.names.unique(f"{owner}.dropout"),
                    "dropout",
                    [x],
                    {"rate": call["dropout"]},
                ),
            )
        weights = call["params"][level * each * len(prefixes) :]
        parts = {}
        for i, prefix in enumerate(prefixes):
            parts.update(_parts(call, weights[i * each : (i + 1) * each], prefix))
        fields = _fields(call, weights[:each])
        node = builder.add_weighted(
            f"{owner}.l{level}" if level else owner, kind, [x], fields, parts
        )
        x = Value(node, call.shape, [steps, call.shape[2]])
        for i in range(len(prefixes) * len(states)):
            states[i % len(states)].append(
                Value(f"{node}/#{i + 1}", [1, 1, fields["units"]], [fields["units"]])
            )
    return [x, *(builder.operator("Concat", last, call.shapes[1], axis=0) for last in states)]


RECURRENT: dict[str, Translator] = dict.fromkeys(
    ("lstm", "gru", "rnn_tanh", "rnn_relu"), _recurrent
)
