"""Measures the penalties, the gradients and the shortcuts of a PyTorch script's model."""

from typing import Any, NoReturn

import numpy as np
import torch

from deepassay.arrays import to_array
from deepassay.hook.gradients import PENALTY_SCALES, GradientLog, rescaling_before
from deepassay.hook.patching import Function
from deepassay.hook.pytorch.batches import tensors_in
from deepassay.hook.pytorch.job import TorchJob
from deepassay.hook.session import Fields, Session


def _gain_without_weights(module: Any, x: Any) -> float:
    """How much of its input a module passes on once its parameters are 0: 1 for a residual block.

    Only positive inputs count, since a ReLU may follow the sum.
    """
    with torch.no_grad():
        kept = [parameter.clone() for parameter in module.parameters()]
        for parameter in module.parameters():
            parameter.zero_()
        output = tensors_in(module.eval()(x.clone()))[0]
        for parameter, values in zip(module.parameters(), kept, strict=True):
            parameter.copy_(values)
    positive = x.clamp(min=0)
    return float((output * positive).sum() / positive.square().sum().clamp(min=1e-30))


class TorchInspection(TorchJob):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._log = GradientLog()
        #: Modules made of others that keep their input's shape, with a few rows of that input.
        self._blocks: dict[str, Any] = {}

    def call_model(
        self, original: Function, model: Any, args: tuple[Any, ...], kwargs: Fields
    ) -> Any:
        if self.steps >= len(PENALTY_SCALES) or not torch.is_grad_enabled():
            return super().call_model(original, model, args, kwargs)
        if self._model is None and len(self.models) > self._hook["model"]:
            self._prepare(model, args, kwargs, original)
        if model is not self._model:
            return super().call_model(original, model, args, kwargs)
        watches = [self._watch(name, module) for name, module in model.named_modules() if name]
        output = super().call_model(original, model, args, kwargs)
        for watch in watches:
            watch.remove()
        # A single number among the outputs is a penalty that the model adds up itself.
        for tensor in tensors_in(output):
            if tensor.requires_grad and tensor.dim() > 0:
                tensor.register_hook(torch.zeros_like)
        return output

    def _watch(self, name: str, module: Any) -> Any:
        def note(_: object, args: tuple[Any, ...], kwargs: Fields, output: Any) -> None:
            is_block = any(
                next(child.parameters(), None) is not None for child in module.children()
            )
            is_plain = len(args) == 1 and not kwargs and isinstance(args[0], torch.Tensor)
            if is_block and is_plain and getattr(output, "shape", None) == args[0].shape:
                self._blocks[name] = args[0].detach()[:4].clone()

        return module.register_forward_hook(note, with_kwargs=True)

    def take_step(self, step: Function, optimizer: Any) -> Any:
        decays = {
            id(parameter): float(group.get("weight_decay", 0))
            for group in optimizer.param_groups
            for parameter in group["params"]
        }
        for name, parameter in self._model.named_parameters():
            is_trained = parameter.requires_grad and id(parameter) in decays
            if self.steps == 0:
                self._log.add(
                    name, parameter.numel(), is_trained, 1 if parameter.dim() > 2 else None
                )
            if is_trained and parameter.grad is not None:
                weights, gradient = to_array(parameter), to_array(parameter.grad.to_dense())
                self._log.record(self.steps, name, weights, gradient, decays[id(parameter)])
        if self.steps >= len(PENALTY_SCALES):
            return step()
        # Between the steps, since a script may compute its penalty before it calls the model.
        for parameter in self._model.parameters():
            parameter.data.mul_(rescaling_before(self.steps + 1))
        return None

    def conclude(self) -> NoReturn:
        self.patches.undo()
        modules = dict(self._model.named_modules())
        gains = {
            name: _gain_without_weights(modules[name], x)
            for name, x in self._blocks.items()
            if self.session.job.get("blocks") and x.is_floating_point()
        }
        self.session.result["inspection"] = {
            "parameters": self._log.describe(),
            "other_values": sum(
                int(np.prod(buffer.shape))
                for buffer in self._model.buffers()
                if buffer.is_floating_point()
            ),
            "blocks": gains,
        }
        super().conclude()
