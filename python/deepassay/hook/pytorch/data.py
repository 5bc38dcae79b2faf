"""The data of a PyTorch loop: how batches reach the model, and the edits of a DataLoader."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.utils import data

from deepassay.arrays import Array, to_array
from deepassay.hook.pytorch.batches import tensors_in, with_tensors
from deepassay.hook.samples import Samples
from deepassay.hook.session import Fields, Session
from deepassay.model_file import UnsupportedError

_PLAIN_SAMPLERS = (
    data.SequentialSampler,
    data.RandomSampler,
    data.SubsetRandomSampler,
    data.WeightedRandomSampler,
)


@dataclass
class Feed:
    """How the loop makes an input or the target from one tensor of the batch."""

    index: int
    order: list[int]
    #: This is the shape of a sample, or None if it is not reshaped.
    shape: list[int] | None
    dtype: str
    scale: float = 1
    offset: float = 0
    #: Where the loop inserts an axis. Unlike `shape`, that suits samples of any length.
    new_axis: int | None = None

    def of(self, tensors: Sequence[Any]) -> Array:
        values = to_array(tensors[self.index]).transpose(self.order)
        if self.new_axis is not None:
            values = np.expand_dims(values, self.new_axis)
        elif self.shape is not None:
            values = values.reshape(len(values), *self.shape)
        return (
            values if (self.scale, self.offset) == (1, 0) else values * self.scale + self.offset
        ).astype(self.dtype)

    def gives(self, wanted: Any, tensors: Sequence[Any]) -> bool:
        try:
            made, result = self.of(tensors), to_array(wanted)
        except (IndexError, ValueError):
            return False
        return made.shape == result.shape and np.allclose(made, result, rtol=1e-4, atol=1e-5)

    @staticmethod
    def find(wanted: Any, tensors: Sequence[Any], others: Sequence["Feed"] = ()) -> "Feed | None":
        """Tries a cast, a reshape, moving the channels, and a scale with an offset."""
        result = to_array(wanted)
        taken = {feed.index for feed in others}
        for may_scale in (False, True):
            for index, tensor in sorted(enumerate(tensors), key=lambda pair: pair[0] in taken):
                rank = tensor.dim()
                if (
                    tensor.numel() != result.size
                    or rank == 0
                    or result.shape[:1] != tensor.shape[:1]
                ):
                    continue
                for order in [
                    list(range(rank)),
                    *([[0, rank - 1, *range(1, rank - 1)]] if rank > 2 else []),
                ]:
                    source = to_array(tensor).transpose(order)
                    feed = Feed(
                        index,
                        order,
                        None if source.shape == result.shape else list(result.shape[1:]),
                        result.dtype.str,
                    )
                    feed.new_axis = next(
                        (
                            axis
                            for axis in range(1, rank + 1)
                            if np.expand_dims(source, axis).shape == result.shape
                        ),
                        None,
                    )
                    if may_scale and source.std() > 0:
                        feed.scale, feed.offset = map(
                            float,
                            np.round(
                                np.polyfit(
                                    source.ravel().astype(float), result.ravel().astype(float), 1
                                ),
                                9,
                            ),
                        )
                    if feed.gives(wanted, tensors):
                        return feed
        return None


def indices_of(dataset: Any, sampler: Any) -> list[int]:
    return (
        [int(index) for index in sampler.indices]
        if isinstance(sampler, data.SubsetRandomSampler)
        else list(range(len(dataset)))
    )


def irregularity_of(loader: Any) -> str:
    """Says why a loader's rows cannot be chosen, if they cannot."""
    if isinstance(loader.dataset, data.IterableDataset):
        return f"the iterable data set {type(loader.dataset).__name__}"
    if loader.batch_size is None:
        return "a DataLoader with batches of its own"
    return (
        ""
        if type(loader.sampler) in _PLAIN_SAMPLERS
        else f"the sampler {type(loader.sampler).__name__}"
    )


def batches_in_order(loader: Any) -> Any:
    if irregularity_of(loader):
        return loader
    return data.DataLoader(
        loader.dataset,
        loader.batch_size,
        sampler=indices_of(loader.dataset, loader.sampler),
        collate_fn=loader.collate_fn,
    )


def read_loader(loader: Any, feeds: Sequence[Feed]) -> list[Samples]:
    """The last feed is the target's."""
    batches = []
    size = 0
    for batch in batches_in_order(loader):
        *x, y = (feed.of(tensors_in(batch)) for feed in feeds)
        if any(len(part) != len(y) for part in x):
            raise UnsupportedError(
                "the first axis of its inputs does not count the samples; use batch_first=True"
            )
        batches.append(Samples(x, y))
        size += sum(part.nbytes for part in x)
        if size > 4e9:
            raise UnsupportedError(
                "a set is larger than the limit of 4 GB; try it on a part of the data"
            )
    return batches


