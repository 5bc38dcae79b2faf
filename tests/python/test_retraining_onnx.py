"""Retraining an ONNX file ends with the weights that PyTorch's training gives, or is refused."""

import copy
import json
import zipfile
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from model_files import BATCH, EPOCHS, ROWS, X, Y, outputs_of, retrain, run, write_project
from onnx import helper, numpy_helper
from torch import nn

ORACLES = Path(__file__).parents[1] / "oracles"
STEPS = np.random.default_rng(1).normal(size=(ROWS, 3, 4)).astype("float32")
SGD = {"optimizer": "sgd", "learning_rate": 0.05, "loss": "mse"}
EXPORTS = {
    "eval": {},
    "training": {"do_constant_folding": False, "training": torch.onnx.TrainingMode.TRAINING},
}


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    torch.manual_seed(0)


class Network(nn.Module):
    def __init__(self, function, buffers=None, **parts):
        super().__init__()
        self.function = function
        self.head = nn.Linear(4, 2)
        for name, part in parts.items():
            setattr(self, name, part)
        for name, values in (buffers or {}).items():
            self.register_buffer(name, values)

    def forward(self, x):
        return self.head(self.function(self, x).mean(1))


def export(model, mode):
    sample = (torch.tensor(STEPS[:1]),)
    torch.onnx.export(copy.deepcopy(model), sample, "model.onnx", dynamo=False, **EXPORTS[mode])


def parameters_in(file):
    return json.loads(run("check", file, "--json").stdout)["model"]["parameters"]


def retrained_as():
    run("convert", "model.onnx", "--output", "converted.json")
    return " ".join(json.loads(Path("converted.json").read_text()).get("retrained_as", []))


def assert_retrains_as(model, **training):
    optimizer = torch.optim.SGD(model.parameters(), SGD["learning_rate"])
    x, y = torch.tensor(STEPS), torch.tensor(Y)
    for rows in list(torch.arange(ROWS).split(BATCH)) * EPOCHS:
        optimizer.zero_grad()
        nn.functional.mse_loss(model(x[rows]), y[rows]).backward()
        optimizer.step()
    run("convert", "model.onnx", "--output", "converted.json")
    write_project("converted.json", STEPS, Y, **SGD, **training)
    retrain()
    np.testing.assert_allclose(outputs_of("trained.json", STEPS), model(x).detach(), atol=2e-5)


def called_twice():
    block = nn.Sequential(nn.Linear(4, 4), nn.LayerNorm(4), nn.PReLU())
    return Network(lambda self, x: self.block(self.block(x)), block=block)


def copied_layers():
    layer = nn.TransformerEncoderLayer(4, 2, 6, dropout=0, batch_first=True)
    return Network(lambda self, x: self.encoder(x), encoder=nn.TransformerEncoder(layer, 2))


def without_scales():
    norm = nn.LayerNorm(4, elementwise_affine=False)
    return Network(lambda self, x: self.norm(self.groups(x)), norm=norm, groups=nn.GroupNorm(1, 3))


@pytest.mark.parametrize("mode", EXPORTS)
@pytest.mark.parametrize("make", [called_twice, copied_layers, without_scales])
def test_each_parameter_is_trained_once(make, mode):
    model = make()
    export(model, mode)
    assert parameters_in("model.onnx") == sum(part.numel() for part in model.parameters())
    assert_retrains_as(model)


@pytest.mark.parametrize("mode", EXPORTS)
def test_a_fourier_basis_and_a_plain_tensor_stay_fixed(mode):
    basis = torch.fft.fft(torch.eye(4)).real
    plain = torch.randn(4, 4)
    model = Network(
        lambda self, x: self.first(x) @ self.basis @ plain, {"basis": basis}, first=nn.Linear(4, 4)
    )
    export(model, mode)
    assert_retrains_as(model)


def test_freeze_must_say_whether_a_named_matrix_was_learned():
    model = Network(lambda self, x: x @ self.projection, {"projection": torch.randn(4, 4)})
    export(model, "eval")
    write_project("model.onnx", STEPS, Y, **SGD)
    assert "set 'freeze: [MatMul]' if it is fixed" in run("train", status=2).stderr
    assert_retrains_as(model, freeze=["MatMul"])


def test_a_named_matrix_with_a_bias_is_learned():
    parts = {"w": nn.Parameter(torch.randn(4, 4)), "b": nn.Parameter(torch.randn(4))}
    model = Network(lambda self, x: x @ self.w + self.b, **parts)
    export(model, "eval")
    assert_retrains_as(model)


@pytest.mark.parametrize("mode", EXPORTS)
def test_a_tie_that_cannot_be_kept_stops_retraining(mode):
    model = Network(lambda self, x: self.encode(x) @ self.encode.weight, encode=nn.Linear(4, 3))
    export(model, mode)
    write_project("model.onnx", STEPS, Y, **SGD)
    assert "set 'leave_out: [tied_weights]'" in run("train", status=2).stderr


def test_the_newer_exporters_records_tell_parameters_buffers_and_folds():
    with zipfile.ZipFile(ORACLES / "models/onnx_training.zip") as archive:
        archive.extractall()
    arrays = np.load("arrays.npz")
    write_project("model.onnx", arrays["x"], arrays["y"], **SGD)
    retrain()
    np.testing.assert_allclose(
        outputs_of("trained.json", arrays["x"]), arrays["trained"], atol=2e-5
    )
    assert "batch normalisation" not in retrained_as()
    Path("folded.onnx").replace("model.onnx")
    assert "lacks the batch normalisation" in retrained_as()


def handmade(*nodes):
    weights = numpy_helper.from_array(np.linspace(-3, 3, 8, dtype="float32").reshape(4, 2), "w")
    x, y = (
        helper.make_tensor_value_info(name, 1, ["n", size]) for name, size in (("x", 4), ("y", 2))
    )
    graph = helper.make_graph([helper.make_node(*node) for node in nodes], "g", [x], [y], [weights])
    opsets = [helper.make_opsetid("", 13)]
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=8), "model.onnx")


def test_dropout_without_a_training_mode_is_the_identity():
    handmade(("MatMul", ["x", "w"], ["y"]))
    write_project("model.onnx", X, Y, **SGD)
    plain = retrain()["instances"][0]["curve"]
    handmade(("Dropout", ["x"], ["kept"]), ("MatMul", ["kept", "w"], ["y"]))
    assert retrain()["instances"][0]["curve"] == plain
    assert "switched off" in retrained_as()


def test_two_softmaxes_are_both_applied_and_pointed_out():
    handmade(("MatMul", ["x", "w"], ["z"]), ("Softmax", ["z"], ["p"]), ("Softmax", ["p"], ["y"]))
    labels = Y.argmax(1)
    write_project("model.onnx", X, labels)
    done = run("check", "--json")
    expected = onnxruntime.InferenceSession("model.onnx").run(None, {"x": X})[0]
    loss = json.loads(done.stdout)["sets"]["test"]["model_file"]["loss"]
    assert loss == pytest.approx(-np.log(expected[np.arange(ROWS), labels]).mean(), rel=1e-5)
    assert "a softmax to the result of another" in done.stderr
