"""Makes the first weights of a PyTorch model follow the instance's seed."""

import functools
import sys
from collections.abc import Callable
from typing import Any

import torch

from deepassay.hook import draws, seeds
from deepassay.hook.draws import Distribution
from deepassay.hook.patching import Function, Patches
from deepassay.hook.session import Session


def _truncated(
    mean: float = 0.0, std: float = 1.0, a: float = -2.0, b: float = 2.0
) -> Distribution:
    """Its bounds are absolute, and by default far beyond two deviations."""
    reach = min(b - mean, mean - a) / std
    if reach > 3.5:
        return draws.normal(mean, std)
    is_ours = abs(reach - 2) < 0.01 and abs(a + b - 2 * mean) < 0.01 * std
    return {"name": "truncated_normal", "mean": mean, "stddev": std} if is_ours else {}


_NEW: dict[str, Callable[..., Distribution]] = {
    **dict.fromkeys(("rand", "rand_like"), draws.standard(draws.uniform)),
    **dict.fromkeys(("randn", "randn_like"), draws.standard(draws.normal)),
    "normal": lambda mean=0.0, std=1.0, *_, **__: draws.normal(mean, std),
}
_IN_PLACE: list[tuple[object, str, Callable[..., Distribution]]] = [
    (
        torch.Tensor,
        "uniform_",
        lambda a=0.0, to=1.0, **named: draws.uniform(named.get("from", a), to),
    ),
    (torch.Tensor, "normal_", lambda mean=0.0, std=1.0: draws.normal(mean, std)),
    (torch.nn.init, "orthogonal_", lambda gain=1: {"name": "orthogonal", "gain": gain}),
    (torch.nn.init, "trunc_normal_", _truncated),
]


def _is_initializing() -> bool:
    """Whether the draw is made by `torch.nn.init`, or while a module sets itself up."""
    frame: Any = sys._getframe()
    while frame is not None:
        if frame.f_globals.get("__name__") == "torch.nn.init":
            return True
        if frame.f_code.co_name in ("__init__", "apply", "reset_parameters"):
            return isinstance(frame.f_locals.get("self"), torch.nn.Module)
        frame = frame.f_back
    return False


def _device_of(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """Returns the device whose generator a draw with these arguments uses."""
    given = [value for value in [*args, *kwargs.values()] if isinstance(value, torch.Tensor)]
    if kwargs.get("device") is not None:
        return torch.device(kwargs["device"])
    return given[0].device if given else torch.empty(0).device


def _with_seed(draw: Callable[..., Any], device: Any, seed: int) -> Any:
    if device.type in ("cpu", "meta"):
        with torch.random.fork_rng([]):
            torch.default_generator.manual_seed(seed)
            return draw()
    gpus = getattr(torch, device.type)
    state = gpus.get_rng_state(device)
    gpus.set_rng_state(torch.Generator(device).manual_seed(seed).get_state(), device)
    try:
        return draw()
    finally:
        gpus.set_rng_state(state, device)


class Origins:
    def __init__(self, session: Session) -> None:
        self._draws = session.draws
        self._seeds = torch.Generator().manual_seed(session.seed)
        #: The calls that set up another module, such as one that makes the labels.
        self._of_others = session.probed_calls("others")
        self._is_drawing = False
        self.patches = Patches()
        for name, describe in _NEW.items():
            self.patches.wrap(torch, name, functools.partial(self._draw, describe, 0))
        for owner, name, describe in _IN_PLACE:
            self.patches.wrap(owner, name, functools.partial(self._draw, describe, 1))

    def _draw(
        self,
        describe: Callable[..., Distribution],
        tensors: int,
        original: Function,
        *args: Any,
        **kwargs: Any,
    ) -> Any:
        """`tensors` is 1 if the first argument is the tensor to fill."""
        own = functools.partial(original, *args, **kwargs)
        if self._is_drawing:
            return own()
        kwargs.pop("generator", None)
        seeded = functools.partial(
            _with_seed, functools.partial(original, *args, **kwargs), _device_of(args, kwargs)
        )
        settings = {key: value for key, value in kwargs.items() if key != "tensor"}
        distribution = describe(*args[tensors:], **settings)
        is_parameter = any(isinstance(given, torch.nn.Parameter) for given in args[:1])
        self._is_drawing = True
        try:
            if not is_parameter and not _is_initializing():
                return self._draws.draw(own, seeded, distribution)
            call = self._draws.next_call()
            seed = int(torch.randint(2**31, (), generator=self._seeds, device="cpu"))
            result = seeded(seeds.mix(0, call) if call in self._of_others else seed)
            self._draws.remember(call, result, distribution)
            return result
        finally:
            self._is_drawing = False
