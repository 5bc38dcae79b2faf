"""Measures how well `map` finds planted weak slices and changed labels, and what it costs.

    python bench/slices.py PROGRAM table TABLE.csv LABEL_COLUMN
    python bench/slices.py PROGRAM images MNIST
    python bench/slices.py PROGRAM labels MNIST
    python bench/slices.py PROGRAM scale

MNIST is the folder of its idx files. The model of the first two is a command that hands over
answers which we have spoiled, so that the labels stay true and the planted rows are known.

Each plant is a category, or a range of one or two features, among 10,000 test rows. It counts as
found if a listed slice shares at least half of the rows that either has. The other errors are a
real model's own, or as many on random rows. The table's model is a logistic regression that fails
on 15.6% of the Adult census data. That of the images is a dense network that fails on 5.5%, and
this script measures their features by formulas of its own. All settings are the defaults.

docs/measurements.md has the main results. These further ones are from two Zen 3 cores.

    Data    Other errors     Of 50, among the first three  Listed at all
    Table   At random        50                            50
    Table   The model's own  16                            47
    Images  At random        46                            46
    Images  The model's own  45                            45

The table's model has two or three real slices, such as married people and high incomes. With random
errors alone, 2 of 100 runs on the table report a slice, and 1 of 100 on the images.

`labels` trains the demo's network five times on all of MNIST, to an accuracy of 0.967. In three
draws, the first 400 rows of the list have 288, 288 and 289 of the changed labels, and all but four
to six of those with their true label.

`scale` uses a CSV table of a million rows and 50 columns. `check` takes 3.6 s on it, and `map` 9.7
s.
"""

import argparse
import gzip
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import yaml
from program import run
from scipy import ndimage
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier

Array = np.typing.NDArray[Any]
TEST_ROWS = 10_000
PLANTS = 50
NULL_RUNS = 100
# A planted row that the model got right fails with this probability.
SPOILED = 0.3
ANSWERING = """import json, sys
import numpy as np
for one in json.load(open(sys.argv[1]))["sets"]:
    rows = len(np.load(one["x"][0], mmap_mode="r"))
    np.save(one["predictions"], np.resize(np.load("answers.npy"), rows))
"""


@dataclass
class Subject:
    data: dict[str, Any]
    features: pd.DataFrame
    labels: Array
    answers: Array


def read_mnist(folder: Path, part: str) -> tuple[Array, Array]:
    def read(name: str, header: int) -> Array:
        return np.frombuffer(gzip.decompress((folder / name).read_bytes()), np.uint8, offset=header)

    images = read(f"{part}-images-idx3-ubyte.gz", 16).reshape(-1, 28, 28)
    return images, read(f"{part}-labels-idx1-ubyte.gz", 8)


def table_subject(file: Path, label: str, work: Path) -> Subject:
    table = pd.read_csv(file, na_values="?").dropna().sample(frac=1, random_state=0)
    table[:TEST_ROWS].to_csv(work / "test.csv", index=False)
    table[TEST_ROWS:].to_csv(work / "train.csv", index=False)
    x = pd.get_dummies(table.drop(columns=label)).to_numpy(float)
    x = (x - x.mean(0)) / x.std(0)
    y = np.unique(table[label], return_inverse=True)[1]
    model = LogisticRegression().fit(x[TEST_ROWS:], y[TEST_ROWS:])
    train = {"path": str(work / "train.csv"), "label": label}
    return Subject(
        {"train": train, "test": str(work / "test.csv")},
        table[:TEST_ROWS].drop(columns=label),
        y[:TEST_ROWS],
        model.predict(x[:TEST_ROWS]),
    )


