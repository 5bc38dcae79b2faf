"""Finds the texts behind rows of token ids, and an encoder that gives those rows again."""

import itertools
import re
import string
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from deepassay.arrays import Array
from deepassay.hook.presentation.encoding import Encoder, HuggingFaceEncoder, WordEncoder
from deepassay.hook.samples import Samples

#: An encoder must repeat this fraction of the rows. A decoded text may split in another way.
_LEAST_AGREEMENT = 0.95
_CHECKED_ROWS = 200
#: A rule of splitting is tried on this many texts, before it is applied to all.
_TRIED_TEXTS = 8
#: What the usual rules delete, and what they then take for a word. The second and the third are
#: those of Keras' TextVectorization and of its older Tokenizer.
_SPLITTING_RULES = (
    ("$^", r"\S+"),
    (f"[{re.escape(string.punctuation)}]", r"\S+"),
    ("$^", "[^" + re.escape(string.punctuation.replace("'", "")) + r" \t\n]+"),
    ("$^", r"\w+"),
    ("$^", r"\w+|[^\w\s]"),
    ("$^", r"[A-Za-z]+"),
    ("$^", r"[A-Za-z']+"),
    ("$^", r"[A-Za-z0-9']+"),
)


@dataclass
class Texts:
    of_set: dict[str, list[str]]
    #: Without an encoder the texts can be shown, but not changed.
    encoder: Encoder | None = None


def without_padding(ids: Any, padding: int | None) -> bytes:
    """The hook pads uneven batches with zeros, after the script's own padding."""
    row = np.trim_zeros(np.asarray(ids, np.int64), "b")
    return (row if padding is None else row[row != padding]).tobytes()


def _decoded(tokenizer: Any, ids: Array) -> str:
    hidden = set(tokenizer.all_special_ids) - {tokenizer.unk_token_id}
    kept = [number for number in np.trim_zeros(ids, "b").tolist() if number not in hidden]
    return str(tokenizer.decode(kept))


def _padded_copy(tokenizer: Any, width: int) -> str:
    backend = tokenizer.backend_tokenizer
    copy = type(backend).from_str(backend.to_str())
    copy.enable_truncation(width, direction=tokenizer.truncation_side)
    copy.enable_padding(
        length=width, pad_id=tokenizer.pad_token_id or 0, direction=tokenizer.padding_side
    )
    return str(copy.to_str())


def _agreement(made: Array, recorded: Array, padding: int | None) -> float:
    ours, own = ([without_padding(row, padding) for row in rows] for rows in (made, recorded))
    return sum(map(bytes.__eq__, ours, own)) / len(own)


def _checked_encoder(tokenizer: Any, texts: Sequence[str], x: Sequence[Array]) -> Encoder | None:
    """Returns nothing unless the tokenizer turns the texts into all inputs of that width."""
    if not hasattr(tokenizer, "backend_tokenizer"):
        return None
    every = HuggingFaceEncoder(
        _padded_copy(tokenizer, x[0].shape[1]), ["ids", "attention_mask", "type_ids"]
    )
    made = dict(zip(every.parts, every.encode(texts[:_CHECKED_ROWS]), strict=True))
    parts = []
    for recorded in itertools.takewhile(lambda part: part.shape == x[0].shape, x):
        agreements = {
            part: _agreement(
                rows, recorded[:_CHECKED_ROWS], tokenizer.pad_token_id if part == "ids" else None
            )
            for part, rows in made.items()
        }
        parts.append(max(agreements, key=agreements.__getitem__))
        if agreements[parts[-1]] < _LEAST_AGREEMENT:
            return None
    return HuggingFaceEncoder(every.tokenizer, parts) if parts[0] == "ids" else None


def from_tokenizer(
    tokenizer: Any, seen: Mapping[bytes, str], sets: Mapping[str, Samples]
) -> Texts | None:
    """`seen` has the texts that it was given, by their ids. Any other row is decoded."""
    ids = {name: samples.x[0].astype(np.int64) for name, samples in sets.items()}
    if any(rows.min() < 0 or rows.max() >= len(tokenizer) for rows in ids.values()):
        return None
    texts = {
        name: [
            seen.get(without_padding(row, tokenizer.pad_token_id)) or _decoded(tokenizer, row)
            for row in rows
        ]
        for name, rows in ids.items()
    }
    return Texts(texts, _checked_encoder(tokenizer, texts["train"], sets["train"].x))


def _word_encoders(vocabulary: dict[str, int], width: int) -> Iterator[WordEncoder]:
    def ids_named(pattern: str) -> list[int]:
        marked = rf"[<\[_]+({pattern})\w*[>\]_]+"
        return [number for word, number in vocabulary.items() if re.fullmatch(marked, word.lower())]

    unknowns = dict.fromkeys([*ids_named("unk|oov"), None, 0, 1])
    paddings = dict.fromkeys([*ids_named("pad"), 0])
    either = (False, True)
    choices = itertools.product((True, False), _SPLITTING_RULES, unknowns, paddings, either, either)
    for lower, (deleted, word), unknown, padding, pads_before, cuts_before in choices:
        yield WordEncoder(
            vocabulary, width, lower, deleted, word, unknown, padding, pads_before, cuts_before
        )


def from_vocabulary(
    vocabulary: dict[str, int], corpora: Sequence[Sequence[str]], sets: Mapping[str, Samples]
) -> Texts | None:
    """Returns nothing unless every row is the encoding of a text that the script holds.

    The vocabulary alone would not do, since scripts shift its ids and the words would be wrong.
    """
    keys = {
        name: [row.tobytes() for row in samples.x[0].astype(np.int64)]
        for name, samples in sets.items()
    }
    wanted = set(itertools.chain(*keys.values()))

    def by_key(encoder: WordEncoder, texts: Sequence[str]) -> dict[bytes, str]:
        rows = encoder.encode(texts)[0]
        return {row.tobytes(): text for row, text in zip(rows, texts, strict=True)}

    for encoder in _word_encoders(vocabulary, sets["train"].x[0].shape[1]):
        found: dict[bytes, str] = {}
        for corpus in corpora:
            tried = by_key(encoder, corpus[:_TRIED_TEXTS])
            if len(wanted & tried.keys()) > len(tried) / 2:
                found.update(by_key(encoder, corpus))
        if wanted <= found.keys():
            return Texts({name: [found[key] for key in own] for name, own in keys.items()}, encoder)
    return None


def from_words(words: Sequence[str], ids: Mapping[str, Array]) -> Texts:
    """The ids are indices of `words`, and 0 pads. The encoder leaves out any other word."""
    texts = {
        name: [" ".join(words[index] for index in row if index) for row in rows.astype(np.int64)]
        for name, rows in ids.items()
    }
    vocabulary = {word: index for index, word in enumerate(words) if index}
    encoder = WordEncoder(vocabulary, ids["train"].shape[1], False, *_SPLITTING_RULES[0], None, 0)
    return Texts(texts, encoder)
