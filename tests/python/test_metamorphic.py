import json
import subprocess
import sys
from pathlib import Path

import deepassay
import numpy as np
import pytest

pytestmark = pytest.mark.usefixtures("preloaded")

INTENT = {
    "standardizes_each_input": True,
    "l2_penalty": 1e-3,
    "learning_rate": "decaying",
    "architecture": {"parameters": 19738, "shortcuts": 1},
}


def checks(script, arguments, section, **options):
    project = {"program": {"script": script, "args": arguments}, "metamorphic": section}
    Path("deepassay.yaml").write_text(json.dumps(project))
    try:
        result = deepassay.Project.open().metamorphic(**options)
    except deepassay.GateFailedError as failure:
        result = failure.result
    return {row["name"]: row for row in result.table()}


def having(found, verdict):
    return [name for name, check in found.items() if check["verdict"] == verdict]


def torch_checks(digits, *faults, **options):
    for name, rows in (("a", slice(300)), ("b", slice(300, 600)), ("test", slice(800, 1000))):
        np.savez(f"{name}.npz", x=digits["x_train"][rows], y=digits["y_train"][rows])
    files = {"train": ["a.npz", "b.npz"], "test": "test.npz"}
    section = {"files": files, "intent": INTENT, "parts": 2}
    return checks("torch_faults.py", faults, section, **options)


def test_a_clean_pytorch_script_passes(folder, digits):
    found = torch_checks(digits)
    assert having(found, "fail") + having(found, "inconclusive") == []
    assert len(having(found, "pass")) == 15
    assert found["penalty"]["factor"] == pytest.approx(2e-3, rel=1e-4)


def test_each_fault_of_a_pytorch_script_fails_its_own_check(folder, digits):
    faults = ["one_file", "leak", "sign", "rises", "unused", "subtracts", "no_eval", "unscaled"]
    found = torch_checks(digits, *faults, skip="normalize")
    assert having(found, "pass") == [
        "determinism",
        "test_labels",
        "loss_function",
        "optimizer_step",
        "learns",
        "repeatable",
    ]
    assert having(found, "inconclusive") == []
    assert found["training_data"]["without_influence"] == ["b.npz"]
    assert found["gradients"]["without_gradient"] == ["1.forgotten.weight", "1.forgotten.bias"]
    assert "It is subtracted in 1." in found["architecture"]["reason"]
    assert "away from 0" in found["penalty"]["reason"]


def test_without_determinism_influence_is_not_judged(folder, digits):
    found = torch_checks(digits, "clock", check=["determinism", "training_data"])
    assert [check["verdict"] for check in found.values()] == ["fail", "inconclusive"]


@pytest.mark.parametrize("keras", ["keras3", "keras2"])
def test_the_penalty_and_rate_of_a_keras_script(folder, keras):
    intent = {"l2_penalty": 0.1, "learning_rate": "decaying"}
    names = ["penalty", "learning_rate", "gradients", "learns", "batch_mates"]
    found = checks("keras_fit.py", [keras, "warm_up"], {"intent": intent}, check=names)
    assert having(found, "fail") == ["learning_rate"]
    assert len(having(found, "pass")) == 4
    intent["warm_up"] = 2
    found = checks("keras_fit.py", [keras, "warm_up"], {"intent": intent}, check="learning_rate")
    assert having(found, "pass") == ["learning_rate"]


def test_the_svm_relations(folder):
    subprocess.run([sys.executable, "svm_tables.py", "--write"], check=True)
    section = {"files": {"train": "train.csv", "test": "test.csv"}}
    names = ["test_labels", "svm_features", "svm_rows", "svm_shift", "svm_linearity"]
    found = checks("svm_tables.py", ["--kernel", "linear"], section, full=True, check=names)
    assert having(found, "not_applicable") == ["svm_shift"]
    assert len(having(found, "pass")) == 4

    script = Path("svm_tables.py")
    script.write_text(script.read_text().replace("test[:, 64]", "test[:, 63]"))
    found = checks("svm_tables.py", [], section, full=True, check=names)
    assert having(found, "fail") == ["test_labels", "svm_features", "svm_shift"]


def test_a_validation_set_and_classes_numbered_as_they_come_raise_no_alarm(folder):
    subprocess.run([sys.executable, "svm_tables.py", "--write"], check=True)
    files = {
        "train": {"path": "train.csv", "rows": [300, 1437]},
        "test": {"path": "train.csv", "rows": [0, 300]},
    }
    names = ["training_data", "test_data", "test_labels"]
    found = checks("svm_splits.py", [], {"files": files}, check=names)
    assert having(found, "pass") == names
    assert found["training_data"]["without_influence"] == ["rows 1152 to 1436 of train.csv"]
    found = checks("svm_splits.py", ["validates_last"], {"files": files}, check="test_labels")
    assert having(found, "inconclusive") == ["test_labels"]


@pytest.mark.parametrize(("arguments", "verdict"), [([], "pass"), (["unscaled"], "fail")])
def test_a_soft_target_on_small_images_of_bytes_in_a_table(folder, arguments, verdict):
    subprocess.run([sys.executable, "svm_tables.py", "--write"], check=True)
    section = {
        "files": {"train": "train.csv", "test": "test.csv"},
        "intent": {"standardizes_each_input": True, "l2_penalty": 1e-5},
    }
    found = checks("torch_tags.py", arguments, section, check=["learns", "penalty", "scale"])
    assert having(found, "pass")[:2] == ["penalty", "learns"]
    assert found["scale"]["verdict"] == verdict
