import subprocess
from pathlib import Path

import deepassay
import numpy as np
import pytest
from campaigns import findings, run, start, write_project
from manual import add_extensions

SPOIL = """
import numpy as np

def spoil(x, y, value, seed):
    print("seed", seed, len(x))
    keep = np.random.rand(len(y)) < 0.9
    return x[keep], (y[keep] + value) % 3
"""


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def project(source, kind="operators", entry=None, **sections):
    Path("own.py").write_text(source)
    entry = {"function": "own.py:spoil", **(entry or {})}
    write_project(Path(), extensions={kind: {"spoil": entry}}, **sections)


def test_the_examples_of_the_docs(digits):
    np.savez("digits.npz", **digits)
    Path("deepassay.yaml").write_text(
        "model: {layers: [flatten, {dense: 10}]}\ndata: {train: digits.npz, test: digits.npz}\n"
        "preprocess: [{divide: 255}]\ntraining: {epochs: 3, learning_rate: 0.01}"
    )
    add_extensions(Path())
    mutants = run("mutate", "--operator", "occlude", "--instances", 6)["mutants"]
    assert [mutant["id"] for mutant in mutants] == ["occlude:20", "occlude:95"]
    assert mutants[1]["sets"]["test"]["killed"]
    assert mutants[1]["description"].startswith("95% of the training images")

    x = digits["x_test"].astype(float)
    left = x[:, :, :14].sum(axis=(1, 2)) / x.sum(axis=(1, 2))
    feature = run("map", "--domain", "none", "--features", "lopsidedness")["features"][0]
    assert feature["bounds"] == pytest.approx([left.min(), left.max()])
    assert feature["meaning"] == "The fraction of the ink that lies in the left half"
    words = ("generate", "--features", "lopsidedness", "--target", 12, "--guards", "paper")
    words += ("--evaluations", 300, "--space", "input")
    failures = run(*words)["targets"][0]["failures"]
    x = np.load("deepassay-out/generation/failures.npz")["x"].astype(float)
    assert [failure["values"][0] for failure in failures] == pytest.approx(
        x[:, :, :14].sum(axis=(1, 2)) / x.sum(axis=(1, 2))
    )
    assert failures == run(*words, "--jobs", 1)["targets"][0]["failures"] != []

    start("metamorphic", "--check", "bolder").communicate()
    saved = np.load("deepassay-out/metamorphic/bolder/failures.npz")
    assert len(saved["x"]) > 0
    assert (saved["x"] == np.maximum(saved["seed_x"], np.roll(saved["seed_x"], 1, axis=2))).all()

    accuracy = run("train")["mean"]["metric"]
    Path("deepassay.yaml").write_text(Path("deepassay.yaml").read_text() + "metric: top_2\n")
    result = run("train", "--save", "model.json")
    outputs = deepassay.program.predict("model.json", digits["x_test"] / 255)
    right = np.take_along_axis(outputs, digits["y_test"][:, None].astype(int), axis=1)
    expected = ((outputs > right).sum(axis=1) < 2).mean()
    assert result["mean"]["metric"] == pytest.approx(expected)
    assert expected > accuracy
    assert result["instances_trained"] == 0


