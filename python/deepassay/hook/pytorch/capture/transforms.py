"""Follows a sample through torchvision's geometric transforms, wherever its data set keeps them."""

import contextlib
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from deepassay.arrays import Array, to_array
from deepassay.hook.patching import Function, Patches
from deepassay.hook.session import Fields
from deepassay.model_file import UnsupportedError

_VERSIONS = ("torchvision.transforms", "torchvision.transforms.v2")
#: These map torchvision's classes to the steps of a project's `augment` section.
_RANDOM = {
    "RandomCrop": "random_crop",
    "RandomResizedCrop": "random_resized_crop",
    "RandomHorizontalFlip": "horizontal_flip",
    "RandomVerticalFlip": "vertical_flip",
}
_STEPS = {**_RANDOM, "CenterCrop": "center_crop", "Resize": "resize"}


@dataclass
class Applied:
    """One call of a transform. Images are [rows, columns, channels]."""

    name: str
    #: The step's keys, with `fill` in the values of `before`.
    settings: Fields
    before: Array
    after: Array
    #: The window that it cropped, or whether it flipped.
    draw: Fields


def has_torchvision() -> bool:
    return _VERSIONS[0] in sys.modules


def pixels_of(image: Any) -> Array:
    """Converts a PIL image, or a tensor with its channels first."""
    if isinstance(image, torch.Tensor):
        return np.array(to_array(image).reshape(-1, *image.shape[-2:]).transpose(1, 2, 0))
    return np.atleast_3d(np.asarray(image))


def _is_image(value: Any) -> bool:
    if isinstance(value, torch.Tensor):
        return value.dim() in (2, 3)
    return isinstance(value, sys.modules["PIL.Image"].Image)


def _is_v2(transform: Any) -> bool:
    return ".v2." in type(transform).__module__


def _version_of(transform: Any) -> Any:
    return sys.modules[_VERSIONS[_is_v2(transform)]]


def _padding(crop: Any) -> list[int]:
    """Returns the widths at the left, top, right and bottom."""
    widths = [int(width) for width in np.ravel(crop.padding or 0)]
    return [widths[i] for i in (0, 2, 1, 3)] if _is_v2(crop) and crop.padding else (widths * 4)[:4]


def _method(transform: Any, image: Any) -> str:
    mode = getattr(transform.interpolation, "value", transform.interpolation)
    is_tensor = isinstance(image, torch.Tensor)
    if mode == "bilinear":
        return "bilinear" if is_tensor and transform.antialias is not True else "antialias"
    # On a tensor, the mode "nearest" rounds positions down, unlike ours.
    if mode == "nearest-exact" or (mode == "nearest" and not is_tensor):
        return "nearest"
    raise UnsupportedError(f"the interpolation '{mode}' of {type(transform).__name__}")


def _settings(name: str, transform: Any, image: Any, after: Array) -> Fields:
    if name.endswith("flip"):
        return {"probability": float(transform.p)}
    settings: Fields = {"size": list(after.shape[:2])}
    if name == "random_crop":
        settings.update(padding=_padding(transform), padding_mode=transform.padding_mode)
        if transform.padding and transform.padding_mode == "constant":
            # What a fill means depends on the version and on the kind of image.
            padded = _version_of(transform).Pad(1, fill=transform.fill)(image)
            settings["fill"] = pixels_of(padded)[0, 0].astype(float).tolist()
    if name == "random_resized_crop":
        settings.update(
            scale=sorted(map(float, transform.scale)), ratio=sorted(map(float, transform.ratio))
        )
    if name in ("random_resized_crop", "resize"):
        settings["method"] = _method(transform, image)
    return settings


def _draw(name: str, transform: Any, image: Any, size: tuple[int, ...]) -> Fields:
    """Takes from PyTorch's generator what the transform itself would take."""
    classic = sys.modules[_VERSIONS[0]]
    if name.endswith("flip"):
        return {"flips": bool(torch.rand(1) < transform.p)}
    if name == "random_resized_crop":
        window = classic.RandomResizedCrop.get_params(image, transform.scale, transform.ratio)
    elif name != "random_crop":
        return {}
    elif _is_v2(transform):
        drawn = (getattr(transform, "make_params", None) or transform._get_params)([image])
        window = [drawn[key] for key in ("top", "left", "height", "width")]
    else:
        left, top, right, bottom = _padding(transform)
        padded = torch.empty(1, size[0] + top + bottom, size[1] + left + right)
        window = classic.RandomCrop.get_params(padded, transform.size)
    return dict(zip(("top", "left", "rows", "columns"), map(int, window), strict=True))


def _without_chance(name: str, transform: Any, image: Any, size: tuple[int, ...]) -> Any:
    """Gives the image the size that the transform would, as an evaluation's transforms do."""
    if name.endswith("flip") or tuple(transform.size) == size:
        return image
    if name == "random_crop":
        left, top, right, bottom = _padding(transform)
        if size[0] + top + bottom < transform.size[0] or size[1] + left + right < transform.size[1]:
            raise UnsupportedError("the pad_if_needed of RandomCrop")
        return _version_of(transform).functional.center_crop(image, list(transform.size))
    return _version_of(transform).functional.resize(image, list(transform.size), antialias=True)


class TransformTrace:
    """Lists the geometric transforms of a sample, from the first random one on."""

    def __init__(self) -> None:
        self._applied: list[Applied] | None = None
        self._keeps_chance = False
        self._names: dict[type, str] = {
            getattr(sys.modules[version], kind): name
            for version in _VERSIONS
            if version in sys.modules
            for kind, name in _STEPS.items()
        }

    @contextlib.contextmanager
    def installed(self) -> Iterator["TransformTrace"]:
        patches = Patches()
        for kind in self._names:
            patches.wrap(kind, "forward", self._forward)
        try:
            yield self
        finally:
            patches.undo()

    def read(self, dataset: Any, index: int, keeps_chance: bool) -> tuple[Any, list[Applied]]:
        """Without chance, the random transforms draw nothing, and leave what they can as it is."""
        applied: list[Applied] = []
        self._applied, self._keeps_chance = applied, keeps_chance
        try:
            return dataset[index], applied
        finally:
            self._applied = None

    def _forward(self, original: Function, transform: Any, *inputs: Any, **named: Any) -> Any:
        # A subclass, or a call that also changes a mask, is left to draw, and so shows as unknown.
        name = self._names.get(type(transform), "")
        is_random = name in _RANDOM.values()
        is_plain = name and len(inputs) == 1 and not named and _is_image(inputs[0])
        if self._applied is None or not is_plain or not (is_random or self._applied):
            return original(transform, *inputs, **named)
        image, before = inputs[0], pixels_of(inputs[0])
        draw: Fields = {}
        if self._keeps_chance:
            with torch.random.fork_rng(devices=[]):
                draw = _draw(name, transform, image, before.shape)
        if is_random and not self._keeps_chance:
            result = _without_chance(name, transform, image, before.shape[:2])
        else:
            result = original(transform, image)
        after = before if result is image else pixels_of(result)
        settings = _settings(name, transform, image, after)
        self._applied.append(Applied(name, settings, before, after, draw))
        return result
