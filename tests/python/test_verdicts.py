"""Verdicts that need Python: its API's exceptions, and a script's identical instances."""

import json
import sys
from pathlib import Path

import deepassay
import pytest
from scripts.blobs import blobs

FIXED_START = """
import numpy as np, torch
from torch.utils.data import DataLoader, TensorDataset
r = np.random.default_rng(0)
def sample(n):
    y = np.arange(n) % 3
    return torch.tensor(r.normal(size=(n, 3)) + 3 * np.eye(3)[y]).float(), torch.tensor(y)
(x, y), (x_test, y_test) = sample(90), sample(60)
model = torch.nn.Linear(3, 3)
for parameter in model.parameters():
    torch.nn.init.zeros_(parameter)
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
for epoch in range(5):
    for inputs, labels in DataLoader(TensorDataset(x, y), batch_size=30):
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(model(inputs), labels).backward()
        optimizer.step()
model.eval()
with torch.no_grad():
    for inputs, labels in DataLoader(TensorDataset(x_test, y_test), batch_size=30):
        print(torch.nn.functional.cross_entropy(model(inputs), labels))
"""


def test_a_failed_metamorphic_check_raises():
    project = deepassay.Project(
        [{"dense": 3}],
        train=blobs(200, 0),
        test=blobs(100, 1),
        training={"epochs": 2, "learning_rate": 0.03},
        metamorphic={"intent": {"l2_penalty": True}},
    )
    with pytest.raises(deepassay.GateFailedError, match=r"^penalty: ") as failure:
        project.metamorphic(check="penalty")
    assert failure.value.result["counts"]["fail"] == 1
    assert project.metamorphic(check="determinism")["counts"]["pass"] == 1


def test_a_script_whose_originals_are_identical_gets_no_verdict(tmp_path):
    Path(tmp_path, "train.py").write_text(FIXED_START)
    content = {
        "program": {"script": "train.py", "python": sys.executable},
        "mutation": {"instances": 2, "operators": {"change_label": [95]}},
    }
    Path(tmp_path, "deepassay.yaml").write_text(json.dumps(content))
    with pytest.raises(deepassay.RunError, match=r"originals are identical.*deterministic: true"):
        deepassay.Project.open(tmp_path / "deepassay.yaml").mutate()
