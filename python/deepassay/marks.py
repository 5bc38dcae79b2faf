"""Explicit calls that show deepassay a training loop that it cannot follow by itself.

Outside deepassay they only return their arguments, so they can stay in the script.
"""

from typing import Any, Protocol, TypeVar

Inputs = TypeVar("Inputs")
Labels = TypeVar("Labels")
Model = TypeVar("Model")


class Listener(Protocol):
    def data(self, x: Any, y: Any) -> tuple[Any, Any]: ...

    def model(self, model: Any) -> None: ...

    def evaluation(self, x: Any, y: Any) -> None: ...


#: The hook sets this while it runs a script.
listener: Listener | None = None


def mark_data(x: Inputs, y: Labels) -> tuple[Inputs, Labels]:
    """Marks the training set. Train on what it returns, which may be edited and of another length.

    Call it once, when the data are prepared and before the model is created: what is drawn at
    random after it differs from one training to the next.
    """
    return (x, y) if listener is None else listener.data(x, y)


def mark_model(model: Model) -> Model:
    """Marks a module, or a function from a batch of inputs to their scores, labels or estimates.

    The last one that was marked is called when the script has ended.
    """
    if listener is not None:
        listener.model(model)
    return model


def mark_evaluation(x: Inputs, y: Labels) -> tuple[Inputs, Labels]:
    """Marks the test set, in the same form as the training set. The last one counts."""
    if listener is not None:
        listener.evaluation(x, y)
    return x, y
