"""Random numbers under the hook.

What prepares the data is seeded alike in every run, so that a split stays the same. What trains
follows the job's seed, even if the script sets one, or all instances would be equal.
"""

import hashlib
import random
import sys
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from deepassay.hook.patching import Function, Patches
from deepassay.hook.places import script_variables

_varied: set[tuple[int, str]] = set()


class _UnseededGenerators:
    """Gives each call of `default_rng()` without a seed the next number as its seed."""

    count = 0
    is_watched = False

    @classmethod
    def make(cls, original: Function, seed: object = None) -> Any:
        if seed is None:
            seed, cls.count = cls.count, cls.count + 1
        return original(seed)


def mix(job_seed: int, own: object) -> int:
    return int.from_bytes(hashlib.sha256(f"{job_seed} {own}".encode()).digest()[:4], "little") >> 1


def fix() -> None:
    random.seed(0)
    np.random.seed(0)
    _UnseededGenerators.count = 0
    if not _UnseededGenerators.is_watched:
        _UnseededGenerators.is_watched = True
        Patches().wrap(np.random, "default_rng", _UnseededGenerators.make)


def saved_state() -> Callable[[], None]:
    """Returns a function that puts the global generators back as they are now."""
    python, numpy, count = random.getstate(), np.random.get_state(), _UnseededGenerators.count
    # While PyTorch is half imported, asking its generator for its state crashes the process.
    torch = vars(sys.modules["torch"]) if "torch" in sys.modules else {}
    generator = torch.get("default_generator") if "compile" in torch else None
    tensor = None if generator is None else generator.get_state()

    def restore() -> None:
        random.setstate(python)
        np.random.set_state(numpy)
        _UnseededGenerators.count = count
        if generator is not None:
            generator.set_state(tensor)

    return restore


def vary(job_seed: int, owner: Any, name: str) -> None:
    """Seeds by the function `owner.name` now, and mixes the job's seed into its later calls."""
    if (id(owner), name) in _varied:
        return
    _varied.add((id(owner), name))

    def mixed(original: Function, *args: Any, **kwargs: Any) -> Any:
        return original(mix(job_seed, [*args, *kwargs.values()]))

    Patches().wrap(owner, name, mixed)
    getattr(owner, name)(0)


def vary_python_and_numpy(job_seed: int) -> None:
    vary(job_seed, random, "seed")
    vary(job_seed, np.random, "seed")


def vary_generators(job_seed: int, holders: Iterable[object]) -> None:
    """Mixes the job's seed into the generators in the script's variables and in these objects.

    Each goes on from its own state, so one that the script seeds alike twice still repeats itself.
    """
    attributes = [value for holder in holders for value in getattr(holder, "__dict__", {}).values()]
    torch = sys.modules.get("torch")
    found = {id(value): value for value in [*script_variables().values(), *attributes]}
    for generator in found.values():
        kind = type(generator)
        if issubclass(kind, np.random.Generator):
            bits = type(generator.bit_generator)(mix(job_seed, generator.bytes(8)))
            generator.bit_generator.state = bits.state
        elif issubclass(kind, np.random.RandomState | random.Random):
            generator.seed(mix(job_seed, generator.random()))
        elif torch is not None and kind is torch.Generator:
            generator.manual_seed(mix(job_seed, generator.get_state().numpy().tobytes()))
