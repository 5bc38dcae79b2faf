"""Compares the text features with NLTK's, which DeepAtash uses, on 300 IMDB reviews.

    python bench/text_features.py PROGRAM REVIEWS.csv.gz LEXICON FOLDER

It needs nltk=3.8.1 and nltk_data from conda-forge, which env/peers.yml leaves out for its size.

Positive words agree in all reviews, and negative ones in 296. Verbs differ by 2.1 on a mean of
31.8, with a correlation of 0.983.
"""

import argparse
import csv
import gzip
import json
import re
from pathlib import Path
from statistics import correlation, mean

import nltk
from program import run

# A map has at most 100 cells a side, so each count gets a cell of its own only in shorter reviews.
CELLS = 100
MOST_WORDS = 400


def our_counts(arguments: argparse.Namespace, texts: list[str], feature: str) -> list[int]:
    with (arguments.folder / "reviews.csv").open("w", newline="") as file:
        rows = [(text, row, row % 2) for row, text in enumerate(texts)]
        csv.writer(file).writerows([("text", "row", "label"), *rows])
    embedding = {"embedding": {"input_dim": 50, "output_dim": 2}}
    output = {"dense": {"units": 1, "activation": "sigmoid"}}
    table = {"path": "reviews.csv", "text": "text", "label": "label"}
    project = {
        "model": {"layers": [embedding, "global_avg_pool1d", output]},
        "data": {"train": table, "test": table},
        "preprocess": [{"tokenize": {"length": 10, "words": 50}}],
        "training": {"epochs": 1},
        "generation": {"cells": CELLS, "bounds": {feature: [0, CELLS - 1]}},
    }
    path = arguments.folder / "deepassay.yaml"
    path.write_text(json.dumps(project))
    words = ["-p", path, "--features", f"row,{feature}", "--lexicon", arguments.lexicon]
    cells = run(arguments.program, "map", *words).result["map"]["cells"]
    return [cell["cell"][1] for cell in cells]


def opinion_counts(texts: list[str], listed: Path) -> list[int]:
    known = set(listed.read_text(errors="replace").split())
    stop_words = set(nltk.corpus.stopwords.words("english"))
    lemma = nltk.stem.WordNetLemmatizer().lemmatize
    split = (re.findall("[a-z]+", text.lower()) for text in texts)
    return [
        sum(lemma(each) in known for each in words if each not in stop_words) for words in split
    ]


def verb_counts(texts: list[str]) -> list[int]:
    tagged = (nltk.pos_tag(nltk.word_tokenize(text)) for text in texts)
    return [sum(tag.startswith("VB") for _, tag in pairs) for pairs in tagged]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    for name in ("program", "reviews", "lexicon", "folder"):
        parser.add_argument(name, type=Path)
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    with gzip.open(arguments.reviews, "rt") as file:
        texts = [row["text"] for row in csv.DictReader(file)]
    texts = [text for text in texts if len(text.split()) <= MOST_WORDS][: 3 * CELLS]
    for feature, theirs in {
        "positive": opinion_counts(texts, arguments.lexicon / "positive-words.txt"),
        "negative": opinion_counts(texts, arguments.lexicon / "negative-words.txt"),
        "verbs": verb_counts(texts),
    }.items():
        parts = (texts[first : first + CELLS] for first in range(0, len(texts), CELLS))
        ours = [count for part in parts for count in our_counts(arguments, part, feature)]
        errors = [abs(left - right) for left, right in zip(ours, theirs, strict=True)]
        print(
            f"{feature}: {errors.count(0)} of {len(errors)} equal; means {mean(ours):.1f} and "
            f"{mean(theirs):.1f}; mean error {mean(errors):.2f}; r {correlation(ours, theirs):.3f}"
        )


if __name__ == "__main__":
    main()
