"""Searches a script's objects for transforms, tokenizers, vocabularies, texts and tables."""

from collections import deque
from collections.abc import Iterator, Sequence
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

from deepassay.arrays import to_array
from deepassay.hook.presentation.pixels import Normalization

#: An object of the script's may refer to all else, so the search is bounded.
_MOST_OBJECTS = 50_000
#: A longer list or dictionary holds data, and no transforms or tokenizers.
_MOST_PARTS = 200
_OPAQUE = (str, int, float, type, ModuleType, FunctionType)
_LEAST_WORDS = 10
_SOURCE_CLASSES = (
    *("Normalize", "PrefetchLoader", "ImageProcessingMixin"),
    *("PreTrainedTokenizerBase", "TextVectorization"),
    *("DataFrame", "Series", "Bunch"),
)


def is_a(thing: object, *class_names: str) -> bool:
    """It goes by names, so that no library is imported for the question."""
    return any(kind.__name__ in class_names for kind in type(thing).__mro__)


def _attributes(thing: object) -> dict[str, Any]:
    """Reads them without running a `__getattr__` of the script's."""
    try:
        return dict(object.__getattribute__(thing, "__dict__"))
    except (AttributeError, TypeError):
        return {}


def _reachable(roots: Sequence[object]) -> Iterator[Any]:
    """Yields the objects that these refer to, the nearest first."""
    waiting: deque[Any] = deque(roots)
    seen: dict[int, object] = {}
    while waiting and len(seen) < _MOST_OBJECTS:
        thing = waiting.popleft()
        if id(thing) in seen or issubclass(type(thing), _OPAQUE):
            continue
        seen[id(thing)] = thing
        yield thing
        # The real type counts, since TensorFlow's proxies pass for dictionaries in isinstance().
        if issubclass(type(thing), dict | list | tuple) and len(thing) <= _MOST_PARTS:
            waiting.extend(dict.values(thing) if issubclass(type(thing), dict) else thing)
        if not is_a(thing, "DataFrame", "Series", "PreTrainedTokenizerBase"):
            waiting.extend(_attributes(thing).values())


def normalization_of(thing: object) -> Normalization | None:
    """Knows torchvision, timm, Albumentations and Hugging Face's image processors."""
    if is_a(thing, "Normalize", "PrefetchLoader"):
        names = ("mean", "std")
    elif is_a(thing, "ImageProcessingMixin"):
        names = ("image_mean", "image_std")
    else:
        return None
    mean, deviation = (getattr(thing, name, None) for name in names)
    if mean is None or deviation is None:
        return None
    return Normalization(*(tuple(to_array(part).ravel().tolist()) for part in (mean, deviation)))


def vocabulary_of(thing: Any) -> dict[str, int] | None:
    if is_a(thing, "TextVectorization"):
        return {str(word): number for number, word in enumerate(thing.get_vocabulary())}
    if not isinstance(thing, dict) or len(thing) < _LEAST_WORDS:
        return None
    is_one = all(isinstance(word, str) and type(number) is int for word, number in thing.items())
    return dict(thing) if is_one and len(set(thing.values())) > len(thing) / 2 else None


def texts_in(thing: Any) -> list[str] | None:
    if not isinstance(thing, list | tuple | np.ndarray) and not is_a(thing, "Series"):
        return None
    if getattr(thing, "ndim", 1) != 1 or len(thing) == 0:
        return None
    return list(map(str, thing)) if all(isinstance(text, str) for text in thing) else None


def find_sources(variables: Sequence[object]) -> Iterator[Any]:
    """Yields the objects that may tell where the inputs came from."""
    for thing in _reachable(variables):
        if is_a(thing, *_SOURCE_CLASSES):
            yield thing
        elif issubclass(type(thing), dict | list | tuple | np.ndarray):
            has_items = getattr(thing, "ndim", 1) == 1 and len(thing) >= _LEAST_WORDS
            if has_items and isinstance(next(iter(thing)), str):
                yield thing
