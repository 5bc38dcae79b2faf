"""The data of Keras' fit, evaluate and predict, as arrays."""

import copy
import itertools
import math
import sys
import weakref
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from deepassay.arrays import Array, to_array
from deepassay.hook.keras.order import is_sequence, is_well_mixed, length_of
from deepassay.hook.keras.texts import VOCABULARY, strings_in
from deepassay.hook.samples import Samples, differ_in_length
from deepassay.model_file import UnsupportedError

DEFAULT_BATCH_SIZE = 32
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
    parts = [VOCABULARY.decode(index, part) for index, part in enumerate(x)]
    if VOCABULARY.inputs:
        # Strings are tensors, and Keras takes no mixture of tensors and arrays.
        parts = list(map(sys.modules["tensorflow"].convert_to_tensor, parts))
    return dict(zip(keys, parts, strict=True)) if keys else parts[0] if len(x) == 1 else parts


def first_inputs(given: Given) -> Any:
    """Returns two rows, which are enough to build a model and to see its outputs."""
    return pack([np.array(part[:2]) for part in next(given.samples.batches()).x], given.keys)


def single_output(outputs: Any) -> Any:
    parts = list(outputs.values()) if isinstance(outputs, Mapping) else outputs
    if not isinstance(parts, list | tuple):
        return outputs
    if len(parts) > 1:
        raise UnsupportedError("its model has several outputs, and only one can be judged")
    return parts[0]


def keys_of(x: Any, model: Any) -> list[str] | None:
    if not isinstance(x, Mapping):
        return None
    names = [tensor.name.partition(":")[0] for tensor in getattr(model, "inputs", None) or []]
    return names if set(names) <= set(x) and names else sorted(x)


def parts_of(x: Any, model: Any) -> list[Any]:
    """Returns each of the model's inputs as the script gives it."""
    if keys := keys_of(x, model):
        return [x[key] for key in keys]
    is_several = (
        isinstance(x, list | tuple)
        and hasattr(x[0], "shape")
        and len(x) == len(getattr(model, "inputs", None) or x)
    )
    return list(x) if is_several else [x]


def count_rows(x: Any, model: Any) -> int:
    """Symbolic inputs, as while a model is put together or traced, count as no rows."""
    first = parts_of(x, model)[0]
    is_symbolic = type(first).__name__ in ("KerasTensor", "SymbolicTensor")
    return len(first) if hasattr(first, "__array__") and not is_symbolic else 0


def with_parts(x: Any, model: Any, parts: Sequence[Any]) -> Any:
    """Returns `x` with these inputs in the place of those that `parts_of` gives."""
    if keys := keys_of(x, model):
        return {**x, **dict(zip(keys, parts, strict=True))}
    if parts_of(x, model)[0] is x:
        return parts[0]
    return tuple(parts) if isinstance(x, tuple) else list(parts)


def as_numbers(parts: Sequence[Any]) -> list[Array]:
    arrays = []
    for index, part in enumerate(parts):
        if (strings := strings_in(part)) is not None:
            arrays.append(VOCABULARY.encode(index, strings))
        elif hasattr(part, "ragged_rank") or (array := to_array(part)).dtype.kind not in "iuf":
            raise UnsupportedError(
                "its model takes ragged, sparse or nested inputs; turn them into arrays first"
            )
        else:
            arrays.append(array)
    return arrays


def inputs_of(x: Any, model: Any) -> list[Array]:
    return as_numbers(parts_of(x, model))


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
        VOCABULARY.measure([parts_of(x, model)])
        return Given(_samples(x, y, model), keys_of(x, model))
    batches = _batches(x, steps, skipped)
    if not batches or not isinstance(batches[0], tuple | list) or len(batches[0]) < 2:
        raise UnsupportedError("its data set gives no pairs of inputs and labels")
    VOCABULARY.measure(parts_of(batch[0], model) for batch in batches)
    samples = joined(batches, model)
    given = Given(samples, keys_of(batches[0][0], model), int(samples.shapes()[:, 0].max()))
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


def batching(fit: Mapping[str, Any], given: Given) -> tuple[int, int]:
    """The size of a batch, and the rows that are not held out."""
    rows = math.floor(
        len(given.samples) * (1 - (0 if fit["validation_data"] else fit["validation_split"] or 0))
    )
    return given.batch_size or fit["batch_size"] or DEFAULT_BATCH_SIZE, rows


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
