"""A data set's augmentation as a project's `augment` section, and the rows without it.

The set is read with torchvision's crops and flips switched off. If it then draws no random number,
those are all of its augmentation. What happens to an image between and after them must only scale
and shift its channels, as ToTensor and Normalize do. That commutes with the geometry, so the engine
can augment the model's own inputs.
"""

import contextlib
import pickle
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from deepassay.arrays import Array
from deepassay.hook.pytorch.batches import tensors_in
from deepassay.hook.pytorch.capture.transforms import Applied, TransformTrace
from deepassay.hook.pytorch.feeds import Feed
from deepassay.hook.pytorch.loaders import batching_of, indices_of
from deepassay.hook.session import CHECKED_ROWS, Fields
from deepassay.model_file import UnsupportedError

_LARGEST_BYTES = 4_000_000_000
#: Pillow rounds to whole values after it has resized each of the two axes.
_ROUNDING_OF_A_RESIZE = 1.5


def _random_states() -> bytes:
    return pickle.dumps((torch.get_rng_state().tolist(), np.random.get_state(), random.getstate()))


@contextlib.contextmanager
def _draws_undone() -> Iterator[None]:
    states = np.random.get_state(), random.getstate()
    with torch.random.fork_rng(devices=[]):
        try:
            yield
        finally:
            np.random.set_state(states[0])
            random.setstate(states[1])


def _outline(applied: Sequence[Applied]) -> list[Fields]:
    return [{step.name: step.settings} for step in applied]


def outline_now(loader: Any) -> list[Fields] | None:
    """Returns the first row's transforms, or None for unknown ones. The script notices nothing."""

    def outline_of(index: int) -> list[Fields] | None:
        with TransformTrace().installed() as trace, contextlib.suppress(UnsupportedError):
            return _outline(trace.read(loader.dataset, index, keeps_chance=False)[1])
        return None

    first: Any = indices_of(loader.dataset, batching_of(loader).sampler)[:1]
    # A data set that workers read may open its files at first use, and must not do so here.
    apart: Fields = (
        {"num_workers": 1, "multiprocessing_context": "fork"} if loader.num_workers else {}
    )
    with _draws_undone():
        (outline,) = torch.utils.data.DataLoader(first, None, collate_fn=outline_of, **apart)
    return outline  # type: ignore[no-any-return]


@dataclass
class _Row:
    applied: list[Applied]
    #: The model's first input, which is [channels, rows, columns].
    x: Array

    def gaps(self) -> list[tuple[Array, Array]]:
        """Returns the image after each transform, and before the next one or the model."""
        later = [*(step.before for step in self.applied[1:]), self.x.transpose(1, 2, 0)]
        return [(step.after, image) for step, image in zip(self.applied, later, strict=True)]


@dataclass
class _Scaling:
    """Each channel is multiplied, and then has an offset added."""

    scale: Array
    offset: Array

    @staticmethod
    def fit(pairs: Sequence[tuple[Array, Array]]) -> "_Scaling":
        given, made = (
            np.concatenate([image.reshape(-1, image.shape[2]) for image in side]).astype(float)
            for side in zip(*pairs, strict=True)
        )
        if given.shape != made.shape or not given.std(0).all():
            raise UnsupportedError("a change of its images that is no scaling of their channels")
        scale = ((given - given.mean(0)) * made).mean(0) / given.var(0)
        return _Scaling(scale, made.mean(0) - scale * given.mean(0))

    def of(self, values: Any) -> Array:
        return np.asarray(values * self.scale + self.offset)

    def gives(self, given: Array, made: Array) -> bool:
        return given.shape == made.shape and bool(
            np.abs(self.of(given) - made).max() <= 1e-5 * (1 + float(np.abs(made).max()))
        )

    def then(self, other: "_Scaling") -> "_Scaling":
        return _Scaling(self.scale * other.scale, other.of(self.offset))


