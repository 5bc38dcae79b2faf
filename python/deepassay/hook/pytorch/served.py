"""The script's PyTorch model, as the worker's network."""

import contextlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch

from deepassay.arrays import Array, to_array
from deepassay.hook.pytorch.model import input_tensors, outputs_of
from deepassay.hook.pytorch.served_export import export_state
from deepassay.hook.pytorch.served_taps import Tap, Taps, by_position
from deepassay.hook.pytorch.served_tuning import fine_tune
from deepassay.hook.session import Session
from deepassay.hook.worker.network import Export, LayerValues, Network, Slopes, Step
from deepassay.pytorch.builder import state_of
from deepassay.pytorch.naming import owner_of


def _gradients(total: Any, tensors: Sequence[Any]) -> list[Any]:
    """A tensor that the total does not depend on gets zeros."""
    wanted = [tensor for tensor in tensors if tensor.requires_grad and total.requires_grad]
    found = torch.autograd.grad(total, wanted, allow_unused=True) if wanted else ()
    known = {id(own): slope for own, slope in zip(wanted, found, strict=True) if slope is not None}
    return [known[id(own)] if id(own) in known else torch.zeros_like(own) for own in tensors]


def _weighed(outputs: Any, slopes: Slopes) -> Any:
    """Returns a number whose gradient at the outputs is what `slopes` says."""
    return (outputs * torch.tensor(slopes(to_array(outputs)), device=outputs.device)).sum()


