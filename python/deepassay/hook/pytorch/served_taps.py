"""Reads and changes the values of a PyTorch model's layers while it runs."""

from collections.abc import Callable, Collection, Mapping
from typing import Any

import torch

from deepassay.hook.session import Fields
from deepassay.pytorch.naming import ACTIVATIONS

_WEIGHTED = ("linear", "conv1d", "conv2d", "conv3d", "embedding")

#: Gets a layer's name, its value and the axis of its neurons, and returns the value to go on with.
Tap = Callable[[str, Any, int], Any]


def _unchanged(_name: str, value: Any, _axis: int) -> Any:
    return value


def by_position(value: Any, axis: int, rows: int) -> Any:
    """Rearranges a layer's value to [rows, positions, neurons]."""
    value = value.movedim(axis, -1)
    # Recurrent layers and PyTorch's transformers put time first unless they are told otherwise.
    if value.dim() > 2 and len(value) != rows and value.shape[1] == rows:
        value = value.transpose(0, 1)
    if (value.numel() // value.shape[-1]) % rows:
        # The layer works on something other than the samples, such as a table of positions.
        return value.reshape(1, -1, value.shape[-1]).expand(rows, -1, -1)
    return value.reshape(rows, -1, value.shape[-1])


class Taps(torch.overrides.TorchFunctionMode):
    """A layer is known by its weight, so it is found whatever module or function applies it."""

    def __init__(
        self,
        layers: Mapping[int, str],
        activated: Collection[str] = (),
        before: Tap = _unchanged,
        after: Tap = _unchanged,
    ) -> None:
        """`layers` maps the ids of weights to names. Those in `activated` have an activation."""
        super().__init__()
        #: The layers whose result was seen to go straight into an activation.
        self.seen_activated: set[str] = set()
        self._layers, self._activated = layers, activated
        self._before, self._after = before, after
        self._results: dict[int, tuple[str, int, Any, int]] = {}

    def __torch_function__(
        self, function: Any, types: object, args: tuple[Any, ...] = (), kwargs: Fields | None = None
    ) -> Any:
        kwargs = kwargs or {}
        called = getattr(function, "__name__", "").removesuffix("_")
        # A model that runs its frozen part without gradients would hide that part's blame.
        if called == "_set_grad_enabled":
            return None
        if called in _WEIGHTED and len(args) > 1 and id(args[1]) in self._layers:
            name, axis = self._layers[id(args[1])], 1 if called.startswith("conv") else -1
            result = self._before(name, function(*args, **kwargs), axis)
            if name not in self._activated:
                result = self._after(name, result, axis)
            self._results[id(result)] = (name, axis, result, result._version)
            return result
        if called in ACTIVATIONS and args and id(args[0]) in self._results:
            name, axis, value, version = self._results.pop(id(args[0]))
            if value._version == version:
                self.seen_activated.add(name)
                if name in self._activated:
                    return self._activate(name, axis, function, args, kwargs)
        return function(*args, **kwargs)

    def _activate(
        self, name: str, axis: int, function: Any, args: tuple[Any, ...], kwargs: Fields
    ) -> Any:
        given = args[0].clone()
        result = function(given, *args[1:], **kwargs)
        tapped = self._after(name, result, axis)
        # The caller of an activation that works in place may ignore what it returns.
        return args[0].copy_(tapped) if result is given else tapped
