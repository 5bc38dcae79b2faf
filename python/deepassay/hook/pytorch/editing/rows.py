"""Edits the training rows of a loop that makes its batches by hand.

Its rows are known by their values. Their inputs are changed on the way into the model, and their
labels on the way into the loss. There a deleted row is left out and a repeated one counts again.
So the loop keeps its number of steps, and its batches shrink or grow.
"""

import itertools
from collections import defaultdict
from typing import Any

import numpy as np
import torch

from deepassay.arrays import Array, to_array
from deepassay.hook.patching import Function
from deepassay.hook.pytorch.batches import keys_of_rows, tensors_in, with_tensors
from deepassay.hook.pytorch.events import Listener
from deepassay.hook.pytorch.observer import Observer
from deepassay.hook.session import Fields


class RowEdits(Listener):
    def __init__(self, observer: Observer) -> None:
        session = observer.session
        assert session.selection is not None
        self._observer, self._selection = observer, session.selection
        self._hook = session.surveyed["hook"]
        train = session.recorded("train")
        self._labels = train.y
        rows: dict[bytes, list[int]] = defaultdict(list)
        for row, key in enumerate(keys_of_rows(train.x)):
            rows[key].append(row)
        #: Rows with equal inputs take turns.
        self._rows = {key: (len(own), itertools.cycle(own)) for key, own in rows.items()}
        self._positions: dict[int, list[int]] = defaultdict(list)
        for position, row in enumerate(self._selection.rows):
            self._positions[int(row)].append(position)
        #: These are the keys of the rows that the model has got, until their loss is computed.
        self._keys: list[bytes] = []
        self.has_applied = False
        #: While a loss is computed, these are the rows of the batch that it gets.
        self.picked: list[int] | None = None

    def around_model(self, call: Function, model: Any, args: Any, kwargs: Fields) -> Any:
        observer = self._observer
        first = next(iter(self._hook["parts"].values()))
        if len(observer.models) <= first or model is not observer.models[first]:
            return call(args, kwargs)
        tensors = tensors_in((args, kwargs))
        places = [i for i, tensor in enumerate(tensors) if tensor.dim() > 0]
        places = [i for number, i in enumerate(places) if number != self._hook["label"]]
        x = [to_array(tensors[i]) for i in places]
        keys = keys_of_rows(x)
        self._keys = keys
        is_training = 2 * sum(key in self._rows for key in keys) > len(keys)
        if is_training and self._selection.changes_inputs:
            for i, changed in zip(places, self._edited_inputs(x), strict=True):
                tensors[i] = torch.tensor(changed).to(tensors[i])
            args, kwargs = with_tensors((args, kwargs), tensors)
        return call(args, kwargs)

    def _edited_inputs(self, x: list[Array]) -> list[Array]:
        rows = [next(self._rows[key][1]) if key in self._rows else -1 for key in self._keys]
        chosen = [self._positions.get(row) for row in rows]
        kept = np.flatnonzero([bool(own) for own in chosen])
        positions = np.array([own[0] for own in chosen if own], int)
        edited = [part.copy() for part in x]
        changed = self._selection.edited([part[kept] for part in x], positions)
        for whole, part in zip(edited, changed, strict=True):
            whole[kept] = part
        return edited

    def _row_of(self, key: bytes, target: Array) -> int:
        """Returns -1 for a row that the script's first run never drew."""
        if key not in self._rows:
            return -1
        count, turns = self._rows[key]
        for row in itertools.islice(turns, count):
            if count == 1 or np.array_equal(self._labels[row], target):
                break
        return row

    def around_loss(self, compute: Function, name: str, arguments: Fields) -> Any:
        scores, target = arguments["input"], arguments["target"]
        is_of_rows = target.dim() > 0 and len(target) == len(scores) == len(self._keys)
        if not is_of_rows or not scores.requires_grad or name != self._hook["loss"]:
            return compute(arguments)
        labels, task = to_array(target), self._observer.session.task
        rows = list(map(self._row_of, self._keys, task.targets_of(labels)))
        # A call that has few of the training rows is an evaluation.
        if 2 * rows.count(-1) > len(rows):
            return compute(arguments)
        self.has_applied = True
        pairs = [(i, own) for i, row in enumerate(rows) for own in self._positions.get(row, [])]
        unknown = [i for i, row in enumerate(rows) if row == -1]
        if not pairs and not unknown:
            return scores.sum() * 0
        known, positions = np.array(pairs, int).reshape(-1, 2).T
        wanted = task.labels_of(self._selection.targets[positions], labels.shape[1:], labels.dtype)
        targets = torch.cat([torch.tensor(wanted).to(target), target[unknown]])
        self.picked = [*known.tolist(), *unknown]
        try:
            return compute({**arguments, "input": scores[self.picked], "target": targets})
        finally:
            self.picked = None
