"""What a script draws before it marks its data is fixed. What it draws later follows the job."""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from deepassay.hook import seeds
from deepassay.hook.patching import Function, Patches, after_import


def _vary_numpy(job_seed: int) -> None:
    def default_rng(original: Function, seed: object = None) -> Any:
        if isinstance(seed, np.random.Generator | np.random.BitGenerator):
            return original(seed)
        return original([job_seed, *original(seed).bytes(16)])

    plain = np.random.RandomState

    class Kind(type):
        def __instancecheck__(cls, instance: object) -> bool:
            return isinstance(instance, plain)

        def __call__(cls, seed: Any = None) -> Any:
            own = np.random.bytes(16) if seed is None else plain(seed).bytes(16)
            return plain([job_seed, *own])

    seeds.vary_python_and_numpy(job_seed)
    Patches().wrap(np.random, "default_rng", default_rng)
    # Libraries test for this class, so a function cannot take its place.
    vars(np.random)["RandomState"] = Kind("RandomState", (plain,), {})


def _vary_jax(job_seed: int, jax: Any) -> None:
    """A key cannot be changed in place, but nearly all keys are made or split before a draw."""
    fold_in = jax.random.fold_in

    def make(original: Function, *args: Any, **kwargs: Any) -> Any:
        return fold_in(original(*args, **kwargs), job_seed)

    def split(original: Function, key: Any, *args: Any, **kwargs: Any) -> Any:
        return original(fold_in(key, job_seed), *args, **kwargs)

    patches = Patches()
    for name, handler in (("PRNGKey", make), ("key", make), ("split", split)):
        if hasattr(jax.random, name):
            patches.wrap(jax.random, name, handler)


def fix_frameworks() -> None:
    """Does for the frameworks' generators what `seeds.fix` does for those of Python and NumPy."""
    after_import("torch", lambda torch: torch.manual_seed(0))
    after_import("tensorflow", lambda tensorflow: tensorflow.random.set_seed(0))


def vary_all(job_seed: int) -> None:
    _vary_numpy(job_seed)
    seeds.vary_generators(job_seed, [])
    frameworks: dict[str, Callable[[Any], None]] = {
        "jax": lambda jax: _vary_jax(job_seed, jax),
        "torch": lambda torch: seeds.vary(job_seed, torch, "manual_seed"),
        "tensorflow": lambda tensorflow: seeds.vary(job_seed, tensorflow.random, "set_seed"),
        "keras": lambda keras: seeds.vary(job_seed, keras.utils, "set_random_seed"),
    }
    for name, vary in frameworks.items():
        if name in sys.modules:
            vary(sys.modules[name])
        else:
            after_import(name, vary)
