"""Turns a module into a graph of ours, by torch.export in the mode that it trains in."""

import operator
import warnings
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch.utils import _pytree as pytree

from deepassay.model_file import UnsupportedError, write_arrays, write_model
from deepassay.pytorch.builder import Builder, Call, Fields, State, Value, Weight
from deepassay.pytorch.layers import LAYERS
from deepassay.pytorch.recurrent import RECURRENT
from deepassay.pytorch.state_map import state_map
from deepassay.pytorch.tensors import TENSORS

_TRANSLATORS = {**LAYERS, **RECURRENT, **TENSORS}
_FILLS = {"zeros_like": 0, "new_zeros": 0, "ones_like": 1, "new_ones": 1}
_NORMALISATIONS = (torch.nn.BatchNorm1d, torch.nn.BatchNorm2d, torch.nn.BatchNorm3d)


@dataclass
class Exported:
    builder: Builder
    graph: Fields
    model: Any

    def save(self, path: Path, state: State) -> None:
        write_model(path, self.graph, self.builder.weights(state))

    def save_state_map(self, path: Path) -> None:
        """Beside the model file `path`, so that `repair` can write a state dict."""
        if (arrays := state_map(self.model, self.builder.sources)) is not None:
            write_arrays(path.with_suffix(".pytorch.safetensors"), arrays)

    def freeze_all_but(self, trained: Collection[str]) -> None:
        """Freezes the layers that have none of these parameters."""
        sources = [source for source in self.builder.sources.values() if source.names]
        learning = {
            source.layer for source in sources if any(name in trained for name in source.names)
        }
        frozen = {source.layer for source in sources} - learning
        for layer in self.graph["layers"]:
            if layer.get("shares", layer["name"]) in frozen:
                layer["frozen"] = True


def _trace(model: Any, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
    # One sample has no statistics. The builder knows the mode that these really train in.
    switched = [
        module
        for module in model.modules()
        if isinstance(module, _NORMALISATIONS) and module.training
    ]
    one = pytree.tree_map_only(
        torch.Tensor, lambda tensor: tensor[:1].detach().clone(), (tuple(args), dict(kwargs))
    )
    try:
        for module in switched:
            module.eval()
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return torch.export.export(model, *one, strict=False)
    except Exception as error:
        cause = (str(error).strip() or type(error).__name__).splitlines()[0]
        raise UnsupportedError(f"torch.export cannot trace the model: {cause[:200]}") from error
    finally:
        for module in switched:
            module.train()


def _placeholders(program: Any, builder: Builder) -> dict[str, Any]:
    nodes = {node.name: node for node in program.graph.nodes}
    stored = {**program.state_dict, **program.constants}
    known: dict[str, Any] = {}
    for spec in program.graph_signature.input_specs:
        example = nodes[spec.arg.name].meta.get("val")
        if spec.target is None:
            is_tensor = isinstance(example, torch.Tensor)
            known[spec.arg.name] = (
                builder.add_input(spec.arg.name, list(example.shape)) if is_tensor else example
            )
        elif spec.kind.name == "PARAMETER" or spec.target.endswith(("running_mean", "running_var")):
            known[spec.arg.name] = Weight(spec.target, stored[spec.target].detach())
        else:
            known[spec.arg.name] = stored[spec.target].detach().cpu().clone()
    return known


def _named_arguments(node: Any, args: Sequence[Any], kwargs: Mapping[str, Any]) -> dict[str, Any]:
    return {
        argument.name: args[i]
        if i < len(args)
        else kwargs.get(argument.name, argument.default_value)
        for i, argument in enumerate(node.target._schema.arguments)
    }


def _translate(node: Any, known: dict[str, Any], builder: Builder) -> Any:
    args, kwargs = torch.fx.node.map_arg((node.args, node.kwargs), lambda other: known[other.name])
    path = next(reversed(node.meta.get("nn_module_stack", {}).values()), ("",))[0].partition("@")[0]
    place = f" in '{path}'" if path else ""
    if node.target is operator.getitem:
        return args[0][args[1]] if args[1] < len(args[0]) else None
    if not hasattr(node.target, "_schema"):
        raise UnsupportedError(
            f"the operation {getattr(node.target, '__name__', node.target)}{place}"
        )
    function = node.target._schema.name.rpartition("::")[2].removesuffix("_")
    if function.startswith("_assert"):
        return None
    examples = pytree.tree_leaves(node.meta.get("val"))
    if function in _FILLS:
        return torch.full(examples[0].shape, _FILLS[function], dtype=examples[0].dtype)
    varies = any(isinstance(leaf, Value | Weight) for leaf in _leaves([args, kwargs]))
    is_random = torch.Tag.nondeterministic_seeded in node.target.tags
    if not varies and not is_random:
        return node.target(*args, **kwargs)
    if function not in _TRANSLATORS or any(
        other.name in known and known[other.name] is None for other in node.all_input_nodes
    ):
        raise UnsupportedError(f"the operation {function}{place}")
    shapes = [list(example.shape) for example in examples]
    result = _TRANSLATORS[function](
        Call(builder, function, _named_arguments(node, args, kwargs), path, shapes)
    )
    return [result] if isinstance(result, Value) and len(shapes) > 1 else result


def _leaves(tree: Any) -> list[Any]:
    if isinstance(tree, Mapping):
        tree = list(tree.values())
    return (
        [leaf for part in tree for leaf in _leaves(part)]
        if isinstance(tree, list | tuple)
        else [tree]
    )


def _with_linear_activations(layers: list[Fields], output: str) -> tuple[list[Fields], str]:
    """Gives every dense and convolution layer an activation, so that an operator can set one."""
    present = {layer["name"] for layer in layers}
    moved: dict[str, str] = {}
    complete = []
    for layer in layers:
        complete.append({**layer, "inputs": [moved.get(name, name) for name in layer["inputs"]]})
        name = f"{layer['name']}/activation"
        if layer["type"] in ("dense", "conv1d", "conv2d") and name not in present:
            moved[layer["name"]] = name
            complete.append(
                {
                    "name": name,
                    "type": "activation",
                    "inputs": [layer["name"]],
                    "fields": {"function": "linear"},
                    "owner": layer["name"],
                }
            )
    return complete, moved.get(output, output)


def export(
    model: Any, args: Sequence[Any], kwargs: Mapping[str, Any], initializers: Mapping[str, Fields]
) -> Exported:
    """The arguments are a batch. Parameters without an initialiser get PyTorch's usual one."""
    builder = Builder(model, initializers)
    program = _trace(model, args, kwargs)
    known = _placeholders(program, builder)
    *body, end = program.graph.nodes
    for node in body:
        if node.op == "call_function":
            known[node.name] = _translate(node, known, builder)
        elif node.op != "placeholder":
            raise UnsupportedError("a part of the model with its own control flow or gradient mode")
    outputs = [known[node.name] for node in end.args[0] if node is not None]
    if len(outputs) != 1 or not isinstance(outputs[0], Value):
        raise UnsupportedError(f"a model with {len(outputs)} outputs")
    layers, output = _with_linear_activations(builder.layers, builder.plain(outputs[0]).node)
    return Exported(
        builder,
        {
            "layout": "channels_last",
            "inputs": builder.inputs,
            "layers": layers,
            "outputs": [output],
        },
        model,
    )
