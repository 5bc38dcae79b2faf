"""The data of Keras' fit, evaluate and predict, as arrays."""

import copy
import itertools
import weakref
from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from deepassay.arrays import Array, to_array
from deepassay.hook.keras.order import is_sequence, is_well_mixed, length_of
from deepassay.hook.samples import Samples, differ_in_length
from deepassay.model_file import UnsupportedError

_MOST_BATCHES = 1_000_000
#: Maps each generator of `rewindable` to its source and the batches that we have read ahead.
_AHEAD: weakref.WeakKeyDictionary[Any, tuple[Iterator[Any], deque[Any]]] = (
    weakref.WeakKeyDictionary()
)


@dataclass
class Given:
    samples: Samples
    #: The names of the inputs, if they came in a dict.
    keys: list[str] | None
    #: The batch size, and whether the order changes, are known only for data in batches.
    batch_size: int | None = None
    is_shuffled: bool = False
    #: Says why arrays cannot stand in for the data, if they cannot.
    irregularity: str = ""
    #: Says why arrays can stand in for the data only if they follow the script's batches.
    own_order: str = ""


def pack(x: list[Array], keys: list[str] | None) -> Any:
    """Returns the inputs in the structure that the model takes."""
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


def rewindable(data: Any) -> Any:
    """Wraps a generator, so that its batches are still there after we have read them."""
    if not isinstance(data, Iterator) or is_sequence(data):
        return data
    ahead: deque[Any] = deque()

    def batches() -> Iterator[Any]:
        while ahead:
            yield ahead.popleft()
        # Not `yield from`, which would close the script's generator along with this one.
        for batch in data:  # noqa: UP028
            yield batch

    generator = batches()
    _AHEAD[generator] = (data, ahead)
    return generator


def _batches(data: Any, steps: int | None, skipped: int) -> list[Any]:
    if is_sequence(data):
        length = length_of(data) or steps or 0
        return [data[i] for i in range(min(length, steps or length))]
    if not isinstance(data, Iterator):
        return list(itertools.islice(data, skipped, skipped + (steps or _MOST_BATCHES)))
    if steps is None:
        raise UnsupportedError("it reads a generator without saying how many steps it has")
    source, ahead = _AHEAD[data]
    # Copies, since a generator may fill the same arrays again.
    ahead.extend(map(copy.deepcopy, itertools.islice(source, max(0, skipped + steps - len(ahead)))))
    return list(ahead)[skipped : skipped + steps]


def joined(batches: list[Any], model: Any) -> Samples:
    return Samples.joined([_samples(batch[0], batch[1], model) for batch in batches])


def read_given(x: Any, y: Any, model: Any, steps: int | None, skipped: int = 0) -> Given:
    if not is_lazy(x):
        if y is None:
            raise UnsupportedError("it trains without labels")
        return Given(_samples(x, y, model), _keys(x, model))
    batches = _batches(x, steps, skipped)
    if not batches or not isinstance(batches[0], tuple | list):
        raise UnsupportedError("its data set gives no pairs of inputs and labels")
    samples = joined(batches, model)
    given = Given(samples, _keys(batches[0][0], model), int(samples.shapes()[:, 0].max()))
    if len(batches[0]) > 2:
        given.irregularity = "sample weights in its batches"
    elif differ_in_length([samples]):
        given.irregularity = "batches whose samples differ in length"
    return given


def read_training(fit: Mapping[str, Any]) -> Given:
    """Reads a Sequence whole, since later epochs may reach batches that the first leaves out."""
    x = fit["x"]
    steps = None if is_sequence(x) and length_of(x) else fit["steps_per_epoch"]
    return read_given(x, fit["y"], fit["self"], steps)


def read_second_epoch(fit: Mapping[str, Any], first: Given) -> None:
    """Notes in `first` how lazy data change from epoch to epoch.

    A Sequence changes in its on_epoch_end(). To leave those calls to Keras, read it after fit().
    """
    x, steps = fit["x"], fit["steps_per_epoch"]
    if not is_lazy(x) or first.irregularity or first.batch_size is None:
        return
    # With steps_per_epoch, an epoch goes on where the last one ended.
    goes_on = steps and not is_sequence(x) and _batches(x, 1, steps)
    again = read_given(x, None, fit["self"], steps, steps) if goes_on else read_training(fit)
    hashes = [given.samples.row_hashes() for given in (first, again)]
    if sorted(hashes[0]) != sorted(hashes[1]):
        first.irregularity = "its data set gives other samples each epoch, as in augmentation"
        return
    sizes = first.samples.shapes()[:, 0]
    first.is_shuffled = hashes[0] != hashes[1] or bool(is_sequence(x) and fit["shuffle"])
    # Keras 3 calls on_epoch_end() before the first epoch too.
    trained = [again] if hasattr(x, "on_epoch_begin") else [first, again]
    if (sizes[:-1] != first.batch_size).any():
        first.own_order = "batches of different sizes"
    elif is_sequence(x) and (steps or len(sizes)) != len(sizes):
        first.own_order = "steps_per_epoch, with which an epoch is not all of its batches"
    elif first.is_shuffled and not all(
        is_well_mixed(given.samples, first.batch_size) for given in trained
    ):
        first.own_order = (
            "its batches are not mixed at random, as when sorted rows go through a small shuffle "
            "buffer, or only whole batches are shuffled"
        )
