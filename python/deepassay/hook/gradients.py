"""Measures each parameter's gradient, from the weight penalties alone and with the data.

In the first two steps the data's gradient is held back and nothing is updated, so what remains is
the penalty's: at the weights themselves, and then at half of them. Real steps follow.
"""

from dataclasses import dataclass, field

import numpy as np

from deepassay.arrays import Array
from deepassay.hook.session import Fields

#: What the weights are multiplied by in each of those steps.
PENALTY_SCALES = (1.0, 0.5)
#: Rounding leaves this much of a penalty's gradient unexplained.
_ROUNDING = 1e-4


def rescaling_before(step: int) -> float:
    """What turns the weights of the step before into those of this one."""
    scales = dict(enumerate(PENALTY_SCALES))
    return scales.get(step, 1.0) / scales.get(step - 1, 1.0)


@dataclass
class _Parameter:
    size: int
    is_trained: bool
    #: The axis of a convolution kernel's input channels.
    channel_axis: int | None
    #: For each scale, these hold the penalty's coefficient and the cosine of gradient and weights.
    coefficients: list[float | None] = field(default_factory=lambda: [0.0] * len(PENALTY_SCALES))
    cosine: float = 1
    #: The optimiser's own weight decay.
    decay: float = 0
    has_learned: Array | None = None


class GradientLog:
    def __init__(self) -> None:
        self._parameters: dict[str, _Parameter] = {}

    def add(self, name: str, size: int, is_trained: bool, channel_axis: int | None) -> None:
        self._parameters[name] = _Parameter(size, is_trained, channel_axis)

    def record(self, step: int, name: str, weights: Array, gradient: Array, decay: float) -> None:
        parameter = self._parameters[name]
        parameter.decay = decay
        weights, gradient = weights.astype(np.float64), gradient.astype(np.float64)
        if step < len(PENALTY_SCALES):
            along, square = float(np.vdot(gradient, weights)), float(np.vdot(weights, weights))
            parameter.coefficients[step] = along / square if square else None
            if square and gradient.any():
                parameter.cosine = along / float(np.sqrt(square) * np.linalg.norm(gradient))
            return
        penalty = (parameter.coefficients[0] or 0) * weights
        learns = ~(np.abs(gradient - penalty) <= _ROUNDING * np.abs(penalty))
        known = parameter.has_learned
        parameter.has_learned = learns if known is None else known | learns

    def describe(self) -> list[Fields]:
        return [
            {
                "name": name,
                "size": parameter.size,
                "is_trained": parameter.is_trained,
                "pulls": parameter.coefficients,
                "cosine": parameter.cosine,
                "decay": parameter.decay,
                "learns": parameter.has_learned is not None and parameter.has_learned.any(),
                "idle_channels": _idle_channels(parameter),
            }
            for name, parameter in self._parameters.items()
        ]


def _idle_channels(parameter: _Parameter) -> list[int]:
    if parameter.has_learned is None or parameter.channel_axis is None:
        return []
    channels = np.moveaxis(parameter.has_learned, parameter.channel_axis, 0)
    return [index for index, channel in enumerate(channels) if not channel.any()]
