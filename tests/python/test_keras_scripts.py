"""Keras scripts with their own loops, classes and tasks, against the scores that they print."""

import contextlib
import re
from pathlib import Path

import numpy as np
import pytest
from deepassay.hook.keras.loop.edits import RowQueue
from deepassay.hook.samples import Samples
from forked_hook import Forks, RefusedError
from scipy.special import softmax
from scripts.blobs import blobs

RATE = "/optimizer/learning_rate"
INSPECTION = {"trace": True, "inspect": True, "stop_after_steps": 4}


@pytest.fixture(scope="module")
def forks():
    forks = Forks("tensorflow", "keras")
    yield forks
    forks.close()


def line_of(script, code):
    lines = Path(script).read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if code in line)


def assert_penalty_is_measured(result):
    """The scripts penalise the kernel of their body by 0.001 w², whose gradient is 0.002 w."""
    for parameter in result["inspection"]["parameters"]:
        expected = 0.002 if "body/kernel" in parameter["name"] else 0
        assert [pull or 0 for pull in parameter["pulls"]] == pytest.approx([expected] * 2, abs=5e-5)
        assert parameter["learns"]


@pytest.mark.parametrize("habits", ["graph", "sliced parts apply", "by_hand", "half sliced"])
def test_a_tape_loop_is_recorded_and_repeated(folder, forks, habits):
    survey = forks.survey("keras_tape.py", *habits.split())
    for name, (x, y) in {"train": blobs(240, 0), "test": blobs(200, 1)}.items():
        recorded = Samples([survey.array(f"{name}.x0")], survey.array(f"{name}.y"))
        assert sorted(recorded.row_hashes()) == sorted(Samples([x], y).row_hashes())
    training = survey.described["training"]
    assert (training["epochs"], training["batch_size"]) == (3, 40)
    assert (training["learning_rate"], training["schedule"]) == (0.2, [1, 1, 0.5])
    assert ("data" in survey.described["adjustable"]) == (habits != "by_hand")
    assert not survey.described["findings"]
    # An edit that keeps all rows as they are changes nothing.
    result = survey.job(rows=None if habits == "by_hand" else np.arange(240))
    assert survey.accuracy(result) > 0.7
    # A job also gives the shuffles of tf.data its seed.
    noise = 1e-6 if "sliced" in habits else 0.06
    assert survey.accuracy(result) == pytest.approx(survey.own_score(), abs=noise)


def test_edits_reach_a_tape_loop(folder, forks):
    survey = forks.survey("keras_tape.py", "graph")
    rows, labels = np.arange(240), survey.array("train.y")
    original = survey.job()
    assert survey.accuracy(survey.job(rows=rows, targets=(labels + 1) % 3)) < 0.25

    traced = {"trace": True, "trace_gradients": False}
    halved = survey.job(rows=rows[labels != 0], **traced)
    assert len(halved["trace"]) == 3 * (labels != 0).sum() // 40
    assert (halved["scores"].argmax(1) == 0).mean() < 0.1
    shorter = survey.job({"/epochs": 1, "/loss/name": "categorical_crossentropy"}, **traced)
    assert shorter["loss"] == pytest.approx(original["loss"][:1], rel=1e-4)
    assert len(shorter["trace"]) == 6

    # One step of SGD moves the weights in proportion to its rate.
    start, own, slow = (
        survey.job(recipe, stop_after_steps=steps)["weights"]
        for recipe, steps in (({}, 0), ({}, 1), ({RATE: 0.02}, 1))
    )
    for name, first in start.items():
        assert np.any(own[name] != first)
        assert slow[name] - first == pytest.approx(0.1 * (own[name] - first), abs=1e-6)
    assert_penalty_is_measured(survey.job(**INSPECTION))


def test_a_loop_that_never_evaluates_gets_a_hold_out(folder, forks):
    sets = forks.survey("keras_tape.py", "untested").described["hold_out"]["sets"]
    assert (sets["train"]["rows"], sets["test"]["rows"]) == (192, 48)


def test_keras_2_in_a_graph(folder, forks):
    survey = forks.survey("keras_tape.py", "keras2", "graph")
    assert survey.described["framework"].startswith("tf_keras")
    result = survey.job(
        {"/optimizer": {"name": "adam", "learning_rate": 0.05}}, rows=np.arange(200)
    )
    assert survey.accuracy(result) > 0.7


def test_a_loop_that_augments_keeps_its_data_and_has_its_loss_judged(folder, forks):
    described = forks.survey("keras_tape.py", "noisy", "logits", "graph").described
    assert described["sets"]["train"]["rows"] == 240
    assert described["augments"]
    assert "data" not in described["adjustable"]
    (finding,) = described["findings"]
    assert "expects probabilities" in finding["reason"]
    assert finding["line"] == line_of("keras_tape.py", "loss_function(y, logits)")


@pytest.mark.parametrize(
    ("habits", "code", "reason"),
    [
        ("parts between graph", "part(x, training", "into the call() of one keras.Model"),
        ("between", "loss_function(y, logits)", "changes the model's outputs"),
        ("no_step", "tape.gradient", "never gives them to a Keras optimiser"),
    ],
)
def test_a_loop_that_cannot_be_followed_is_refused_in_the_probe(
    folder, forks, habits, code, reason
):
    place = f"keras_tape.py:{line_of('keras_tape.py', code)}"
    with pytest.raises(RefusedError, match=f"^probe: .*{re.escape(reason)}") as refusal:
        forks.survey("keras_tape.py", *habits.split())
    assert place in str(refusal.value)


