import inspect
import os
import shutil
import subprocess
import sys
from pathlib import Path

import deepassay
import numpy as np
import pytest
from deepassay.hook.schedules import describe_schedule
from scripts.blobs import blobs

ROOT = Path(__file__).parents[2]
LAYERS = [{"dense": {"units": 8, "activation": "relu", "name": "<b>"}}, {"dense": 3}]


@pytest.fixture(scope="module")
def project():
    training = {"epochs": np.int64(5), "learning_rate": 0.03}
    return deepassay.Project(LAYERS, train=blobs(200, 0), test=blobs(100, 1), training=training)


def test_a_result_gives_json_tables_and_a_page(project):
    result = project.mutate(instances=3, operator=["change_label", "remove_bias"])
    frame = result.to_pandas()
    assert list(frame["id"]) == [mutant["id"] for mutant in result["mutants"]]
    assert frame["sets.test.killed"].mean() == result["sets"]["test"]["k_score"]
    assert result.table("sets")[1]["name"] == "test"
    assert "k-score" in result.page
    assert result._repr_html_().count("<") == 2
    with pytest.raises(KeyError, match="mutants"):
        result.table("mutant")


def test_errors_are_exceptions_with_the_programs_message(project):
    with pytest.raises(deepassay.InputError, match="did you mean 'change_label'"):
        project.mutate(operator="change_lable")
    with pytest.raises(AssertionError, match="is under 1") as failure:
        project.mutate(instances=2, operator="remove_bias", fail_under=1)
    assert failure.value.result["sets"]["test"]["k_score"] < 1


def test_arrays_are_passed_as_files():
    from scipy import stats

    original, mutant = np.random.default_rng(0).normal([[0.9], [0.88]], 0.02, (2, 20))
    result = deepassay.commands.stats_kill(original, mutant, test="student")
    assert result["p"] == pytest.approx(stats.ttest_ind(original, mutant).pvalue)
    assert "<td>" in result._repr_html_()


@pytest.mark.parametrize("package", ["keras", "tf_keras"])
def test_a_keras_model_is_scored_as_keras_scores_it(package):
    keras = pytest.importorskip(package)
    keras.utils.set_random_seed(0)
    model = keras.Sequential(
        [keras.Input((6,)), keras.layers.Dense(8, "relu"), keras.layers.Dense(3, "softmax")]
    )
    model.compile("adam", "sparse_categorical_crossentropy")
    x, y = blobs(100, 1)
    project = deepassay.Project(model, test=(x, y))
    expected = np.mean(np.argmax(model(x), 1) == y)
    assert project.check()["sets"]["test"]["model_file"]["metric"] == pytest.approx(expected)
    assert project.localize().page is not None


def test_a_users_project_file_is_not_replaced(tmp_path):
    (tmp_path / "deepassay.yaml").write_text("seed: 1")
    with pytest.raises(deepassay.InputError, match="would be lost"):
        deepassay.Project(LAYERS, test=blobs(9, 0), folder=tmp_path)


@pytest.mark.parametrize("seed", range(5))
def test_a_schedule_follows_its_learning_rates(seed):
    random = np.random.default_rng(seed)
    rates = np.exp(np.cumsum(random.normal(size=200) * (random.random(200) < 0.2)) / 3)
    peak, points = describe_schedule(rates.reshape(4, 50).tolist())
    np.testing.assert_allclose(
        peak * np.interp(np.arange(200) / 50, *zip(*points, strict=True)), rates, rtol=0.01
    )


@pytest.mark.parametrize("from_git", [False, True])
def test_pip_installs_it_and_it_says_how_to_get_the_program(tmp_path, from_git):
    source = tmp_path / "source"
    shutil.copytree(ROOT / "python", source / "python")
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, source)
    for words in (
        ["init"],
        ["add", "."],
        ["-c", "user.name=t", "-c", "user.email=t@example.org", "commit", "-m."],
    ):
        subprocess.run(["git", *words], cwd=source, check=True)
    offline = ["--no-index", "--no-deps", "--no-build-isolation", "--target", tmp_path / "site"]
    subprocess.run(
        [
            sys.executable,
            "-m",
            "pip",
            "install",
            *offline,
            f"git+file://{source}" if from_git else source,
        ],
        check=True,
    )
    assert (tmp_path / "site/deepassay/py.typed").exists()
    environment = {
        **os.environ,
        "PYTHONPATH": str(tmp_path / "site"),
        "PATH": "",
        "DEEPASSAY_PROGRAM": "",
    }
    call = [sys.executable, "-c", "import deepassay; deepassay.run('check')"]
    assert (
        "'make wheel'"
        in subprocess.run(call, env=environment, capture_output=True, text=True, check=False).stderr
    )


def test_methods_name_their_parameters_and_pass_each_kind_of_flag(project, monkeypatch):
    parameters = inspect.signature(project.mutate).parameters
    assert parameters["instances"].annotation == int | None and "project" not in parameters
    assert "instances: Trainings of each mutant" in project.mutate.__doc__
    with pytest.raises(TypeError, match="instance"):
        project.mutate(instance=3)

    given = []
    monkeypatch.setattr(
        deepassay.program, "execute", lambda words: given.append(words[1:]) or (0, "{}", "")
    )
    deepassay.commands.repair(failures=["a,b.npz", "c.npz"], vary=False, layers=["x", "y"])
    deepassay.commands.store_merge("one", "two")
    deepassay.diagnose("train.py", "--epochs", "1", steps=0)
    assert [" ".join(words) for words in given] == [
        "repair --failures=a,b.npz --failures=c.npz --layers=x,y --vary=false --json",
        "store merge one two --json",
        f"diagnose train.py --steps=0 --python={sys.executable} --json -- --epochs 1",
    ]


def test_a_result_shows_the_page_that_its_command_wrote(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("deepassay-out").mkdir()
    Path("deepassay-out/report.html").write_text("another project's")
    page = deepassay.commands.demo("tried", instances=2, operator="change_epochs").page
    assert page == Path("tried/deepassay-out/report.html").read_text()
    assert "change_epochs" in deepassay.commands.report("tried/deepassay-out/mutation.json").page


def test_tables_must_have_their_columns_in_one_order():
    import pandas

    x, y = blobs(9, 0)
    table = pandas.DataFrame(x, columns=list("abcdef"))
    with pytest.raises(deepassay.InputError, match="the columns of 'train'"):
        deepassay.Project(LAYERS, train=(table, y), test=(table[list("bacdef")], y))
