"""Projects for the example scripts that were not written with metamorphic testing in mind."""

import gzip
import json
import shutil
import sys
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

SCRIPTS = Path(__file__).parents[1] / "examples/scripts"
MNIST_ROWS = {"train": 6000, "test": 1000}


def _declaring(train: str, test: str, rate: str) -> dict[str, Any]:
    return {
        "metamorphic": {"files": {"train": train, "test": test}, "intent": {"learning_rate": rate}}
    }


_PROJECTS: dict[str, dict[str, Any]] = {
    "keras_mnist": _declaring("mnist.npz", "mnist.npz", "constant"),
    "keras_imdb": _declaring("train.csv.gz", "test.csv.gz", "constant"),
    "keras_custom_layer": _declaring("mnist.npz", "mnist.npz", "constant"),
    "pytorch_mnist": _declaring("mnist.npz", "mnist.npz", "decaying"),
    "svm_digits": {},
    "nearest_mean": {
        "program": {"command": [sys.executable, "nearest_mean.py", "{job}"]},
        "data": {
            name: {"path": "mnist.npz", "x": f"x_{name}", "y": f"y_{name}"} for name in MNIST_ROWS
        },
    },
}


def _mnist(folder: Path) -> dict[str, NDArray[np.uint8]]:
    def values(name: str, header_bytes: int) -> NDArray[np.uint8]:
        content = gzip.decompress((folder / f"{name}-ubyte.gz").read_bytes())
        return np.frombuffer(content, np.uint8, offset=header_bytes)

    arrays = {}
    for (name, rows), prefix in zip(MNIST_ROWS.items(), ("train", "t10k"), strict=True):
        arrays[f"x_{name}"] = values(f"{prefix}-images-idx3", 16).reshape(-1, 28, 28)[:rows]
        arrays[f"y_{name}"] = values(f"{prefix}-labels-idx1", 8)[:rows]
    return arrays


def write_projects(data: Path, work: Path) -> list[Path]:
    """Returns their folders."""
    for name, fields in _PROJECTS.items():
        folder = work / name
        folder.mkdir(parents=True, exist_ok=True)
        shutil.copy(SCRIPTS / f"{name}.py", folder)
        project = json.dumps({"program": {"script": f"{name}.py"}} | fields)
        (folder / "deepassay.yaml").write_text(project)
        if "mnist.npz" in project:
            np.savez(folder / "mnist.npz", allow_pickle=False, **_mnist(data / "mnist"))
        for source in data.glob("imdb/*.csv.gz") if "csv.gz" in project else ():
            shutil.copyfile(source, folder / source.name)
    return [work / name for name in _PROJECTS]
