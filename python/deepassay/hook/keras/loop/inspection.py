"""Measures the gradients in a script's own loop; see hook/gradients.py."""

import functools
from typing import Any

from deepassay.arrays import Array
from deepassay.hook.gradients import PENALTY_SCALES, GradientLog, rescaling_before
from deepassay.hook.keras.inspection import list_parameters
from deepassay.hook.keras.layers import named_weights
from deepassay.hook.keras.loop.adapter import LoopAdapter
from deepassay.hook.keras.loop.chain import identity_of
from deepassay.hook.keras.loop.events import LayerCall, Listener, Step
from deepassay.hook.keras.loop.graph import run_with_values, tensorflow
from deepassay.hook.keras.loop.progress import Progress


class GradientWatch(Listener):
    """Names the parameters that get a gradient in each step. It listens after `progress`."""

    def __init__(self, adapter: LoopAdapter, progress: Progress) -> None:
        self._adapter = adapter
        self._progress = progress
        #: Maps the number of a step to those names.
        self.names: dict[int, list[str]] = {}

    def optimizer_called(self, step: Step) -> None:
        tf, weights = tensorflow(), named_weights(self._adapter.model)
        names = {identity_of(weight): name for name, weight in weights.items()}
        pairs = {
            names[identity_of(weight)]: (gradient, weight)
            for gradient, weight in step.pairs
            if gradient is not None and identity_of(weight) in names
        }
        decay = float(getattr(step.optimizer, "weight_decay", None) or 0)
        step.conditions += run_with_values(
            functools.partial(self._watch, list(pairs), decay),
            [part for pair in pairs.values() for part in pair],
            [tf.TensorSpec((), tf.bool)],
        )

    def _watch(self, names: list[str], decay: float, *arrays: Array) -> list[bool]:
        if not self._progress.is_stepping:
            return [False]
        step = self._progress.steps - 1
        for name, gradient, weights in zip(names, arrays[::2], arrays[1::2], strict=True):
            self.names.setdefault(step, []).extend([name] if gradient.any() else [])
            self.record(step, name, weights, gradient, decay)
        return [self.takes_step(step)]

    def record(self, step: int, name: str, weights: Array, gradient: Array, decay: float) -> None:
        pass

    def takes_step(self, step: int) -> bool:
        return True


class Inspection(GradientWatch):
    def __init__(self, adapter: LoopAdapter, progress: Progress) -> None:
        super().__init__(adapter, progress)
        self._log: GradientLog | None = None

    @property
    def log(self) -> GradientLog:
        self._log = self._log or list_parameters(self._adapter.model)
        return self._log

    def layer_returned(self, call: LayerCall) -> None:
        if not call.is_taped or call.layer.name != self._adapter.plan.chain[-1]:
            return
        tf = tensorflow()
        (factor,) = run_with_values(
            lambda: [self._progress.steps >= len(PENALTY_SCALES)], [], [tf.TensorSpec((), tf.bool)]
        )

        def held_back(output: Any) -> Any:
            return tf.where(factor, output, tf.stop_gradient(output))

        call.outputs = tf.nest.map_structure(held_back, call.outputs)

    def optimizer_called(self, step: Step) -> None:
        super().optimizer_called(step)
        # The weights change after the step, since a script may compute its penalty at any time.
        tf = tensorflow()
        (factor,) = run_with_values(self._rescaling, [], [tf.TensorSpec((), tf.float32)])
        for _, weight in step.pairs:
            weight.assign(weight * tf.cast(factor, weight.dtype))

    def _rescaling(self) -> list[float]:
        return [rescaling_before(self._progress.steps) if self._progress.is_stepping else 1.0]

    def record(self, step: int, name: str, weights: Array, gradient: Array, decay: float) -> None:
        self.log.record(step, name, weights, gradient, decay)

    def takes_step(self, step: int) -> bool:
        return step >= len(PENALTY_SCALES)
