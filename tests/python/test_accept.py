"""acceptance.json and the command `accept`, from a campaign to a verdict on one model."""

import json
import shutil
from pathlib import Path

import deepassay
import numpy as np
import pytest
from campaigns import run, write_project
from scipy.special import softmax
from sklearn import metrics

MUTATION = {
    "instances": 10,
    "operators": {"change_label": [10, 60], "change_learning_rate": [0.002, 0.0005]},
}
NAMES = ["cat", "dog", "eel"]


@pytest.fixture(scope="module")
def campaign(tmp_path_factory):
    """A project with its acceptance.json, a healthy model and its logits, but no store."""
    folder = tmp_path_factory.mktemp("accept")
    write_project(folder, mutation=MUTATION, classes=NAMES)
    result = run("mutate", cwd=folder)
    run("train", "--seed", 5, "--save", "healthy.json", cwd=folder)
    with np.load(folder / "test.npz") as test:
        np.save(
            folder / "logits.npy", deepassay.program.predict(folder / "healthy.json", test["x"])
        )
    shutil.move(folder / "deepassay-out/acceptance.json", folder)
    for made in (".deepassay", "deepassay-out"):
        shutil.rmtree(folder / made)
    return folder, result


@pytest.fixture
def here(campaign, tmp_path, monkeypatch):
    shutil.copytree(campaign[0], tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


def labelled():
    with np.load("test.npz") as test:
        return test["x"], test["y"]


def judge(predictions, *flags, status=0):
    np.save("given.npy", predictions)
    return run("accept", "--predictions", "given.npy", *flags, status=status)


def values(result):
    return {each["name"]: each["value"] for each in result["assertions"]}


def edit(file, change):
    content = json.loads(Path(file).read_text())
    change(content)
    Path(file).write_text(json.dumps(content))


def test_a_survivor_names_the_measure_that_notices_it(campaign):
    result = campaign[1]
    (mild,) = [each for each in result["mutants"] if each["id"] == "change_label:10"]
    assert not mild["sets"]["test"]["killed"]
    assert "class cat's loss" in [each["measure"] for each in mild["noticed_by"]]
    fault = result["acceptance"]["faults"][0]
    assert (fault["id"], fault["runs"]) == ("change_label:10", 10)
    assert fault["caught"] > fault["caught_by_metric"]


@pytest.mark.usefixtures("here")
def test_a_healthy_model_passes_without_a_store_and_its_values_are_scikit_learns():
    result = run("accept", "healthy.json")
    assert (result["verdict"], result["resembles"]) == ("pass", [])
    assert not Path(".deepassay").exists()
    y, p = labelled()[1], softmax(np.load("logits.npy").astype(float), 1)
    bins = (p.max(1) * 10).astype(int).clip(0, 9)
    expected = {
        "accuracy": metrics.accuracy_score(y, p.argmax(1)),
        "loss": metrics.log_loss(y, p),
        "mean probability of the right class": p[np.arange(len(y)), y].mean(),
        "calibration error": np.abs(np.bincount(bins, p.max(1) - (p.argmax(1) == y))).sum()
        / len(y),
    }
    recalls = metrics.recall_score(y, p.argmax(1), average=None)
    for label, name in enumerate(NAMES):
        own = y == label
        expected[f"class {name}'s loss"] = metrics.log_loss(y[own], p[own], labels=[0, 1, 2])
        expected[f"class {name}'s recall"] = recalls[label]
    for name in json.loads(Path("acceptance.json").read_text())["too_unsteady"]:
        del expected[name]
    assert len(expected) > 8
    assert values(result) == pytest.approx(expected, abs=1e-4)


@pytest.mark.usefixtures("here")
def test_predictions_give_one_result_however_they_are_saved():
    pandas = pytest.importorskip("pandas")
    logits = np.load("logits.npy")
    expected = pytest.approx(values(judge(logits)), abs=1e-4)
    assert values(judge(softmax(logits, 1))) == expected
    for columns, options in (
        (None, {}),
        (None, {"index": False}),
        (None, {"index": False, "header": False}),
        (NAMES, {"sep": ";", "decimal": ",", "encoding": "utf-8-sig"}),
    ):
        pandas.DataFrame(logits, columns=columns).to_csv("given.csv", **options)
        assert values(run("accept", "--predictions", "given.csv")) == expected
    ids = pandas.DataFrame(logits).set_axis(np.arange(len(logits))[::-1] + 1000)
    ids.assign(id=ids.index * 1.0, remark="checked").to_csv("given.csv")
    assert values(run("accept", "--predictions", "given.csv")) == expected
    pandas.DataFrame(logits[1:]).to_csv("given.csv", index=False)
    assert "149 rows" in run("accept", "--predictions", "given.csv", status=2)["error"]
    words = np.array(NAMES)[labelled()[1]]
    assert values(deepassay.accept(predictions=logits, labels=words)) == expected
    Path("given.csv").write_text("\n".join(["answer", *np.array(NAMES)[logits.argmax(1)]]))
    decided = run("accept", "--predictions", "given.csv")
    assert values(decided) == values(judge(logits.argmax(1)))
    assert "loss" not in values(decided)
    assert "left out" in decided["notes"][0]


@pytest.mark.usefixtures("here")
def test_a_faulty_training_fails_in_words_and_its_fault_is_named():
    x, y = labelled()
    with np.load("train.npz") as train:
        labels = train["y"].copy()
        spoiled = np.flatnonzero(labels == 0)[::5], np.flatnonzero(labels == 0)[1::5]
        labels[spoiled[0]], labels[spoiled[1]] = 1, 2
        np.savez("train.npz", x=train["x"], y=labels)
    run("train", "--save", "faulty.json")
    result = run("accept", "faulty.json", status=1)
    assert result["resembles"][0]["operator"] == "change_label"
    assert any(line.startswith("Class cat's loss is 0.") for line in result["reasons"])
    noise = judge(np.random.default_rng(0).normal(size=(len(x), 3)) * 30, status=1)
    assert noise["reasons"][-1] == "It resembles none of the campaign's faults."
    assert judge(np.full((len(y), 3), np.nan), status=1)["verdict"] == "fail"


@pytest.mark.usefixtures("here")
def test_a_better_model_passes_though_it_is_less_sure():
    result = judge(np.eye(3)[labelled()[1]] * 0.1 + 0.3)
    assert "loss" in [each["name"] for each in result["assertions"] if each["excused"]]
    edit("acceptance.json", lambda own: own.update(excuses_better_models=False))
    judge(np.eye(3)[labelled()[1]] * 0.1 + 0.3, status=1)


@pytest.mark.usefixtures("here")
def test_a_model_that_only_equals_the_best_healthy_run_is_not_excused():
    y = labelled()[1]
    best = json.loads(Path("acceptance.json").read_text())["assertions"][0]["healthy"][1]
    said = np.where(np.arange(len(y)) <= best * len(y), y, (y + 1) % 3)
    result = judge(np.eye(3)[said] * 0.1 + 0.3, status=1)
    assert not any(each["excused"] for each in result["assertions"])


@pytest.mark.usefixtures("here")
def test_another_test_set_or_class_order_is_refused():
    logits, (x, y) = np.load("logits.npy"), labelled()
    assert "another order" in judge(logits[:, [1, 0, 2]], status=2)["error"]
    assert "149 rows" in judge(logits[1:], status=2)["error"]
    np.save("labels.npy", y[::-1])
    assert "not the labels" in judge(logits, "--labels", "labels.npy", status=2)["error"]
    np.savetxt("given.csv", logits, delimiter=",", header="dog,cat,eel", comments="")
    assert "another order" in run("accept", "--predictions", "given.csv", status=2)["error"]
    np.savez("test.npz", x=x.astype(float), y=y.astype("u1"))
    run("accept", "healthy.json")
    np.savez("test.npz", x=x + 0.01, y=y)
    assert "other inputs" in run("accept", "healthy.json", status=2)["error"]
    edit("deepassay.yaml", lambda project: project.update(classes=NAMES[::-1]))
    assert "order of the classes" in run("accept", "healthy.json", status=2)["error"]


@pytest.mark.usefixtures("here")
@pytest.mark.parametrize(
    ("change", "status", "message"),
    [
        (lambda own: own["assertions"][0].update(at_least=0.999), 1, "The accuracy is"),
        (lambda own: own["assertions"][0].update(name="acuracy"), 2, "'accuracy'"),
        (lambda own: own["assertions"][1].update(at_least=0), 2, "'at_most'"),
        (lambda own: own.update(assertions=[]), 2, "no assertion"),
        (lambda own: own["exam"].update(classes=7), 2, "damaged"),
        (lambda own: own.update(format_version=2), 2, "newer"),
    ],
)
def test_an_edited_file_is_obeyed_or_its_mistake_is_named(change, status, message):
    edit("acceptance.json", change)
    assert message in str(run("accept", "healthy.json", status=status))


@pytest.mark.usefixtures("here")
def test_run_gates_the_projects_model_file():
    Path("acceptance.json").unlink()
    project = json.loads(Path("deepassay.yaml").read_text())
    edit("deepassay.yaml", lambda own: own["training"].update(learning_rate=0.005))
    run("train", "--save", "slow.json")
    for model, gates, status in (
        ("healthy.json", {}, 0),
        ("slow.json", {}, 1),
        ("slow.json", {"acceptance": False}, 0),
    ):
        Path("deepassay.yaml").write_text(json.dumps({**project, "model": model, "gates": gates}))
        result = run("run", "--only", "mutate,accept", status=status)
        verdicts = [gate["verdict"] for gate in result["gates"] if gate["name"] == "acceptance"]
        assert verdicts == ([] if gates else [["pass", "fail"][status]])
    shutil.copy("deepassay-out/acceptance.json", ".")
    edit("deepassay.yaml", lambda own: own.update(gates={"acceptance": True}))
    run("run", "--pull-request", "--only", "accept", status=1)
    run("run", "--only", "map", status=3)


@pytest.mark.usefixtures("here")
def test_a_live_pytorch_model_is_a_whole_test_and_is_left_as_it_was():
    torch = pytest.importorskip("torch")
    (x, y), logits = labelled(), torch.tensor(np.load("logits.npy"))

    class Lookup(torch.nn.Module):
        def forward(self, inputs):
            return logits[torch.cdist(inputs, torch.tensor(x)).argmin(1)]

    model = torch.nn.Sequential(Lookup(), torch.nn.Dropout(0.9))
    loader = torch.utils.data.DataLoader(list(zip(x, y, strict=True)), 64)
    expected = values(judge(logits.numpy()))
    for test in (None, (x, y), loader):
        assert values(deepassay.accept(model, test)) == expected
    assert model[1].training
    with pytest.raises(AssertionError, match=r"The accuracy is 0\.\d+; healthy runs have"):
        deepassay.Project.open().accept(
            torch.nn.Sequential(torch.nn.Linear(6, 3), torch.nn.ReLU()).apply(
                lambda layer: [own.data.zero_() for own in layer.parameters()]
            )
        )


@pytest.mark.parametrize(
    ("last", "loss"),
    [
        ({"units": 3, "activation": "log_softmax"}, "negative_log_likelihood"),
        ({"units": 1}, "mean_squared_error"),
        ({"units": 1, "activation": "sigmoid"}, "binary_crossentropy"),
    ],
)
def test_a_campaigns_own_original_gets_the_campaigns_loss(last, loss, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    training = {"epochs": 5, "learning_rate": 0.02, "loss": loss}
    write_project(
        tmp_path,
        model={"layers": [{"dense": last}]},
        training=training,
        task="classification",
        metric="loss",
        mutation={"instances": 4, "operators": ["change_epochs"]},
    )
    for name in ("train.npz", "test.npz") if last["units"] == 1 else ():
        with np.load(name) as own:
            x, y = own["x"], own["y"]
        np.savez(name, x=x, y=y.clip(0, 1))
    first = run("mutate")["sets"]["test"]["original"]["values"][0]
    run("train", "--save", "first.json")
    assert values(run("accept", "first.json"))["loss"] == pytest.approx(first, rel=1e-4)
    if last["units"] == 3:
        probabilities = np.exp(deepassay.program.predict("first.json", labelled()[0]))
        assert values(judge(probabilities))["loss"] == pytest.approx(first, rel=1e-4)


def test_a_regression_asserts_its_bias_and_each_range_of_targets(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    x = np.random.default_rng(0).normal(size=(500, 3)).astype("f4")
    y = x[:, 0] + 0.2 * np.random.default_rng(1).normal(size=500).astype("f4")
    project = deepassay.Project(
        {"layers": [{"dense": 1}]},
        train=(x[:300], y[:300]),
        test=(x[300:], y[300:]),
        training={"epochs": 20, "learning_rate": 0.02, "loss": "mean_squared_error"},
    )
    project.mutate(instances=10, operator="change_epochs")
    x, y = x[300:], y[300:]
    said = x[:, 0] - 0.5 * (x[:, 0] > 1)
    with pytest.raises(deepassay.GateFailedError) as failure:
        project.accept(predictions=said)
    measured = values(failure.value.result)
    top = np.argsort(y)[-40:]
    highest = f"error for targets from {y[top].min():.3g} to {y.max():.3g}"
    assert measured["bias"] == pytest.approx(abs(np.mean(said - y)), abs=1e-5)
    assert measured[highest] == pytest.approx(np.abs(said - y)[top].mean(), abs=1e-5)
    assert highest in str(failure.value)


@pytest.mark.usefixtures("folder", "preloaded")
def test_the_predictions_of_a_script_are_judged_without_running_it():
    Path("train.py").write_text(
        "import numpy as np\n"
        "from blobs import blobs\n"
        "from sklearn.ensemble import RandomForestClassifier\n"
        "(x, y), (x_test, y_test) = blobs(300, 0), blobs(150, 1)\n"
        "model = RandomForestClassifier(30, min_samples_leaf=5).fit(x, y)\n"
        "print(model.score(x_test, y_test))\n"
    )
    run("init", "--from-script", "train.py")
    run("mutate", "--instances", 4, "--operator", "delete_training_data")
    shutil.rmtree(".deepassay")
    blobs = pytest.importorskip("scripts.blobs").blobs
    forest = pytest.importorskip("sklearn.ensemble").RandomForestClassifier
    model, (x, y) = (
        forest(30, min_samples_leaf=5, random_state=0).fit(*blobs(300, 0)),
        blobs(150, 1),
    )
    in_order = values(judge(model.predict_proba(x)))
    assert values(deepassay.accept(model, (x[::-1], y[::-1]))) == pytest.approx(in_order)
    assert not Path(".deepassay").exists()
