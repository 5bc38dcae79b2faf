"""A project names the user's script, and the engine's copy of it is only a cache."""

import re
from pathlib import Path

import deepassay
import numpy as np
import pytest
from campaigns import run, start
from scripts.blobs import blobs

pytestmark = pytest.mark.usefixtures("preloaded")

LOOP = """
import os, numpy as np, torch
from torch.utils.data import DataLoader, TensorDataset
from sizes import WIDTH

def rows(name, **options):
    arrays = np.load(name)
    pair = torch.tensor(arrays["x"]), torch.tensor(arrays["y"])
    return DataLoader(TensorDataset(*pair), 30, **options)

model = torch.nn.Sequential(
    torch.nn.Linear(6, WIDTH),
    torch.nn.BatchNorm1d(WIDTH),
    torch.nn.ReLU(),
    torch.nn.Linear(WIDTH, 3),
)
optimizer = torch.optim.SGD(model.parameters(), lr=0.1, momentum=0.9)
train = rows("train.npz", shuffle=True)
for epoch in range(int(os.environ.get("ROUNDS", 4))):
    for x, y in train:
        optimizer.zero_grad()
        loss = torch.nn.functional.cross_entropy(model(x), y)
        loss.backward()
        optimizer.step()
model.eval()
with torch.no_grad():
    for x, y in rows("test.npz"):
        model(x)
"""


@pytest.fixture
def script(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, rows, seed in (("train", 300, 0), ("test", 150, 1)):
        x, y = blobs(rows, seed)
        np.savez(name, x=x, y=y)
    Path("sizes.py").write_text("WIDTH = 8\n")
    Path("train.py").write_text(LOOP)
    return Path("train.py")


def test_the_copy_follows_the_script_and_all_that_it_reads(script, monkeypatch):
    # Its first bias cancels out in the batch norm, which is no reason to fall back.
    assert run("init", "--from-script", script)["route"] == "engine"
    assert not list(Path().glob("*-captured"))
    first = run("train")
    assert (first["subject"]["trainer"], first["subject"]["program"]) == ("engine", "train.py")
    assert (first["instances_trained"], first["subject"]["model_file"]) == (0, None)
    assert first["mean"]["metric"] > 0.7

    Path("sizes.py").write_text("WIDTH = 9\n")
    assert run("train")["subject"]["parameters"] > first["subject"]["parameters"]
    monkeypatch.setenv("ROUNDS", "2")
    assert run("train")["subject"]["training"]["epochs"] == 2
    monkeypatch.setenv("UNREAD", "1")
    assert "running" not in start("train").communicate()[1]
    x, y = blobs(300, 0)
    np.savez("train", x=x, y=np.random.default_rng(0).permutation(y))
    assert run("train", "--instances", 10)["mean"]["metric"] < 0.65

    script.write_text(LOOP.replace("optimizer.step()", ""))
    assert "step" in run("run", status=2)["error"]


def test_a_script_that_ends_elsewhere_than_the_engine_runs_itself(script):
    # The first steps agree, and the hook has no rule for this.
    later = "(loss + (epoch > 1) * model[3].weight.square().sum()).backward()"
    script.write_text(LOOP.replace("loss.backward()", later))
    result = run("init", "--from-script", script)
    assert result["route"] == "program"
    assert "the script ends with a test" in result["not_carried_over"][-1]
    assert run("train")["subject"]["trainer"] == "script"


def test_metamorphic_runs_the_script_and_reports_what_the_hook_saw(script):
    script.write_text(LOOP.replace("model(x), y)", "model(x).softmax(1), y)"))
    line = LOOP[: LOOP.index("loss = ")].count("\n") + 1
    assert run("init", "--from-script", script)["faults"][0]["line"] == line
    result = run("metamorphic", "--check", "loss_function,optimizer_step,test_data", status=1)
    assert result["subject"]["trainer"] == "script"
    checks = {check["name"]: check for check in result["checks"]}
    assert {name: check["verdict"] for name, check in checks.items()} == {
        "loss_function": "fail",
        "optimizer_step": "pass",
        "test_data": "pass",
    }
    assert checks["loss_function"]["reason"].startswith(f"train.py:{line}: ")
    gates = run("run", "--only", "map", status=1)["gates"]
    assert [gate["name"] for gate in gates if gate["verdict"] == "fail"] == ["loss_function"]


def test_init_again_keeps_what_the_user_added(script):
    script.write_text(
        "import numpy as np\n"
        "from sklearn.linear_model import RidgeClassifier\n"
        "a, b = np.load('train.npz'), np.load('test.npz')\n"
        "RidgeClassifier().fit(a['x'], a['y']).score(b['x'], b['y'])\n"
    )
    project = Path("deepassay.yaml")
    own = "# Agreed with QA.\ngates: {metric: 0.9}  # not lower\n"
    before = "program: {script: train.py, timeout: 90, args: [old]}\n" + own
    project.write_text(before)
    with pytest.raises(deepassay.InputError, match="--force"):
        deepassay.run("init", from_script=script)
    run("init", "--from-script", script, "--force")
    text = project.read_text()
    assert text.endswith(own)
    assert "timeout: 90" in text
    assert "old" not in text
    assert Path("deepassay.yaml.old").read_text() == before
    run("init", "--from-script", script, "--force")
    assert project.read_text() == text
    assert not Path("deepassay.yaml.old2").exists()

    run("init", "--train", "train.npz", "--test", "test.npz", "--force")
    assert project.read_text().endswith(own)
    project.write_text(re.sub(r"epochs: \d+", "epochs: 3", project.read_text()))
    run("init", "--train", "train.npz", "--test", "test.npz", "--force")
    subject = run("train")["subject"]
    assert (subject["program"], subject["training"]["epochs"]) == (None, 3)
    assert "would be lost" in run("init", "-p", script, "--force", status=2)["error"]
    project.write_text("gates:\n\tmetric: 0.9\n")
    assert "tab" in run("init", "--from-script", script, "--force", status=2)["error"]
