"""Operations that become our own layers, which mutation operators can hit."""

import math
from dataclasses import replace
from typing import Any

from deepassay.pytorch.builder import (
    Call,
    Fields,
    Source,
    Translator,
    Value,
    Weight,
    uniform_within,
)
from deepassay.pytorch.naming import ACTIVATIONS, owner_of


def _kernel_and_bias(call: Call, order: list[int]) -> tuple[Fields, dict[str, Source]]:
    kernel, bias = call["weight"], call["bias"]
    call.require(isinstance(kernel, Weight) and isinstance(bias, Weight | None), "computed weights")
    usual = uniform_within(1 / math.sqrt(kernel.tensor[0].numel()))
    fields = {
        "use_bias": bias is not None,
        "kernel_initializer": call.builder.initializer(kernel, usual),
        "bias_initializer": usual,
    }
    parts = {"kernel": Source("", [kernel.name], lambda array: array.transpose(order))}
    if bias is not None:
        fields["bias_initializer"] = call.builder.initializer(bias, usual)
        parts["bias"] = Source("", [bias.name])
    return fields, parts


def _linear(call: Call) -> Value:
    x = call.builder.plain(call["input"])
    fields, parts = _kernel_and_bias(call, [1, 0])
    fields["units"] = call.shape[-1]
    node = call.builder.add_weighted(owner_of(call["weight"].name), "dense", [x], fields, parts)
    return Value(node, call.shape, [*x.held[:-1], call.shape[-1]], is_raw=True)


def _image(node: str, call: Call) -> Value:
    return Value(node, call.shape, [*call.shape[2:], call.shape[1]], channels_last=True)


def _per_axis(call: Call, value: Any) -> list[int]:
    values = list(value) if isinstance(value, list | tuple) else [value]
    return values * (len(call.shape) - 2) if len(values) == 1 else values


def _margins(call: Call) -> Any:
    padding = call["padding"]
    if isinstance(padding, str):
        return padding
    return (
        [[size, size] for size in _per_axis(call, padding)]
        if any(_per_axis(call, padding))
        else "valid"
    )


def _convolution(call: Call) -> Value:
    x = call.builder.with_channels_last(call["input"])
    axes = len(call.shape) - 2
    fields, parts = _kernel_and_bias(call, [*range(2, axes + 2), 1, 0])
    fields.update(
        filters=call.shape[1],
        kernel_size=list(call["weight"].tensor.shape[2:]),
        strides=_per_axis(call, call["stride"]),
        padding=_margins(call),
        dilation_rate=_per_axis(call, call["dilation"]),
        groups=call["groups"],
    )
    node = call.builder.add_weighted(
        owner_of(call["weight"].name), f"conv{axes}d", [x], fields, parts
    )
    return replace(_image(node, call), is_raw=True)


