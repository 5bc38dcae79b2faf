"""Trains LeNet-5 on MNIST many times in Keras, and as often from its saved file in deepassay.

python bench/retraining.py PROGRAM MNIST_FOLDER

Each training has one epoch. docs/measurements.md has the results, with Keras 3.15.
"""

import argparse
import gzip
import json
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import keras
import numpy as np

EPOCHS, BATCH_SIZE = 1, 64
FILES = {
    name: {"x": f"{stem}-images-idx3-ubyte.gz", "y": f"{stem}-labels-idx1-ubyte.gz"}
    for name, stem in (("train", "train"), ("test", "t10k"))
}


def read_set(folder: Path, name: str) -> tuple[Any, Any]:
    def read(key: str, header: int) -> Any:
        content = gzip.decompress((folder / FILES[name][key]).read_bytes())
        return np.frombuffer(content, np.uint8, offset=header)

    return read("x", 16).reshape(-1, 28, 28, 1) / np.float32(255), read("y", 8)


def lenet5() -> Any:
    layers = keras.layers
    model = keras.Sequential([keras.Input((28, 28, 1))])
    for filters in (6, 16):
        model.add(layers.Conv2D(filters, 5, activation="relu"))
        model.add(layers.MaxPooling2D())
    model.add(layers.Flatten())
    for units, activation in ((120, "relu"), (84, "relu"), (10, "softmax")):
        model.add(layers.Dense(units, activation=activation))
    model.compile("adam", "sparse_categorical_crossentropy", steps_per_execution=64)
    return model


def in_keras(folder: Path, runs: int, saved: Path) -> list[float]:
    train, (images, labels) = read_set(folder, "train"), read_set(folder, "test")
    accuracies = []
    for seed in range(runs):
        keras.utils.set_random_seed(seed)
        model = lenet5()
        model.fit(*train, epochs=EPOCHS, batch_size=BATCH_SIZE, verbose=0)
        accuracies.append(float((model(images).numpy().argmax(1) == labels).mean()))
    model.save(saved)
    return accuracies


def in_deepassay(program: Path, folder: Path, runs: int, saved: Path) -> list[float]:
    data = {name: {k: str(folder / f) for k, f in files.items()} for name, files in FILES.items()}
    project = {"model": str(saved), "data": data, "preprocess": [{"divide": 255}]}
    file = saved.with_name("deepassay.yaml")
    file.write_text(
        json.dumps(project | {"training": {"epochs": EPOCHS, "batch_size": BATCH_SIZE}})
    )
    command = [str(program), "train", "--instances", str(runs), "--json", "--project", str(file)]
    return [run["metric"] for run in json.loads(subprocess.check_output(command))["instances"]]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("program", type=Path)
    parser.add_argument("mnist", type=Path)
    parser.add_argument("--runs", type=int, default=20)
    arguments = parser.parse_args()
    folder = arguments.mnist.resolve()
    with tempfile.TemporaryDirectory() as scratch:
        saved = Path(scratch) / "lenet5.keras"
        theirs = in_keras(folder, arguments.runs, saved)
        ours = in_deepassay(arguments.program, folder, arguments.runs, saved)
    for name, values in (("Keras", theirs), ("deepassay", ours)):
        print(f"{name}: {100 * np.mean(values):.2f}% ± {100 * np.std(values, ddof=1):.2f}")


if __name__ == "__main__":
    main()
