"""Counts a loop's epochs and steps, and decides which steps are taken."""

import ast
from collections.abc import Callable
from types import FrameType
from typing import Any

from deepassay.arrays import Array
from deepassay.hook.keras.loop.events import Gradients, Listener, Step
from deepassay.hook.keras.loop.graph import as_tensor, run_with_values, tensorflow
from deepassay.hook.keras.recipe import learning_rate_now
from deepassay.hook.places import script_frames, syntax_tree


class EpochClock:
    """Reads the variable of the script's loop over epochs. Make it while that loop runs."""

    def __init__(self) -> None:
        loops = [
            (frame, node)
            for frame in reversed(script_frames())
            for node in ast.walk(syntax_tree(frame))
            if isinstance(node, ast.For)
            and frame.f_code.co_firstlineno
            <= node.lineno
            <= frame.f_lineno
            <= (node.end_lineno or 0)
        ]
        named = [
            (frame, node)
            for frame, node in loops
            if "epoch" in ast.unparse(node.target).lower()
            or ("epochs" in (bound := ast.unparse(node.iter).lower()) and "step" not in bound)
        ]
        self._variable: tuple[FrameType, str] | None = None
        #: A single loop with no telling name goes over batches.
        for frame, node in (named or loops[-2:-1])[:1]:
            names = (part.id for part in ast.walk(node.target) if isinstance(part, ast.Name))
            self._variable = (frame, next(names, ""))
        self._value = self._read()
        self._epoch = 0

    def _read(self) -> object:
        return self._variable and self._variable[0].f_locals.get(self._variable[1])

    def epoch(self) -> int:
        if (value := self._read()) is not self._value:
            self._value = value
            self._epoch += 1
        return self._epoch


class Progress(Listener):
    """A step is all that the optimisers do after a batch, or after several that are accumulated."""

    def __init__(self, allows_step: Callable[[], bool]) -> None:
        self._allows_step = allows_step
        #: These count the steps that the script has asked for, and those that were taken.
        self.asked = 0
        self.steps = 0
        #: For each step taken, the largest learning rate of the optimisers, and the mean loss.
        self.rates: list[float] = []
        self.losses: list[float] = []
        #: For each step taken, how many the script had asked for before it.
        self.positions: list[int] = []
        self.optimizers: list[Any] = []
        #: Whether the step that is under way is taken.
        self.is_stepping = False
        self._batch_losses: list[float] = []

    def gradients_taken(self, gradients: Gradients) -> None:
        if gradients.is_first:
            tf = tensorflow()
            # The tape's own target may be scaled, for mixed precision or for accumulation.
            loss = gradients.losses[0].value if gradients.losses else gradients.target
            mean = tf.reduce_mean(as_tensor(tf.nest.flatten(loss)[0]))
            run_with_values(lambda value: self._batch_losses.append(float(value)), [mean])

    def optimizer_called(self, step: Step) -> None:
        tf = tensorflow()
        if not any(step.optimizer is known for known in self.optimizers):
            self.optimizers.append(step.optimizer)
        rate = learning_rate_now(step.optimizer)
        step.conditions += run_with_values(self._count, [rate], [tf.TensorSpec((), tf.bool)])

    def _count(self, rate: Array) -> list[bool]:
        if self._batch_losses:
            self.is_stepping = self._allows_step()
            if self.is_stepping:
                self.steps += 1
                self.rates.append(0.0)
                self.losses.append(sum(self._batch_losses) / len(self._batch_losses))
                self.positions.append(self.asked)
            self.asked += 1
            self._batch_losses.clear()
        if self.is_stepping:
            self.rates[-1] = max(self.rates[-1], float(rate))
        return [self.is_stepping]
