"""Where the first weights of a PyTorch model come from."""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from deepassay.arrays import Array, to_array
from deepassay.hook.patching import Function, Patches
from deepassay.hook.session import Fields

_MARK = 8


def _marks(values: Array) -> list[tuple[int, bytes]]:
    """By content, which survives copies and moves. Both ends, since a padding row is set to 0."""
    flat = values.reshape(-1)
    return [(flat.size, end.astype(np.float32).tobytes()) for end in (flat[:_MARK], flat[-_MARK:])]


class Origins:
    """Makes initialisers draw from the job's seed, and remembers what each drew."""

    def __init__(self, seed: int) -> None:
        self._generator = torch.Generator().manual_seed(seed)
        self._drawn: dict[tuple[int, bytes], Fields] = {}
        self._patches = Patches()
        for name in ("rand", "randn"):
            self._patches.wrap(torch, name, self._draw_in_module)
        self._watch(
            torch.Tensor,
            "uniform_",
            lambda a=0.0, to=1.0, **named: {
                "name": "random_uniform",
                "minval": named.get("from", a),
                "maxval": to,
            },
        )
        self._watch(
            torch.Tensor,
            "normal_",
            lambda mean=0.0, std=1.0: {"name": "random_normal", "mean": mean, "stddev": std},
        )
        self._watch(
            torch.nn.init, "orthogonal_", lambda gain=1: {"name": "orthogonal", "gain": gain}
        )
        # Its bounds are absolute, and by default far beyond two deviations.
        self._watch(
            torch.nn.init,
            "trunc_normal_",
            lambda mean=0.0, std=1.0, a=-2.0, b=2.0: {
                "name": "random_normal" if b - mean > 2.5 * std else "truncated_normal",
                "mean": mean,
                "stddev": std,
            },
        )

    def _draw_in_module(self, original: Function, *args: Any, **kwargs: Any) -> Any:
        """As for `nn.Parameter(torch.randn(n))`. Elsewhere such a call makes data."""
        caller = sys._getframe(2)
        if (
            caller.f_code.co_name == "__init__"
            and isinstance(caller.f_locals.get("self"), torch.nn.Module)
            and str(kwargs.get("device") or "cpu") == "cpu"
        ):
            kwargs.setdefault("generator", self._generator)
        return original(*args, **kwargs)

    def stop(self) -> None:
        self._patches.undo()

    def _watch(self, owner: object, name: str, describe: Callable[..., Fields]) -> None:
        def draw(
            original: Function, tensor: Any, *args: Any, generator: Any = None, **kwargs: Any
        ) -> Any:
            if (
                tensor.device.type != "cpu"
                or not tensor.is_floating_point()
                or type(tensor) not in (torch.Tensor, torch.nn.Parameter)
            ):
                return original(tensor, *args, generator=generator, **kwargs)
            result = original(tensor, *args, generator=generator or self._generator, **kwargs)
            described = {
                key: value if isinstance(value, str) else float(value)
                for key, value in describe(*args, **kwargs).items()
            }
            self._drawn.update(dict.fromkeys(_marks(to_array(tensor)), described))
            return result

        self._patches.wrap(owner, name, draw)

    def initializer_of(self, values: Array) -> Fields | None:
        if values.min() == values.max():
            return {"name": "constant", "value": float(values.flat[0])}
        return next((self._drawn[mark] for mark in _marks(values) if mark in self._drawn), None)