def image_features(images: Array, labels: Array) -> pd.DataFrame:
    """These are measured on the pixels and by other formulas than ours, as a user's would be."""
    ink = images >= 128
    rows, columns = np.mgrid[:28, :28]
    weights = images / images.sum((1, 2), keepdims=True)
    down = rows - (weights * rows).sum((1, 2), keepdims=True)
    slant = -(weights * down * columns).sum((1, 2)) / (weights * down**2).sum((1, 2))
    edges = [ndimage.gaussian_gradient_magnitude(one / 255, 0.6).sum() for one in images]
    features = {
        "class": labels.astype(str),
        "slant": slant,
        "ink": ink.sum((1, 2)),
        "weight": images.sum((1, 2)) / np.array(edges),
        "width": ink.any(1).sum(1),
    }
    return pd.DataFrame(features)


def image_subject(mnist: Path, work: Path) -> Subject:
    x, y = (part[:10_000] for part in read_mnist(mnist, "train"))
    test_x, test_y = read_mnist(mnist, "t10k")
    np.savez(work / "train.npz", x=x[:2000], y=y[:2000])
    np.savez(work / "test.npz", x=test_x, y=test_y)
    model = MLPClassifier((64,), early_stopping=True, random_state=0)
    model.fit(x.reshape(len(x), -1) / 255, y)
    return Subject(
        {"train": str(work / "train.npz"), "test": str(work / "test.npz")},
        image_features(test_x, test_y),
        test_y,
        model.predict(test_x.reshape(len(test_x), -1) / 255),
    )


def draw_slice(features: pd.DataFrame, count: int, random: np.random.Generator) -> Array:
    """Draws a category or a range of each of `count` features, until they hold 3 to 10% of rows."""
    while True:
        inside = np.ones(len(features), bool)
        for name in random.choice(features.columns, count, replace=False):
            values = features[name].to_numpy()
            if pd.api.types.is_numeric_dtype(features[name]):
                ends = np.sort(random.uniform(-0.25, 1.25, 2)).clip(0, 1)
                low, high = np.quantile(values, ends)
                inside &= (values >= low) & (values <= high)
            else:
                inside &= values == random.choice(values)
        if 0.03 <= inside.mean() <= 0.1:
            return inside


def spoil(subject: Subject, answers: Array, rows: Array, random: np.random.Generator) -> Array:
    classes = subject.labels.max() + 1
    wrong = (subject.labels + random.integers(1, classes, len(answers))) % classes
    return np.where(rows & (answers == subject.labels), wrong, answers)


def at_random(subject: Subject, random: np.random.Generator) -> Array:
    """Gives as many failures as the model has, on random rows."""
    rows = random.permutation(subject.answers != subject.labels)
    return spoil(subject, subject.labels, rows, random)


def slices_found(program: Path, subject: Subject, answers: Array) -> list[Array]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        np.save(folder / "answers.npy", answers)
        (folder / "answer.py").write_text(ANSWERING)
        command = {"command": [sys.executable, "answer.py", "{job}"], "inputs": ["answers.npy"]}
        project = folder / "deepassay.yaml"
        project.write_text(yaml.safe_dump({"program": command, "data": subject.data}))
        result = run(program, "map", "-p", project, "--jobs", 1).result
        assert result["score"] == np.mean(answers == subject.labels)
        tables = [pd.read_csv(one["rows_file"]) for one in result["slices"]]
        return [np.isin(np.arange(len(answers)), table["row"]) for table in tables]


def measure_plants(program: Path, subject: Subject) -> None:
    def rank_of_plant(seed: int, has_own_errors: bool) -> int | None:
        random = np.random.default_rng(seed)
        planted = draw_slice(subject.features, 1 + seed % 2, random)
        base = subject.answers if has_own_errors else at_random(subject, random)
        answers = spoil(subject, base, planted & (random.random(len(base)) < SPOILED), random)
        for rank, found in enumerate(slices_found(program, subject, answers), 1):
            if 2 * (found & planted).sum() >= (found | planted).sum():
                return rank
        return None

    def has_slice(seed: int) -> bool:
        return bool(slices_found(program, subject, at_random(subject, np.random.default_rng(seed))))

    print(f"The model fails on {np.mean(subject.answers != subject.labels):.1%}.")
    with ThreadPoolExecutor(2) as pool:
        for has_own_errors in (False, True):
            ranks = list(pool.map(rank_of_plant, range(PLANTS), [has_own_errors] * PLANTS))
            first = sum(rank is not None and rank <= 3 for rank in ranks)
            others = "the model's own" if has_own_errors else "random"
            print(f"Beside {others} errors, {first} of {PLANTS} are among the first three.")
            print(f"Their ranks: {Counter(ranks).most_common()}", flush=True)
        alarms = sum(pool.map(has_slice, range(PLANTS, PLANTS + NULL_RUNS)))
        print(f"With random errors alone, {alarms} of {NULL_RUNS} runs report a slice.")


