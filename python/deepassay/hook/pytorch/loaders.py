"""Reads the rows of a DataLoader, and tells whether they can be edited."""

import sys
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch.utils import data

from deepassay.hook.places import script_frames
from deepassay.hook.pytorch.batches import tensors_in
from deepassay.hook.pytorch.feeds import Feed
from deepassay.hook.samples import Samples
from deepassay.model_file import UnsupportedError

PLAIN_SAMPLERS = (
    data.SequentialSampler,
    data.RandomSampler,
    data.SubsetRandomSampler,
    data.WeightedRandomSampler,
)


class Batching(NamedTuple):
    sampler: Any
    #: This is None if the loader makes its batches in a way of its own.
    size: int | None
    drop_last: bool


def batching_of(loader: Any) -> Batching:
    """Libraries such as accelerate rebuild a loader around the BatchSampler of another."""
    batches = loader.batch_sampler
    if type(batches) is data.BatchSampler:
        return Batching(batches.sampler, batches.batch_size, batches.drop_last)
    return Batching(loader.sampler, None, False)


def rows_of(loader: Any) -> int | None:
    """Counts the rows of one pass, if that can be told."""
    sampler = batching_of(loader).sampler
    return len(sampler) if hasattr(sampler, "__len__") else None


def maker_of_loader() -> str:
    """Names the calls that are making a loader, a library's too, alike in all runs."""
    outermost = script_frames()[-1:]
    calls = []
    frame: Any = sys._getframe()
    while frame is not None:
        if not str(frame.f_globals.get("__name__")).startswith("deepassay."):
            calls.append(f"{frame.f_code.co_name}:{frame.f_lineno}")
        frame = None if frame in outermost else frame.f_back
    return " ".join(calls)


def indices_of(dataset: Any, sampler: Any) -> list[int]:
    if isinstance(sampler, data.SubsetRandomSampler):
        return [int(index) for index in sampler.indices]
    return list(range(len(dataset)))


def irregularity_of(loader: Any) -> str:
    """Says why a loader's rows cannot be chosen, if they cannot."""
    sampler, size, _ = batching_of(loader)
    if isinstance(loader.dataset, data.IterableDataset):
        return f"the iterable data set {type(loader.dataset).__name__}"
    if size is None:
        return "a DataLoader with batches of its own"
    if type(sampler) in PLAIN_SAMPLERS:
        return ""
    # Any other sampler will do if it only decides the order.
    is_order = rows_of(loader) == len(loader.dataset) == len(set(map(str, sampler)))
    return "" if is_order else f"the sampler {type(sampler).__name__}"


def batches_in_order(loader: Any) -> Any:
    if irregularity_of(loader):
        return loader
    sampler, size, _ = batching_of(loader)
    indices = indices_of(loader.dataset, sampler)
    return data.DataLoader(loader.dataset, size, sampler=indices, collate_fn=loader.collate_fn)


def read_loader(loader: Any, feeds: Sequence[Feed]) -> list[Samples]:
    """The last feed is the target's."""
    batches = []
    size = 0
    for batch in batches_in_order(loader):
        *x, y = (feed.of(tensors_in(batch)) for feed in feeds)
        batches.append(Samples(x, y))
        size += sum(part.nbytes for part in x)
        if size > 4e9:
            raise UnsupportedError(
                "a set is larger than the limit of 4 GB; try it on a part of the data"
            )
    return batches


def collates_in_order(loader: Any, target: Feed) -> bool:
    """A collate function may sort its samples, by length for one, or leave some out."""
    indices = indices_of(loader.dataset, batching_of(loader).sampler)
    spread = indices[:: max(1, len(indices) // 16)][:16]
    samples = [loader.dataset[index] for index in spread]
    one, other = (target.of(tensors_in(loader.collate_fn(samples[::step]))) for step in (1, -1))
    return len(one) == len(samples) and one.tobytes() == other[::-1].tobytes()


def first_batch(loader: Any) -> list[Any]:
    return tensors_in(next(iter(batches_in_order(loader))))


def gives_the_same(loader: Any, other: Any) -> bool:
    """Whether two regular loaders have the same sizes and the same first batch."""
    mine, theirs = batching_of(loader), batching_of(other)
    if (rows_of(loader), mine.size) != (rows_of(other), theirs.size):
        return False
    if loader.dataset is other.dataset or augmentation_of(loader):
        return indices_of(loader.dataset, mine.sampler) == indices_of(other.dataset, theirs.sampler)
    return all(map(torch.equal, first_batch(loader), first_batch(other)))


def labels_vary(loader: Any, target: Feed) -> bool:
    """Whether a row's label is drawn anew each time, as when a mask is cropped with its image."""
    return target.of(first_batch(loader)).tobytes() != target.of(first_batch(loader)).tobytes()


def augmentation_of(loader: Any) -> str:
    """Describes it, if the same rows differ from one reading to the next."""
    if irregularity_of(loader) or all(map(torch.equal, first_batch(loader), first_batch(loader))):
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
