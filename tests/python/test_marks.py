"""The explicit calls, and the kinds of learning that are refused by name."""

import os
import subprocess
import sys
from pathlib import Path

import deepassay
import numpy as np
import pytest
from campaigns import mutate_with, run
from deepassay.hook.scope import has_boxes
from manual import example
from scripts.blobs import blobs
from sklearn.neighbors import NearestCentroid

pytestmark = pytest.mark.usefixtures("folder", "preloaded")


def init(way):
    return deepassay.run(
        "init", from_script="marked_loops.py", as_program=True, script_arguments=[way]
    )


def python(*words):
    """Runs Python outside deepassay, with the package that is under test."""
    environment = {**os.environ, "PYTHONPATH": str(Path(deepassay.__file__).parents[1])}
    return subprocess.check_output([sys.executable, *words], env=environment, text=True)


def refusal(code):
    Path("train.py").write_text(code)
    with pytest.raises(deepassay.InputError) as error:
        deepassay.run("init", from_script="train.py")
    return str(error.value)


def test_outside_deepassay_the_calls_only_return_their_arguments():
    x, y = object(), object()
    assert deepassay.mark_data(x, y) == deepassay.mark_evaluation(x, y) == (x, y)
    assert deepassay.mark_model(x) is x
    loaded = python("-c", "import deepassay, sys; print(*sys.modules)").split()
    assert not {"deepassay.hook", "torch", "keras", "pandas"} & set(loaded)


def test_a_numpy_loop_is_mutated_checked_and_mapped():
    assert init("numpy")["rows"] == {"train": 300, "test": 150}
    own = float(python("marked_loops.py", "numpy"))
    original, mutants = mutate_with({"change_label": [90]}, instances=3)
    assert original == pytest.approx([own] * 3, abs=0.06)
    assert len(set(original)) > 1, "the script's own seed must not make all instances equal"
    assert max(mutants["change_label"]) < own - 0.2
    verdicts = {check["name"]: check["verdict"] for check in run("metamorphic")["checks"]}
    assert verdicts["training_data"] == verdicts["learns"] == "pass"
    assert "fail" not in verdicts.values()
    assert run("map")["map"]["failures"] == round(150 * (1 - original[0]))


def test_the_example_of_the_docs_learns_its_digits():
    Path("train.py").write_text(example("reference/frameworks.md", "python"))
    assert (
        deepassay.Project.from_script("train.py", as_program=True).train()["mean"]["metric"] > 0.8
    )


def test_a_model_may_answer_with_words():
    init("words")
    own = NearestCentroid().fit(*blobs(300, 0)).score(*blobs(150, 1))
    assert run("train")["mean"]["metric"] == pytest.approx(own)
    assert run("check")["classes"] == ["blue", "green", "red"]


def test_without_a_marked_evaluation_rows_are_held_out():
    assert init("no_test")["rows"] == {"train": 240, "test": 60}
    assert run("train")["mean"]["metric"] > 0.7


@pytest.mark.parametrize(("way", "is_followed"), [("torch", True), ("torch_by_hand", False)])
def test_a_marked_loop_keeps_its_other_operators_if_it_can_be_followed(way, is_followed):
    notes = init(way)["guesses"]
    assert any("only its data can be mutated" in note for note in notes) != is_followed
    operators = {mutant["operator"] for mutant in run("mutate", "--dry-run")["mutants"]}
    assert "change_label" in operators
    assert ("change_learning_rate" in operators) == is_followed


DATA = "import deepassay, numpy as np\nx, y = deepassay.mark_data(np.eye(9), np.arange(9) % 2)\n"


@pytest.mark.parametrize(
    ("code", "parts"),
    [
        ("print('hello')", ["ended without training", "deepassay.mark_data(x, y)"]),
        (DATA, ["without calling deepassay.mark_model()"]),
        (DATA + "deepassay.mark_data(x, y)", ["train.py:3", "a second time"]),
        (DATA + "deepassay.mark_evaluation(x, y[:4])", ["train.py:3", "9 rows", "4 rows"]),
        ("import os\n" + DATA.replace("eye(9)", "array(list(os.urandom(9)))"), ["py:3", "differ"]),
        (DATA + "deepassay.mark_model(x)", ["train.py:3", "takes a module, or a function"]),
        (DATA + "deepassay.mark_model(np.sum)", ["train.py:3", "one row for each input"]),
    ],
)
def test_a_wrong_call_is_refused_with_its_line(code, parts):
    message = refusal(code)
    assert all(part in message for part in parts), message


def test_reinforcement_learning_is_refused_even_with_marks():
    # Gymnasium is not among the test dependencies, so this has only its base class.
    Path("gymnasium").mkdir()
    Path("gymnasium/core.py").write_text("class Env:\n    def step(self, action): ...\n")
    message = refusal(DATA + "from gymnasium.core import Env\nclass Maze(Env): ...\nMaze().step(0)")
    assert "train.py:5" in message
    assert "Reinforcement learning is out of scope" in message


def test_boxes_are_told_from_other_targets():
    image, boxes = np.zeros((3, 8, 8)), np.zeros((2, 4))
    assert has_boxes(([image], [{"boxes": boxes, "labels": np.zeros(2)}]))
    assert has_boxes({"pixel_values": image, "labels": [{"boxes": boxes}]})
    assert not has_boxes([{"input_ids": np.zeros(9), "bbox": boxes, "labels": np.zeros(1)}])
    assert not has_boxes((image, np.zeros(4)))