def test_an_operator_is_seeded_and_its_source_is_in_the_key():
    project(SPOIL, entry={"values": [0, 1], "inputs": ["notes.txt"]})
    Path("notes.txt").write_text("one")
    words = ("mutate", "--operator", "spoil,remove_bias")
    _, said = start(*words).communicate()
    seeds = [line for line in said.splitlines() if line.startswith("seed")]
    assert len(set(seeds)) == 8
    assert all(line.endswith(" 300") for line in seeds)
    first = run(*words)
    assert first["instances_trained"] == 0
    means = [mutant["sets"]["test"]["mean"] for mutant in first["mutants"][-2:]]
    assert means[0] > 0.8 > 0.2 > means[1]
    assert findings(run(*words, "--store", "other", "--jobs", 1)) == findings(first)
    for file in ("own.py", "notes.txt"):
        Path(file).write_text(Path(file).read_text() + "\n# edited")
        assert run(*words)["instances_trained"] == 8


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("return x, y[1 // value]", "ZeroDivisionError at own.py:2"),
        ("__import__('os')._exit(7)", "Python ended (exit status 7)"),
        ("raise SystemExit", "SystemExit at own.py:2"),
        ("return x", "must return the pair"),
        ("return x[1:], y", "its y has 300 rows"),
        ("return x[:, 1:], y", "must have the shape"),
        ("return x, y + 0.5", "classes from 0 to 2"),
        ("return x * float('nan'), y", "must be finite"),
        ("return x[:0], y[:0]", "no row"),
    ],
)
def test_a_failing_operator_crashes_its_mutant_alone(body, cause):
    project(f"def spoil(x, y, value, seed):\n    {body}\n", entry={"values": [0]})
    words = [deepassay.find_program(), "mutate", "--operator", "spoil,change_label"]
    said = subprocess.run(words, capture_output=True, text=True).stderr
    assert said.count("Traceback") == said.count(f"    {body}") == (" at own.py" in cause)
    *others, own = run(*words[1:], status=3)["mutants"]
    assert own["status"] == "crashed"
    assert cause in own["reason"]
    assert [mutant["status"] for mutant in others] == ["judged"] * 2
    Path("own.py").write_text(SPOIL)
    assert run(*words[1:])["instances_trained"] == 4


def test_a_failing_metric_loses_no_instance():
    source = "def spoil(y, outputs, seed):\n    return (outputs.argmax(1) != {}).mean()\n"
    project(source.format("z"), "metrics", {"lower_is_better": True}, metric="spoil")
    assert "the metric 'spoil': NameError at own.py:2" in run("train", status=3)["error"]
    Path("own.py").write_text(source.format("y"))
    assert run("train")["instances_trained"] == 0
    mutants = run("mutate", "--operator", "change_label", "--instances", 8)["mutants"]
    assert mutants[1]["sets"]["test"]["killed"]
    assert mutants[1]["sets"]["test"]["effect_size"] < 0


@pytest.mark.parametrize(
    ("source", "entry", "cause"),
    [
        ("def spoil(x, y):\n  pass", {}, "must take (x, y, value, seed)"),
        ("def other(): pass", {}, "own.py has no function 'spoil'"),
        ("import no_such_module", {}, "ModuleNotFoundError at own.py:1"),
        ("def (", {}, "SyntaxError"),
        (SPOIL, {"function": "own.py"}, "write FILE:FUNCTION"),
        (SPOIL, {"value": 1}, "did you mean 'values'"),
    ],
    ids=range(6),
)
def test_mistakes_are_found_before_any_training(source, entry, cause):
    project(source, entry=entry)
    assert cause in run("mutate", status=2)["error"]
    assert not Path(".deepassay").exists()


def test_a_metric_may_have_no_value_for_a_constant_and_a_baseline_notices_its_edits():
    source = "import numpy as np\ndef spoil(y, o, seed): return np.corrcoef(y, o.argmax(1))[0, 1]\n"
    project(source, "metrics", metric="spoil")
    run("mutate", "--operator", "remove_bias", "--out", "before")
    assert run("compare", "before/mutation.json", "before/mutation.json")["verdict"] == "pass"
    Path("own.py").write_text(source.replace("return", "return 2 *"))
    run("mutate", "--operator", "remove_bias")
    gate = run("compare", "before/mutation.json", status=3)["gates"][0]
    assert "another source of the metric spoil" in gate["reason"]


def test_an_input_that_changes_during_a_campaign_stops_it():
    source = "def spoil(x, y, value, seed):\n    open('n.txt', 'a').write('x')\n    return x, y\n"
    project(source, entry={"inputs": "n.txt"})
    Path("n.txt").touch()
    assert "n.txt: changed" in run("mutate", "--operator", "spoil", status=3)["error"]


def test_the_python_package_finds_them_from_the_callers_folder(monkeypatch):
    monkeypatch.delenv("DEEPASSAY_PYTHON")
    Path("own.py").write_text("def rows(y, outputs, seed): return len(y)")
    data = np.eye(4), np.arange(4) % 2
    own = {"extensions": {"metrics": {"rows": "own.py:rows"}}, "metric": "rows"}
    trained = deepassay.Project(
        [{"dense": 2}], train=data, test=data, task="classification", **own
    ).train()
    assert trained["mean"]["metric"] == 4
