"""Scores a model's outputs in a way that does not depend on its loss, which a fix may change."""

from dataclasses import dataclass

import numpy as np

from deepassay.arrays import Array

#: A model whose outputs are not finite counts as this many times as bad as a guess.
_WORST = 1e6
#: If one class has more of the labels than this, the accuracy hides the others.
_MAJORITY = 0.75


def kind_of(y: Array, output_size: int | None, has_classes: bool | None) -> str:
    """Says "classes" for one class of several, "binary" for yes or no, and else "values".

    `has_classes` is what the loss or the estimator takes the labels for, if that is known.
    """
    values = np.unique(y[np.isfinite(y)])
    are_whole = np.array_equal(values, values.round())
    size = y[0].size
    if output_size is None:
        if not has_classes:
            return "values"
        if size == 1:
            return "binary" if len(values) == 2 else "classes"
    elif output_size > size:
        are_indices = are_whole and 0 <= values.min() <= values.max() < output_size / size
        return "classes" if are_indices or (are_whole and has_classes) else "values"
    is_one_hot = y.ndim > 1 and y.shape[-1] > 1 and np.allclose(y.sum(-1), 1, 0, 1e-3)
    if is_one_hot and values.min() >= 0:
        return "classes"
    return "binary" if len(values) == 2 else "values"


@dataclass
class Score:
    #: This is the accuracy, or the root mean squared error. It is NaN if the outputs are.
    value: float
    #: This is the value of the best constant answer.
    guess: float
    #: The model's error over that of the guess, so 0 is perfect and 1 is no better than the guess.
    error: float
    rows: int


class Scoring:
    def __init__(self, kind: str, y: Array, is_one_hot: bool, ignored: int | None = None) -> None:
        """`y` holds training labels, and `ignored` is one that the loss leaves out."""
        self.kind, self._is_one_hot, self._ignored = kind, is_one_hot, ignored
        self._middle = float(np.nanmin(y) + np.nanmax(y)) / 2
        self.metric = "rmse"
        if kind != "values":
            truth = self.truth(y[:256] if y[0].size > 1000 else y)
            counts = np.bincount(truth[truth >= 0], minlength=1)
            is_uneven = counts.max() > _MAJORITY * counts.sum()
            self.metric = "balanced accuracy" if is_uneven else "accuracy"

    def truth(self, y: Array) -> Array:
        """Returns a row of classes or of numbers for each sample."""
        if self.kind == "binary":
            y = y > self._middle
        elif self._is_one_hot:
            y = y.argmax(-1)
        elif self.kind == "classes" and self._ignored is not None:
            y = np.where(y == self._ignored, -1, y.astype(int))
        return y.reshape(len(y), -1).astype(float if self.kind == "values" else int)

    def answers(self, outputs: Array, y: Array, threshold: float | None) -> Array:
        """Returns what the outputs say, in the form of `truth`. Where they are not finite, NaN."""
        truth = self.truth(y)
        said: Array = outputs
        if self.kind == "binary":
            said = outputs > (self._middle if threshold is None else threshold)
        elif self.kind == "classes":
            is_last = outputs[0].size == outputs.shape[-1] * truth.shape[1]
            is_first = outputs.ndim > 2 and outputs.shape[2:] == y.shape[-(outputs.ndim - 2) :]
            said = outputs.argmax(1 if is_first or not is_last else -1)
        said = said.reshape(len(truth), -1).astype(float)
        is_finite = np.isfinite(outputs.reshape(len(truth), -1)).all(1, keepdims=True)
        return np.where(is_finite, said, np.nan)

    def score(self, answers: Array, truth: Array) -> Score:
        if self.kind == "values":
            is_known = np.asarray(np.isfinite(truth).all(1))
            answers, truth = answers[is_known], truth[is_known]
            value = float(np.sqrt(np.mean(np.square(answers - truth))))
            guess = float(np.sqrt(truth.var(0).mean()))
            error = value / max(guess, 1e-12)
            return Score(value, guess, min(_WORST, error) if error >= 0 else _WORST, len(truth))
        # A negative label is one that the loss ignores.
        is_known = np.asarray(truth >= 0)
        is_right, counts = (answers == truth)[is_known], np.bincount(truth[is_known])
        if self.metric == "balanced accuracy":
            recalls = np.bincount(truth[is_known], is_right)[counts > 0] / counts[counts > 0]
            value, guess = float(recalls.mean()), 1 / len(recalls)
        elif self.kind == "binary":
            value = float(is_right.mean())
            guess = float(np.maximum(truth.mean(0), 1 - truth.mean(0)).mean())
        else:
            value, guess = float(is_right.mean()), float(counts.max() / counts.sum())
        error = (1 - value) / max(1 - guess, 1 / is_known.sum())
        return Score(np.nan if np.isnan(answers).all() else value, guess, error, len(truth))
