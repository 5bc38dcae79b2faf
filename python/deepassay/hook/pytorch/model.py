"""Runs the script's PyTorch model on arrays, and sets its state."""

import inspect
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from deepassay.arrays import Array, to_array
from deepassay.hook.pytorch.batches import batched_in, tensors_in, with_tensors
from deepassay.hook.pytorch.losses import LOSSES
from deepassay.hook.session import Fields
from deepassay.pytorch.builder import State


@dataclass
class Call:
    """One of the script's calls of its model, as a pattern for ours."""

    arguments: tuple[tuple[Any, ...], Fields]
    #: Which of its batched tensors holds the labels, if the model computes its own loss.
    label: int | None = None
    #: Which of the batched tensors that the model returns holds the scores.
    output: int = 0

    def inputs(self) -> list[Any]:
        return self.inputs_among(batched_in(self.arguments))

    def inputs_among(self, tensors: Sequence[Any]) -> list[Any]:
        """`tensors` are those of a call like this one, which may lack the labels."""
        has_label = len(tensors) == len(batched_in(self.arguments))
        return [x for i, x in enumerate(tensors) if i != self.label or not has_label]

    def with_inputs(self, model: Any, inputs: Sequence[Any]) -> tuple[tuple[Any, ...], Fields]:
        """Labels are left out where they are optional, and are otherwise zeros."""
        batched, blank = list(inputs), None
        if self.label is not None:
            like = batched_in(self.arguments)[self.label]
            blank = like.new_zeros(len(inputs[0]), *like.shape[1:])
            batched.insert(self.label, blank)
        supply = iter(batched)
        tensors = [next(supply) if own.dim() > 0 else own for own in tensors_in(self.arguments)]
        args, kwargs = with_tensors(self.arguments, tensors)
        for name in [name for name, value in kwargs.items() if value is blank is not None]:
            parameter = inspect.signature(model.forward).parameters.get(name)
            if parameter is not None and parameter.default is None:
                del kwargs[name]
        return args, kwargs

    def scores_in(self, output: Any) -> Any:
        """Returns None for a model that gives only its loss."""
        tensors = batched_in(output)
        return tensors[min(self.output, len(tensors) - 1)] if tensors else None


class _LossInput(torch.overrides.TorchFunctionMode):
    """Keeps what the first loss is given, which is all that some models show of their scores."""

    scores: Any = None

    def __torch_function__(
        self, function: Any, types: object, args: tuple[Any, ...] = (), kwargs: Fields | None = None
    ) -> Any:
        if self.scores is None and getattr(function, "__name__", "") in LOSSES:
            self.scores = args[0]
        return function(*args, **(kwargs or {}))


def input_tensors(call: Call, x: Sequence[Array]) -> list[Any]:
    """Returns the inputs in the types, and on the devices, that the script gives them."""
    return [torch.tensor(part).to(like) for part, like in zip(x, call.inputs(), strict=True)]


def outputs_of(model: Any, call: Call, inputs: Sequence[Any]) -> Any:
    """Returns a row of scores for each sample."""
    args, kwargs = call.with_inputs(model, inputs)
    scores = call.scores_in(model(*args, **kwargs))
    if scores is None:
        with _LossInput() as seen:
            model(*args, **kwargs)
        scores = seen.scores
    return scores.reshape(len(inputs[0]), -1)


def predict(model: Any, call: Call, x: list[Array], batch_size: int) -> Array:
    outputs = []
    for start in range(0, len(x[0]), batch_size):
        inputs = input_tensors(call, [part[start : start + batch_size] for part in x])
        with torch.no_grad():
            outputs.append(to_array(outputs_of(model, call, inputs)))
    return np.concatenate(outputs)


def fingerprint(model: Any) -> tuple[float, ...]:
    """It changes with nearly every step, and takes little time."""
    trained = [parameter for parameter in model.parameters() if parameter.requires_grad]
    sums = [float(part.detach().reshape(-1)[:256].double().abs().sum()) for part in trained[-3:]]
    return tuple(np.nan_to_num(sums).tolist())


def modes_of(model: Any) -> list[str]:
    """Names the modules that are in training mode."""
    return [name for name, module in model.named_modules() if module.training]


def set_modes(model: Any, training_modules: list[str]) -> None:
    for name, module in model.named_modules():
        module.training = name in training_modules


def load_state(model: Any, state: State) -> None:
    """Writes through `data`, or autograd would refuse a penalty that is already computed."""
    for name, tensor in [*model.named_parameters(), *model.named_buffers()]:
        if name in state:
            tensor.data.copy_(torch.tensor(state[name]).reshape(tensor.shape))


def reset_parameters(module: Any) -> None:
    """Resets a module through aliases of its parameters, so that autograd notices no write."""
    own = dict(module.named_parameters(recurse=False))
    for name, parameter in own.items():
        module._parameters[name] = torch.nn.Parameter(parameter.data, requires_grad=False)
    module.reset_parameters()
    module._parameters.update(own)
