"""The benchmark's campaign on LeNet-5, described once for deepassay and for the peers."""

import gzip
import json
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from networks import NETWORKS, Network

LENET = NETWORKS["lenet5"]
FIRST_DENSE = 5

#: By operator. Some are plain to see, and some next to harmless.
MUTATIONS: dict[str, Any] = {
    "change_label": [3, 55],
    "delete_training_data": [50],
    "change_learning_rate": [0.0003],
    "change_epochs": [1],
    "remove_bias": {"layers": "dense"},
}
MODELS = [
    "original",
    "control",
    "change_label:3",
    "change_label:55",
    "delete_training_data:50",
    "change_learning_rate:0.0003",
    "change_epochs:1",
    "remove_bias@dense",
]


@dataclass(frozen=True)
class Training:
    x: Any
    y: Any
    network: Network = field(default=LENET)
    epochs: int = 2
    learning_rate: float = 0.001


def mutated(training: Training, model: str, seed: int) -> Training:
    """As deepassay's operators define the faults."""
    random = np.random.default_rng(seed)
    operator, _, value = model.partition(":")
    classes = [np.flatnonzero(training.y == label) for label in range(10)]
    if operator == "change_label":
        largest = max(classes, key=len)
        rows = random.choice(largest, int(len(largest) * float(value) / 100), replace=False)
        labels = training.y.copy()
        labels[rows] = (labels[rows] + random.integers(1, 10, len(rows))) % 10
        return replace(training, y=labels)
    if operator == "delete_training_data":
        kept = [random.permutation(rows)[int(len(rows) * float(value) / 100) :] for rows in classes]
        rows = np.sort(np.concatenate(kept))
        return replace(training, x=training.x[rows], y=training.y[rows])
    if operator == "change_learning_rate":
        return replace(training, learning_rate=float(value))
    if operator == "change_epochs":
        return replace(training, epochs=int(value))
    if operator == "remove_bias@dense":
        layers = list(LENET.layers)
        layers[FIRST_DENSE] = "dense", layers[FIRST_DENSE][1] | {"use_bias": False}
        return replace(training, network=replace(LENET, layers=layers))
    return training


def read_idx(path: Path, header: int) -> Any:
    return np.frombuffer(gzip.decompress(path.read_bytes()), np.uint8, offset=header)


def write_data(mnist: Path, folder: Path, rows: dict[str, int]) -> None:
    """The first rows of each of MNIST's sets, as train.npz and test.npz."""
    for name, stem in (("train", "train"), ("test", "t10k")):
        x = read_idx(mnist / f"{stem}-images-idx3-ubyte.gz", 16).reshape(-1, 28, 28, 1)
        y = read_idx(mnist / f"{stem}-labels-idx1-ubyte.gz", 8)
        np.savez(folder / f"{name}.npz", x=x[: rows[name]], y=y[: rows[name]])


def write_project(folder: Path, operators: dict[str, Any], instances: int) -> Path:
    project = {
        "model": {"input": [28, 28, 1], "layers": LENET.listed_layers()},
        "data": {"train": "train.npz", "test": "test.npz"},
        "preprocess": [{"divide": 255}],
        "training": {
            "epochs": Training.epochs,
            "batch_size": LENET.batch_size,
            "optimizer": "adam",
        },
        "mutation": {"instances": instances, "operators": operators},
    }
    path = folder / "deepassay.yaml"
    path.write_text(json.dumps(project))
    return path