def collates_in_order(loader: Any, target: Feed) -> bool:
    """A collate function may sort its samples, by length for one, or leave some out."""
    indices = indices_of(loader.dataset, loader.sampler)
    spread = indices[:: max(1, len(indices) // 16)][:16]
    samples = [loader.dataset[index] for index in spread]
    one, other = (target.of(tensors_in(loader.collate_fn(samples[::step]))) for step in (1, -1))
    return len(one) == len(samples) and np.array_equal(one, other[::-1])


def gives_the_same(loader: Any, other: Any) -> bool:
    """Whether two regular loaders have the same sizes and the same first batch."""
    if (len(loader.sampler), loader.batch_size) != (len(other.sampler), other.batch_size):
        return False
    if loader.dataset is other.dataset or augmentation_of(loader):
        return indices_of(loader.dataset, loader.sampler) == indices_of(
            other.dataset, other.sampler
        )
    first, second = (tensors_in(next(iter(batches_in_order(each)))) for each in (loader, other))
    return all(map(torch.equal, first, second))


def augmentation_of(loader: Any) -> str:
    """Describes it, if the same rows differ from one reading to the next."""
    if irregularity_of(loader):
        return ""
    first, second = (tensors_in(next(iter(batches_in_order(loader)))) for _ in range(2))
    if all(map(torch.equal, first, second)):
        return ""
    dataset = loader.dataset
    while hasattr(dataset, "dataset") and not hasattr(dataset, "transform"):
        dataset = dataset.dataset
    steps = getattr(getattr(dataset, "transform", None), "transforms", [])
    names = [
        type(step).__name__
        for step in steps
        if any(word in type(step).__name__ for word in ("Rand", "Jitter", "Aug"))
    ]
    return f"augmentation in {type(dataset).__name__}" + (f" ({', '.join(names)})" if names else "")


class _Rows(data.Dataset):
    """Some rows of a data set, each with its position."""

    def __init__(self, dataset: Any, indices: Sequence[int]) -> None:
        self._dataset = dataset
        self._indices = indices

    def __len__(self) -> int:
        return len(self._indices)

    def __getitem__(self, position: int) -> tuple[int, Any]:
        return position, self._dataset[self._indices[position]]

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._dataset, name)


class _EditingCollate:
    """Edits whole batches, so that a sample may have any structure.

    It holds only arrays and plain values, because a worker that is not forked gets it pickled.
    """

    def __init__(self, collate: Callable[[list[Any]], Any], session: Session) -> None:
        assert session.selection is not None
        self._collate = collate
        self._selection = session.selection
        self._task = session.task
        self._first, *_, self._target = (Feed(**feed) for feed in session.surveyed["hook"]["feeds"])
        self._labels = None if session.has_own_data else session.recorded("train").y

    def __call__(self, items: list[Any]) -> Any:
        first, target = self._first, self._target
        positions = np.array([position for position, _ in items])
        rows = self._selection.rows[positions]
        batch = self._collate([sample for _, sample in items])
        tensors = tensors_in(batch)
        own = self._task.targets_of(target.of(tensors))
        if self._labels is not None and not np.allclose(own, self._labels[rows], 1e-4, 1e-5):
            raise RuntimeError("the training rows changed their order, so they cannot be edited")
        given = to_array(tensors[target.index])
        targets = self._task.labels_of(
            self._selection.targets[positions], given.shape[1:], np.float64
        )
        keeps_type = self._task.name == "classification" or given.dtype.kind == "f"
        targets = (targets - target.offset) / target.scale
        tensors[target.index] = torch.tensor(
            targets if given.dtype.kind == "f" or not keeps_type else targets.round()
        ).to(tensors[target.index].dtype if keeps_type else torch.float32)
        x = to_array(tensors[first.index])
        if (noised := self._selection.noised(x, rows, first.scale)) is not x:
            tensors[first.index] = torch.from_numpy(noised)
        return with_tensors(batch, tensors)


def edit_loader(arguments: Fields, session: Session) -> None:
    """Changes the arguments of the training DataLoader's constructor."""
    sampler = arguments["sampler"]
    if "/weighting/sampler" in session.edits.recipe:
        arguments.update(sampler=None, shuffle=True)
    elif session.selection is not None:
        rows = session.selection.rows
        indices = indices_of(arguments["dataset"], sampler)
        if not session.has_own_data and len(indices) != len(session.recorded("train")):
            session.refuse("the training set has another size than in the script's first run")
        arguments["dataset"] = _Rows(arguments["dataset"], [indices[row] for row in rows])
        arguments["collate_fn"] = _EditingCollate(
            arguments["collate_fn"] or data.default_collate, session
        )
        # A worker that is not forked has to import both classes, and gets this list to find them.
        if (package_folder := str(Path(__file__).parents[2])) not in sys.path:
            sys.path.insert(1, package_folder)
        if isinstance(sampler, data.WeightedRandomSampler):
            draws = max(1, round(sampler.num_samples * len(rows) / len(indices)))
            arguments["sampler"] = data.WeightedRandomSampler(
                sampler.weights[rows], draws, sampler.replacement, sampler.generator
            )
        elif isinstance(sampler, data.RandomSampler):
            draws = max(1, round(len(sampler) * len(rows) / len(indices)))
            arguments["sampler"] = data.RandomSampler(
                arguments["dataset"], sampler.replacement, draws, sampler.generator
            )
        elif sampler is not None:
            arguments.update(sampler=None, shuffle=not isinstance(sampler, data.SequentialSampler))
    if session.selection is not None or "/batch_size" in session.edits.recipe:
        rows_an_epoch = len(
            arguments["dataset"] if arguments["sampler"] is None else arguments["sampler"]
        )
        size = session.edits.recipe.get("/batch_size") or arguments["batch_size"]
        arguments["batch_size"] = min(rows_an_epoch, size)
