"""Collects what a script makes its inputs from, and describes it for a survey."""

import json
import sys
import traceback
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

from deepassay.arrays import Array, to_array
from deepassay.hook.patching import Function, Patches, after_import
from deepassay.hook.places import script_variables
from deepassay.hook.presentation.columns import Table, decoded_table, find_columns, table_of
from deepassay.hook.presentation.pixels import Normalization, find_pixels
from deepassay.hook.presentation.texts import (
    Texts,
    from_tokenizer,
    from_vocabulary,
    without_padding,
)
from deepassay.hook.samples import Samples

Fields = dict[str, Any]

#: An object of the script's may refer to all else, so the search is bounded.
_MOST_OBJECTS = 50_000
#: A longer list or dictionary holds data, and no transforms or tokenizers.
_MOST_PARTS = 200
_OPAQUE = (str, int, float, type, ModuleType, FunctionType)
_LEAST_WORDS = 10
_LEAST_STEPS = 4


def _is_a(thing: object, *class_names: str) -> bool:
    """It goes by names, so that no library is imported for the question."""
    return any(kind.__name__ in class_names for kind in type(thing).__mro__)


def _attributes(thing: object) -> Fields:
    """Reads them without running a `__getattr__` of the script's."""
    try:
        return dict(object.__getattribute__(thing, "__dict__"))
    except (AttributeError, TypeError):
        return {}


def _reachable(roots: Sequence[object]) -> Iterator[Any]:
    """Yields the objects that these refer to, the nearest first."""
    waiting = deque(roots)
    seen: dict[int, object] = {}
    while waiting and len(seen) < _MOST_OBJECTS:
        thing = waiting.popleft()
        if id(thing) in seen or issubclass(type(thing), _OPAQUE):
            continue
        seen[id(thing)] = thing
        yield thing
        if isinstance(thing, dict | list | tuple) and len(thing) <= _MOST_PARTS:
            waiting.extend(dict.values(thing) if isinstance(thing, dict) else thing)
        if not _is_a(thing, "DataFrame", "Series", "PreTrainedTokenizerBase"):
            waiting.extend(_attributes(thing).values())


def _normalization_of(thing: object) -> Normalization | None:
    """Knows torchvision, timm, Albumentations and Hugging Face's image processors."""
    if _is_a(thing, "Normalize", "PrefetchLoader"):
        names = ("mean", "std")
    elif _is_a(thing, "ImageProcessingMixin"):
        names = ("image_mean", "image_std")
    else:
        return None
    mean, deviation = (getattr(thing, name, None) for name in names)
    if mean is None or deviation is None:
        return None
    return Normalization(*(tuple(to_array(part).ravel().tolist()) for part in (mean, deviation)))


def _vocabulary_of(thing: Any) -> dict[str, int] | None:
    if _is_a(thing, "TextVectorization"):
        return {str(word): number for number, word in enumerate(thing.get_vocabulary())}
    if not isinstance(thing, dict) or len(thing) < _LEAST_WORDS:
        return None
    is_one = all(isinstance(word, str) and type(number) is int for word, number in thing.items())
    return dict(thing) if is_one and len(set(thing.values())) > len(thing) / 2 else None


def _texts_in(thing: Any) -> list[str] | None:
    if not isinstance(thing, list | tuple | np.ndarray) and not _is_a(thing, "Series"):
        return None
    if getattr(thing, "ndim", 1) != 1 or len(thing) == 0:
        return None
    return list(map(str, thing)) if all(isinstance(text, str) for text in thing) else None


def _series_in(x: Array) -> Fields | None:
    """Says how many steps the first series of a sample has, and how far apart they are stored."""
    shape = [length for length in x.shape[1:] if length != 1]
    if x.ndim > 3 or not shape or max(shape) < _LEAST_STEPS:
        return None
    if x.ndim == 2:
        # A flat row is taken for a series only if the rows are windows that overlap.
        starts = {row[:-1].tobytes() for row in x}
        if len(starts) < len(x) / 2 or np.mean([row[1:].tobytes() in starts for row in x]) < 0.5:
            return None
    is_time_first = len(shape) == 2 and shape[0] >= shape[1]
    return {"steps": max(shape), "stride": shape[1] if is_time_first else 1}


def _save(path: Path, value: object) -> str:
    path.write_text(json.dumps(value, ensure_ascii=False), encoding="utf-8", errors="replace")
    return path.name


def _save_tables(tables: Mapping[str, Table], folder: Path) -> Fields:
    def cell(value: Any) -> str:
        if isinstance(value, str) or value is None:
            return value or ""
        return np.format_float_positional(value, trim="-") if np.isfinite(value) else ""

    files = {}
    for name, table in tables.items():
        columns = [[title, list(map(cell, values))] for title, values in table.items()]
        files[name] = _save(folder / f"{name}.table.json", columns)
    return {"tables": files}


def _save_texts(texts: Texts, folder: Path) -> Fields:
    files = {name: _save(folder / f"{name}.texts.json", own) for name, own in texts.of_set.items()}
    if texts.encoder is None:
        return {"texts": files}
    return {"texts": files, "encoder": _save(folder / "encoder.json", asdict(texts.encoder))}


