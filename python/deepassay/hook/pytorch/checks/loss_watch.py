"""Whether the losses of a PyTorch loop get what they expect."""

from typing import Any

import torch

from deepassay.hook.places import Place, current_place
from deepassay.hook.session import Fields, Session

_KEEP_VALUES = (
    *("View", "UnsafeView", "Reshape", "Squeeze", "Unsqueeze", "Transpose", "Permute"),
    *("Select", "Slice", "Clone", "ToCopy", "Alias"),
)
#: This tolerance is wide enough for 16-bit numbers.
_ROUNDING = 0.02


def _producer(tensor: Any) -> str:
    """The operation that computed its values, such as "Softmax"."""
    node = tensor.grad_fn
    while node is not None and node.name().startswith(_KEEP_VALUES):
        node = node.next_functions[0][0]
    return "" if node is None else str(node.name()).partition("Backward")[0]


def _are_probabilities(scores: Any) -> bool:
    """Logits that start as a constant, or a few by chance, may also add up to 1."""
    sums = scores.detach().float().sum(1)
    is_distribution = scores.min() >= 0 and (sums - 1).abs().max() < 1e-4
    return _producer(scores) == "Softmax" or bool(
        is_distribution and sums.numel() >= 4 and scores.min() < scores.max()
    )


def _judge_classes(name: str, scores: Any) -> str | None:
    if scores.dim() < 2 or scores.shape[1] < 2:
        return None
    if name == "nll_loss":
        return "" if scores.detach().float().logsumexp(1).abs().max() < _ROUNDING else None
    if _are_probabilities(scores):
        return (
            "cross_entropy gets the probabilities of a softmax, and applies softmax to them again, "
            "which flattens the loss and its gradients. Give it the logits: remove the softmax."
        )
    if _producer(scores) == "Sigmoid":
        return (
            "cross_entropy gets the outputs of a sigmoid, so its logits stay between 0 and 1 and "
            "no class can become likely. Remove the sigmoid."
        )
    return ""


def _judge_binary(name: str, scores: Any, target: Any) -> str | None:
    if name.endswith("logits") and _producer(scores) in ("Sigmoid", "Softmax"):
        return (
            f"{name} gets the probabilities of a {_producer(scores).lower()}, and applies a "
            "sigmoid to them again, so no probability can fall below 0.5. Give it the logits."
        )
    if target.min() < -_ROUNDING or target.max() > 1 + _ROUNDING:
        return (
            f"{name} gets targets outside 0 to 1, for which it has no minimum. Turn the two "
            "labels into 0 and 1."
        )
    return ""


def _judge_values(name: str, scores: Any, target: Any) -> str | None:
    pairs = torch.broadcast_shapes(scores.shape, target.shape)
    if scores.numel() != target.numel():
        return None  # Several heads may share a target on purpose.
    if pairs.numel() == scores.numel():
        return ""
    return (
        f"{name} broadcasts outputs of shape {list(scores.shape)} against targets of shape "
        f"{list(target.shape)}, so it compares every output with every target of the batch. "
        "Give both the same shape."
    )


def _judge(name: str, scores: Any, target: Any) -> str | None:
    """The fault, which is empty if there is none, or None if that cannot be told."""
    if name in ("cross_entropy", "nll_loss"):
        return _judge_classes(name, scores)
    if name.startswith("binary"):
        return _judge_binary(name, scores, target)
    return _judge_values(name, scores, target)


class LossWatch:
    """Judges only losses that gradients flow through, and not those that are merely logged."""

    def __init__(self) -> None:
        self._fault: tuple[str, Place | None] | None = None
        self._is_in_doubt = False
        self._has_judged = False
        #: Whether the last loss is nll_loss on outputs that cannot be logarithms of probabilities.
        self._lacks_logarithm: tuple[bool, Place | None] = (False, None)

    def computed(self, name: str, arguments: Fields, result: Any, output: Any) -> None:
        if not result.requires_grad or not arguments["input"].detach().isfinite().all():
            return
        scores, place = arguments["input"], current_place()
        fault = _judge(name, scores, arguments["target"])
        is_raw = name == "nll_loss" and scores is output and bool(scores.max() > _ROUNDING)
        self._lacks_logarithm = (is_raw, place)

        def reached(gradient: Any) -> None:
            if gradient is not None and gradient.any():
                self._has_judged = True
                self._is_in_doubt |= fault is None
                self._fault = self._fault or ((fault, place) if fault else None)

        result.register_hook(reached)

    def propagated(self, factor: float | None) -> None:
        """`factor` is there if that loss is all that is minimised.

        As one term of several, nll_loss may only serve to pick each row's value for its class.
        """
        is_raw, place = self._lacks_logarithm
        self._lacks_logarithm = (False, None)
        if is_raw and factor is not None and factor > 0:
            self._fault = self._fault or (
                "nll_loss expects logarithms of probabilities, but gets outputs above 0. End the "
                "model with log_softmax, or give the logits to cross_entropy.",
                place,
            )

    def report(self, session: Session) -> None:
        if self._fault:
            session.finding("loss_function", *self._fault)
        elif self._has_judged and not self._is_in_doubt:
            session.watched("loss_function")