class _TorchNetwork:
    def __init__(self, model: Any, call: Any, session: Session, optimizer: Any) -> None:
        self._model, self._call, self._session, self._optimizer = model, call, session, optimizer
        parameters = dict(model.named_parameters(remove_duplicate=False))
        self._weights = {owner_of(key): weight for key, weight in parameters.items()}
        keys = {id(weight): key for key, weight in model.named_parameters()}
        for layer in session.surveyed["layers"]:
            if kernel := layer["fields"].get("kernel"):
                self._weights[layer["name"]] = parameters[kernel["weights"]]
                keys[id(parameters[kernel["weights"]])] = kernel["weights"]
        #: A tied weight has several keys, and a mutant changes it under only one of them.
        self._aliases = parameters.keys() - keys.values()
        self._is_training = any(module.training for module in model.modules())
        self._is_recurrent = any(isinstance(part, torch.nn.RNNBase) for part in model.modules())

    def _ids(self, layers: Iterable[str]) -> dict[int, str]:
        return {id(self._weights[name]): name for name in layers}

    @cached_property
    def _activated(self) -> set[str]:
        layers = self._session.surveyed["layers"]
        taps = Taps(self._ids(layer["name"] for layer in layers if "kernel" in layer["fields"]))
        example = self._session.recorded("train").examples(2)
        self._run(input_tensors(self._call, [part[:2] for part in example.x]), taps, False)
        return taps.seen_activated

    def _run(self, tensors: list[Any], taps: Taps | None, with_gradients: bool) -> Any:
        with contextlib.ExitStack() as scope:
            scope.enter_context(torch.inference_mode(False))
            scope.enter_context(torch.set_grad_enabled(with_gradients))
            if with_gradients and self._is_recurrent:
                # cuDNN has no gradients for a recurrent layer outside training.
                scope.enter_context(torch.backends.cudnn.flags(enabled=False))
            if self._is_training:
                # The script evaluates in training mode, yet no answer may depend on earlier ones.
                torch.manual_seed(0)
                kept = [(buffer, buffer.clone()) for buffer in self._model.buffers()]
                scope.callback(lambda: [buffer.data.copy_(old) for buffer, old in kept])
            scope.enter_context(taps or contextlib.nullcontext())
            return outputs_of(self._model, self._call, tensors)

    def _taps(self, layers: Iterable[str], **taps: Tap) -> Taps:
        return Taps(self._ids(layers), self._activated, **taps)

    def weights(self) -> dict[str, Array]:
        return state_of(self._model)

    def load(self, weights: Mapping[str, Array]) -> None:
        model = self._model
        for key, own in [*model.named_parameters(remove_duplicate=False), *model.named_buffers()]:
            if key in weights and key not in self._aliases:
                own.data.copy_(torch.tensor(weights[key]).reshape(own.shape))

    def outputs(self, x: list[Array], kept: Mapping[str, Array]) -> Array:
        def silence(name: str, value: Any, axis: int) -> Any:
            factors = torch.tensor(kept[name]).to(value)
            return value * factors.reshape(-1, *[1] * (value.dim() - 1 - axis % value.dim()))

        taps = self._taps(kept, after=silence) if kept else None
        return to_array(self._run(input_tensors(self._call, x), taps, False))

    def activations(self, x: list[Array], layers: Sequence[str]) -> tuple[Array, LayerValues]:
        values: LayerValues = defaultdict(list)

        def read(name: str, value: Any, axis: int) -> Any:
            values[name].append(to_array(by_position(value, axis, len(x[0]))).copy())
            return value

        outputs = self._run(input_tensors(self._call, x), self._taps(layers, before=read), False)
        return to_array(outputs), values

    def neuron_gradients(
        self, x: list[Array], layers: Sequence[str], slopes: Slopes
    ) -> tuple[LayerValues, LayerValues]:
        uses: list[tuple[str, Any, int]] = []

        def keep(name: str, value: Any, axis: int) -> Any:
            uses.append((name, value if value.requires_grad else value.requires_grad_(), axis))
            # What follows may write to its input.
            return value.clone()

        outputs = self._run(input_tensors(self._call, x), self._taps(layers, after=keep), True)
        found = _gradients(_weighed(outputs, slopes), [value for _, value, _ in uses])
        values: LayerValues = defaultdict(list)
        gradients: LayerValues = defaultdict(list)
        for (name, value, axis), gradient in zip(uses, found, strict=True):
            values[name].append(to_array(by_position(value, axis, len(x[0]))))
            gradients[name].append(to_array(by_position(gradient, axis, len(x[0]))))
        return values, gradients

    def input_gradients(self, x: list[Array], shares: Mapping[str, Array]) -> list[Array]:
        sums: dict[str, list[Any]] = defaultdict(list)

        def add(name: str, value: Any, axis: int) -> Any:
            means = by_position(value, axis, len(x[0])).mean(1)
            sums[name].append((means * torch.tensor(shares[name]).to(means)).sum())
            return value

        given = [
            own.requires_grad_(own.is_floating_point()) for own in input_tensors(self._call, x)
        ]
        self._run([own.clone() for own in given], self._taps(shares, before=add), True)
        total = sum((sum(uses) / len(uses) for uses in sums.values()), torch.zeros(()))
        return [to_array(gradient).astype(np.float32) for gradient in _gradients(total, given)]

    def embedded(self, x: list[Array], layer: str) -> Array:
        results = []

        def read(_name: str, value: Any, _axis: int) -> Any:
            results.append(to_array(value).copy())
            return value

        self._run(input_tensors(self._call, x), self._taps([layer], before=read), False)
        return results[0].reshape(*x[0].shape, -1)

    def gradients_at(
        self, x: list[Array], layer: str | None, points: Array, slopes: Slopes
    ) -> Array:
        tensors = input_tensors(self._call, x)
        place = torch.tensor(points, device=tensors[0].device, requires_grad=True)
        unused = [place]

        def replace(_name: str, value: Any, _axis: int) -> Any:
            if not unused:
                return value
            other = unused.pop().to(value).clone()
            is_time_first = value.shape[:2] == other.shape[1::-1] != other.shape[:2]
            return other.transpose(0, 1) if is_time_first else other.reshape(value.shape)

        if layer is None:
            tensors[0] = place.to(tensors[0]).clone()
        outputs = self._run(tensors, self._taps([layer] if layer else [], before=replace), True)
        return to_array(_gradients(_weighed(outputs, slopes), [place])[0])

    def fine_tune(
        self, steps: Iterable[Step], frozen: Collection[str], seed: int
    ) -> Iterator[float]:
        torch.manual_seed(seed)
        return fine_tune(self._model, self._call, self._session, self._optimizer, steps, frozen)

    def export(self, stem: Path) -> Export:
        return export_state(self._model, stem)


def served_network(model: Any, call: Any, session: Session, optimizer: Any) -> Network:
    """`call` is one of the script's, and `optimizer` is the script's own or None."""
    torch.set_grad_enabled(True)
    return _TorchNetwork(model, call, session, optimizer)
