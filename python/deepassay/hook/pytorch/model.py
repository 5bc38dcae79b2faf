"""Runs the script's PyTorch model on arrays, and sets its state."""

from typing import Any

import numpy as np
import torch

from deepassay.arrays import Array, to_array
from deepassay.hook.pytorch.batches import tensors_in, with_tensors
from deepassay.pytorch.builder import State


def predict(model: Any, call: Any, x: list[Array], batch_size: int) -> Array:
    """`call` is one of the script's, whose tensors are replaced."""
    outputs = []
    for start in range(0, len(x[0]), batch_size):
        batch = [
            torch.tensor(part[start : start + batch_size]).to(like)
            for part, like in zip(x, tensors_in(call), strict=True)
        ]
        args, kwargs = with_tensors(call, batch)
        with torch.no_grad():
            outputs.append(
                to_array(tensors_in(model(*args, **kwargs))[0]).reshape(len(batch[0]), -1)
            )
    return np.concatenate(outputs)


def fingerprint(model: Any) -> tuple[float, ...]:
    """It changes with nearly every step, and takes little time."""
    trained = [parameter for parameter in model.parameters() if parameter.requires_grad]
    sums = [float(part.detach().reshape(-1)[:256].double().abs().sum()) for part in trained[-3:]]
    return tuple(np.nan_to_num(sums).tolist())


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