def _pool(call: Call) -> Value:
    builder = call.builder
    x = builder.with_channels_last(call.first)
    axes = len(call.shape) - 2
    kind = f"{'max' if 'max' in call.function else 'average'}_pool{axes}d"
    if call.function.startswith("adaptive"):
        if math.prod(call.shape[2:]) == 1:
            return _image(builder.add_plain(f"global_{kind}", [x], {"keepdims": True}), call)
        return _image(
            builder.add_plain(f"adaptive_{kind}", [x], {"output_size": call.shape[2:]}), call
        )
    call.require(set(_per_axis(call, call.arguments.get("dilation", 1))) == {1}, "dilation")
    size = _per_axis(call, call["kernel_size"])
    strides = _per_axis(call, call["stride"] or size)
    # Rounding up changes nothing unless it adds a window, which it does not in timm's ResNets.
    axes_of = zip(x.shape[2:], _per_axis(call, call["padding"]), size, strides, strict=True)
    whole = [(length + 2 * margin - window) // step + 1 for length, margin, window, step in axes_of]
    call.require(
        whole == call.shape[2:] and not call.arguments.get("divisor_override"),
        "ceil_mode or a divisor",
    )
    padding = _margins(call)
    if padding != "valid" and call.arguments.get("count_include_pad"):
        x = replace(x, node=builder.add_plain(f"zero_padding{axes}d", [x], {"padding": padding}))
        padding = "valid"
    fields = {"pool_size": size, "strides": strides, "padding": padding}
    return _image(builder.add_plain(kind, [x], fields), call)


def _scale_and_shift(call: Call) -> tuple[Fields, dict[str, Source]]:
    fields: Fields = {
        "epsilon": call["eps"],
        "scale": call["weight"] is not None,
        "center": call["bias"] is not None,
    }
    parts = {}
    for ours, theirs, usual in (("gamma", "weight", "ones"), ("beta", "bias", "zeros")):
        if call[theirs] is not None:
            call.require(isinstance(call[theirs], Weight), "computed weights")
            fields[f"{ours}_initializer"] = call.builder.initializer(call[theirs], {"name": usual})
            parts[ours] = Source("", [call[theirs].name])
    return fields, parts


def _batch_norm(call: Call) -> Value:
    builder = call.builder
    call.require(isinstance(call["running_mean"], Weight), "no running statistics")
    x = (
        builder.with_channels_last(call["input"])
        if len(call.shape) > 2
        else builder.plain(call["input"])
    )
    call.require(
        call.shape[0] == 1 and call["momentum"] > 0,
        "no momentum, or another first axis than the batch",
    )
    fields, parts = _scale_and_shift(call)
    fields.update(momentum=1 - call["momentum"], like_pytorch=True)
    parts["moving_mean"] = Source("", [call["running_mean"].name])
    parts["moving_variance"] = Source("", [call["running_var"].name])
    owner = owner_of(call["running_mean"].name)
    node = builder.add_weighted(
        owner, "batch_norm", [x], fields, parts, inference_only=owner in builder.evaluating
    )
    return replace(x, node=node, is_raw=False)


def _layer_norm(call: Call) -> Value:
    x = call.builder.plain(call["input"])
    fields, parts = _scale_and_shift(call)
    fields["axis"] = list(range(-len(call["normalized_shape"]), 0))
    owner = owner_of(call["weight"].name) if parts else call.path or "layer_norm"
    return Value(
        call.builder.add_weighted(owner, "layer_norm", [x], fields, parts), x.shape, x.held
    )


def _embedding(call: Call) -> Value:
    builder = call.builder
    table = call["weight"]
    call.require(
        isinstance(table, Weight) and not call["scale_grad_by_freq"],
        "computed weights or scaled gradients",
    )
    ids = builder.plain(call["indices"])
    rows, width = table.tensor.shape
    usual = {"name": "random_normal", "stddev": 1.0}
    fields = {
        "input_dim": rows,
        "output_dim": width,
        "embeddings_initializer": builder.initializer(table, usual),
    }
    node = builder.add_weighted(
        owner_of(table.name), "embedding", [ids], fields, {"embeddings": Source("", [table.name])}
    )
    vectors = Value(node, call.shape, [*ids.held, width])
    if call["padding_idx"] < 0:
        return vectors
    # That row stays at zero, because it gets no gradient.
    call.require(not table.tensor[call["padding_idx"]].any(), "a padding row that is not zero")
    is_padding = builder.operator("Equal", [ids, call["padding_idx"]], [*ids.shape, 1])
    return builder.operator("Where", [is_padding, 0.0, vectors], call.shape)


def _activation(call: Call) -> Value:
    builder = call.builder
    x = builder.value_of(call.first)
    function = ACTIVATIONS[call.function]
    fields: Fields = {
        name: call[name] for name in ("negative_slope", "alpha") if name in call.arguments
    }
    if call.function == "hardtanh":
        call.require((call["min_val"], call["max_val"]) == (0, 6), "other bounds than 0 and 6")
    if call.arguments.get("approximate") == "tanh":
        function = "gelu_tanh"
    producer = x.node if x.is_raw else None
    if function.endswith("softmax"):
        x = builder.plain(x)
        fields["axis"] = call["dim"] % len(x.shape) - len(x.shape)
        call.require(-fields["axis"] <= len(x.held), "the batch as its axis")
    name, owner = builder.names.for_activation(call.path, call.function, producer)
    builder.add(name, "activation", [x], {"function": function, **fields}, owner=owner)
    return replace(x, node=name, is_raw=False)


def _dropout(call: Call) -> Value:
    builder = call.builder
    x = builder.value_of(call.first)
    kind = "alpha_dropout" if call.function == "alpha_dropout" else "dropout"
    if call.function == "feature_dropout" and len(x.shape) > 2:
        x = builder.with_channels_last(x)
        kind = f"spatial_dropout{len(x.shape) - 2}d"
    name = builder.names.for_call(call.path, "dropout")
    builder.add(name, kind, [x], {"rate": call["p"]}, inference_only=not call["train"])
    return replace(x, node=name, is_raw=False)


LAYERS: dict[str, Translator] = {
    "linear": _linear,
    "conv1d": _convolution,
    "conv2d": _convolution,
    "batch_norm": _batch_norm,
    "layer_norm": _layer_norm,
    "embedding": _embedding,
    **dict.fromkeys(ACTIVATIONS, _activation),
    **dict.fromkeys(("dropout", "feature_dropout", "alpha_dropout"), _dropout),
    **{
        f"{way}{kind}_pool{axes}d": _pool
        for way in ("", "adaptive_")
        for kind in ("max", "avg")
        for axes in (1, 2, 3)
    },
}
