"""Every style of PyTorch loop is followed: its sets are found, and a job's edits reach it."""

import json
import re
from pathlib import Path

import deepassay
import numpy as np
import pytest
import torch
from deepassay.hook.pytorch.feeds import Feed
from forked_hook import Forks, RefusedError
from scripts.blobs import blobs

pytestmark = pytest.mark.usefixtures("preloaded")


@pytest.fixture(scope="module")
def forks():
    forks = Forks("torch", "torch._dynamo")
    yield forks
    forks.close()


def in_any_order(x):
    return sorted(row.tobytes() for row in x)


@pytest.mark.parametrize(
    ("style", "epochs"),
    [
        ("full_batch", 30),
        ("sliced", 3),
        ("closure", 4),
        ("two_modules", 3),
        ("two_optimizers", 30),
        ("time_first", 3),
        ("distilled", 3),
        ("loss_inside", 3),
        ("distracted", 30),
        ("dropout_between", 3),
        ("augmented_first", 3),
        ("averaged", 3),
        ("labels_first", 30),
        ("evaluates_outer", 3),
        ("evaluates_inner", 3),
        ("one_by_one", 3),
        ("mixed_and_accumulated", 4),
    ],
)
def test_a_style_is_followed_and_edited(folder, forks, style, epochs):
    survey = forks.survey("torch_styles.py", style)
    assert survey.described["findings"] == []
    assert survey.described["training"]["epochs"] == epochs
    assert in_any_order(survey.array("train.x0")) == in_any_order(blobs(300, 0)[0])
    assert np.array_equal(survey.array("test.x0"), blobs(150, 1)[0])
    assert np.array_equal(survey.array("test.y"), blobs(150, 1)[1])

    original = survey.job(seed=3, trace=True)
    assert survey.accuracy(original) == pytest.approx(survey.own_score(), abs=0.06)
    assert len(original["loss"]) == epochs

    labels = survey.array("train.y")
    assert survey.accuracy(survey.job(rows=np.arange(300), targets=(labels + 1) % 3)) < 0.2
    without_a_class = survey.job(rows=np.flatnonzero(labels != 0))
    assert (without_a_class["scores"].argmax(1) == 0).mean() < 0.05
    shorter = survey.job({"/epochs": 2}, trace=True)
    assert len(shorter["trace"]) == len(original["trace"]) * 2 // epochs


def test_a_job_with_the_surveys_seed_gives_the_scripts_own_score(folder, forks):
    survey = forks.survey("torch_styles.py", "two_optimizers")
    assert survey.accuracy(survey.job()) == pytest.approx(survey.own_score())


def test_another_loss_is_summed_where_the_scripts_is(folder, forks):
    survey = forks.survey("torch_styles.py", "summed")
    same = survey.job({"/loss/name": "categorical_crossentropy"})
    assert same["loss"] == pytest.approx(survey.job()["loss"])


def test_layers_of_several_modules_are_named_after_their_variables_and_edited(folder, forks):
    survey = forks.survey("torch_styles.py", "two_modules")
    names = [layer["name"] for layer in survey.described["layers"]]
    assert names == ["encoder.0", "encoder.0/activation", "head", "head/activation"]
    edit = {"edit": "set_layer_field", "layer": "head/activation", "field": "function"}
    scores = survey.job(edits=[{**edit, "value": "sigmoid"}])["scores"]
    assert 0 <= scores.min() < scores.max() <= 1


def test_a_loop_that_cannot_be_followed_is_refused_at_its_line_in_the_first_steps(folder, forks):
    with pytest.raises(RefusedError, match="updates its weights by hand") as refusal:
        forks.survey("torch_styles.py", "by_hand")
    line = int(re.search(r"torch_styles.py:(\d+)", str(refusal.value))[1])
    assert "backward()" in Path("torch_styles.py").read_text().splitlines()[line - 1]
    (log,) = folder.glob("*/log")
    assert "step 2" not in log.read_text()


def test_a_generative_model_is_refused_by_name(folder, forks):
    with pytest.raises(RefusedError, match="generative model is out of scope"):
        forks.survey("torch_styles.py", "against_each_other")


def test_an_edited_tensor_goes_back_to_the_batchs_form_and_device():
    batch = torch.arange(24, dtype=torch.uint8).reshape(2, 2, 2, 3)
    feed = Feed.find(batch.permute(0, 3, 1, 2) / 255, [batch])
    assert torch.allclose(feed.back(feed.of([batch]), batch).float(), batch.float(), atol=1e-3)
    assert feed.back(feed.of([batch]), batch.to("meta")).device.type == "meta"


def test_a_script_that_never_evaluates_is_scored_on_rows_that_it_did_not_train_on(folder):
    arguments = ["never_evaluates"]
    made = deepassay.run("init", from_script="torch_styles.py", script_arguments=arguments)
    assert any("held out" in note for note in made["guesses"])
    assert deepassay.Project.open().train(jobs=1)["mean"]["metric"] > 0.7
    parts = [np.load(next(folder.rglob(f"split.{name}.x0.npy"))) for name in ("train", "test")]
    assert list(map(len, parts)) == [240, 60]
    assert in_any_order(np.concatenate(parts)) == in_any_order(blobs(300, 0)[0])
    (log,) = (log for log in folder.rglob("*.log") if log.stem not in ("probe", "survey"))
    trained = {float(text) for text in re.findall(r"row (\S+)", log.read_text())}
    assert trained == set(parts[0][:, 0].tolist())


@pytest.mark.parametrize(
    "command", [("lightning_fit.py",), ("hf_fit.py", "trainer"), ("hf_fit.py", "accelerate")]
)
def test_a_librarys_loop_passes_the_methods(folder, real_python, command):
    sections = {"program": {"script": command[0], "args": command[1:]}}
    sections["mutation"] = {"instances": 3, "operators": {"change_label": [100]}}
    if "trainer" in command:
        # The Trainer replaces its loader's sampler, which must still draw only the rows left.
        sections["mutation"]["operators"]["delete_training_data"] = [98]
    Path("deepassay.yaml").write_text(json.dumps(sections))
    # One command takes all steps, so that the libraries are imported only once for its jobs.
    deepassay.run("run", only="metamorphic,map,mutate", jobs=1)
    checks, campaign, mapped = (
        json.loads(Path(f"deepassay-out/{name}.json").read_text())
        for name in ("metamorphic", "mutation", "map")
    )
    verdicts = {check["name"]: check["verdict"] for check in checks["checks"]}
    assert verdicts["learns"] == verdicts["optimizer_step"] == "pass"
    assert "fail" not in verdicts.values()
    printed = Path(".deepassay/programs/logs/survey.log").read_text()
    own = float(re.search(r"^accuracy (\S+)", printed, re.M)[1])
    assert campaign["sets"]["test"]["original"]["mean"] == pytest.approx(own, abs=0.08)
    assert campaign["sets"]["test"]["k_score"] == 1
    assert mapped["map"]["inputs"] == 150
