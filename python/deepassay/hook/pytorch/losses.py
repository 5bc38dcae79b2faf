"""PyTorch's losses in our words, and our losses in PyTorch."""

import math
from collections.abc import Callable
from typing import Any

import torch
from torch.nn import functional

from deepassay.arrays import to_array
from deepassay.hook.session import Fields, Session
from deepassay.hook.targets import Task

#: Maps a function of torch.nn.functional to our name for it, and whether it reads logits.
LOSSES = {
    "cross_entropy": ("sparse_categorical_crossentropy", True),
    "nll_loss": ("negative_log_likelihood", False),
    "binary_cross_entropy": ("binary_crossentropy", False),
    "binary_cross_entropy_with_logits": ("binary_crossentropy", True),
    "mse_loss": ("mean_squared_error", False),
    "l1_loss": ("mean_absolute_error", False),
    "huber_loss": ("huber_loss", False),
    "smooth_l1_loss": ("huber_loss", False),
}
_EPSILON = 1e-7


def _is_given(arguments: Fields, values: Any) -> bool:
    given = arguments["input"]
    return bool(given.numel() == values.numel() and given.flatten().allclose(values.flatten()))


class ComputedLoss:
    """The result of one of PyTorch's losses, as it was before the loop could change it in place."""

    def __init__(self, result: Any) -> None:
        self._node = result.grad_fn
        self._value = result.detach().clone()

    def factor_in(self, total: Any) -> float | None:
        """If `total` is only a multiple of it, as in accumulation or loss scaling: that factor."""
        node = total.grad_fn
        while node is not None and node is not self._node:
            parents = [parent for parent, _ in node.next_functions if parent is not None]
            is_scaling = node.name().startswith(("MulB", "DivB", "NegB", "ToCopyB"))
            node = parents[0] if is_scaling and len(parents) == 1 else None
        if node is None or self._value.numel() != 1:
            return None
        factor = float(total.detach().double() / self._value.double())
        return factor if math.isfinite(factor) and factor != 0 else None


def describe_loss(function: str, arguments: Fields, output: Any, session: Session) -> Fields:
    name, from_logits = LOSSES[function]
    # The loop may apply the last activation itself, to a model that gives logits.
    if not _is_given(arguments, output):
        if function == "binary_cross_entropy" and _is_given(arguments, output.sigmoid()):
            from_logits = True
        elif function == "nll_loss" and _is_given(
            arguments, output.log_softmax(min(1, output.dim() - 1))
        ):
            name, from_logits = LOSSES["cross_entropy"]
    training: Fields = {"loss": name, "from_logits": from_logits}
    for option, usual in (
        ("reduction", "mean"),
        ("size_average", None),
        ("delta", 1),
        ("beta", 1),
    ):
        if arguments.get(option, usual) != usual:
            session.obstacle(f"{function} with {option}={arguments[option]}")
    if arguments.get("ignore_index", -100) != -100:
        # Session.find_task takes this out again.
        training["ignored_label"] = arguments["ignore_index"]
    shapes = [list(arguments[key].shape) for key in ("input", "target")]
    if function not in ("cross_entropy", "nll_loss") and shapes[0] != shapes[1]:
        session.obstacle(f"{function} broadcasts {shapes[0]} against {shapes[1]}")
    if arguments.get("label_smoothing"):
        training["label_smoothing"] = arguments["label_smoothing"]
    if arguments.get("weight") is not None and function in ("cross_entropy", "nll_loss"):
        training.update(class_weights=_as_written(arguments["weight"]), weighted_mean=True)
    elif arguments.get("weight") is not None:
        session.obstacle(f"{function} with sample weights")
    if arguments.get("pos_weight") is not None and arguments["pos_weight"].numel() == 1:
        training["class_weights"] = [1, *_as_written(arguments["pos_weight"])]
    elif arguments.get("pos_weight") is not None:
        session.obstacle(f"{function} with a pos_weight for each output")
    return training


def _as_written(tensor: Any) -> list[float]:
    return [float(f"{value:.7g}") for value in to_array(tensor).ravel()]


def _clipped(p: Any) -> Any:
    return p.clamp(_EPSILON, 1 - _EPSILON)


