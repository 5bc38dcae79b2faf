"""Measures the penalties, the gradients and the shortcuts of a PyTorch script's model."""

from typing import Any, NoReturn

import numpy as np
import torch

from deepassay.arrays import to_array
from deepassay.hook.gradients import PENALTY_SCALES, GradientLog, rescaling_before
from deepassay.hook.patching import Function
from deepassay.hook.pytorch.batches import batched_in, tensors_in
from deepassay.hook.pytorch.job import Job
from deepassay.hook.pytorch.observer import Observer
from deepassay.hook.session import Fields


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


class Inspection(Job):
    def __init__(self, observer: Observer) -> None:
        super().__init__(observer)
        self._log = GradientLog()
        #: Modules made of others that keep their input's shape, with a few rows of that input.
        self._blocks: dict[int, Any] = {}

    def _measures_penalty(self) -> bool:
        return self.observer.steps < len(PENALTY_SCALES) and torch.is_grad_enabled()

    def around_model(self, call: Function, model: Any, args: Any, kwargs: Fields) -> Any:
        if not self._measures_penalty():
            return call(args, kwargs)
        watches = [self._watch(module) for module in model.modules() if module is not model]
        output = call(args, kwargs)
        for watch in watches:
            watch.remove()
        # A single number among the outputs is a penalty or a loss that the model adds up itself.
        for tensor in batched_in(output):
            if tensor.requires_grad:
                tensor.register_hook(torch.zeros_like)
        return output

    def around_loss(self, compute: Function, name: str, arguments: Fields) -> Any:
        result = compute(arguments)
        is_of_labels = name == self.session.surveyed["hook"]["loss"]
        if self._measures_penalty() and is_of_labels and result.requires_grad:
            result.register_hook(torch.zeros_like)
        return result

    def _watch(self, module: Any) -> Any:
        def note(_: object, args: tuple[Any, ...], kwargs: Fields, output: Any) -> None:
            is_block = any(
                next(child.parameters(), None) is not None for child in module.children()
            )
            is_plain = len(args) == 1 and not kwargs and isinstance(args[0], torch.Tensor)
            if is_block and is_plain and getattr(output, "shape", None) == args[0].shape:
                self._blocks[id(module)] = args[0].detach()[:4].clone()

        return module.register_forward_hook(note, with_kwargs=True)

    def around_step(self, step: Function, optimizer: Any) -> Any:
        observer, model = self.observer, self.observer.network.module
        # Of several optimisers, the first stands for all.
        if not observer.propagated:
            return step() if observer.steps > len(PENALTY_SCALES) else None
        decays = {
            id(parameter): float(group.get("weight_decay", 0))
            for each in observer.optimizers
            for group in each.param_groups
            for parameter in group["params"]
        }
        for name, parameter in model.named_parameters():
            is_trained = parameter.requires_grad and id(parameter) in decays
            if observer.steps == 0:
                self._log.add(
                    name, parameter.numel(), is_trained, 1 if parameter.dim() > 2 else None
                )
            if is_trained and parameter.grad is not None:
                weights, gradient = to_array(parameter), to_array(parameter.grad.to_dense())
                self._log.record(observer.steps, name, weights, gradient, decays[id(parameter)])
        if observer.steps >= len(PENALTY_SCALES):
            return step()
        # Between the steps, since a script may compute its penalty before it calls the model.
        for parameter in model.parameters():
            parameter.data.mul_(rescaling_before(observer.steps + 1))
        return None

    def conclude(self) -> NoReturn:
        model = self.observer.network.module
        with self.observer.paused():
            gains = {
                name: _gain_without_weights(module, x)
                for name, module in model.named_modules()
                if (x := self._blocks.get(id(module))) is not None
                and self.session.job.get("blocks")
                and x.is_floating_point()
            }
        self.session.result["inspection"] = {
            "parameters": self._log.describe(),
            "other_values": sum(
                int(np.prod(buffer.shape))
                for buffer in model.buffers()
                if buffer.is_floating_point()
            ),
            "blocks": gains,
        }
        super().conclude()
