"""The command `diagnose`, from its arguments to its files."""

import json
from pathlib import Path

import deepassay
import pytest
from campaigns import run, start

pytestmark = pytest.mark.usefixtures("folder", "preloaded")

SCRIPT = """import sys, torch
from blobs import blobs
from torch import nn
from torch.utils.data import DataLoader, TensorDataset
train, test = (TensorDataset(*map(torch.tensor, blobs(300, seed))) for seed in (0, 1))
model = nn.Sequential(nn.Linear(6, 16), nn.ReLU(), nn.Linear(16, 3))
optimizer = torch.optim.Adam(model.parameters(), lr=float(sys.argv[1]))
loader = DataLoader(train, 20, shuffle=True)
for epoch in range(3):
    for x, y in loader:
        optimizer.zero_grad()
        nn.functional.{loss}(model(x), y).backward()  # [a] {{b}} <i>
        optimizer.step()
with torch.no_grad():
    print(sum(int((model(x).argmax(1) == y).sum()) for x, y in DataLoader(test, 50)))
"""


def write(loss="cross_entropy", name="train.py"):
    Path(name).write_text(SCRIPT.format(loss=loss))


def test_a_fault_is_named_with_its_line_and_its_fix_is_confirmed():
    write("nll_loss", "my train.py")
    text = Path("my train.py").read_text()
    result = run("diagnose", "my train.py", "--budget", "10m", status=1, passed_on=["0.01"])
    (finding,) = result["findings"]
    assert (result["verdict"], finding["level"], finding["check"]) == (
        "fail",
        "fault",
        "last_activation",
    )
    assert (finding["file"], finding["line"]) == ("my train.py", 12)
    assert finding["fix"]["confirmed"]
    assert finding["fix"]["after"] > 0.8 > finding["fix"]["before"]
    assert Path("my train.py").read_text() == text
    assert "&lt;i&gt;" in Path("deepassay-out/diagnosis.html").read_text()

    (sarif,) = json.loads(Path("deepassay-out/diagnosis.sarif").read_text())["runs"]
    (entry,) = sarif["results"]
    assert entry["level"] == "error"
    assert entry["ruleId"] in [rule["id"] for rule in sarif["tool"]["driver"]["rules"]]
    assert entry["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "my%20train.py"},
        "region": {"startLine": 12},
    }


def test_a_search_finds_the_rate_and_uses_a_projects_engine():
    write()
    project = {"program": {"script": "train.py", "args": ["1e-6"], "engine": "auto"}}
    Path("deepassay.yaml").write_text(json.dumps({**project, "diagnose": {"budget": "10m"}}))
    with pytest.raises(deepassay.GateFailedError, match=r"train\.py:7") as failure:
        deepassay.Project.open().diagnose(jobs=1)
    (finding,) = failure.value.result["findings"]
    assert finding["check"] == "learning"
    assert "raise the learning rate" in finding["fix"]["description"]
    assert (finding["fix"]["confirmed"], finding["fix"]["trainer"]) == (True, "engine")


def test_a_correct_script_passes_without_a_further_training():
    write()
    result = deepassay.diagnose("train.py", "0.04")
    assert (result["verdict"], result["findings"], result["trainings"]) == ("pass", [], 0)
    assert (result["steps"], result["scored_on"]) == (45, "test")


def test_the_first_steps_suffice_and_a_project_can_ignore_a_check():
    write("nll_loss")
    early = run("diagnose", "--module", "train", "--steps", 5, status=1, passed_on=["0.01"])
    assert (early["steps"], early["complete"], early["trainings"]) == (5, False, 0)
    project = {"program": {"script": "train.py", "args": ["0.01"]}}
    project["diagnose"] = {"ignore": ["last_activation"], "steps": 5}
    Path("deepassay.yaml").write_text(json.dumps(project))
    assert run("diagnose")["ignored"] == ["last_activation"]


def test_a_fault_fails_a_run():
    write("nll_loss")
    project = {"program": {"script": "train.py", "args": ["0.01"]}, "diagnose": {"budget": 0}}
    Path("deepassay.yaml").write_text(json.dumps(project))
    result = run("run", "--only", "diagnose", status=1)
    assert [(each["kind"], each["line"]) for each in result["findings"]] == [("diagnosis", 12)]


def test_a_test_set_that_stops_the_training_is_proved_by_further_runs():
    result = run("diagnose", "torch_decides.py", status=1, passed_on=["stops", "last"])
    assert [(each["check"], each["code"]) for each in result["findings"]] == [
        ("test_data", "break")
    ]


def test_a_loop_with_a_gradient_tape_is_checked_and_mended():
    result = run("diagnose", "keras_tape.py", "--budget", "10m", status=1, passed_on=["logits"])
    (fault,) = [each for each in result["findings"] if each["level"] == "fault"]
    assert (fault["check"], fault["fix"]["confirmed"]) == ("last_activation", True)
    assert "Dense(3" in fault["code"]


def test_the_data_of_a_scikit_learn_script_are_checked():
    Path("train.py").write_text(
        "from blobs import blobs\n"
        "from sklearn import linear_model, model_selection, preprocessing\n"
        "x, y = blobs(300, 0)\n"
        "x = preprocessing.StandardScaler().fit_transform(x)\n"
        "x_train, x_test, y_train, y_test = model_selection.train_test_split(x, y)\n"
        "model = linear_model.LogisticRegression().fit(x_train, y_train)\n"
        "print(model.score(x_test, y_test))\n"
    )
    findings = run("diagnose", "train.py", status=1)["findings"]
    assert [(each["check"], each["line"]) for each in findings] == [("scaling_leak", 4)]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "name the script"),
        (["missing.py"], "there is no file"),
        (["blobs.py"], "it ended without training"),
        (["blobs.py", "--ignore", "zerograd"], "zero_grad"),
        (["blobs.py", "--steps", "0"], "--steps"),
    ],
)
def test_a_mistake_is_named(words, message):
    process = start("diagnose", *words)
    errors = process.communicate(timeout=400)[1]
    assert process.returncode == 2
    assert message in errors