def _margins(y: Any, p: Any) -> Any:
    is_binary = bool(((y == 0) | (y == 1)).all())
    return (1 - (2 * y - 1 if is_binary else y) * p).clamp_min(0)


#: Each gives values whose mean is the loss. docs/reference/project-file.md has the formulas.
_FORMULAS: dict[str, Callable[[Any, Any], Any]] = {
    "mean_squared_error": lambda y, p: (p - y).square(),
    "mean_absolute_error": lambda y, p: (p - y).abs(),
    "mean_absolute_percentage_error": lambda y, p: (
        100 * (p - y).abs() / y.abs().clamp_min(_EPSILON)
    ),
    "mean_squared_logarithmic_error": lambda y, p: (
        p.clamp_min(_EPSILON).log1p() - y.clamp_min(_EPSILON).log1p()
    ).square(),
    "squared_hinge": lambda y, p: _margins(y, p).square(),
    "hinge": _margins,
    "categorical_hinge": lambda y, p: (((1 - y) * p).amax(-1) - (y * p).sum(-1) + 1).clamp_min(0),
    "logcosh": lambda y, p: p - y + functional.softplus(2 * (y - p)) - math.log(2),
    "huber_loss": lambda y, p: functional.huber_loss(p, y, reduction="none"),
    "categorical_crossentropy": lambda y, p: (
        -(y * _clipped(p / p.sum(-1, keepdim=True)).log()).sum(-1)
    ),
    "sparse_categorical_crossentropy": lambda y, p: (
        -(y * _clipped(p).log().log_softmax(-1)).sum(-1)
    ),
    "binary_crossentropy": lambda y, p: (y - 1) * (1 - _clipped(p)).log() - y * _clipped(p).log(),
    "kullback_leibler_divergence": lambda y, p: (
        y.clamp(_EPSILON, 1) * (y.clamp(_EPSILON, 1) / p.clamp(_EPSILON, 1)).log()
    ).sum(-1),
    "poisson": lambda y, p: p - y * (p + _EPSILON).log(),
    "negative_log_likelihood": lambda y, p: -(y * p).sum(-1),
}


def _rows_of(output: Any, target: Any, task: Task) -> tuple[Any, Any, Any]:
    """Returns the outputs and the targets in rows, and the class of each row.

    Each pixel of a segmentation that is not ignored is a row.
    """
    if task.masks:
        masks = task.masks
        p = masks.by_pixel(output).flatten(0, 1)
        y = (masks.by_pixel(target) if target.numel() == p.numel() else target).reshape(len(p), -1)
        if masks.ignored is not None:
            counts = y.any(1) if y.shape[1] > 1 else y[:, 0] != masks.ignored
            p, y = p[counts], y[counts]
    else:
        p = output.reshape(len(target), -1)
        y = target.reshape(len(p), -1)
    classes = y.argmax(1) if y.shape[1] > 1 else y[:, 0].long()
    if task.name == "multilabel":
        classes = y.long()
    y = (y if y.shape == p.shape else functional.one_hot(classes, p.shape[1])).to(p.dtype)
    return p, y, classes


def other_loss(name: str, output: Any, target: Any, session: Session) -> Any:
    """Computes this loss in the place of the script's own, with its class weights."""
    training = session.surveyed["training"]
    p, y, classes = _rows_of(output, target, session.task)
    if name not in _FORMULAS:
        session.not_applicable(f"the hook has no loss {name}")
    if len(p) == 0:
        return output.sum() * 0
    if training["from_logits"] and name == "binary_crossentropy":
        values = functional.softplus(p) - y * p
    elif training["from_logits"] and name.endswith("crossentropy"):
        values = -(y * p.log_softmax(-1)).sum(-1)
    else:
        values = _FORMULAS[name](y, p)
    rows = values.reshape(len(p), -1)
    by_class = training.get("class_weights", session.task.class_weights)
    if by_class is None:
        return rows.mean()
    weights = torch.tensor(by_class, device=p.device)[classes].reshape(len(p), -1)
    # PyTorch divides by the weights of classes, but not by a pos_weight.
    is_weighted_mean = training.get("weighted_mean") or (session.task.masks and p.shape[1] > 1)
    return (rows * weights).mean() / (weights.mean() if is_weighted_mean else 1)
