import gc
import gzip
import os
import shutil
import sys
import tempfile
from pathlib import Path

import deepassay
import numpy as np
import preloaded_python
import pytest

ROOT = Path(__file__).parents[2]
os.environ["DEEPASSAY_PYTHON"] = sys.executable

pytest.register_assert_rewrite("diagnoses")

# A framework's import makes a million lasting objects, which frequent collections would all visit.
gc.set_threshold(200_000)


def pytest_unconfigure():
    """Python's last collections then pass over those objects too."""
    gc.freeze()


@pytest.fixture(scope="session")
def digits():
    path = deepassay.find_program().parents[1] / "share/deepassay/mnist_5k.csv.gz"
    with gzip.open(path) as file:
        table = np.loadtxt(file, delimiter=",", dtype=np.uint8)
    np.random.default_rng(0).shuffle(table)
    x, y = table[:, :-1].reshape(-1, 28, 28), table[:, -1]
    return {"x_train": x[:1000], "y_train": y[:1000], "x_test": x[-300:], "y_test": y[-300:]}


@pytest.fixture(scope="session")
def preloaded_interpreter():
    # The path of a socket must be short, which those of pytest need not be.
    with tempfile.TemporaryDirectory() as folder, preloaded_python.serving(Path(folder)) as python:
        yield python


@pytest.fixture
def preloaded(preloaded_interpreter, monkeypatch):
    """Scripts run in a Python that has their framework imported already."""
    monkeypatch.setenv("DEEPASSAY_PYTHON", str(preloaded_interpreter))


@pytest.fixture
def real_python(preloaded, monkeypatch):
    """Undoes `preloaded` for one test, whose scripts then start exactly as a user's do."""
    monkeypatch.setenv("DEEPASSAY_PYTHON", sys.executable)


@pytest.fixture
def folder(tmp_path, monkeypatch, digits):
    """The current folder, with the example scripts, those of the tests, and mnist.npz."""
    for scripts in (ROOT / "examples/scripts", ROOT / "tests/python/scripts"):
        shutil.copytree(scripts, tmp_path, dirs_exist_ok=True)
    np.savez(tmp_path / "mnist.npz", **digits)
    monkeypatch.chdir(tmp_path)
    return tmp_path
