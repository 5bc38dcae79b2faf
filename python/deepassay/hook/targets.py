"""What a script's labels mean, and the way between them and our classes or targets."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from deepassay.arrays import Array
from deepassay.hook.samples import Samples, in_form_of
from deepassay.model_file import UnsupportedError


def _sigmoid(x: Array) -> Array:
    return np.asarray(0.5 + 0.5 * np.tanh(x / 2))


@dataclass
class Task:
    name: str
    #: The script's label for each class, unless those are 0, 1 and so on. Where a label has a
    #: column for each class, these are its values for no and for yes.
    labels: list[int] | None = None
    #: A single output less `offset`, over `scale`, is the score of the second class.
    offset: float = 0
    scale: float = 1
    #: Whether each label is a distribution over the classes.
    is_soft: bool = False
    #: Whether the outputs of a regression are the logits of its targets.
    has_logits: bool = False

    def obstacle(self) -> str:
        """What our engine would do otherwise, if anything. Its losses then do not fit either."""
        if self.labels:
            return f"labels that are {self.labels[0]} and {self.labels[1]}, not 0 and 1"
        if self.is_soft:
            return "labels that give each class a probability"
        return "a regression whose outputs are logits" if self.has_logits else ""

    def targets_of(self, y: Array) -> Array:
        """Class indices, or a row of targets for each sample."""
        y = y.reshape(len(y), -1)
        if self.name == "regression":
            return y.astype(np.float32)
        if y.shape[1] > 1:
            return np.asarray(y.argmax(1))
        return np.abs(y - np.array(self.labels)).argmin(1) if self.labels else y[:, 0].astype("i8")

    def labelled(self, samples: Samples) -> Samples:
        return replace(samples, y=self.targets_of(samples.y))

    def labels_of(self, targets: Array, shape: Sequence[int], dtype: Any) -> Array:
        """The way back, to labels whose samples have this shape."""
        if self.labels is None:
            return in_form_of(targets, shape, dtype)
        return np.array(self.labels, dtype)[in_form_of(targets, shape, np.int64)]

    def reads_as_logits(
        self, function: str | None, train: Samples, predict: Callable[[list[Array]], Array]
    ) -> bool:
        """Guesses this for a script's own loss. A single output may be fitted to 0 and 1
        directly.
        """
        if function in ("softmax", "sigmoid"):
            return False
        if self.name == "regression" or self.labels or train.y.max() > 1:
            return True
        examples = train.examples(256)
        outputs = predict(examples.x).reshape(len(examples), -1)
        errors = [
            np.square(read[:, -1] - examples.y).mean() for read in (_sigmoid(outputs), outputs)
        ]
        return outputs.shape[1] > 1 or bool(errors[0] <= errors[1])

    def scores_of(self, outputs: Array) -> Array:
        if self.has_logits:
            return _sigmoid(outputs)
        return (outputs - self.offset) / self.scale


def refuse_several_labels(y: Array) -> None:
    rows = y.reshape(len(y), -1)
    is_yes_or_no = any(np.isin(rows, pair).all() for pair in ((0, 1), (-1, 1)))
    if rows.shape[1] > 1 and is_yes_or_no and ((rows == 1).sum(1) != 1).any():
        raise UnsupportedError(
            f"its targets are multi-label: each sample has {rows.shape[1]} yes-or-no labels. That "
            "is not supported; only one class for each sample, or a regression, can be tested"
        )


def _two_classes(low: int, high: int, loss: Mapping[str, Any], is_squashed: bool) -> Task:
    """Returns the task of a model with one output and two label values."""
    name = loss.get("loss", "")
    if is_squashed or name.endswith("entropy"):
        return Task("classification", [low, high])
    if not name or name.endswith("hinge"):
        return Task("classification", [low, high], offset=(low + high) / 2)
    return Task("classification", [low, high], offset=low, scale=high - low)


def find_task(
    sets: Mapping[str, Samples], outputs: int, loss: Mapping[str, Any], function: str | None
) -> Task:
    """`loss` is empty if it is the script's own, and `function` is the last activation."""
    y = np.concatenate([samples.y.reshape(len(samples), -1) for samples in sets.values()])
    refuse_several_labels(y)
    name = loss.get("loss", "")
    values = np.unique(y)
    is_whole = np.array_equal(values, np.round(values))
    labels = [int(value) for value in values] if is_whole else []
    if y.shape[1] > 1:
        if labels in ([0, 1], [-1, 1]):
            return Task("classification", labels if labels[0] else None)
        if name.endswith("categorical_crossentropy") and np.allclose(y.sum(1), 1, atol=1e-3):
            return Task("classification", is_soft=True)
    elif is_whole and outputs > 1:
        if len(labels) == outputs and labels != list(range(outputs)):
            return Task("classification", labels)
        if labels[0] >= 0:
            return Task("classification")
    elif is_whole and set(labels) <= {0, 1}:
        return Task("classification")
    elif len(labels) == 2:
        return _two_classes(labels[0], labels[1], loss, function == "sigmoid")
    return Task("regression", has_logits=name == "binary_crossentropy" and loss["from_logits"])