def measure_labels(program: Path, mnist: Path, work: Path) -> None:
    x, y = read_mnist(mnist, "train")
    np.savez(work / "train.npz", x=x, y=y)
    x, y = read_mnist(mnist, "t10k")
    examples = Path(__file__).resolve().parent.parent / "examples"
    project = yaml.safe_load((examples / "digits.yaml").read_text())
    project["data"] = {"train": "train.npz", "test": "test.npz"}
    (work / "deepassay.yaml").write_text(yaml.safe_dump(project))
    for seed, fraction in enumerate((0, 0.03, 0.03, 0.03)):
        random = np.random.default_rng(seed)
        changed = random.choice(len(y), round(fraction * len(y)), replace=False)
        labels = y.copy()
        labels[changed] = (y[changed] + random.integers(1, 10, len(changed))) % 10
        np.savez(work / "test.npz", x=x, y=labels)
        result = run(program, "map", "-p", work / "deepassay.yaml", "--instances", 5).result
        first = result["doubtful_labels"][: len(y) // 25]
        listed = [one for one in first if one["row"] in changed]
        right = sum(one["suggested"] == y[one["row"]] for one in listed)
        review = result["label_review"]
        print(
            f"{len(listed)} of {len(changed)} changed labels are in the first {len(first)} rows, "
            f"{right} with the true one. Listed: {review['doubted']}; sure: {review['sure']}, "
            f"against {review['sure_by_chance']:.0f} by chance; accuracy {result['score']}."
        )


def measure_scale(program: Path, work: Path) -> None:
    random = np.random.default_rng(0)
    for name, rows in (("train", 50_000), ("test", 1_000_000)):
        table = pd.DataFrame(random.normal(size=(rows, 45)).round(3)).add_prefix("number_")
        for index in range(4):
            table[f"kind_{index}"] = random.choice(list("abcdefgh"), rows)
        noise = np.where((table["number_5"] > 1) & (table["kind_0"] < "c"), 4, 0.3)
        table["label"] = (table.iloc[:, :5].sum(axis=1) > noise * random.normal(size=rows)) * 1
        table.to_csv(work / f"{name}.csv", index=False)
    layers = [{"dense": {"units": 32, "activation": "relu"}}]
    layers.append({"dense": {"units": 2, "activation": "softmax"}})
    project = work / "deepassay.yaml"
    data = {"train": {"path": "train.csv", "label": "label"}, "test": "test.csv"}
    training = {"epochs": 2, "batch_size": 128, "optimizer": "adam"}
    project.write_text(
        yaml.safe_dump({"model": {"layers": layers}, "data": data, "training": training})
    )
    for command in ("check", "map", "check", "map"):
        done = run(program, command, "-p", project)
        print(f"{command}: {done.seconds:.1f} s, {done.peak_megabytes:.0f} MB", flush=True)
    print([one["description"] for one in done.result["slices"]])


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("program", type=Path)
    parser.add_argument("part", choices=["table", "images", "labels", "scale"])
    parser.add_argument("source", type=Path, nargs="?")
    parser.add_argument("label", nargs="?")
    arguments = parser.parse_args()
    program = arguments.program
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        if arguments.part == "table":
            measure_plants(program, table_subject(arguments.source, arguments.label, work))
        elif arguments.part == "images":
            measure_plants(program, image_subject(arguments.source, work))
        elif arguments.part == "labels":
            measure_labels(program, arguments.source, work)
        else:
            measure_scale(program, work)


if __name__ == "__main__":
    main()
