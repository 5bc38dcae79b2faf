import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import deepassay
import numpy as np
import pytest
from campaigns import wait_for
from scripts.blobs import blobs

pytestmark = pytest.mark.usefixtures("preloaded")


def project(script, *arguments, **sections):
    Path("deepassay.yaml").write_text(
        json.dumps({"program": {"script": script, "args": arguments}, **sections})
    )
    return deepassay.Project.open()


def campaign(script, arguments, operators):
    """The test accuracy of the original and of each mutant, or else its status."""
    result = project(script, *arguments, mutation={"instances": 2, "operators": operators}).mutate()
    assert len(set(result["sets"]["test"]["original"]["values"])) > 1 or "svm" in script
    means = {
        mutant["id"]: mutant["sets"]["test"]["mean"]
        if mutant["status"] == "judged"
        else mutant["status"]
        for mutant in result["mutants"]
    }
    return result["sets"]["test"]["original"]["mean"], means


def test_edits_reach_a_pytorch_script(folder):
    harmful = {
        "change_label": [100],
        "change_learning_rate": [1e-6],
        "disable_batching": None,
        "change_dropout_rate": [0.999],
        "change_weights_initialisation": {"values": ["ones"], "layers": ["conv2"]},
        "change_loss_function": ["hinge"],
        "change_optimisation_function": ["sgd"],
        "add_weights_regularisation": {"values": ["l1"], "layers": ["fc1"]},
        "change_activation_function": {"values": ["softmax"], "layers": ["fc1"]},
    }
    original, means = campaign("pytorch_mnist.py", [], {**harmful, "change_epochs": [5]})
    assert means.pop("change_epochs:5") == "not_applicable"
    assert original > 0.8
    assert {
        name: mean for name, mean in means.items() if mean != "diverged" and mean > original - 0.04
    } == {}


def test_edits_reach_a_keras_script(folder):
    operators = {
        "change_label": [100],
        "change_learning_rate": [1e-7],
        "change_activation_function": {"values": ["softmax"], "layers": ["relu"]},
        "change_loss_function": ["mean_squared_logarithmic_error"],
        "change_dropout_rate": [0.999],
    }
    original, means = campaign("keras_fit.py", ["keras2"], operators)
    assert original > 0.75
    assert (
        max(
            means[name]
            for name in (
                "change_label:100",
                "change_learning_rate:1e-07",
                "change_dropout_rate:0.999@drop",
            )
        )
        < 0.7
    )
    assert all(isinstance(mean, float) for mean in means.values())


def test_a_custom_layer_falls_back_and_its_inner_layers_can_be_edited(folder):
    with pytest.warns(UserWarning, match=r"the custom layer 'gate' \(Gate\)"):
        subject = deepassay.Project.from_script("keras_custom_layer.py")
    plan = subject.mutate(dry_run=True, operator="remove_bias")
    assert "remove_bias@gate/dense_1" in [mutant["id"] for mutant in plan["mutants"]]
    trained = subject.train()
    assert trained["mean"]["metric"] > 0.75
    assert len(trained["instances"][0]["curve"]["loss"]) == 3


def test_an_svm_runs_as_a_program(folder):
    original, means = campaign("svm_digits.py", [], {"change_label": [100], "change_epochs": None})
    assert original > 0.97
    assert list(means) == ["change_label:100"]
    assert means["change_label:100"] == pytest.approx(original - 0.1, abs=0.04)


def test_the_example_command_keeps_the_contract(folder):
    data = {
        name: {"path": "mnist.npz", "x": f"x_{name}", "y": f"y_{name}"}
        for name in ("train", "test")
    }
    Path("deepassay.yaml").write_text(
        json.dumps(
            {"program": {"command": [sys.executable, "nearest_mean.py", "{job}"]}, "data": data}
        )
    )
    from sklearn.neighbors import NearestCentroid

    mnist = np.load("mnist.npz")
    peer = NearestCentroid().fit(mnist["x_train"].reshape(-1, 784), mnist["y_train"])
    expected = peer.score(mnist["x_test"].reshape(-1, 784), mnist["y_test"])
    assert deepassay.run("train")["mean"]["metric"] == pytest.approx(expected)


def test_the_key_covers_modules_arguments_and_inputs(folder, real_python):
    Path("note.txt").write_text("1")
    with Path("marked_means.py").open("a") as script:
        script.write("import blobs, glob\nopen('note.txt', 'r+').read(), glob.glob('*.csv')\n")
    subject = project("marked_means.py")
    assert subject.train()["instances_trained"] == 1
    Path("keras_fit.py").write_text("# Nothing reads this.")
    assert subject.train()["instances_trained"] == 0
    for name in ("blobs.py", "note.txt", "new.csv"):
        with Path(name).open("a") as file:
            file.write("\n")
        assert subject.train()["instances_trained"] == 1
    assert project("marked_means.py", "--other").train()["instances_trained"] == 1


def test_a_new_set_costs_only_inference(folder):
    first = project("torch_loop.py").train()
    recorded = next(Path(".deepassay").rglob("test.x0.npy"))
    np.savez("again.npz", x=np.load(recorded), y=np.load(recorded.with_name("test.y.npy")))
    second = project("torch_loop.py", data={"again": "again.npz"}).train()
    assert second["instances_trained"] == 0
    assert second["instances"][0]["sets"]["again"] == first["instances"][0]["sets"]["test"]


