"""--device cuda from the command line, on the GPU that tests/mock_gpu stands in for."""

import json
import os

import deepassay
import keras
import numpy as np
import onnx
import pytest
from campaigns import findings, run, start

MOCK = deepassay.find_program().parents[1] / "tests/mock_gpu"
ON_GPU = os.environ | {"LD_LIBRARY_PATH": str(MOCK)}
pytestmark = pytest.mark.skipif(
    not (MOCK / "libtorch_cuda.so").exists(), reason="this build has the real library"
)

CONVOLUTIONAL = [
    {"conv2d": {"filters": 4, "kernel_size": 5, "strides": 3, "activation": "relu"}},
    {"max_pool2d": 2},
    "flatten",
    {"dropout": 0.1},
    {"dense": {"units": 10, "activation": "softmax"}},
]
RECURRENT = [{"lstm": 8}, {"dense": {"units": 10, "activation": "softmax"}}]


def write_project(folder, digits, layers, shape=(28, 28, 1)):
    for name, rows in (("train", 300), ("test", 100)):
        np.savez(folder / name, x=digits[f"x_{name}"][:rows], y=digits[f"y_{name}"][:rows])
    operators = {"change_label": [90], "add_noise": [50], "change_epochs": [1]}
    project = {
        "model": {"input": shape, "layers": layers},
        "data": {"train": "train.npz", "test": "test.npz"},
        "preprocess": [{"divide": 255}],
        "training": {"epochs": 3, "batch_size": 50, "learning_rate": 0.03, "optimizer": "adam"},
        "mutation": {"instances": 4, "operators": operators},
    }
    (folder / "deepassay.yaml").write_text(json.dumps(project))


def on_gpu(*words, status=0, **variables):
    return run(*words, "--device", "cuda:1", status=status, env=ON_GPU | variables)


def scores(result):
    mutants = [mutant["sets"]["test"] for mutant in result["mutants"]]
    return np.array([result["sets"]["test"]["original"]["values"]] + [m["values"] for m in mutants])


def test_a_campaign_follows_the_cpu_and_does_not_depend_on_jobs(folder, digits):
    write_project(folder, digits, CONVOLUTIONAL)
    alone = on_gpu("mutate", "--jobs", 1)
    assert findings(on_gpu("mutate", "--jobs", 2, "--store", "other")) == findings(alone)
    on_cpu = run("mutate")
    assert on_cpu["instances_reused"] == 0
    assert scores(alone) == pytest.approx(scores(on_cpu), abs=0.021)


def warnings_of(*words):
    process = start(*words, "--device", "cuda:1", env=ON_GPU)
    errors = process.communicate()[1]
    assert process.returncode == 0, errors
    return [line for line in errors.splitlines() if "RNN" in line or "mock" in line]


def test_every_method_runs_on_the_gpu_and_warns_once(folder, digits):
    write_project(folder, digits, CONVOLUTIONAL)
    warning = (
        "warning: LibTorch: the mock's convolution does not have a deterministic implementation"
    )
    for command in (
        "train",
        "mutate --dry-run",
        "mutate --early-stop",
        "metamorphic",
        "localize",
        "generate --evaluations 300 --space explanation",
        "strengthen --evaluations 100",
        "repair --failures test.npz --rounds 2",
    ):
        assert warnings_of(*command.split()) == [warning], command


def test_an_lstm_does_not_warn_of_its_weights(folder, digits):
    write_project(folder, digits, RECURRENT, (28, 28))
    assert warnings_of("mutate", "--operator", "change_label") == []


def test_an_lstm_may_start_from_the_last_output_of_a_gru(folder, digits):
    rows = keras.Input((28, 28))
    state = keras.layers.GRU(4)(rows)
    model = keras.Model(rows, keras.layers.LSTM(4)(rows, initial_state=[state, state]))
    model.save("model.keras")
    x = digits["x_test"][:3].astype(np.float32) / 255
    np.save("x.npy", x)
    on_gpu("predict", "model.keras", "--input", "x.npy", "--output", "y.npy")
    assert np.load("y.npy") == pytest.approx(np.array(model(x)), abs=1e-5)


@pytest.mark.parametrize("operator", ["Gather", "GatherElements", "GatherND"])
@pytest.mark.parametrize("index", [3, -4])
def test_an_index_out_of_range_never_reaches_the_gpu(folder, operator, index):
    attribute = "batch_dims" if operator == "GatherND" else "axis"
    onnx.save(
        onnx.parser.parse_model(f"""
            <ir_version: 8, opset_import: ["" : 17]>
            pick (float[N, 3] x, int64[N, 1] i) => (y) {{ y = {operator} <{attribute} = 1> (x, i) }}
        """),
        "model.onnx",
    )
    np.save("x.npy", np.ones((2, 3), np.float32))
    np.save("i.npy", np.array([[index], [0]]))
    result = on_gpu(
        "predict",
        "model.onnx",
        "--input",
        "x.npy",
        "--input",
        "i.npy",
        "--output",
        "y.npy",
        status=2,
    )
    assert f"the index {index} for an axis of length 3" in result["error"]


@pytest.mark.parametrize(
    ("failure", "told"),
    [
        ("CUDA out of memory. Tried to allocate 2 GiB", "fewer --jobs"),
        ("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling cublasCreate", "fewer --jobs"),
        ("CUDA error: unspecified launch failure\nSearch for it", 'launch failure"; try'),
    ],
)
def test_a_failing_gpu_is_no_outcome_of_a_mutant(folder, digits, failure, told):
    write_project(folder, digits, CONVOLUTIONAL)
    on_gpu("mutate", "--operator", "change_label")
    for command in ("mutate", "localize"):
        assert told in on_gpu(command, status=3, MOCK_GPU_FAILURE=failure)["error"]
    assert findings(on_gpu("mutate")) == findings(on_gpu("mutate", "--store", "other"))


def test_the_error_says_why_there_is_no_gpu(folder, digits):
    write_project(folder, digits, CONVOLUTIONAL)

    def error(device, libraries):
        variables = os.environ | {"LD_LIBRARY_PATH": str(libraries)}
        return run("train", "--device", device, status=2, env=variables)["error"]

    assert "the last CUDA device is cuda:1" in error("cuda:2", MOCK)
    assert "this build has no CUDA" in error("cuda", folder)
    (folder / "libtorch_cuda.so").write_text("cut short")
    assert f"did not load: {folder}/libtorch_cuda.so" in error("cuda", folder)
