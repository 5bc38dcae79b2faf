"""Collects what a script makes its inputs from, and describes it for a survey."""

import contextlib
import functools
import json
import sys
import traceback
from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from deepassay.arrays import Array, to_array
from deepassay.hook.patching import Function, Patches, after_import
from deepassay.hook.places import script_variables
from deepassay.hook.presentation.columns import Table, decoded_table, find_columns, table_of
from deepassay.hook.presentation.objects import (
    find_sources,
    is_a,
    normalization_of,
    texts_in,
    vocabulary_of,
)
from deepassay.hook.presentation.pixels import find_pixels
from deepassay.hook.presentation.rows import with_unread_columns
from deepassay.hook.presentation.texts import (
    Texts,
    from_tokenizer,
    from_vocabulary,
    from_words,
    without_padding,
)
from deepassay.hook.samples import Samples

Fields = dict[str, Any]
#: Writes a value under a name, and returns the name of its file.
Save = Callable[[str, object], str]

_LEAST_STEPS = 4
#: A script may keep many slices of one table, and each try reads a whole one.
_MOST_TRACED_FRAMES = 4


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


@contextlib.contextmanager
def _unless_it_fails() -> Iterator[None]:
    """The script's objects may raise anything. The model's own inputs can still be shown."""
    try:
        yield
    except Exception:
        traceback.print_exc(file=sys.stderr)


def _save(folder: Path, prefix: str, name: str, value: object) -> str:
    path = folder / f"{prefix}{name}.json"
    path.write_text(json.dumps(value, ensure_ascii=False), encoding="utf-8", errors="replace")
    return path.name


def _save_tables(tables: Mapping[str, Table], save: Save) -> Fields:
    def cell(value: Any) -> str:
        if isinstance(value, str) or value is None:
            return value or ""
        return np.format_float_positional(value, trim="-") if np.isfinite(value) else ""

    files = {}
    for name, table in tables.items():
        columns = [[title, list(map(cell, values))] for title, values in table.items()]
        files[name] = save(f"{name}.table", columns)
    return {"tables": files}


def _save_texts(texts: Texts, save: Save) -> Fields:
    files = {name: save(f"{name}.texts", own) for name, own in texts.of_set.items()}
    if texts.encoder is None:
        return {"texts": files}
    return {"texts": files, "encoder": save("encoder", asdict(texts.encoder))}


