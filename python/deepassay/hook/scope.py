"""Refuses, by name, the kinds of learning that deepassay does not test."""

from collections.abc import Mapping
from types import ModuleType
from typing import Any, NoReturn

from deepassay.hook.patching import Function, Patches, after_import
from deepassay.hook.places import Place, current_place
from deepassay.hook.session import Session

REINFORCEMENT = "Reinforcement learning"
GENERATIVE = "Training a generative model"
DETECTION = "Object detection"

_BOX_KEYS = frozenset(["boxes", "bboxes", "bbox", "gt_boxes", "gt_bboxes", "bounding_boxes"])


def refuse(session: Session, kind: str, evidence: str, place: Place | None = None) -> NoReturn:
    """`evidence` says what the script was seen to do. Explicit calls do not lift this refusal."""
    session.marks.are_present = False
    session.refuse(
        f"{evidence}. {kind} is out of scope: deepassay tests models that are trained on labelled "
        "data and scored on a test set",
        place or current_place(),
    )


def has_boxes(batch: object, is_target: bool = False) -> bool:
    """Whether a batch, or the arguments of a model, hold bounding boxes as targets."""
    if isinstance(batch, Mapping):
        # Inputs may hold boxes too, as for a model that reads documents.
        has_key = not _BOX_KEYS.isdisjoint(batch)
        if (is_target and has_key) or {"boxes", "labels"} <= batch.keys():
            return True
        return any(has_boxes(batch.get(key), is_target=True) for key in ("labels", "targets"))
    # A list of samples is judged by its first few.
    parts = batch[:4] if isinstance(batch, list | tuple) else []
    return any(has_boxes(part, is_target) for part in parts)


def watch(session: Session) -> None:
    """Watches the libraries whose use leaves no doubt. A job's script has passed already."""
    if session.mode == "job":
        return

    def step(*_: Any, **__: Any) -> NoReturn:
        refuse(
            session,
            REINFORCEMENT,
            "it steps a Gym environment (if that only collects labelled data, save them to a file "
            "first)",
        )

    def watch_environments(core: Any) -> None:
        def create(kind: type, *_: Any, **__: Any) -> object:
            Patches().wrap(kind, "step", step)
            return object.__new__(kind)

        core.Env.__new__ = staticmethod(create)

    def transform(original: Function, module: Any, images: object, targets: object = None) -> Any:
        if module.training and targets is not None:
            refuse(session, DETECTION, "it trains one of torchvision's detectors on boxes")
        return original(module, images, targets)

    def watch_detectors(module: ModuleType) -> None:
        Patches().wrap(module.GeneralizedRCNNTransform, "forward", transform)

    for name in ("gym.core", "gymnasium.core"):
        after_import(name, watch_environments)
    after_import("torchvision.models.detection.transform", watch_detectors)
