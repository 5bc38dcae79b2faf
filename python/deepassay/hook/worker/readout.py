"""What a model's raw outputs mean: its scores, its logits, and the gradients of losses at them.

The definitions are those of the engine's probe, in src/engine/inference/probe.hpp.
"""

from dataclasses import dataclass

import numpy as np

from deepassay.arrays import Array
from deepassay.hook.targets import Task

_TINY = float(np.finfo(np.float32).tiny)


def _softmax(logits: Array) -> Array:
    powers = np.exp(logits - logits.max(-1, keepdims=True))
    return np.asarray(powers / powers.sum(-1, keepdims=True))


def _logits(scores: Array, are_probabilities: bool, threshold: float) -> Array:
    """The last axis has a score for each class, or only that of the second of two."""
    if scores.shape[-1] > 1:
        return np.log(np.maximum(scores, _TINY)) if are_probabilities else scores
    if are_probabilities:
        scores = np.log(np.maximum(scores, _TINY)) - np.log(np.maximum(1 - scores, _TINY))
    else:
        scores = scores - threshold
    return np.concatenate([np.zeros_like(scores), scores], -1)


def _entropy_slopes(
    scores: Array, classes: Array, are_probabilities: bool, threshold: float
) -> Array:
    """Returns the gradient of the cross-entropy of each row along the last axis."""
    chances = _softmax(_logits(scores, are_probabilities, threshold))
    slopes = chances - (np.arange(chances.shape[-1]) == classes[..., None])
    is_single = scores.shape[-1] == 1
    slopes = slopes[..., 1:] if is_single else slopes
    if not are_probabilities:
        return np.asarray(slopes)
    return np.asarray(slopes / np.maximum(scores * (1 - scores) if is_single else scores, _TINY))


@dataclass
class Readout:
    task: Task
    outputs: int
    #: This is 0 unless each input has one class.
    classes: int
    #: A single score above this says yes.
    threshold: float
    #: Whether the scores are probabilities.
    probabilities: bool

    def scores(self, raw: Array) -> Array:
        return self.task.scores_of(np.asarray(raw, np.float64).reshape(len(raw), -1))

    def scores_of_estimator(self, scores: Array | None, predictions: Array | None) -> Array:
        """Returns scores whose largest is the estimator's own decision, which may be a vote."""
        if predictions is None:
            assert scores is not None
            return self.scores(scores)
        if not self.classes:
            is_given = scores is not None and self.task.name != "regression"
            return self.scores(scores if is_given and scores is not None else predictions)
        chosen = np.asarray(predictions, np.int64).reshape(-1)
        if scores is None:
            return np.asarray(np.eye(self.classes)[chosen][:, -self.outputs :])
        found = self.scores(scores).copy()
        if self.outputs == 1:
            return found
        if found.shape[1] == 1:
            found = np.hstack([1 - found if self.probabilities else 0 * found, found])
        rows, largest = np.arange(len(found)), found.argmax(1)
        differs = largest != chosen
        found[rows[differs], chosen[differs]] = found[rows, largest][differs] + 1e-4
        return found

    def logits(self, scores: Array) -> Array:
        """Only a classifier has any."""
        if not self.classes:
            return np.zeros(0)
        return _logits(scores, self.probabilities, self.threshold)

    def loss_slopes(self, raw: Array, targets: Array) -> Array:
        """Returns the gradient of each row's cross-entropy, or of its mean squared error."""
        scores, masks = self.scores(raw), self.task.masks
        if self.classes:
            slopes = _entropy_slopes(scores, targets[:, 0], self.probabilities, self.threshold)
        elif masks:
            counts = targets != masks.ignored
            slopes = _entropy_slopes(masks.by_pixel(scores), targets, self.threshold != 0, 0)
            shares = counts / np.maximum(counts.sum(1, keepdims=True), 1)
            slopes = masks.like_output(slopes * shares[..., None])
        elif self.task.name == "multilabel":
            slopes = _entropy_slopes(scores[..., None], targets, self.threshold != 0, 0)
            slopes = slopes[..., 0] / self.outputs
        else:
            slopes = 2 * (scores - targets) / self.outputs
        return self._at_raw(slopes, scores)

    def score_slopes(self, raw: Array, label: int) -> Array:
        """Returns the gradient of the probability of a class, or else of the sum of the scores."""
        scores, masks = self.scores(raw), self.task.masks
        if self.classes:
            classes = np.full(len(raw), label)
            chance = _softmax(self.logits(scores))[:, label, None]
            slopes = -chance * _entropy_slopes(scores, classes, self.probabilities, self.threshold)
        elif masks and masks.channels > 1:
            # The probabilities of a pixel add up to 1, so only the largest can tell anything.
            largest = masks.by_pixel(scores).argmax(-1)
            slopes = masks.like_output(np.eye(masks.channels)[largest])
        else:
            slopes = np.ones_like(scores)
        return self._at_raw(slopes, scores)

    def _at_raw(self, slopes: Array, scores: Array) -> Array:
        factor = scores * (1 - scores) if self.task.has_logits else 1 / self.task.scale
        return np.asarray(slopes * factor, np.float32)
