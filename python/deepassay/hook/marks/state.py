"""What a script has marked, and whether a framework's adapter saw the same."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from deepassay.hook.containers import count_rows
from deepassay.hook.places import Place
from deepassay.hook.samples import Samples


@dataclass
class MarkedSet:
    x: Any
    y: Any
    place: Place | None

    def __len__(self) -> int:
        return count_rows(self.y) or 0


def _parameters_of(model: Any) -> set[int]:
    """Trainers and torch.compile wrap a module, so a model is known by its parameters."""
    if callable(getattr(model, "parameters", None)):
        return set(map(id, model.parameters()))
    return set(map(id, getattr(model, "weights", ()))) if hasattr(model, "layers") else set()


@dataclass
class Marks:
    #: Whether only the marks are followed, with no framework's adapter attached.
    are_alone: bool
    #: Whether the script has marked its data, so that an adapter's refusal is not the last word.
    are_present: bool = False
    train: MarkedSet | None = None
    test: MarkedSet | None = None
    model: Any = None
    model_place: Place | None = None

    def can_take_over(self) -> bool:
        return self.are_present and not self.are_alone

    def contradict(self, sets: Mapping[str, Samples], edits_data: bool, followed: Any) -> bool:
        """Whether an adapter recorded something else than what the script has marked."""
        if self.train is None or self.model is None or not self.can_take_over():
            return False
        parameters = _parameters_of(self.model)
        is_same_model = self.model is followed or (
            bool(parameters) and parameters == _parameters_of(followed)
        )
        is_same_test = self.test is None or len(self.test) == len(sets.get("test", ()))
        # The script may split validation data off the marked rows.
        is_same_train = len(sets["train"]) <= len(self.train)
        return not (is_same_model and is_same_test and is_same_train and edits_data)
