"""Methods that question the script's own model, compared with the engine and with PyTorch."""

import copy
import json
from pathlib import Path

import deepassay
import numpy as np
import pytest
import safetensors.torch
import torch
from conftest import ROOT

from scripts import torch_served

pytestmark = pytest.mark.usefixtures("preloaded")


def as_program(*arguments, **sections):
    script = {"script": "torch_served.py", "args": arguments, "engine": "never"}
    Path("deepassay.yaml").write_text(json.dumps({"program": script, **sections}))
    return deepassay.Project.open("deepassay.yaml")


@pytest.fixture(scope="module")
def place(tmp_path_factory, digits):
    """The tests share a store, so that the script is surveyed and trained once."""
    folder = tmp_path_factory.mktemp("served")
    np.savez(folder / "mnist.npz", **digits)
    script = (ROOT / "tests/python/scripts/torch_served.py").read_text()
    (folder / "torch_served.py").write_text(script)
    return folder


@pytest.fixture
def trained(place, monkeypatch):
    monkeypatch.chdir(place)
    # A job trains on one thread, and more would round differently.
    torch.set_num_threads(1)
    return torch_served.train()


def accuracy(model, x, y):
    with torch.no_grad():
        return float((model(x).argmax(1) == y).float().mean())


def test_localize_finds_what_the_engine_finds(trained, tmp_path):
    test = [part.numpy() for part in torch_served.digits("test", 200)]
    engine = deepassay.Project(trained, test=test, folder=tmp_path).localize(jobs=1)
    served = as_program().localize(jobs=2)
    assert served["subject"]["trainer"] == "script"
    assert served["model"]["layers"] == engine["model"]["layers"]
    assert served["model"]["confusion"] == engine["model"]["confusion"]
    for own, other in zip(served["suspects"], engine["suspects"], strict=True):
        assert own == pytest.approx(other, rel=1e-2)
    assert served["silencing"] == engine["silencing"]
    assert served["synthesis"]["predictions"] == engine["synthesis"]["predictions"]
    assert served["synthesis"]["mean_l1"] == pytest.approx(engine["synthesis"]["mean_l1"], rel=1e-2)


def test_quick_mutants_edit_the_scripts_weights(trained):
    frozen = {"neurons_freezing": {"values": [0.25], "layers": ["stem"]}}
    result = as_program(mutation={"operators": frozen}).mutate(quick=True, instances=8)
    without_one_filter = []
    for index in range(4):
        model = copy.deepcopy(trained)
        model.stem.weight.data[index] = model.stem.bias.data[index] = 0
        without_one_filter.append(round(accuracy(model, *torch_served.digits("test", 200)), 3))
    drawn = {round(value, 3) for value in result["mutants"][0]["sets"]["test"]["values"]}
    assert len(drawn) > 1
    assert drawn <= set(without_one_filter)


@pytest.mark.parametrize("layers", ["all", "hidden"])
def test_the_repaired_weights_load_as_the_result_says(trained, layers):
    x, y = torch_served.digits("train", 1000)
    np.savez("failures.npz", x=x[600:], y=y[600:])
    options = {"layers": layers, "learning_rate": 0.003, "rounds": 2}
    result = as_program().repair(failures="failures.npz", **options)
    model = torch_served.Network().eval()
    exec(result["loading"], {"model": model, "safetensors": safetensors})
    test = torch_served.digits("test", 200)
    assert accuracy(trained, *test) == pytest.approx(result["before"]["test_accuracy"])
    assert accuracy(model, *test) == pytest.approx(result["repaired"]["test_accuracy"])
    assert result["repaired"]["held_out_accuracy"] > 0
    old = trained.state_dict()
    changed = {
        key.partition(".")[0]
        for key, value in model.state_dict().items()
        if not torch.allclose(value, old[key], atol=1e-4)
    }
    assert changed == (
        {"hidden"} if layers == "hidden" else {"stem", "block", "norm", "hidden", "head"}
    )


def test_state_outside_the_weights_comes_back_by_training_again(place, monkeypatch):
    monkeypatch.chdir(place)
    x, y = torch_served.digits("test", 200)
    loss = torch.nn.functional.cross_entropy(torch_served.train(is_annealed=True)(x), y)
    assert as_program("annealed").localize()["loss"] == pytest.approx(loss.item(), rel=1e-2)