class CapturedAugmentation:
    """Each method raises UnsupportedError if the engine cannot augment as the loader does."""

    def __init__(self, loader: Any, feeds: Sequence[Feed]) -> None:
        self._loader = loader
        self._feeds = feeds
        self._indices = indices_of(loader.dataset, batching_of(loader).sampler)
        self._spread = np.unique(np.linspace(0, len(self._indices) - 1, CHECKED_ROWS).astype(int))
        self._trace = TransformTrace()
        with self._trace.installed():
            examples = self._read_plain(self._spread.tolist())
        self._steps = examples[0].applied
        self.outline = _outline(self._steps)
        self._require_same_steps(examples)
        self._gaps = [
            _Scaling.fit(gap) for gap in zip(*(row.gaps() for row in examples), strict=True)
        ]
        #: For each step, this takes its values to those of the model's input.
        self._to_model = [self._gaps[-1]]
        for gap in reversed(self._gaps[:-1]):
            self._to_model.insert(0, gap.then(self._to_model[0]))
        self._examples = np.array([row.x for row in examples])

    def _read(self, rows: Sequence[int], keeps_chance: bool) -> list[_Row]:
        read = [
            self._trace.read(self._loader.dataset, self._indices[row], keeps_chance) for row in rows
        ]
        x = self._feeds[0].of(tensors_in(self._loader.collate_fn([sample for sample, _ in read])))
        if x.ndim != 4 or x.dtype.kind != "f":
            raise UnsupportedError("inputs other than images of [channels, rows, columns]")
        return [_Row(applied, own) for (_, applied), own in zip(read, x, strict=True)]

    def _read_plain(self, rows: Sequence[int]) -> list[_Row]:
        before = _random_states()
        read = self._read(rows, keeps_chance=False)
        if _random_states() != before or not read[0].applied:
            raise UnsupportedError("random changes other than torchvision's crops and flips")
        return read

    def _require_same_steps(self, rows: Sequence[_Row]) -> None:
        if any(_outline(row.applied) != self.outline for row in rows):
            raise UnsupportedError("transforms that differ from row to row")

    def save(self, folder: Path) -> tuple[str, Fields]:
        """Returns the file of the first input without augmentation, and the capture's fields."""
        with self._trace.installed():
            steps = self._save_rows(folder)
            augmented = self._read(self._spread.tolist(), keeps_chance=True)
        self._require_same_steps(augmented)
        np.save(folder / "augmented.npy", np.array([row.x for row in augmented]))
        draws: list[list[Fields]] = [
            [{}] * len(steps) + [step.draw for step in row.applied] for row in augmented
        ]
        # The engine repeats these images with the same draws, and must agree this closely.
        tolerance = 1e-4 * (1 + float(np.abs(self._examples).max()))
        for step, to_model in zip(self._steps, self._to_model, strict=True):
            settings = dict(step.settings)
            if "fill" in settings:
                settings["fill"] = to_model.of(settings["fill"]).tolist()
            if "method" in settings and step.before.dtype.kind != "f":
                tolerance += _ROUNDING_OF_A_RESIZE * float(np.abs(to_model.scale).max())
            steps.append({step.name: settings})
        return "plain.npy", {
            "augment": {"channels_first": True, "steps": steps},
            "augmented": {
                "images": "augmented.npy",
                "rows": self._spread.tolist(),
                "draws": draws,
                "tolerance": tolerance,
            },
        }

    def _save_rows(self, folder: Path) -> list[Fields]:
        """Returns the step that reads the original images, if the model's inputs are not those."""
        count = len(self._indices)
        plain = np.lib.format.open_memmap(
            folder / "plain.npy", "w+", self._examples.dtype, (count, *self._examples.shape[1:])
        )
        originals: list[Array] = []
        changes_size, size = False, 0
        for first in range(0, count, CHECKED_ROWS):
            rows = self._read_plain(range(first, min(count, first + CHECKED_ROWS)))
            self._require_same_steps(rows)
            for row in rows:
                if not all(
                    gap.gives(*pair) for gap, pair in zip(self._gaps, row.gaps(), strict=True)
                ):
                    raise UnsupportedError(
                        "a change of its images that is no scaling of their channels"
                    )
                changes_size |= any(step.before.shape != step.after.shape for step in row.applied)
                originals.append(row.applied[0].before)
                size += originals[-1].nbytes
            if size > _LARGEST_BYTES:
                raise UnsupportedError("original images of more than 4 GB")
            plain[first : first + len(rows)] = [row.x for row in rows]
        # A generator of the data set's own shows only in what it does.
        if not np.array_equal(plain[self._spread], self._examples):
            raise UnsupportedError("random changes other than torchvision's crops and flips")
        plain.flush()
        if not changes_size:
            return []
        files = {"pixels": "originals.npy", "sizes": "original_sizes.npy"}
        np.save(folder / files["pixels"], np.concatenate([image.ravel() for image in originals]))
        np.save(folder / files["sizes"], np.array([image.shape[:2] for image in originals]))
        scaling = self._to_model[0]
        return [
            {
                "originals": {
                    **files,
                    "scale": scaling.scale.tolist(),
                    "offset": scaling.offset.tolist(),
                }
            }
        ]
