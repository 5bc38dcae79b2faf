"""Follows the passes over DataLoaders, and tells which batch a call of the model works on.

A script's own loop uses each batch as it gets it. Libraries fetch ahead, and may never ask for the
batch after the last one. Their batches therefore wait in a queue, and their pass ends when the last
batch has been used.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from deepassay.hook.places import is_called_by_script
from deepassay.hook.pytorch.batches import tensors_in
from deepassay.hook.pytorch.events import Pass
from deepassay.hook.pytorch.tape import Tape


def _memory_of(tensors: Sequence[Any]) -> set[int]:
    return {tensor.untyped_storage().data_ptr() for tensor in tensors if not tensor.is_sparse} - {0}


class _Batches:
    def __init__(self, passes: "Passes", over: Pass, batches: Iterator[Any]) -> None:
        self._passes = passes
        self._pass = over
        self._batches = batches

    def __iter__(self) -> "_Batches":
        return self

    def __len__(self) -> int:
        return len(self._pass.loader)

    def __next__(self) -> Any:
        return self._passes.fetch(self._pass, self._batches)

    next = __next__


class Passes:
    def __init__(self, tape: Tape, tell: Callable[[str, Pass], None]) -> None:
        """`tell` sends an event, by its name, to the listeners."""
        #: This is the pass that was last asked for a batch, unless it has none left.
        self.current: Pass | None = None
        self._tape = tape
        self._tell = tell
        self._is_of_library = False
        #: Whether the model's next call is on a new batch, where its inputs do not show that.
        self._moves_on = False

    def start(self, loader: Any, make_iterator: Callable[[], Iterator[Any]]) -> _Batches:
        self.end_if_used_up()
        self._tape.clear()
        over = Pass(loader)
        self._tell("pass_starts", over)
        return _Batches(self, over, make_iterator())

    def fetch(self, over: Pass, batches: Iterator[Any]) -> Any:
        self._tape.pause()
        self._is_of_library = not is_called_by_script()
        if not self._is_of_library:
            over.waiting.clear()
        if not over.waiting:
            self._tape.clear()
        self.current, self._moves_on = over, True
        try:
            self._tell("before_batch", over)
            batch = next(batches)
        except StopIteration:
            if over.waiting and over.last_forward is not None:
                self._tape.record()
            else:
                self.current = None
                self._end(over)
            raise
        over.fetched += 1
        over.waiting.append(tensors_in(batch))
        self._tape.record()
        return batch

    def batch_for(self, inputs: Sequence[Any]) -> list[Any]:
        """Returns the tensors of the batch from which these inputs of a module were made."""
        over = self.current
        if over is None:
            return []
        if over.waiting:
            memory = _memory_of(inputs) if len(over.waiting) > 1 or not self._moves_on else set()
            shared = [i for i, batch in enumerate(over.waiting) if memory & _memory_of(batch)]
            # Slices of one large tensor all share its memory, so the oldest is the best guess.
            if self._moves_on or (shared and not memory & _memory_of(over.batch)):
                for _ in range(shared[0] + 1 if shared else 1):
                    over.batch = over.waiting.popleft()
                over.is_prefetched |= bool(over.waiting)
        self._moves_on = False
        return over.batch

    def batch_is_done(self) -> None:
        self._moves_on = True

    def end_if_used_up(self) -> None:
        """Ends a library's pass whose last batch has reached the model."""
        over = self.current
        if over is None or not self._is_of_library or over.waiting or over.fetched == 0:
            return
        try:
            is_whole = over.fetched >= len(over.loader)
        except TypeError:  # An iterable data set need not have a length.
            is_whole = over.is_prefetched
        if is_whole:
            self._end(over)

    def _end(self, over: Pass) -> None:
        if not over.has_ended:
            over.has_ended = True
            self._tell("pass_ended", over)