class Sources:
    """Outside a survey it does nothing."""

    def __init__(self, is_survey: bool) -> None:
        self._is_survey = is_survey
        #: These objects are kept, since the functions that hold them may end before the survey.
        self._things: dict[int, Any] = {}
        #: The texts that Hugging Face's tokenizers got, by the ids that they made of them.
        self._tokenized: dict[bytes, str] = {}
        if is_survey:
            after_import("transformers.tokenization_utils_base", self._watch_tokenizers)

    def _watch_tokenizers(self, module: ModuleType) -> None:
        Patches().wrap(module.PreTrainedTokenizerBase, "__call__", self._tokenize)

    def _tokenize(self, original: Function, tokenizer: Any, *args: Any, **kwargs: Any) -> Any:
        encoded = original(tokenizer, *args, **kwargs)
        self._things[id(tokenizer)] = tokenizer
        named = {**kwargs, **dict(zip(("text", "text_pair"), args, strict=False))}
        given, pair = named.get("text"), named.get("text_pair")
        texts = [given] if isinstance(given, str) else _texts_in(given)
        if texts is None or pair is not None or kwargs.get("is_split_into_words"):
            return encoded
        rows = encoded["input_ids"]
        rows = [rows] if isinstance(given, str) and np.ndim(rows) == 1 else rows
        # A long text may have been split into several rows.
        if len(rows) == len(texts):
            keys = (without_padding(row, tokenizer.pad_token_id) for row in rows)
            self._tokenized.update(zip(keys, texts, strict=True))
        return encoded

    def look_around(self) -> None:
        """Keeps the transforms, tokenizers, vocabularies, texts and tables of the script."""
        if not self._is_survey:
            return
        kinds = ("Normalize", "PrefetchLoader", "ImageProcessingMixin", "PreTrainedTokenizerBase")
        for thing in _reachable(list(script_variables().values())):
            is_data = _is_a(thing, "DataFrame", "Series", "Bunch", "TextVectorization")
            if isinstance(thing, dict | list | tuple | np.ndarray) and not is_data:
                has_items = getattr(thing, "ndim", 1) == 1 and len(thing) >= _LEAST_WORDS
                is_data = has_items and isinstance(next(iter(thing)), str)
            if is_data or _is_a(thing, *kinds):
                self._things[id(thing)] = thing

    def describe(self, sets: Mapping[str, Samples], surveyed: Fields, folder: Path) -> Fields:
        """Returns the survey's "presentation", and writes the files that it names into `folder`."""
        self.look_around()
        try:
            return self._describe(sets, surveyed, folder)
        except Exception:
            # The script's objects may raise anything, and the model's own inputs can be shown.
            traceback.print_exc(file=sys.stderr)
            return {}

    def _describe(self, sets: Mapping[str, Samples], surveyed: Fields, folder: Path) -> Fields:
        first = {name: samples.x[0] for name, samples in sets.items()}
        columns = surveyed.get("columns", [])
        tables = {name: decoded_table(x, columns) for name, x in first.items() if columns}
        if [column["kind"] for column in columns] == ["text"]:
            title = columns[0]["name"]
            given = {name: [text or "" for text in table[title]] for name, table in tables.items()}
            return _save_texts(Texts(given), folder)
        has_ids = 0 in surveyed.get("id_inputs", [])
        is_whole = has_ids or first["train"].dtype.kind == "i"
        if is_whole and first["train"].ndim == 2 and (texts := self._find_texts(sets)):
            return _save_texts(texts, folder)
        normalizations = list(filter(None, map(_normalization_of, self._things.values())))
        # The training set may be augmented.
        plain = first.get("test", first["train"])
        if not has_ids and (pixels := find_pixels(plain, normalizations)):
            return {"pixels": asdict(pixels)}
        if tables := tables or self._find_tables(first):
            return _save_tables(tables, folder)
        series = None if has_ids else _series_in(first["train"])
        return {"series": series} if series else {}

    def _find_texts(self, sets: Mapping[str, Samples]) -> Texts | None:
        things = list(self._things.values())
        tokenizers = [thing for thing in things if _is_a(thing, "PreTrainedTokenizerBase")]
        found = [from_tokenizer(each, self._tokenized, sets) for each in tokenizers]
        checked = [texts for texts in found if texts and texts.encoder]
        if checked or (len(found) == 1 and found[0]):
            return (checked or found)[0]
        frames = [thing for thing in things if _is_a(thing, "DataFrame")]
        columns = [column for frame in frames for _, column in frame.items()]
        corpora = list(filter(None, map(_texts_in, [*things, *columns])))
        for vocabulary in filter(None, map(_vocabulary_of, things)):
            if texts := from_vocabulary(vocabulary, corpora, sets):
                return texts
        return None

    def _find_tables(self, x: Mapping[str, Array]) -> dict[str, Table]:
        if x["train"].ndim != 2:
            return {}
        tables = []
        for thing in self._things.values():
            if _is_a(thing, "DataFrame") and hasattr(thing, "iloc"):
                tables.append(table_of(thing))
            elif _is_a(thing, "Bunch") and {"data", "feature_names"} <= thing.keys():
                columns = to_array(thing["data"]).T
                tables.append(dict(zip(map(str, thing["feature_names"]), columns, strict=False)))
        return find_columns(x, tables)
