"""The data of Keras' fit, evaluate and predict, as arrays."""

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from deepassay.arrays import Array, to_array
from deepassay.hook.samples import Samples
from deepassay.model_file import UnsupportedError

_MOST_BATCHES = 1_000_000


@dataclass
class Given:
    samples: Samples
    #: The names of the inputs, if they came in a dict.
    keys: list[str] | None
    #: Only for data that come in batches: their size, and whether their order changes.
    batch_size: int | None = None
    is_shuffled: bool = False
    #: Why arrays cannot stand in for them.
    irregularity: str = ""


def pack(x: list[Array], keys: list[str] | None) -> Any:
    """In the structure that the model takes."""
    return dict(zip(keys, x, strict=True)) if keys else x[0] if len(x) == 1 else x


def _keys(x: Any, model: Any) -> list[str] | None:
    if not isinstance(x, Mapping):
        return None
    names = [tensor.name.partition(":")[0] for tensor in getattr(model, "inputs", None) or []]
    return names if set(names) <= set(x) and names else sorted(x)


def inputs_of(x: Any, model: Any) -> list[Array]:
    keys = _keys(x, model)
    is_several = (
        isinstance(x, list | tuple)
        and hasattr(x[0], "shape")
        and len(x) == len(getattr(model, "inputs", None) or x)
    )
    parts = [
        to_array(part) for part in ([x[key] for key in keys] if keys else x if is_several else [x])
    ]
    if any(part.dtype.kind not in "iuf" for part in parts):
        raise UnsupportedError(
            "its model takes text or ragged inputs; turn them into arrays before fit()"
        )
    return parts


def _samples(x: Any, y: Any, model: Any) -> Samples:
    if isinstance(y, Mapping):
        y = list(y.values())
    if (
        isinstance(y, list | tuple)
        and np.ndim(y[0]) > 0
        and hasattr(y[0], "shape")
        and len(y) == len(getattr(model, "outputs", None) or y)
    ):
        if len(y) > 1:
            raise UnsupportedError("its model has several outputs, and only one can be judged")
        y = y[0]
    return Samples(inputs_of(x, model), to_array(y))


def is_lazy(x: Any) -> bool:
    return not (hasattr(x, "shape") or isinstance(x, list | tuple | Mapping))


def _batches(data: Any, steps: int | None) -> list[Any]:
    if hasattr(data, "on_epoch_end"):
        batches = [data[i] for i in range(min(len(data), steps or len(data)))]
        data.on_epoch_end()
        return batches
    if isinstance(data, Iterator) and steps is None:
        raise UnsupportedError("it reads a generator without saying how many steps it has")
    return list(itertools.islice(data, steps or _MOST_BATCHES))


def read_given(x: Any, y: Any, model: Any, steps: int | None) -> Given:
    if not is_lazy(x):
        if y is None:
            raise UnsupportedError("it trains without labels")
        return Given(_samples(x, y, model), _keys(x, model))
    batches = _batches(x, steps)
    if not batches or not isinstance(batches[0], tuple | list):
        raise UnsupportedError("its data set gives no pairs of inputs and labels")
    parts = [_samples(batch[0], batch[1], model) for batch in batches]
    given = Given(Samples.joined(parts), _keys(batches[0][0], model), max(map(len, parts)))
    if len(batches[0]) > 2:
        given.irregularity = "sample weights in its batches"
    elif len({part.x[0].shape[1:] for part in parts}) > 1:
        given.irregularity = "batches whose samples differ in length"
    return given


def read_training(x: Any, y: Any, model: Any, steps: int | None) -> Given:
    """Reads lazy data twice, to see whether they change from epoch to epoch."""
    given = read_given(x, y, model, steps)
    if is_lazy(x) and not given.irregularity:
        # With steps_per_epoch, an epoch goes on where the last one ended.
        goes_on = (
            steps
            and hasattr(x, "cardinality")
            and not 0 <= x.cardinality() <= steps
            and next(iter(x.skip(steps)), None) is not None
        )
        first = given.samples.row_hashes()
        second = read_given(x.skip(steps) if goes_on else x, y, model, steps).samples.row_hashes()
        given.is_shuffled = first != second
        if sorted(first) != sorted(second):
            given.irregularity = "its data set gives other samples each epoch, as in augmentation"
    return given