def test_writes_touch_none_of_the_users_files(folder, real_python):
    Path("work").mkdir()
    Path("work/large.bin").write_bytes(bytes(20_000_000))
    Path("work/small.txt").write_text("mine")
    writes = """
import os, shutil
assert len(open('large.bin', 'rb').read()) == 20_000_000 and os.path.exists('../marked_means.py')
open('large.bin', 'ab').write(b'x')
open(os.path.join(os.path.dirname(__file__), 'small.txt'), 'w').write('theirs')
open('../mnist.npz', 'w').close()
os.makedirs('../runs/a')
os.remove('../blobs.py')
"""
    Path("work/train.py").write_text(writes + Path("marked_means.py").read_text())
    before = {path: path.stat().st_size for path in folder.rglob("*") if path.is_file()}
    os.chdir("work")
    assert project("train.py").train()["mean"]["metric"] > 0.9
    assert {path: path.stat().st_size for path in before} == before
    assert not (folder / "runs").exists()


def processes_in(folder):
    found = []
    for link in Path("/proc").glob("[0-9]*/cwd"):
        try:
            if link.readlink().is_relative_to(folder / ".deepassay"):
                found.append(link.parent.name)
        except OSError:
            continue
    return found


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_a_killed_campaign_leaves_no_process_and_resumes(folder, real_python, how):
    # Each job starts a daemon, and the mutant's jobs wait at a gate, so the campaign cannot end.
    gate = folder.parent / f"{folder.name}-open"
    prelude = f"""
import json, os, subprocess, time
subprocess.Popen(["sleep", "600"], start_new_session=True)
with open(os.environ["DEEPASSAY_JOB"]) as job:
    is_mutant = json.load(job).get("selection") is not None
while is_mutant and not os.path.exists({str(gate)!r}):
    time.sleep(0.1)
"""
    Path("train.py").write_text(prelude + Path("marked_means.py").read_text())
    subject = project("train.py", mutation={"instances": 2, "operators": {"change_label": [50]}})
    with subprocess.Popen([deepassay.find_program(), "mutate", "--jobs", "2"]) as process:
        wait_for(
            lambda: (
                len(list(folder.glob(".deepassay/??/*.instance"))) >= 2
                and len(processes_in(folder)) >= 2
            )
        )
        process.send_signal(how)
    wait_for(lambda: not processes_in(folder))
    gate.touch()
    resumed = subject.mutate()
    assert resumed["instances_reused"] >= 2
    assert resumed["instances_reused"] + resumed["instances_trained"] == 6
    assert not processes_in(folder)
    assert not list(folder.glob(".deepassay/programs/jobs/*/*"))


def test_a_loop_of_fits_is_edited_once_and_keeps_its_split(folder):
    Path("train.py").write_text("""
import random, sys
import keras
from blobs import blobs
x, y = blobs(300, 0)
order = random.sample(range(300), 300)
train, test = order[:200], order[200:]
start = keras.initializers.GlorotUniform(seed=1)
model = keras.Sequential([keras.layers.Dense(3, "softmax", kernel_initializer=start)])
model.compile(keras.optimizers.SGD(0.5), "sparse_categorical_crossentropy")
for _ in range(3):
    model.fit(x[train], y[train], verbose=0)
    print("seen", train[0], round(float(model.optimizer.learning_rate), 4))
model.evaluate(x[test], y[test])
model.predict(x)
""")
    operators = {"change_learning_rate": [0.05], "remove_pretraining": None}
    result = project("train.py", mutation={"instances": 2, "operators": operators}).mutate()
    assert result["sets"]["test"]["inputs"] == 100
    assert [entry["operator"] for entry in result["not_applicable"]] == ["remove_pretraining"]
    lines = {
        line
        for log in folder.glob(".deepassay/programs/logs/*")
        for line in log.read_text().splitlines()
    }
    assert sorted(line.split()[2] for line in lines if line.startswith("seen")) == ["0.05", "0.5"]


def test_the_best_estimator_of_a_search_is_followed(folder):
    Path("train.py").write_text("""
from blobs import blobs
from sklearn import model_selection, svm
x, y = blobs(300, 0)
names = __import__("numpy").array(["a", "b", "c"])[y]
search = model_selection.GridSearchCV(svm.SVC(class_weight="balanced"), {"C": [1, 2]})
search.fit(x[:200], names[:200])
print("right", search.best_estimator_.score(x[200:], names[200:]))
search.score(x, names)
""")
    metric = project("train.py").train()["mean"]["metric"]
    assert f"right {metric}" in Path(".deepassay/programs/logs/survey.log").read_text()
    assert project("train.py").check()["classes"] == ["a", "b", "c"]


def test_unscaled_targets_are_not_taken_for_the_test_labels(folder):
    Path("train.py").write_text("""
import numpy as np
from sklearn import datasets, linear_model
x, y = datasets.load_diabetes(return_X_y=True)
x_test, y_test = x[300:], y[300:]
model = linear_model.Ridge().fit(x[:300], np.log1p(y[:300]))
print(np.abs(np.expm1(model.predict(x_test)) - y_test).mean())
""")
    # Against the unscaled labels, the squared error would be in the thousands.
    assert project("train.py").train()["mean"]["metric"] < 1


def test_a_scripts_test_set_is_strengthened_from_a_pool(folder):
    Path("easy.py").write_text(
        "import numpy as np\nfrom blobs import blobs\n"
        "from sklearn.neighbors import KNeighborsClassifier\n"
        "model = KNeighborsClassifier(1).fit(*blobs(300, 0))\n"
        "model.score(np.eye(3, 6, dtype='float32') * 9, np.arange(3))\n"
    )
    x, y = blobs(200, 1)
    np.savez("pool.npz", x=x, y=y)
    options = {"instances": 4, "operators": {"change_label": [25]}}
    result = project("easy.py", mutation=options).strengthen(pool="pool.npz")
    assert (result["targets"], result["targets_killed"]) == (1, 1)