def test_equal_rows_take_turns_and_deleted_ones_leave_a_batch_idle():
    x = np.array([[0], [0], [1], [2]])
    queue = RowQueue(Samples([x], np.arange(4)), np.array([0, 1, 3]), seed=0)
    assert queue.positions_for([x[[0, 1]]]).tolist() == [0, 1]
    queue.positions_for([x[[2, 3]]])
    assert queue.is_idle
    assert queue.positions_for([x[[1, 2]]]).tolist() == [2, 0]
    assert not queue.is_idle


@pytest.mark.parametrize("habit", ["own_step", "half"])
def test_a_model_of_the_scripts_own_class(folder, forks, habit):
    survey = forks.survey("keras_subclass.py", habit)
    described = survey.described
    names = [layer["name"] for layer in described["layers"] if "owner" not in layer]
    assert names == ["body", "drop", "head"]
    assert not described["training"]["from_logits"]
    assert ("loss" in described["adjustable"]) == (habit != "own_step")
    assert survey.accuracy(survey.job()) == pytest.approx(survey.own_score(), abs=0.04)
    assert_penalty_is_measured(survey.job({RATE: 0.1}, **INSPECTION))


@pytest.mark.parametrize("task", ["multilabel", "segmentation", "forecast", "text"])
def test_other_tasks_and_strings(folder, forks, task):
    survey = forks.survey("keras_tasks.py", task)
    described, y = survey.described, survey.array("test.y")
    kind = {"forecast": "regression", "text": "classification"}.get(task, task)
    assert (described["task"], described["targets"]["is_forecast"]) == (kind, task == "forecast")
    # The same rows as an edit, and for classes the same loss in another form, train alike.
    recipe = {"/loss/name": "categorical_crossentropy"} if task == "segmentation" else {}
    result = survey.job(recipe, rows=np.arange(200))
    if task == "forecast":
        score = np.abs(result["scores"].reshape(y.shape) - y).mean()
    else:
        is_right = (
            (result["scores"] > 0.5) == y if task == "multilabel" else survey.accuracy(result)
        )
        score = np.mean(is_right)
    assert score == pytest.approx(survey.own_score(), abs=1e-3)


def check_served_network(survey, probabilities):
    """Compares the answers about a body with a ReLU and a head with those of NumPy."""
    trained = survey.job()["weights"]
    (w, b), (v, c) = (
        [trained[layer["fields"]["kernel"][part]] for part in ("weights", "bias")]
        for layer in survey.described["layers"]
        if "kernel" in layer["fields"]
    )
    x, y = survey.array("test.x0")[:10], survey.array("test.y")[:10]
    np.save("x.npy", survey.array("train.x0"))
    np.save("y.npy", (survey.array("train.y") + 1) % 3)
    neurons = {"layers": [{"name": "body", "neurons": 8}], "chosen": [2]}
    tuning = {"ask": "fine_tune", "x": ["x.npy"], "y": "y.npy", "frozen": ["body"], "seed": 1}
    tuning.update(batch_size=120, epochs=1, learning_rate=0.1)
    line = [np.zeros_like(x[:1]), (np.arange(40) + 0.5) / 40, np.full(40, 1 / 40)]
    requests = [
        ({"ask": "neurons", **neurons}, [x]),
        ({"ask": "answer", **neurons}, [x]),
        ({"ask": "input_gradients", **neurons}, [x]),
        ({"ask": "blame", **neurons}, [x, y]),
        ({"ask": "integrated_gradients", "node": "", "label": 0}, [x[:1], *line]),
        (tuning, []),
        (tuning, []),
        ({"ask": "export"}, []),
    ]
    seen, silenced, slopes, blame, path, tuned, again, exported = survey.answers(
        requests, probabilities=probabilities
    )

    def scores(hidden):
        return softmax(hidden @ v + c, 1) if probabilities else hidden @ v + c

    hidden = np.maximum(x @ w + b, 0)
    assert seen[0] == pytest.approx(scores(hidden), abs=1e-4)
    assert seen[2] == pytest.approx(x @ w + b, abs=1e-4)
    assert silenced[0] == pytest.approx(scores(hidden * (np.arange(8) != 2)), abs=1e-4)
    assert slopes[0] == pytest.approx(np.tile(w[:, 2], (10, 1)), abs=1e-5)
    errors = softmax(hidden @ v + c, 1) - np.eye(3)[y]
    assert blame[0][..., 0] == pytest.approx(hidden * (errors @ v.T), abs=1e-3)
    assert path[0].shape == (1, 6)
    assert path[0].any()
    for (name, before), after, repeated in zip(trained.items(), tuned, again, strict=True):
        assert np.array_equal(after, before) == ("body" in name)
        assert np.array_equal(after, repeated)
    assert exported[0].tobytes().startswith(b"\x89HDF")


def test_the_worker_serves_the_model_of_a_tape_loop(folder, forks):
    check_served_network(forks.survey("keras_tape.py", "graph"), probabilities=False)


def test_the_worker_serves_a_model_on_pytorch(folder):
    with contextlib.closing(Forks("keras", KERAS_BACKEND="torch")) as forks:
        check_served_network(forks.survey("keras_subclass.py"), probabilities=True)
