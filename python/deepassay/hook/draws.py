"""Tells the random numbers that become first weights from those that make the data.

A script may draw both from one generator. The probe finds the calls whose numbers turn up in the
model, and in later runs only those calls follow the instance's seed.
"""

import functools
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from deepassay.arrays import Array, to_array
from deepassay.hook import seeds
from deepassay.hook.patching import Function, Patches
from deepassay.hook.places import current_place, is_called_by_script

Distribution = dict[str, Any]

_SAMPLED = 256
#: A line that draws more often than this makes rows of data.
_MOST_CALLS = 2000


def normal(loc: Any = 0.0, scale: Any = 1.0, *_: Any, **__: Any) -> Distribution:
    return {"name": "random_normal", "mean": loc, "stddev": scale}


def uniform(low: Any = 0.0, high: Any = 1.0, *_: Any, **__: Any) -> Distribution:
    return {"name": "random_uniform", "minval": low, "maxval": high}


def standard(distribution: Callable[[], Distribution]) -> Callable[..., Distribution]:
    """Describes a random function whose arguments are only a shape."""
    return lambda *_, **__: distribution()


def unknown(*_: Any, **__: Any) -> Distribution:
    return {}


_NUMPY: dict[str, Callable[..., Distribution]] = {
    "normal": normal,
    "uniform": uniform,
    "laplace": unknown,
    **dict.fromkeys(("randn", "standard_normal"), standard(normal)),
    **dict.fromkeys(("rand", "random", "random_sample"), standard(uniform)),
}


def _sample(values: Array) -> Array:
    places = np.linspace(0, values.size - 1, min(values.size, _SAMPLED)).astype(int)
    return np.asarray(values.flat[places], np.float64)


@dataclass
class _Draw:
    call: str
    sample: Array
    #: It is empty if our engine has no such initialiser.
    distribution: Distribution

    def fit(self, weights: Array) -> tuple[float, float] | None:
        """The scale and offset that turn it into these weights, apart from any set to 0."""
        for candidate in (weights, weights.T):
            y = _sample(candidate)
            x, y = self.sample[y != 0], y[y != 0]
            # Each rule needs more values than it has unknowns, or anything would fit.
            rules = [(1.0, 0.0)] if len(y) else []
            if len(y) > 1 and np.ptp(x) > 0 and np.ptp(y) > 0:
                rules.append((float(x @ y / (x @ x)), 0.0))
                if len(y) > 2:
                    scale = float(np.cov(x, y)[0, 1] / x.var(ddof=1))
                    rules.append((scale, float(y.mean() - scale * x.mean())))
            for scale, offset in rules:
                if np.abs(scale * x + offset - y).max() <= 1e-5 * np.abs(y).max():
                    return scale, offset
        return None


def _scaled(distribution: Distribution, scale: float, offset: float) -> Distribution | None:
    if "stddev" in distribution:
        mean, deviation = distribution["mean"], distribution["stddev"]
        return {**distribution, "mean": mean * scale + offset, "stddev": deviation * abs(scale)}
    if "minval" in distribution:
        low, high = sorted(distribution[end] * scale + offset for end in ("minval", "maxval"))
        return {**distribution, "minval": low, "maxval": high}
    if "gain" in distribution and offset == 0:
        return {**distribution, "gain": distribution["gain"] * abs(scale)}
    return None


class Draws:
    """Watches the random draws until training starts."""

    def __init__(self, seed: int, of_weights: Collection[str], remembers: bool) -> None:
        """`of_weights` are the calls that the probe found."""
        self.of_weights = of_weights
        self._patches = Patches()
        self._seed = seed
        self._remembers = remembers
        self._calls: Counter[object] = Counter()
        self._by_size: dict[int, list[_Draw]] = {}
        self._watch_numpy()

    def stop(self) -> None:
        self._patches.undo()

    def next_call(self) -> str:
        """Names the call that is under way, alike in all runs."""
        place = current_place()
        self._calls[place] += 1
        return f"{place} {self._calls[place]}" if self._calls[place] <= _MOST_CALLS else ""

    def remember(self, call: str, result: Any, distribution: Distribution) -> None:
        if not self._remembers:
            return
        try:
            values = to_array(result)
        except (NotImplementedError, RuntimeError, TypeError):
            return  # A tensor that is being traced has no values.
        try:
            described = {
                key: value if key == "name" else float(value) for key, value in distribution.items()
            }
        except (RuntimeError, TypeError, ValueError):
            described = {}
        if values.size and values.dtype.kind == "f":
            self._by_size.setdefault(values.size, []).append(
                _Draw(call, _sample(values), described)
            )

    def draw(
        self, own: Callable[[], Any], seeded: Callable[[int], Any], distribution: Distribution
    ) -> Any:
        """The script's own draw is always made, so that its generator goes on as it would have."""
        call = self.next_call()
        result = own()
        if call in self.of_weights:
            result = seeded(seeds.mix(self._seed, call))
        if call:
            self.remember(call, result, distribution)
        return result

    def calls_behind(self, weights: Iterable[Array]) -> set[str]:
        return {
            draw.call
            for values in weights
            for draw in self._by_size.get(values.size, [])
            if draw.call and draw.fit(values)
        }

    def initializer_of(self, values: Array) -> Distribution | None:
        """The initialiser of our engine that draws such weights, if there is one."""
        if values.min() == values.max():
            return {"name": "constant", "value": float(values.flat[0])}
        # An embedding's row for padding is 0, and a draw can be. More zeros were put there by hand.
        rows = values.reshape(len(values), -1)
        if (rows[rows.any(1)] == 0).mean() > 1e-3 or (~rows.any(1)).sum() > 1:
            return None
        for draw in reversed(self._by_size.get(values.size, [])):
            if rule := draw.fit(values):
                return _scaled(draw.distribution, *rule)
        return None

    def watch_seeded(self, owner: object, name: str) -> None:
        """Watches a function that takes `seed`, as those of TensorFlow and Keras do."""

        def draw(original: Function, *args: Any, **kwargs: Any) -> Any:
            own = functools.partial(original, *args, **kwargs)
            return (
                self.draw(own, lambda seed: own(seed=seed), {}) if is_called_by_script() else own()
            )

        self._patches.wrap(owner, name, draw)

    def _watch_numpy(self) -> None:
        def function(name: str, original: Function, *args: Any, **kwargs: Any) -> Any:
            return self.draw(
                lambda: original(*args, **kwargs),
                lambda seed: getattr(np.random.RandomState(seed), name)(*args, **kwargs),
                _NUMPY[name](*args, **kwargs),
            )

        def method(name: str, original: Function, own: Any, *args: Any, **kwargs: Any) -> Any:
            return self.draw(
                lambda: original(own, *args, **kwargs),
                lambda seed: original(np.random.Generator(np.random.PCG64(seed)), *args, **kwargs),
                _NUMPY[name](*args, **kwargs),
            )

        def default_rng(original: Function, *args: Any, **kwargs: Any) -> Any:
            made = original(*args, **kwargs)
            is_given = any(made is given for given in [*args, *kwargs.values()])
            return made if is_given else watched(made.bit_generator)

        # The methods of NumPy's own class cannot be replaced.
        watched = type("Generator", (np.random.Generator,), {})
        for name in _NUMPY:
            self._patches.wrap(np.random, name, functools.partial(function, name))
            if hasattr(watched, name):
                self._patches.wrap(watched, name, functools.partial(method, name))
        self._patches.wrap(np.random, "default_rng", default_rng)
