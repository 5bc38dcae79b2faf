"""What a check has found in a script, and the edit that would mend it."""

from dataclasses import dataclass, field
from typing import Any, Literal

from deepassay.hook.places import Place

Level = Literal["fault", "open", "weakness", "note"]


@dataclass
class Fix:
    """An edit that the hook can make in a later run. A framework's `fixes.py` has the names."""

    name: str
    #: This says what a person would do, as in "multiply the learning rate by 10".
    description: str
    value: Any = True
    place: Place | None = None
    #: The training then takes this many times as long.
    cost: float = 1
    #: Whether it goes further than the fix before it, and is tried only if that one helps.
    is_stronger: bool = False


@dataclass
class Finding:
    check: str
    level: Level
    title: str
    evidence: str
    advice: str
    place: Place | None
    fix: Fix | None = None
    #: These lines play a part too.
    related: list[Place | None] = field(default_factory=list)

    def reason(self) -> str:
        return f"{self.evidence} {self.advice}"
