"""Made-up answers on a validation set, under which its loss and its accuracy prefer other epochs.

In a real run both often improve together, so that the epoch whose weights a script keeps does not
tell which of them it goes by. Two runs with these answers do. Their decoy is the best by a measure
that the engine lacks, such as an F1 score.
"""

import numpy as np

from deepassay.arrays import Array
from deepassay.hook.session import Fields

#: These number the kinds of answers.
_LOWEST_LOSS, _MOST_ACCURATE, _DECOY, FILLER = range(4)
#: The kinds that the first epochs of each run get. All later epochs get the filler.
ORDERS = ([_LOWEST_LOSS, _MOST_ACCURATE, _DECOY], [_MOST_ACCURATE, _LOWEST_LOSS, _MOST_ACCURATE])
#: This maps the epochs that the two runs keep to the keys of `keep_best`.
RULES: dict[tuple[int | None, ...], Fields] = {
    (0, 1): {"monitor": "val_loss"},
    (1, 0): {"monitor": "val_accuracy"},
    (1, 2): {"monitor": "val_accuracy", "ties": "last"},
}


def _scores(targets: Array, is_wrong: Array, margin: float, width: int, training: Fields) -> Array:
    """The chosen class leads by the margin. The true one comes second if it is not chosen."""
    classes = max(2, width)
    logits = np.full((len(targets), classes), -10.0)
    rows = np.arange(len(targets))
    logits[rows, targets] = 0
    logits[rows, (targets + classes // 2) % classes] = np.where(is_wrong, margin, -margin)
    logarithms = logits - np.logaddexp.reduce(logits, axis=1, keepdims=True)
    if width > 1:
        return np.asarray(logarithms)
    return np.asarray(np.diff(logits) if training["from_logits"] else np.exp(logarithms[:, 1:]))


def _classification(targets: Array, width: int, training: Fields) -> list[Array]:
    # The errors of the most accurate answers all fall on the rarest classes; others are even.
    # Of two classes, scripts score the second, so that one takes them unless it is far more common.
    counts = np.bincount(targets, minlength=2) * ([1.5, 1] if width <= 2 else 1)
    rank = np.argsort(np.lexsort((targets, counts[targets]))) / len(targets)
    order = np.argsort(np.argsort(rank * len(targets) * (np.sqrt(5) - 1) / 2 % 1)) / len(targets)
    kinds = [
        (order < 0.5, 0.05),
        (rank < 0.35, 4),
        (order < 0.35 + 1.5 / len(targets), 4),
        (order < 0.6, 4),
    ]
    return [_scores(targets, is_wrong, margin, width, training) for is_wrong, margin in kinds]


def _regression(targets: Array, training: Fields) -> list[Array]:
    # Even errors have the lower square, and rare large ones the lower absolute value.
    size = 0.1 * (targets.std(0) + 1e-3)
    even = targets + size
    rare = targets + 4 * size * (np.arange(len(targets)) % 8 == 7)[:, None]
    best, decoy = (rare, even) if training["loss"] == "mean_absolute_error" else (even, rare)
    return [best, targets + 3 * size, decoy, targets + 4 * size]


def made_up_answers(task: str, targets: Array, width: int, training: Fields) -> Array:
    """Returns the outputs of each kind for these rows."""
    if task == "classification":
        return np.array(_classification(targets, width, training))
    return np.array(_regression(targets, training))
