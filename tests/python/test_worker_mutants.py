"""Post-training mutants of a script's own model, compared with the engine's of the same model."""

import json
import shutil
from pathlib import Path

import deepassay
import numpy as np
import pytest
import torch
from conftest import ROOT

from scripts import served_sequences

pytestmark = pytest.mark.usefixtures("preloaded")

#: A mutant of the same name makes the same draws, unless they depend on the weights' layout.
OPERATORS = {
    **{name: {} for name in ("LR", "LD", "LA", "AFR")},
    "WQ": {"values": ["reset_1", "update_1", "forget_1"]},
    **{name: {"values": ["middle"]} for name in ("SC", "SR", "SGF")},
    "GC": {"values": ["reset", "input_last"]},
    "GGF": {"values": ["update_1", "candidate", "cell"]},
}


@pytest.fixture
def test_set(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(ROOT / "tests/python/scripts/served_sequences.py", "train.py")
    x = np.random.default_rng(0).normal(size=(56, 5, 3)).astype(np.float32)
    x[::2, 3:] = 0
    y = x[:, 0, :1] / 4
    np.savez("data.npz", x=x, y=y)
    np.savez("test.npz", x=x[32:], y=y[32:])
    return x[32:], y[32:]


def errors_of_mutants(project):
    result = project.mutate(quick=True, instances=4, allow_weak_original=True, jobs=1)
    return {
        mutant["id"]: mutant["sets"]["test"]["values"]
        for mutant in result["mutants"]
        if mutant["sets"]["test"]["values"]
    }


def project_of(**sections):
    Path("deepassay.yaml").write_text(
        json.dumps({**sections, "mutation": {"operators": OPERATORS}})
    )
    return deepassay.Project.open("deepassay.yaml")


def assert_as_on_the_engine(engine, *arguments):
    expected = errors_of_mutants(engine)
    program = {"script": "train.py", "args": arguments, "engine": "never"}
    served = errors_of_mutants(project_of(program=program))
    assert served.keys() == expected.keys()
    assert len({name.replace("@", ":").partition(":")[0] for name in served}) == len(OPERATORS)
    assert len({round(values[0], 6) for values in served.values()}) > 0.8 * len(served)
    for name, values in served.items():
        assert values == pytest.approx(expected[name], rel=2e-4), name


def test_pytorch_mutants_are_the_engines(test_set):
    torch.manual_seed(0)
    model = served_sequences.torch_network().eval()
    for parameter in model.parameters():
        parameter.data.normal_(0, 0.6)
    torch.save(model.state_dict(), "weights.pt")
    mutation = {"operators": OPERATORS}
    engine = deepassay.Project(model, test=test_set, task="regression", mutation=mutation)
    assert_as_on_the_engine(engine, "torch")


def test_keras_mutants_are_the_engines(test_set):
    model, draws = served_sequences.keras_network(), np.random.default_rng(0)
    model.set_weights([draws.normal(0, 0.6, weight.shape) for weight in model.weights])
    model.compile("sgd", "mse")
    model.save("model.keras")
    assert_as_on_the_engine(project_of(model="model.keras", data={"test": "test.npz"}), "keras")
