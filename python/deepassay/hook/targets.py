"""What a script's labels mean, and the way between them and our classes or targets."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from deepassay.arrays import Array
from deepassay.hook.masks import Masks, find_masks, long_axes
from deepassay.hook.samples import Samples, in_form_of
from deepassay.model_file import UnsupportedError


def _sigmoid(x: Array) -> Array:
    return np.asarray(0.5 + 0.5 * np.tanh(x / 2))


@dataclass
class Task:
    #: This is "classification", "regression", "multilabel" or "segmentation".
    name: str
    #: The script's label for each class, unless those are 0, 1 and so on. Where a label has a
    #: column for each class, these are its values for no and for yes.
    labels: list[int] | None = None
    #: A single output less `offset`, over `scale`, is the score of the second class.
    offset: float = 0
    scale: float = 1
    #: Whether each label is a distribution over the classes, or a mask has blurred edges.
    is_soft: bool = False
    #: Whether the outputs of a regression are the logits of its targets.
    has_logits: bool = False
    #: The shape of one target of a regression, without its axes of length 1.
    shape: list[int] = field(default_factory=list)
    #: Whether the first of those axes was seen to be time, which makes it a forecast.
    is_forecast: bool = False
    masks: Masks | None = None
    #: The weight of each class in the loss of a pixel or of a label, if the script gives them.
    class_weights: list[float] | None = None

    def __post_init__(self) -> None:
        # A job reads the task back from the survey's JSON.
        masks: Any = self.masks
        self.masks = Masks(**masks) if isinstance(masks, Mapping) else masks

    def obstacle(self) -> str:
        """What our engine would do otherwise, if anything. Its losses then do not fit either."""
        if self.labels:
            return f"labels that are {self.labels[0]} and {self.labels[1]}, not 0 and 1"
        if self.is_soft:
            return "labels that give each class a probability"
        return "a regression whose outputs are logits" if self.has_logits else ""

    def targets_of(self, y: Array) -> Array:
        """Class indices, or for each sample a row: of targets, of 0 and 1, or of pixels."""
        if self.masks:
            return self.masks.classes_of(y)
        y = y.reshape(len(y), -1)
        if self.name == "regression":
            return y.astype(np.float32)
        if self.name == "multilabel":
            return np.asarray(y > 0.5, np.float32)
        if y.shape[1] > 1:
            return np.asarray(y.argmax(1))
        return np.abs(y - np.array(self.labels)).argmin(1) if self.labels else y[:, 0].astype("i8")

    def labelled(self, samples: Samples) -> Samples:
        return replace(samples, y=self.targets_of(samples.y))

    def labels_of(self, targets: Array, shape: Sequence[int], dtype: Any) -> Array:
        """The way back, to labels whose samples have this shape."""
        if self.masks:
            return self.masks.labels_of(targets, shape, dtype)
        if self.name == "multilabel":
            no, yes = self.labels or (0, 1)
            return np.where(targets > 0.5, yes, no).reshape(-1, *shape).astype(dtype)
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
        if self.name in ("multilabel", "segmentation") and not self.labels:
            return self._fits_as_logits(train.examples(16 if self.masks else 256), predict)
        if self.name == "regression" or self.labels or train.y.max() > 1:
            return True
        examples = train.examples(256)
        outputs = predict(examples.x).reshape(len(examples), -1)
        errors = [
            np.square(read[:, -1] - examples.y).mean() for read in (_sigmoid(outputs), outputs)
        ]
        return outputs.shape[1] > 1 or bool(errors[0] <= errors[1])

    def _fits_as_logits(self, examples: Samples, predict: Callable[[list[Array]], Array]) -> bool:
        outputs = predict(examples.x).reshape(len(examples), -1)
        if outputs.min() >= 0 and outputs.max() <= 1:
            return False
        if outputs.shape != examples.y.shape:
            return True
        counts = np.isin(examples.y, (0, 1))
        errors = [
            np.square(read - examples.y)[counts].mean() for read in (_sigmoid(outputs), outputs)
        ]
        return bool(errors[0] <= errors[1])

    def outputs_saying(self, targets: Array, is_wrong: Array, as_logits: bool) -> Array:
        """Makes up outputs of a multi-label model or a segmentation, wrong in the marked rows."""
        channels = self.masks.channels if self.masks else 1
        classes = max(2, channels)
        chosen = (targets + is_wrong[:, None]) % classes
        scores = np.where(np.arange(classes) == chosen[..., None], 0.9, 0.1 / (classes - 1))
        if self.masks and channels > 1:
            return self.masks.like_output(np.log(scores) if as_logits else scores)
        yes = 4 * scores[..., 1] - 2 if as_logits else scores[..., 1]
        return np.asarray(yes * self.scale + self.offset)

    def scores_of(self, outputs: Array) -> Array:
        if self.has_logits:
            return _sigmoid(outputs)
        return (outputs - self.offset) / self.scale


def has_several_labels(y: Array) -> bool:
    """Whether each sample has a row of yes-or-no labels that need not hold exactly one yes."""
    rows = y.reshape(len(y), -1)
    is_yes_or_no = any(np.isin(rows, pair).all() for pair in ((0, 1), (-1, 1)))
    return bool(rows.shape[1] > 1 and is_yes_or_no and ((rows == 1).sum(1) != 1).any())


def _slides(y: Array) -> bool:
    """Whether the targets are overlapping windows of a series: most end as another one starts."""
    for shift in range(1, min(y.shape[1], 25)):
        starts = {row[:-shift].tobytes() for row in y}
        ends = {row[shift:].tobytes() for row in y}
        # Targets with few different values would overlap by chance.
        if len(ends) > 0.6 * len(y) and len(ends & starts) > 0.75 * len(ends):
            return True
    return False


def regression_of(y: Array, has_logits: bool = False) -> Task:
    """Returns the task of a model that estimates these quantities, which may be a forecast."""
    shape = long_axes(y.shape[1:])
    is_forecast = bool(shape) and _slides(y.reshape(len(y), *shape))
    return Task("regression", has_logits=has_logits, shape=shape, is_forecast=is_forecast)


def _two_classes(low: int, high: int, loss: Mapping[str, Any], is_squashed: bool) -> Task:
    """Returns the task of a model with one output and two label values."""
    name = loss.get("loss", "")
    if is_squashed or name.endswith("entropy"):
        return Task("classification", [low, high])
    if not name or name.endswith("hinge"):
        return Task("classification", [low, high], offset=(low + high) / 2)
    return Task("classification", [low, high], offset=low, scale=high - low)


def _task_of_many_labels(
    train: Samples, y: Array, output: Sequence[int], loss: Mapping[str, Any], function: str | None
) -> Task | None:
    """Returns the task if each sample has a class for every pixel, or several labels."""
    x_shape = train.x[0].shape[1:]
    masks = find_masks(x_shape, y, output, loss.get("loss", ""), loss.get("ignored_label"))
    if masks and len(masks.shape) == 1 and train.x[0].dtype.kind != "f":
        raise UnsupportedError(
            "its model gives scores for each token of a text, as a language model or a tagger "
            "does, which is not supported"
        )
    if masks:
        task = Task("segmentation", masks=masks, is_soft=not np.array_equal(y, y.round()))
    elif y[0].size != math.prod(output) or not has_several_labels(y):
        return None
    elif y.min() < 0:
        task = replace(_two_classes(-1, 1, loss, function == "sigmoid"), name="multilabel")
    else:
        task = Task("multilabel")
    if train.x[0].size == train.y.size and np.array_equal(train.x[0].ravel(), train.y.ravel()):
        raise UnsupportedError("its targets are its inputs; generative models are not supported")
    return replace(task, class_weights=loss.get("class_weights"))


def find_task(
    sets: Mapping[str, Samples],
    output: int | Sequence[int],
    loss: Mapping[str, Any],
    function: str | None,
) -> Task:
    """`output` is the shape of the model's output for one sample, or the length of that row.

    `loss` is empty if it is the script's own, and `function` is the last activation.
    """
    shape = [output] if isinstance(output, int) else list(output)
    outputs, train = math.prod(shape), sets["train"]
    if len({samples.y[0].size for samples in sets.values()}) > 1:
        raise UnsupportedError("the labels of its sets differ in shape; give them one size")
    given = np.concatenate([own.y.reshape(-1, *train.y.shape[1:]) for own in sets.values()])
    if task := _task_of_many_labels(train, given, shape, loss, function):
        return task
    y = given.reshape(len(given), -1)
    # The steps and series of a forecast are the only other output with two axes. Pictures as
    # targets mean a generative model.
    is_table = len(shape) == 2 and train.x[0].ndim <= 3 and y.shape[1] == outputs
    if len(long_axes(shape)) > 1 and not is_table:
        raise UnsupportedError(
            f"its model gives {shape} for each sample, and its labels have the shape "
            f"{list(given.shape[1:])}. That is neither one row of numbers, nor steps by series, "
            "nor scores for each pixel of a mask of classes"
        )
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
    return regression_of(given, name == "binary_crossentropy" and loss["from_logits"])
