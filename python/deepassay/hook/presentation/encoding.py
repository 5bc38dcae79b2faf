"""Turns texts into a model's inputs, as the script does.

The program also runs this file alone, in the script's Python, so it imports nothing of ours.
"""

import functools
import importlib
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


@dataclass
class WordEncoder:
    """Looks each word up in a vocabulary."""

    vocabulary: dict[str, int]
    width: int
    lower: bool
    #: These regular expressions match what is deleted from a text, and then its words.
    deleted: str
    word: str
    #: Without this id, unknown words are left out.
    unknown: int | None
    padding: int
    pads_before: bool = False
    cuts_before: bool = False

    def encode(self, texts: Sequence[str]) -> list[Array]:
        rows = np.full((len(texts), self.width), self.padding, np.int64)
        for row, text in zip(rows, texts, strict=True):
            kept = re.sub(self.deleted, "", text.lower() if self.lower else text)
            words = re.findall(self.word, kept)
            found = (self.vocabulary.get(word, self.unknown) for word in words)
            ids = [number for number in found if number is not None]
            ids = ids[-self.width :] if self.cuts_before else ids[: self.width]
            first = self.width - len(ids) if self.pads_before else 0
            row[first : first + len(ids)] = ids
        return [rows]


@dataclass
class HuggingFaceEncoder:
    #: The JSON of a tokenizer that pads and cuts to the width of the recorded sets.
    tokenizer: str
    #: For each of the model's first inputs, the part of an encoding that it is, such as "ids".
    parts: list[str]

    @functools.cached_property
    def _loaded(self) -> Any:
        return importlib.import_module("tokenizers").Tokenizer.from_str(self.tokenizer)

    def encode(self, texts: Sequence[str]) -> list[Array]:
        encodings = [self._loaded.encode(text) for text in texts]
        return [np.array([getattr(each, part) for each in encodings]) for part in self.parts]


Encoder = WordEncoder | HuggingFaceEncoder


@functools.cache
def _load(file: str) -> Encoder:
    fields = json.loads(Path(file).read_text(encoding="utf-8"))
    return HuggingFaceEncoder(**fields) if "tokenizer" in fields else WordEncoder(**fields)


def encode(texts: Sequence[str], file: str) -> list[Array]:
    """Applies the encoder that a survey saved in `file`."""
    return _load(file).encode(texts)
