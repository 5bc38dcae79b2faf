"""Operations on tensors that have no weights of their own."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from deepassay.pytorch.builder import Call, Shape, Translator, Value

_UNARY = {
    name: name.capitalize()
    for name in ("neg", "abs", "exp", "log", "sqrt", "sin", "cos", "erf", "reciprocal")
}
_UNARY.update(logical_not="Not", bitwise_not="Not")
_BINARY = {
    "add": "Add",
    "sub": "Sub",
    "mul": "Mul",
    "div": "Div",
    "pow": "Pow",
    "maximum": "Max",
    "minimum": "Min",
}
_BINARY.update(
    matmul="MatMul",
    bmm="MatMul",
    mm="MatMul",
    eq="Equal",
    gt="Greater",
    lt="Less",
    ge="GreaterOrEqual",
    le="LessOrEqual",
)
_MERGES = {"add": "add", "mul": "multiply"}
_REDUCTIONS = {
    "mean": "ReduceMean",
    "sum": "ReduceSum",
    "amax": "ReduceMax",
    "max": "ReduceMax",
    "amin": "ReduceMin",
}


def _same(call: Call) -> Value:
    return call.builder.value_of(call.first)


def _reshape(call: Call) -> Value:
    value = call.builder.value_of(call.first)
    if value.shape == call.shape:
        return value
    return replace(call.builder.in_torch_order(value), shape=call.shape, is_raw=False)


def _permuted(call: Call, operand: Any, order: list[int], shape: Shape) -> Value:
    value = call.builder.value_of(operand)
    if value.channels_last and order == [0, *range(2, len(order)), 1]:
        return Value(value.node, shape, value.held)
    moved = [axis for axis in order if value.shape[axis] > 1]
    if moved == sorted(moved):
        return replace(call.builder.in_torch_order(value), shape=shape, is_raw=False)
    if (
        not value.channels_last
        and shape[0] == 1
        and order == [0, len(order) - 1, *range(1, len(order) - 1)]
    ):
        return replace(
            call.builder.view(value, value.shape[1:]), shape=shape, channels_last=True, is_raw=False
        )
    return call.builder.operator("Transpose", [value], shape, perm=order)


def _permute(call: Call) -> Value:
    rank = len(call.shape)
    order = list(range(rank))
    if call.function == "permute":
        order = [axis % rank for axis in call["dims"]]
    elif call.function == "transpose":
        order[call["dim0"]], order[call["dim1"]] = order[call["dim1"]], order[call["dim0"]]
    else:
        order.reverse()
    return _permuted(call, call.first, order, call.shape)


def _binary(call: Call) -> Value:
    builder = call.builder
    left, right = list(call.arguments.values())[:2]
    call.require(
        call.arguments.get("alpha", 1) == 1 and not call.arguments.get("rounding_mode"),
        "alpha or rounding",
    )
    if call.function == "rsub":
        return builder.operator("Sub", [right, left], call.shape)
    if call.function == "ne":
        return builder.operator(
            "Not", [builder.operator("Equal", [left, right], call.shape)], call.shape
        )
    if (
        call.function in _MERGES
        and isinstance(left, Value)
        and isinstance(right, Value)
        and left.shape == right.shape
    ):
        arrange = builder.with_channels_last if left.channels_last else builder.plain
        pair = [arrange(left), arrange(right)]
        return replace(
            pair[0], node=builder.add_plain(_MERGES[call.function], pair, {}), is_raw=False
        )
    return builder.operator(_BINARY[call.function], [left, right], call.shape)


def _concatenate(call: Call) -> Value:
    builder = call.builder
    parts = [builder.value_of(part) for part in call["tensors"]]
    axis = call["dim"] % len(call.shape)
    if call.function == "stack":
        shape = [1 if i == axis else length for i, length in enumerate(call.shape)]
        parts = [replace(builder.in_torch_order(part), shape=shape) for part in parts]
    if axis == 1 and len(parts) > 1 and all(part.channels_last for part in parts):
        node = builder.add_plain("concatenate", parts, {"axis": -1})
        return Value(node, call.shape, [*call.shape[2:], call.shape[1]], channels_last=True)
    return builder.operator("Concat", parts, call.shape, axis=axis)


def _slice(call: Call) -> Value:
    if call.builder.value_of(call.first).shape == call.shape:
        return _same(call)
    bounds = [[call["start"] or 0], [2**62 if call["end"] is None else min(call["end"], 2**62)]]
    return call.builder.operator(
        "Slice", [call.first, *bounds, [call["dim"]], [call["step"]]], call.shape
    )


def _split(call: Call) -> list[Value]:
    axis = call["dim"]
    parts = []
    start = 0
    for shape in call.shapes:
        end = start + (1 if call.function == "unbind" else shape[axis])
        parts.append(call.builder.operator("Slice", [call.first, [start], [end], [axis]], shape))
        start = end
    return parts


def _reduce(call: Call) -> Value | list[Value]:
    axes = call.arguments.get("dim")
    call.require(axes is not None and axes != [], "no axis, which mixes the samples")
    result = call.builder.operator(
        _REDUCTIONS[call.function], [call.first, np.ravel(np.asarray(axes)).tolist()], call.shape
    )
    return [result] if call.function == "max" else result


def _clamp(call: Call) -> Value:
    value = call.first
    for name, operator in (("min", "Max"), ("max", "Min")):
        if call.arguments.get(name) is not None:
            value = call.builder.operator(operator, [value, call[name]], call.shape)
    return call.builder.value_of(value)


def _pad(call: Call) -> Value:
    pairs = np.zeros((len(call.shape), 2), int)
    pairs[len(pairs) - len(call["pad"]) // 2 :] = np.reshape(call["pad"], (-1, 2))[::-1]
    mode = {"replicate": "edge", "circular": "wrap"}.get(call["mode"], call["mode"])
    return call.builder.operator(
        "Pad", [call.first, pairs.T.ravel().tolist(), call["value"] or 0.0], call.shape, mode=mode
    )


def _attention(call: Call) -> Value:
    builder = call.builder
    query, key = call["query"], call["key"]
    call.require(not call.arguments.get("enable_gqa"), "grouped queries")
    rank = len(key.shape)
    turned = _permuted(
        call,
        key,
        [*range(rank - 2), rank - 1, rank - 2],
        [*key.shape[:-2], key.shape[-1], key.shape[-2]],
    )
    shape = [*query.shape[:-1], key.shape[-2]]
    scores = builder.operator("MatMul", [query, turned], shape)
    scores = builder.operator("Mul", [scores, call["scale"] or 1 / math.sqrt(key.shape[-1])], shape)
    mask = (
        torch.ones(shape[-2:], dtype=torch.bool).tril() if call["is_causal"] else call["attn_mask"]
    )
    if getattr(mask, "dtype", None) == torch.bool:
        scores = builder.operator("Where", [mask, scores, -math.inf], shape)
    elif mask is not None:
        scores = builder.operator("Add", [scores, mask], shape)
    probabilities = builder.operator("Softmax", [scores], shape, axis=-1)
    if call["dropout_p"] > 0:
        name = builder.names.unique(f"{call.path}.attention_dropout".lstrip("."))
        probabilities = replace(
            probabilities,
            node=builder.add(name, "dropout", [probabilities], {"rate": call["dropout_p"]}),
        )
    return builder.operator("MatMul", [probabilities, call["value"]], call.shape)


def _operands(operator: str, *names: str) -> Translator:
    return lambda call: call.builder.operator(operator, [call[name] for name in names], call.shape)


TENSORS: dict[str, Translator] = {
    **dict.fromkeys(("contiguous", "clone", "alias", "to", "type_as", "_to_copy"), _same),
    **dict.fromkeys(
        (
            "view",
            "reshape",
            "flatten",
            "unflatten",
            "squeeze",
            "unsqueeze",
            "view_as",
            "reshape_as",
        ),
        _reshape,
    ),
    **dict.fromkeys(("permute", "transpose", "t"), _permute),
    **dict.fromkeys((*_BINARY, "rsub", "ne"), _binary),
    **{name: _operands(operator, "self") for name, operator in _UNARY.items()},
    **dict.fromkeys(("cat", "concat", "stack"), _concatenate),
    **dict.fromkeys(("chunk", "split", "split_with_sizes", "unbind"), _split),
    **dict.fromkeys(_REDUCTIONS, _reduce),
    **dict.fromkeys(("clamp", "clamp_min", "clamp_max", "clip"), _clamp),
    **dict.fromkeys(
        ("expand", "expand_as"),
        lambda call: call.builder.operator("Expand", [call.first, call.shape], call.shape),
    ),
    "slice": _slice,
    "select": lambda call: call.builder.operator(
        "Gather", [call.first, np.int64(call["index"])], call.shape, axis=call["dim"]
    ),
    "pad": _pad,
    "where": _operands("Where", "condition", "self", "other"),
    "masked_fill": _operands("Where", "mask", "value", "self"),
    "scaled_dot_product_attention": _attention,
}
