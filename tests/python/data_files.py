"""Shows the tests what deepassay makes of data files."""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np
from campaigns import run

KEEPING = """import json, shutil, sys
import numpy as np
job = json.load(open(sys.argv[1]))
shutil.copy(job["train"]["y"], f"{sys.argv[2]}/y.npy")
for one in job["sets"]:
    shutil.copy(one["x"][0], f"{sys.argv[2]}/{one['name']}.npy")
    np.save(one["predictions"], np.zeros(len(np.load(one["x"][0], mmap_mode="r")), int))
"""


def write_data_project(train, test=None, **sections):
    project = {
        "model": {"layers": ["flatten", {"dense": 2}]},
        "data": {"train": train, "test": test or train},
    }
    Path("deepassay.yaml").write_text(json.dumps(project | sections))


def as_read(train, test=None, **sections):
    """Returns the inputs `train` and `test`, and the labels `y`, as a command gets them."""
    Path("keep.py").write_text(KEEPING)
    with tempfile.TemporaryDirectory() as kept:
        command = {"command": [sys.executable, "keep.py", "{job}", kept], "writable": [kept]}
        project = {"program": command, "data": {"train": train, "test": test or train}}
        Path("deepassay.yaml").write_text(json.dumps(project | sections))
        run("train", "--instances", 1)
        return {file.stem: np.load(file) for file in Path(kept).iterdir()}


def refusal(train, test=None, **sections):
    write_data_project(train, test, **sections)
    return run("check", status=2)["error"]


def save_linear_model(weights, shape, path="model.onnx"):
    """Saves a classifier of flattened samples, whose `weights` are [values, classes]."""
    import onnx
    from onnx import helper, numpy_helper

    nodes = [
        helper.make_node("Flatten", ["x"], ["flat"]),
        helper.make_node("MatMul", ["flat", "weight"], ["logits"]),
        helper.make_node("Softmax", ["logits"], ["y"]),
    ]
    graph = helper.make_graph(
        nodes,
        "linear",
        [helper.make_tensor_value_info("x", 1, ["n", *shape])],
        [helper.make_tensor_value_info("y", 1, ["n", weights.shape[1]])],
        [numpy_helper.from_array(weights.astype("f"), "weight")],
    )
    opsets = [helper.make_opsetid("", 13)]
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=8), path)
