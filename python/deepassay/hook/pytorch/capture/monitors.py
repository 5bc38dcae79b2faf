"""The values that the engine can monitor, as they were after each epoch of the script's run."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from deepassay.arrays import Array
from deepassay.hook.session import Fields

#: A value that a script sums up in float32 is about this far from ours.
_TOLERANCE = 1e-4


@dataclass
class Validation:
    """The model's outputs in one pass over a held-out loader, and their labels, by batch."""

    loader: Any
    #: The number of steps that had been taken.
    steps: int
    outputs: list[Array] = field(default_factory=list)
    labels: list[Array] = field(default_factory=list)


@dataclass
class Monitor:
    #: This is "val_loss", "val_accuracy" or "loss".
    name: str
    #: The loader that it is measured on, or None for the training loss.
    loader: Any
    #: For each epoch, this is the mean over the rows, and the mean of the batches' means.
    series: Array

    @property
    def lower_is_better(self) -> bool:
        return self.name != "val_accuracy"

    def factor_in(self, values: Sequence[float]) -> float | None:
        """If the values are a multiple of this one, such as a sum or a percentage: that factor."""
        if len(values) != len(self.series):
            return None
        for own in self.series.T:
            # Any constant is a multiple of any other.
            fitted = [np.sum(values) / own.sum()] if np.ptp(own) > 0.001 * abs(own).max() else []
            for factor in [1, 100, *fitted]:
                if factor > 0 and np.allclose(values, factor * own, rtol=_TOLERANCE, atol=0):
                    return float(factor)
        return None

    def could_be_best(self, epoch: int) -> bool:
        costs = self.series if self.lower_is_better else -self.series
        return bool((costs[epoch] <= costs.min(0) + _TOLERANCE * abs(costs.min(0))).any())


def row_losses(training: Fields, outputs: Array, targets: Array) -> Array | None:
    """Returns the losses as the engine validates them, or None for a loss that it cannot."""
    name, scores = training.get("loss", ""), outputs.astype(float)
    # The engine validates with the plain loss, and a script with the one that it trains with.
    if "class_weights" in training or "label_smoothing" in training:
        return None
    if name == "sparse_categorical_crossentropy":
        scores = scores - np.logaddexp.reduce(scores, axis=1, keepdims=True)
    if name in ("sparse_categorical_crossentropy", "negative_log_likelihood"):
        return np.asarray(-scores[np.arange(len(scores)), targets]) if targets.ndim == 1 else None
    if targets.size != scores.size:
        return None
    y = targets.reshape(scores.shape)
    errors = np.abs(scores - y)
    if name == "binary_crossentropy" and training["from_logits"]:
        values = np.logaddexp(0, scores) - y * scores
    elif name == "binary_crossentropy":
        values = -np.log(np.maximum(1 - errors, 1e-7))
    elif name == "huber_loss":
        values = np.where(errors < 1, errors**2 / 2, errors - 0.5)
    elif name in ("mean_squared_error", "mean_absolute_error"):
        values = errors**2 if name == "mean_squared_error" else errors
    else:
        return None
    return np.asarray(values.mean(1))


def _hits(training: Fields, outputs: Array, targets: Array) -> Array:
    if outputs.shape[1] > 1:
        return np.asarray(outputs.argmax(1) == targets)
    return np.asarray((outputs[:, 0] > (0 if training["from_logits"] else 0.5)) == targets)


def means(batches: Sequence[Any]) -> list[float]:
    return [
        float(np.concatenate(batches).mean()),
        float(np.mean([np.mean(each) for each in batches])),
    ]


def validation_monitors(passes: Sequence[Validation], training: Fields, task: Any) -> list[Monitor]:
    """`passes` are over the same rows, one after each epoch."""
    measures = {
        "val_loss": row_losses,
        **({"val_accuracy": _hits} if task.name == "classification" else {}),
    }
    monitors = []
    for name, measure in measures.items():
        epochs = [
            [
                measure(training, outputs, task.targets_of(labels))
                for outputs, labels in zip(own.outputs, own.labels, strict=True)
            ]
            for own in passes
        ]
        if epochs[0][0] is not None:
            monitors.append(Monitor(name, passes[-1].loader, np.array(list(map(means, epochs)))))
    return monitors


def find_monitor(
    values: Sequence[float], monitors: Sequence[Monitor]
) -> tuple[Monitor, float] | None:
    """Returns the one monitor that the values are a multiple of, and that factor."""
    found = [(monitor, factor) for monitor in monitors if (factor := monitor.factor_in(values))]
    return found[0] if len(found) == 1 else None
