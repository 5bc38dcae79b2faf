"""Listeners that edit a loop: its rows, its loss and its optimisers."""

import itertools
from collections import defaultdict, deque
from typing import Any

import numpy as np

from deepassay.arrays import Array
from deepassay.hook.keras import edits
from deepassay.hook.keras.data import as_numbers, parts_of, with_parts
from deepassay.hook.keras.loop.adapter import LoopAdapter
from deepassay.hook.keras.loop.chain import identity_of
from deepassay.hook.keras.loop.events import LayerCall, Listener, LossCall, Step
from deepassay.hook.keras.loop.graph import run_with_values, tensorflow
from deepassay.hook.keras.loop.observer import build_optimizer
from deepassay.hook.keras.recipe import learning_rate_now, step_counter
from deepassay.hook.keras.texts import VOCABULARY
from deepassay.hook.samples import Samples, Selection
from deepassay.hook.session import Fields


class RowQueue:
    """Fills the script's batches with an edited set's rows, in the order of the script's own.

    A batch keeps its size, since the script's other tensors have that size. So where rows were
    deleted, the others move up, and the batches that this leaves short train nothing.
    """

    def __init__(self, train: Samples, rows: Array, seed: int) -> None:
        """`rows` are the edited set's, as rows of `train`."""
        copies: list[list[int]] = [[] for _ in range(len(train))]
        for position, row in enumerate(rows):
            copies[row].append(position)
        alike = defaultdict(list)
        for row, key in enumerate(train.input_hashes()):
            alike[key].append(copies[row])
        # Rows with equal inputs cannot be told apart, so they take turns.
        self._copies = {key: itertools.cycle(own) for key, own in alike.items()}
        self._size = len(rows)
        self._waiting: deque[int] = deque()
        self._random = np.random.default_rng(seed)
        #: Whether the last batch was short.
        self.is_idle = False
        #: These count the script's rows that the survey had recorded, and the others.
        self.known = self.unknown = 0

    def positions_for(self, x: list[Array]) -> Array:
        """Returns the positions in the edited set of the rows that replace this batch."""
        size = len(x[0])
        for key in Samples(x, np.zeros(size)).input_hashes():
            if key in self._copies:
                self._waiting.extend(next(self._copies[key]))
            self.known += key in self._copies
            self.unknown += key not in self._copies
        self.is_idle = len(self._waiting) < min(size, self._size)
        count = 0 if self.is_idle else min(size, len(self._waiting))
        taken = np.array([self._waiting.popleft() for _ in range(count)], np.int64)
        # A full batch that is larger than the edited set is filled with some rows twice.
        others = self._random.choice(self._size, size - count, replace=size - count > self._size)
        return np.concatenate([taken, others])


class RowEdit(Listener):
    """Replaces the inputs where the model gets them, and the labels where the loss does."""

    def __init__(self, adapter: LoopAdapter, selection: Selection) -> None:
        self._adapter = adapter
        train = adapter.session.recorded("train")
        self._edited = selection.of(train)
        self.queue = RowQueue(train, selection.rows, adapter.session.seed)
        self._positions: Any = None

    def layer_called(self, call: LayerCall) -> None:
        if not call.is_taped or call.layer.name != self._adapter.plan.chain[0]:
            return
        tf = tensorflow()
        own = [tf.convert_to_tensor(part) for part in parts_of(call.inputs, call.layer)]
        # Noise makes fractions of whole numbers.
        kinds = [
            tf.TensorSpec(part.shape, tf.float32)
            if part.dtype.is_integer and edited.dtype.kind == "f"
            else part
            for part, edited in zip(own, self._edited.x, strict=True)
        ]
        self._positions, *parts = run_with_values(
            self._inputs, own, [tf.TensorSpec([None], tf.int64), *kinds]
        )
        call.inputs = with_parts(call.inputs, call.layer, parts)

    def _inputs(self, *x: Array) -> list[Any]:
        positions = self.queue.positions_for(as_numbers(x))
        parts = (part[positions] for part in self._edited.x)
        return [positions, *itertools.starmap(VOCABULARY.decode, enumerate(parts))]

    def loss_called(self, call: LossCall) -> None:
        if call.is_taped and self._positions is not None:
            own = tensorflow().convert_to_tensor(call.labels)
            (call.labels,) = run_with_values(self._labels, [self._positions, own], [own])
            self._positions = None

    def _labels(self, positions: Array, own: Array) -> list[Array]:
        session = self._adapter.session
        labels = session.task.labels_of(self._edited.y[positions], *edits.own_label_form(session))
        return [labels.reshape(own.shape)]


class InputRescaling(Listener):
    """Gives the model its first input on another scale, in training and in evaluation."""

    def __init__(self, adapter: LoopAdapter) -> None:
        self._adapter = adapter

    def layer_called(self, call: LayerCall) -> None:
        if call.layer.name == self._adapter.plan.chain[0]:
            tf, (first, *others) = tensorflow(), parts_of(call.inputs, call.layer)
            rescaled = self._adapter.session.edits.rescaled(tf.cast(first, tf.float32))
            call.inputs = with_parts(call.inputs, call.layer, [rescaled, *others])


class LossEdit(Listener):
    def __init__(self, adapter: LoopAdapter, name: str) -> None:
        self._task = adapter.session.task
        self.loss, self.label_form = edits.named_loss(adapter.keras, adapter.session, name)

    def loss_called(self, call: LossCall) -> None:
        if not call.is_taped:
            return
        tf = tensorflow()
        kind = tf.TensorSpec([None, *self.label_form[0]], np.dtype(self.label_form[1]))
        (call.labels,) = run_with_values(self._labels, [call.labels], [kind])
        # The script goes on to sum or average the result as it did its own loss.
        config = {**self.loss.get_config(), "reduction": call.loss.get_config()["reduction"]}
        call.compute = type(self.loss).from_config(config)

    def _labels(self, own: Array) -> list[Array]:
        return [self._task.labels_of(self._task.targets_of(own), *self.label_form)]


class OptimizerEdit(Listener):
    """Another optimiser takes each step, at a multiple of the rate that the script has set.

    The script keeps its own, so a schedule and a rate that it sets by hand work as before.
    """

    def __init__(self, keras: Any, recipe: Fields, rate_factor: float) -> None:
        self._keras, self._recipe, self.rate_factor = keras, recipe, rate_factor
        #: Maps the id of each of the script's optimisers to ours.
        self.replacements: dict[int, Any] = {}

    def optimizer_called(self, step: Step) -> None:
        tf, own = tensorflow(), step.optimizer
        if id(own) not in self.replacements:
            with tf.init_scope():
                made = edits.edited_optimizer(self._keras, own, self._recipe, 0.0)
            build_optimizer(made, step.pairs)
            self.replacements[id(own)] = made
        other = self.replacements[id(own)]

        def apply(pairs: list[tuple[Any, Any]]) -> None:
            rate = tf.cast(learning_rate_now(own), other.learning_rate.dtype)
            other.learning_rate.assign(self.rate_factor * rate)
            other.apply_gradients(pairs)
            step_counter(own).assign_add(1)

        step.apply = apply


class Freezing(Listener):
    """The script may have listed its trainable variables before the job froze some of them."""

    def __init__(self, adapter: LoopAdapter) -> None:
        self._adapter = adapter

    def optimizer_called(self, step: Step) -> None:
        frozen = set(map(identity_of, self._adapter.model.non_trainable_weights))
        step.pairs = [pair for pair in step.pairs if identity_of(pair[1]) not in frozen]
