"""A job's edits of the recipe and the layers, in a form that no framework is needed for."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

Fields = dict[str, Any]


@dataclass
class Edits:
    #: The keys are JSON pointers into a recipe, such as "/optimizer/learning_rate".
    recipe: Fields = field(default_factory=dict)
    layers: dict[str, Fields] = field(default_factory=dict)
    frozen: list[str] | None = None
    forgets_pretraining: bool = False
    #: Scale and offset of the first input.
    rescaling: tuple[float, float] | None = None

    @staticmethod
    def of(described: Sequence[Fields]) -> "Edits":
        edits = Edits()
        for edit in described:
            if edit["edit"] == "set_recipe_field":
                edits.recipe[edit["field"]] = edit["value"]
            elif edit["edit"] == "set_layer_field":
                edits.layers.setdefault(edit["layer"], {})[edit["field"]] = edit["value"]
            elif edit["edit"] == "freeze_layers":
                edits.frozen = edit["layers"]
            elif edit["edit"] == "forget_pretraining":
                edits.forgets_pretraining = True
            elif edit["edit"] == "rescale_input":
                edits.rescaling = (edit["scale"], edit["offset"])
            else:
                raise ValueError(f"the hook does not know the edit {edit['edit']}")
        return edits

    def rescaled(self, x: Any) -> Any:
        return x if self.rescaling is None else x * self.rescaling[0] + self.rescaling[1]

    def rate_factor(self, own_rate: float) -> float:
        rate = self.recipe.get(
            "/optimizer/learning_rate", self.recipe.get("/optimizer", {}).get("learning_rate")
        )
        return 1.0 if rate is None or own_rate == 0 else float(rate / own_rate)
