"""The frameworks load what `repair` writes, and score it as it says."""

import deepassay
import numpy as np
import pytest
import torch
from scipy import stats
from scripts.blobs import blobs
from test_export import CASES
from torch import nn

TEST = blobs(300, 1)


def repaired(model, folder, **sections):
    """Of a model that is not trained yet."""
    x, y = blobs(100, 2)
    np.savez(folder / "failures.npz", x=x, y=y)
    training = {"epochs": 8, "optimizer": "adam", "learning_rate": 0.02}
    project = deepassay.Project(
        model, train=blobs(300, 0), test=TEST, folder=folder, training=training, **sections
    )
    result = project.repair(failures=folder / "failures.npz")
    assert result["repaired"]["test_accuracy"] > result["before"]["test_accuracy"] + 0.1
    return result


def accuracy(outputs):
    return np.mean(np.argmax(outputs, 1) == TEST[1])


@pytest.mark.parametrize("package", ["keras", "tf_keras"])
@pytest.mark.parametrize("ending", [".keras", ".h5"])
def test_keras_loads_it(package, ending, tmp_path):
    keras = pytest.importorskip(package)
    keras.utils.set_random_seed(0)
    layers = keras.layers
    recurrent = [layers.Reshape((3, 2)), layers.Bidirectional(layers.GRU(4))]
    model = keras.Sequential(
        [keras.Input((6,)), *recurrent, layers.BatchNormalization(), layers.Dense(3, "softmax")]
    )
    model.compile("adam", "sparse_categorical_crossentropy")
    model.save(tmp_path / f"mine{ending}")
    result = repaired(tmp_path / f"mine{ending}", tmp_path)
    assert result["model_file"].endswith(ending)
    loaded = keras.models.load_model(result["model_file"])
    assert accuracy(loaded(TEST[0])) == pytest.approx(result["repaired"]["test_accuracy"])


def small_network():
    torch.manual_seed(0)
    return nn.Sequential(nn.Linear(6, 8), nn.BatchNorm1d(8), nn.ReLU(), nn.Linear(8, 3)).eval()


def test_onnx_runtime_loads_it(tmp_path):
    import onnxruntime

    path = tmp_path / "mine.onnx"
    batch = {"input_names": ["x"], "dynamic_axes": {"x": {0: "rows"}}}
    torch.onnx.export(small_network(), (torch.tensor(TEST[0]),), path, dynamo=False, **batch)
    result = repaired(path, tmp_path)
    outputs = onnxruntime.InferenceSession(result["model_file"]).run(None, {"x": TEST[0]})[0]
    assert accuracy(outputs) == pytest.approx(result["repaired"]["test_accuracy"])


def test_layers_that_are_left_out_keep_their_statistics(tmp_path):
    model = small_network()
    state = torch.load(repaired(model, tmp_path, repair={"layers": ["3"]})["model_file"])
    changed = [key for key, old in model.state_dict().items() if not torch.equal(old, state[key])]
    assert changed == ["3.weight", "3.bias"]


def test_pytorch_loads_it_and_scipy_agrees_on_the_change(tmp_path):
    model = small_network()
    before = model(torch.tensor(TEST[0])).argmax(1).numpy() == TEST[1]
    result = repaired(model, tmp_path)
    model.load_state_dict(torch.load(result["model_file"], weights_only=True))
    after = model(torch.tensor(TEST[0])).argmax(1).numpy() == TEST[1]
    fixed, broken = np.sum(after > before), np.sum(after < before)
    change = result["repaired"]["test_change"]
    assert (change["fixed"], change["broken"]) == (fixed, broken)
    assert change["p"] == pytest.approx(stats.binomtest(fixed, fixed + broken).pvalue, abs=0)


@pytest.mark.parametrize("case", ["resnet", "recurrent", "transformer", "arithmetic"])
def test_a_state_dict_gives_our_outputs(case, tmp_path):
    torch.manual_seed(0)
    model, x = CASES[case]()
    y = np.arange(8) % 2
    np.savez(
        tmp_path / "new.npz",
        x=np.concatenate([x[:, ::-1], x[:, ::-1] + (x[:, ::-1] == 1)]),
        y=np.r_[y, 1 - y],
    )
    project = deepassay.Project(model, train=(x, y), test=(x, y), folder=tmp_path)
    before = project.predict(x).ravel()
    result = project.repair(failures=tmp_path / "new.npz", epochs=2, learning_rate=0.001)
    model.load_state_dict(torch.load(result["model_file"], weights_only=True))
    ours = deepassay.program.predict(result["model_file"].replace(".pt", ".json"), x).ravel()
    assert np.abs(ours - before).max() > 1e-3
    np.testing.assert_allclose(model.eval()(torch.tensor(x)).detach().ravel(), ours, atol=1e-4)


def test_a_second_repair_gives_a_state_dict_too(tmp_path):
    first = repaired(small_network(), tmp_path)["model_file"]
    project = deepassay.Project(
        first.replace(".pt", ".json"), train=blobs(300, 0), test=TEST, folder=tmp_path / "second"
    )
    state = torch.load(project.repair(failures=tmp_path / "failures.npz")["model_file"])
    assert state.keys() == torch.load(first).keys()
