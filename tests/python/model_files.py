"""Small projects around a model file, for the tests of retraining."""

import json
import subprocess
from pathlib import Path

import deepassay
import numpy as np

ROWS, BATCH, EPOCHS = 12, 4, 3
X = np.random.default_rng(0).normal(size=(ROWS, 4)).astype("float32")
Y = np.random.default_rng(2).normal(size=(ROWS, 2)).astype("float32")


def run(*arguments, status=0):
    done = subprocess.run(
        [deepassay.find_program(), *arguments], capture_output=True, text=True, check=False
    )
    assert done.returncode == status, done.stderr
    return done


def write_project(model, x, y, **training):
    """It goes on from the file's weights, with the rows in their order."""
    np.savez("data.npz", x=x, y=y)
    usual = {"epochs": EPOCHS, "batch_size": BATCH, "shuffle": False, "start": "file"}
    project = {
        "model": model,
        "data": {"train": "data.npz", "test": "data.npz"},
        "task": "classification" if y.dtype.kind == "i" else "regression",
        "training": usual | training,
    }
    Path("deepassay.yaml").write_text(json.dumps(project))


def retrain():
    """Saves the instance as trained.json."""
    return json.loads(run("train", "--instances", "1", "--save", "trained.json", "--json").stdout)


def outputs_of(model, x):
    np.save("x.npy", x)
    run("predict", model, "--input", "x.npy", "--output", "y.npy")
    return np.load("y.npy")
