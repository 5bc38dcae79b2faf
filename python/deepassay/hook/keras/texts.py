"""Strings as rows of word ids and back, since the recorded sets hold only numbers."""

import json
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from deepassay.arrays import Array
from deepassay.model_file import UnsupportedError

#: The rest of a longer text counts as its last word, so nothing is lost.
_MOST_WORDS = 256
_FILE = "words.json"


def strings_in(part: Any) -> Array | None:
    """Returns an input as an array of `str`, or None if it holds numbers."""
    kind = getattr(part, "dtype", None)
    if getattr(kind, "kind", "") not in ("O", "S", "U") and getattr(kind, "name", "") != "string":
        return None
    if hasattr(part, "ragged_rank"):
        raise UnsupportedError("its model takes ragged inputs; pad them to one length")
    values = np.asarray(part, object)
    if not values.size or not isinstance(values.flat[0], str | bytes):
        return None
    texts = [
        text.decode("utf-8", "surrogateescape") if isinstance(text, bytes) else str(text)
        for text in values.flat
    ]
    return np.array(texts, object).reshape(values.shape)


class Vocabulary:
    """Numbers the words between spaces as they turn up. The id 0 is padding."""

    def __init__(self) -> None:
        self.words = [""]
        self._ids: dict[str, int] = {}
        #: For each input, None if it holds numbers, or else its ids a row and its samples' shape.
        self._forms: list[tuple[int, list[int]] | None] | None = None

    @property
    def inputs(self) -> list[int]:
        """The positions of the inputs that are strings."""
        return [index for index, form in enumerate(self._forms or []) if form]

    def measure(self, batches: Iterable[Sequence[Any]]) -> None:
        """Fixes the rows' widths by the first data that it is given, which are for training."""
        if self._forms is not None:
            return
        self._forms = []
        for parts in zip(*batches, strict=True):
            if (first := strings_in(parts[0])) is None:
                self._forms.append(None)
                continue
            width = first.size // len(first)
            if width == 1:
                found = (own for part in parts if (own := strings_in(part)) is not None)
                texts = (text for own in found for text in own.flat)
                width = min(_MOST_WORDS, 1 + max(text.count(" ") for text in texts))
            self._forms.append((width, list(first.shape[1:])))

    def encode(self, index: int, strings: Array) -> Array:
        form = self._forms[index] if self._forms and index in self.inputs else None
        if form is None:
            raise UnsupportedError("it gives strings to a model that was trained on numbers")
        ids = np.zeros((len(strings), form[0]), np.int32)
        for row, cells in zip(ids, strings.reshape(len(strings), -1), strict=True):
            words = cells[0].split(" ", form[0] - 1) if len(cells) == 1 else cells
            row[: len(words)] = [self._id_of(word) for word in words]
        return ids

    def _id_of(self, word: str) -> int:
        if word not in self._ids:
            self._ids[word] = len(self.words)
            self.words.append(word)
        return self._ids[word]

    def _texts(self, ids: Array) -> list[str]:
        return [" ".join(self.words[int(word)] for word in row if word) for row in ids]

    def decode(self, index: int, ids: Array) -> Any:
        """Returns an input as the model takes it."""
        form = self._forms[index] if self._forms and index in self.inputs else None
        if form is None:
            return ids
        texts = self._texts(ids.reshape(len(ids) * int(np.prod(form[1])), -1))
        encoded = [text.encode("utf-8", "surrogateescape") for text in texts]
        return sys.modules["tensorflow"].constant(encoded, shape=[len(ids), *form[1]])

    def save(self, folder: Path) -> None:
        if self.inputs:
            saved = {"words": self.words, "forms": self._forms}
            (folder / _FILE).write_text(json.dumps(saved), encoding="utf-8")

    def load(self, folder: Path) -> None:
        self._forms = []
        if (folder / _FILE).exists():
            saved = json.loads((folder / _FILE).read_text(encoding="utf-8"))
            self.words, self._forms = saved["words"], saved["forms"]
            self._ids = {word: number for number, word in enumerate(self.words) if number}


#: A process runs one script, and all of its sets must use the same ids.
VOCABULARY = Vocabulary()
