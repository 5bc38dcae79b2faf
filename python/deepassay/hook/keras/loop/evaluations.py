"""Records the sets on which a script with its own loop evaluates, and picks the test set."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from deepassay.arrays import Array, to_array
from deepassay.hook.keras.data import as_numbers, parts_of
from deepassay.hook.keras.loop.adapter import LoopAdapter
from deepassay.hook.keras.loop.events import Gradients, LayerCall, Listener, LossCall
from deepassay.hook.keras.loop.graph import is_eager, run_with_values
from deepassay.hook.keras.loop.labels import LabelLookup, label_variables, named_labels
from deepassay.hook.keras.loop.training_rows import TrainingRows
from deepassay.hook.places import call_chain, role_by_name
from deepassay.hook.samples import Samples, find_labels
from deepassay.hook.session import Fields


@dataclass
class _Batch:
    x: list[Array]
    #: The steps that the script had taken.
    steps: int
    is_training_mode: bool
    labels: Array | None = None
    #: The variable that the labels were taken from. It is empty if a loss or a metric got them.
    variable: str = ""


@dataclass
class Evaluation:
    """The batches that one line of the script gives the model between two steps."""

    calls: str
    steps: int
    #: What the script's names take the set for.
    role: str
    batches: list[_Batch] = field(default_factory=list)

    @functools.cached_property
    def samples(self) -> Samples | None:
        parts = [Samples(own.x, own.labels) for own in self.batches if own.labels is not None]
        return Samples.joined(parts) if len(parts) == len(self.batches) else None


class Evaluations(Listener):
    def __init__(self, adapter: LoopAdapter, rows: TrainingRows, steps: Callable[[], int]) -> None:
        self._adapter = adapter
        self._rows = rows
        self._steps = steps
        #: A graph adds batches here, and they are sorted when the script's frames run again.
        self._unsorted: list[_Batch] = []
        self._last: _Batch | None = None
        self._open: Evaluation | None = None
        self._chosen: Evaluation | None = None
        self._lookup = LabelLookup()
        #: The variables with labels as they were at the call before. They are kept for their ids.
        self._stale: dict[int, Any] = {}
        self._given: Any = None
        #: For each evaluation, the hash of its first row and the steps before it.
        self._looks: list[tuple[int, int]] = []
        self._train: tuple[int, Samples] | None = None
        self._was_training = False

    def _training_set(self) -> Samples:
        """It is put together again only while it still grows."""
        if self._train is None or self._train[0] != self._rows.size:
            self._train = (self._rows.size, self._rows.samples())
        return self._train[1]

    def layer_returned(self, call: LayerCall) -> None:
        if call.is_taped or call.layer.name != self._adapter.plan.chain[0]:
            return
        x = parts_of(call.inputs, call.layer)
        run_with_values(functools.partial(self._add, call.is_training_mode), x)
        if is_eager():
            self._given = call.inputs
        elif found := named_labels(x[0]):
            run_with_values(functools.partial(self._label, found[0]), [found[1]])

    def loss_called(self, call: LossCall) -> None:
        if not call.is_taped:
            self.metric_updated(call.labels)

    def metric_updated(self, labels: Any) -> None:
        if hasattr(labels, "shape"):
            run_with_values(functools.partial(self._label, ""), [labels])

    def gradients_taken(self, gradients: Gradients) -> None:
        run_with_values(self._end_batch, [])
        # By the next call of the model, the script's variables may hold another batch.
        self.between_calls()

    def _end_batch(self) -> None:
        self._last, self._was_training = None, True

    def dataset_opened(self, dataset: Any) -> None:
        if is_eager():
            self._close()

    def _add(self, is_training_mode: bool, *x: Array) -> None:
        if self._rows.size:
            self._last = _Batch(as_numbers(x), self._steps(), is_training_mode)
            self._unsorted.append(self._last)

    def _label(self, variable: str, labels: Array, batch: _Batch | None = None) -> None:
        batch = batch or self._last
        if batch is None or (batch.labels is not None and (variable or not batch.variable)):
            return
        labels, like = to_array(labels), self._rows.first_labels
        if labels.size == like[0].size * len(batch.x[0]):
            batch.labels, batch.variable = labels.reshape(-1, *like.shape[1:]), variable

    def between_calls(self) -> None:
        if not is_eager() or not (self._unsorted or self._was_training):
            return
        if len(self._unsorted) == 1 and self._unsorted[0].labels is None:
            self._label_by_variables(self._unsorted[0])
        for batch in self._unsorted:
            self._sort(batch, [self._given, self._adapter.dataset])
        self._unsorted, self._was_training = [], False
        self._stale = {id(own): own for frame in label_variables() for own in frame.values()}

    def _label_by_variables(self, batch: _Batch) -> None:
        if found := named_labels(batch.x[0], self._stale):
            self._label(found[0], found[1], batch)
        if batch.labels is None:
            is_batch_sized = len(batch.x[0]) in self._rows.batch_lengths
            labels = self._lookup.labels_of(batch.x[0], self._training_set().y, is_batch_sized)
            if labels is not None:
                self._label(self._lookup.variable, labels, batch)
        # A dict of inputs is no array of the script's, but a whole set's labels may be one.
        rows = len(batch.x[0])
        is_whole_set = isinstance(self._given, dict) and rows > self._rows.batch_size
        if batch.labels is None and is_whole_set:
            found = find_labels(self._given, rows, self._training_set().y)
            if found is not None:
                self._label(found[0], found[1], batch)

    def add_call(self, call: Fields) -> None:
        """Takes a call of the model's evaluate() or predict()."""
        if call["self"].name != self._adapter.plan.chain[0] or not self._rows.size:
            return
        found = self._adapter.evaluated_data(call, self._training_set().y)
        for part in found[0].batches() if found else ():
            self._last = _Batch(part.x, self._steps(), False)
            self._label(found[1] if found else "", part.y)
            self._sort(self._last, [call["x"], call.get("y")])

    def _sort(self, batch: _Batch, names: list[object]) -> None:
        calls = call_chain()
        if self._open is None or (self._open.calls, self._open.steps) != (calls, batch.steps):
            self._close()
            self._open = Evaluation(calls, batch.steps, role_by_name(names))
        self._open.batches.append(batch)

    def _close(self) -> None:
        evaluation, self._open = self._open, None
        if evaluation is None or (samples := evaluation.samples) is None:
            return
        rival = self._chosen.samples if self._chosen else None
        if not samples.can_test(self._training_set(), rival is not None):
            return
        self._adapter.session.note_evaluation(samples.x[0])
        self._looks.append((samples.select(slice(1)).input_hashes()[0], evaluation.steps))
        # Predictions for a few examples often follow the real evaluation.
        if rival is None or len(samples) >= len(rival) or not rival.holds(samples):
            self._chosen = evaluation

    def test(self) -> Evaluation | None:
        """Returns the last evaluation on other data than the training set, once all have ended."""
        self._close()
        return self._chosen

    def times_seen(self, test: Samples) -> int:
        """Counts the points of the training at which the script evaluated on this set."""
        rows = set(test.input_hashes())
        return len({steps for row, steps in self._looks if row in rows})