class Sources:
    """Outside a survey it does nothing."""

    def __init__(self, is_survey: bool) -> None:
        self._is_survey = is_survey
        #: These objects are kept, since the functions that hold them may end before the survey.
        self._things: dict[int, Any] = {}
        #: Each DataFrame had these columns at first. Later ones may hold the model's own answers.
        self._first_columns: dict[int, list[Any]] = {}
        #: The texts that Hugging Face's tokenizers got, by the ids that they made of them.
        self._tokenized: dict[bytes, str] = {}
        #: An adapter sets these if the model takes strings, which it recorded as indices of words.
        self.words: list[str] = []
        if is_survey:
            after_import("transformers.tokenization_utils_base", self._watch_tokenizers)

    def _watch_tokenizers(self, module: ModuleType) -> None:
        Patches().wrap(module.PreTrainedTokenizerBase, "__call__", self._tokenize)

    def _tokenize(self, original: Function, tokenizer: Any, *args: Any, **kwargs: Any) -> Any:
        encoded = original(tokenizer, *args, **kwargs)
        self._things[id(tokenizer)] = tokenizer
        named = {**kwargs, **dict(zip(("text", "text_pair"), args, strict=False))}
        given, pair = named.get("text"), named.get("text_pair")
        texts = [given] if isinstance(given, str) else texts_in(given)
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
        with _unless_it_fails():
            found = find_sources(list(script_variables().values()))
            self._things.update((id(thing), thing) for thing in found)
            for frame in self._frames():
                self._first_columns.setdefault(id(frame), list(frame.columns))

    def describe(
        self, sets: Mapping[str, Samples], surveyed: Fields, folder: Path, prefix: str
    ) -> Fields:
        """Returns the survey's "presentation". The files that it names are written into `folder`,
        and start with `prefix`.
        """
        self.look_around()
        with _unless_it_fails():
            return self._describe(sets, surveyed, functools.partial(_save, folder, prefix))
        return {}

    def _describe(self, sets: Mapping[str, Samples], surveyed: Fields, save: Save) -> Fields:
        first = {name: samples.x[0] for name, samples in sets.items()}
        columns = surveyed.get("columns", [])
        tables = {name: decoded_table(x, columns) for name, x in first.items() if columns}
        if [column["kind"] for column in columns] == ["text"]:
            title = columns[0]["name"]
            given = {name: [text or "" for text in table[title]] for name, table in tables.items()}
            return _save_texts(Texts(given), save)
        if self.words:
            return {**_save_texts(from_words(self.words, first), save), "known_words_only": True}
        has_ids = 0 in surveyed.get("id_inputs", [])
        is_whole = has_ids or first["train"].dtype.kind == "i"
        if is_whole and first["train"].ndim == 2 and (texts := self._find_texts(sets)):
            return _save_texts(texts, save)
        normalizations = list(filter(None, map(normalization_of, self._things.values())))
        # The training set may be augmented.
        plain = first.get("test", first["train"])
        if not has_ids and (pixels := find_pixels(plain, normalizations)):
            return {"pixels": asdict(pixels)}
        if tables := tables or self._find_tables(first):
            return _save_tables(self._traced(tables), save)
        series = None if has_ids else _series_in(first["train"])
        return {"series": series} if series else {}

    def _find_texts(self, sets: Mapping[str, Samples]) -> Texts | None:
        things = list(self._things.values())
        tokenizers = [thing for thing in things if is_a(thing, "PreTrainedTokenizerBase")]
        found = [from_tokenizer(each, self._tokenized, sets) for each in tokenizers]
        checked = [texts for texts in found if texts and texts.encoder]
        if checked or (len(found) == 1 and found[0]):
            return (checked or found)[0]
        frames = [thing for thing in things if is_a(thing, "DataFrame")]
        columns = [column for frame in frames for _, column in frame.items()]
        corpora = list(filter(None, map(texts_in, [*things, *columns])))
        for vocabulary in filter(None, map(vocabulary_of, things)):
            if texts := from_vocabulary(vocabulary, corpora, sets):
                return texts
        return None

    def _frames(self) -> list[Any]:
        things = self._things.values()
        return [thing for thing in things if is_a(thing, "DataFrame") and hasattr(thing, "iloc")]

    def _traced(self, tables: dict[str, Table]) -> dict[str, Table]:
        """Tries the DataFrames that share a column with the sets, those with most others first."""
        known = set(tables["train"])
        frames = []
        for frame in self._frames():
            names = [name for name in frame.columns if name in self._first_columns[id(frame)]]
            if len(frame) > 0 and frame.columns.is_unique and known & set(map(str, names)):
                frames.append((len(set(map(str, names)) - known), frame[names]))
        with _unless_it_fails():
            for _, frame in sorted(frames, key=lambda each: -each[0])[:_MOST_TRACED_FRAMES]:
                index = frame.index.map(str).to_numpy(object)
                if joined := with_unread_columns(tables, table_of(frame), index):
                    return joined
        return tables

    def _find_tables(self, x: Mapping[str, Array]) -> dict[str, Table]:
        if x["train"].ndim != 2:
            return {}
        tables = list(map(table_of, self._frames()))
        for thing in self._things.values():
            if is_a(thing, "Bunch") and {"data", "feature_names"} <= thing.keys():
                columns = to_array(thing["data"]).T
                tables.append(dict(zip(map(str, thing["feature_names"]), columns, strict=False)))
        return find_columns(x, tables)
