import json
import signal
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from campaigns import finish, run, start, wait_for, write_project
from manual import ROOT, example
from scipy import stats

OUT = Path("deepassay-out/study")
PART = {
    "vary": {"epochs": [1, 3]},
    "project": "deepassay.yaml",
    "set": {"training.epochs": "$epochs"},
    "command": ["train"],
    "measure": {"loss": "mean.loss"},
}


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    folder = tmp_path / "it's a $folder"
    folder.mkdir()
    monkeypatch.chdir(folder)
    write_project(folder)


def study(*words, status=0, part=None, **content):
    Path("study.yaml").write_text(json.dumps({"parts": {"p": PART | (part or {})}} | content))
    return run("study", "study.yaml", *words, status=status)


def test_the_example_of_the_docs_equals_its_commands_and_pandas():
    Path("study.yaml").write_text(example("research/studies.md", "yaml"))
    assert len(run("study", "study.yaml", "--dry-run")["runs"]) == 8
    assert not Path("deepassay-out").exists()
    result = run("study", "study.yaml")
    table = pd.read_csv(OUT / "study.csv", float_precision="round_trip")
    assert list(table) == ["part", "epochs", "set", "repeat", "measure", "value"]
    write_project(Path(), epochs=4)
    alone = run("mutate", "--instances", 5, "--operator", "TCL,TAN", "--seed", 2)
    assert alone["instances_trained"] == 0
    observed = table.query("epochs == 4 and repeat == 2 and measure == 'accuracy'")["value"]
    assert list(observed) == [alone["sets"]["test"]["original"]["mean"]]
    groups = table.query("measure == 'k_score'").groupby(["epochs", "set"])["value"]
    scores = result["tables"][0]
    for row in scores["rows"]:
        for column, cell in zip(scores["columns"], row["cells"], strict=True):
            values = groups.get_group((int(row["levels"][0]), column["label"]))
            assert (cell["value"], cell["deviation"]) == pytest.approx(
                (values.mean(), values.std())
            )
    ElementTree.parse(OUT / "figures/scores.svg")
    assert r"\begin{tabular}{lrrr}" in (OUT / "tables/scores.tex").read_text()
    assert run("report", OUT / "study.json") == result


def test_comparisons_agree_with_scipy():
    random = np.random.default_rng(0)
    samples = {}
    for rows in (2, 5, 8, 9, 13, 30, 60):
        for decimals in (0, 6):
            name = f"{rows}-{decimals}"
            samples[name] = (random.normal(size=(2, rows)) * 2 + [[0], [1]]).round(decimals)
            for side, values in zip("ab", samples[name], strict=True):
                np.save(f"{name}{side}.npy", values)
    paths = [{"path": f"{field}.values[item]", "side": field} for field in ("original", "mutant")]
    part = {
        "vary": {"sample": list(samples)},
        "command": ["stats", "kill", "$here/${sample}a.npy", "$here/${sample}b.npy"],
        "measure": {"x": paths},
    }
    free = {"between": "side", "for_each": "sample"}
    result = study(parts={"p": part}, comparisons={"u": free, "w": free | {"paired_by": "item"}})
    for comparison, peer in zip(
        result["comparisons"], (stats.mannwhitneyu, stats.wilcoxon), strict=True
    ):
        tests = comparison["tests"]
        for test, (a, b) in zip(tests, samples.values(), strict=True):
            assert (test["statistic"], test["p"]) == pytest.approx(tuple(peer(a, b)))
            assert test["a12"] == pytest.approx((np.sign(a[:, None] - b).mean() + 1) / 2)
        ordered = sorted((test["p"], test["p_holm"]) for test in tests)
        steps = np.maximum.accumulate([p * (14 - i) for i, (p, _) in enumerate(ordered)])
        assert [adjusted for _, adjusted in ordered] == pytest.approx(np.minimum(steps, 1))


def test_it_resumes_and_redoes_only_what_changed():
    first = study()
    assert first["runs_started"] == 2
    assert study(tables={"t": {"rows": "epochs"}})["runs_started"] == 0
    assert study(part={"vary": {"epochs": [1, 2, 3]}})["runs_started"] == 1
    (OUT / "runs/p/1/result.json").write_text('{"cut')
    assert study()["observations"] == first["observations"]
    # A mistake costs no finished run.
    study(part={"set": {"training.epochs": "$epochs", "metric": "none"}}, status=3)
    assert study()["runs_started"] == 0
    assert not (OUT / "tables/t.tex").exists()
    data = dict(np.load("test.npz"))
    np.savez("test.npz", x=data["x"] * 2, y=data["y"])
    changed = study()
    assert changed["runs_started"] == 2
    assert changed["observations"] != first["observations"]


def test_repeats_count_from_the_projects_seed_and_listed_code_is_watched():
    Path("lib").mkdir()
    Path("lib/factor.py").write_text("K = 1")
    Path("own.py").write_text("from lib.factor import K\ndef own(y, outputs, seed): return K")
    entry = {"function": "own.py:own", "inputs": ["lib"]}
    write_project(Path(), metric="own", extensions={"metrics": {"own": entry}}, seed=9)
    part = {"vary": {"epochs": 1}, "repeats": 2, "measure": {"x": ["mean.metric", "subject.seed"]}}
    for factor in (1, 200):
        Path("lib/factor.py").write_text(f"K = {factor}")
        assert [each["value"] for each in study(part=part)["observations"]] == [
            factor,
            9,
            factor,
            10,
        ]


def test_a_run_is_done_again_when_a_module_that_it_imports_has_changed():
    Path("own.py").write_text("from factor import K\ndef own(y, outputs, seed): return K")
    write_project(Path(), metric="own", extensions={"metrics": {"own": "own.py:own"}})
    part = {"vary": {"epochs": 1}, "measure": {"x": "mean.metric"}}
    for factor, started in ((1, 1), (1, 0), (200, 1)):
        Path("factor.py").write_text(f"K = {factor}")
        result = study(part=part)
        assert (result["observations"][0]["value"], result["runs_started"]) == (factor, started)


def test_an_interrupted_study_keeps_its_finished_runs():
    study("--dry-run", part={"vary": {"epochs": [1, 10**7]}})
    process = start("study", "study.yaml")
    wait_for((OUT / "runs/p/10000000/log.txt").exists)
    process.send_signal(signal.SIGINT)
    finish(process, 130)
    assert study()["runs_started"] == 1


def test_a_failed_run_stops_no_other_and_is_tried_again():
    part = {
        "vary": {"epochs": [1, 2], "units": "$sizes"},
        "measure": {"loss": "mean.loss", "typo": "meen"},
    }
    part["vary"]["epochs"] = {"1": {"sizes": -1}, "2": {"sizes": 3}}
    part["set"] = {"model.layers.0.dense.units": "$units"}
    result = study(part=part, status=3, tables={"t": {"where": {"epochs": ["2.0", 7]}}})
    assert "lacks 1 failed run" in (OUT / "tables/t.md").read_text()
    assert result["warnings"][1:] == ["tables.t: no observation has 'epochs: 7'"]
    assert [each["status"] for each in result["runs"]] == ["failed", "done"]
    assert "units" in result["runs"][0]["reason"]
    assert [each["epochs"] for each in result["observations"]] == ["2"]
    assert "measure.typo: no result has a value" in result["warnings"][0]
    assert study(part=part, status=3)["runs_started"] == 1


def test_later_parts_read_earlier_ones_and_sizes_choose_variables():
    parts = {
        "saved": PART | {"vary": {"epochs": "$lengths"}, "command": ["train", "--save", "m.json"]},
        "scored": PART
        | {
            "vary": {"epochs": "$lengths"},
            "set": {"model": "$runs/saved/$epochs/m.json", "training": None},
            "command": ["check"],
            "measure": {"loss": "sets.test.model_file.loss"},
        },
    }
    sizes = {"small": {"lengths": [1]}, "large": {"lengths": [2, 9]}}
    values = [
        each["value"] for each in study("--size", "large", parts=parts, sizes=sizes)["observations"]
    ]
    assert values[2:] == pytest.approx(values[:2])
    assert values[0] > values[1]
    plan = study("--let", "lengths=[7]", "--dry-run", parts=parts, sizes=sizes)
    assert [each["name"] for each in plan["runs"]] == ["saved/7", "scored/7"]


def test_names_stay_text():
    name = "=1+1 <b>&\\input{x}%; $(touch hacked)"
    published = [["name", "loss"], [name.replace("$", "$$"), "0.50"], ["other", 2]]
    study(
        part={"vary": {"name": {name: {"epochs": 1}, "../up": {"epochs": 2}}}},
        tables={"../t": {"rows": "name", "published": published}},
    )
    assert list(pd.read_csv(OUT / "study.csv")["name"]) == ["'" + name, "../up"]
    assert "<b>" not in (OUT / "study.html").read_text()
    latex = (OUT / "tables/_.._t.tex").read_text()
    assert r"\&\textbackslash{}input\{x\}\%" in latex
    assert "(0.50)" in latex
    assert "other & - (2)" in latex
    assert not list(Path().rglob("hacked"))
    assert len(list((OUT / "runs/p").iterdir())) == 2


@pytest.mark.parametrize(
    ("part", "content", "cause"),
    [
        ({"command": ["trian"]}, {}, "did you mean 'train'"),
        ({"command": ["train", "--instance", 2]}, {}, "--instance"),
        ({"command": "train --instances 2"}, {}, "a list of words"),
        ({"command": ["train", "--out=x"]}, {}, "leave out --out"),
        ({"set": {"seed": "$epoch"}}, {}, "did you mean 'epochs'"),
        ({"set": {"seed": "$a"}}, {"let": {"a": ["$a"]}}, "names itself"),
        ({"set": {"model.layers.5": 1}}, {}, "at most 1"),
        ({"set": {"training.epoch": "$epochs"}}, {}, "did you mean 'epochs'"),
        ({"set": None}, {}, "would be the same"),
        ({"repeats": 2, "command": ["train", "--seed", 1]}, {}, "would be the same"),
        ({"vary": {"epochs": [1, 1]}}, {}, "name each level once"),
        ({"measure": {"loss": "sets[epochs].loss"}}, {}, "under 'vary' too"),
        ({"measure": {"loss": "sets[.loss"}}, {}, "FIELD[FACTOR]"),
        ({"copy": {"a": {"from": "deepassay.yaml", "replace": {"npz": 1}}}}, {}, "more than once"),
        ({}, {"tables": {"t": {"rows": "epoch"}}}, "did you mean 'epochs'"),
        (
            {},
            {"let": {f"a{i}": [f"$a{i + 1}"] * 9 for i in range(12)} | {"a12": 1}, "notes": "$a0"},
            "limit of 10",
        ),
    ],
    ids=range(16),
)
def test_mistakes_are_found_before_any_run(part, content, cause):
    assert cause in study(part=part, status=2, **content)["error"]
    assert not Path("deepassay-out").exists()


@pytest.mark.parametrize("size", ["reduced", "published"])
def test_the_five_studies_are_sound(size):
    for name in ("mnist", "speakers", "gaze", "driving", "movielens", "cifar10", "imdb"):
        Path(name).mkdir()
    files = list(ROOT.glob("examples/studies/*.yaml"))
    assert len(files) == 5
    for file in files:
        assert run("study", file, "--size", size, "--dry-run")["runs"]


def test_metric_files_give_stats_the_campaigns_verdicts():
    result = run("mutate", "--operator", "TCL,WRB", "--metric-files")
    judged = run("stats", "kill", "deepassay-out/metrics")["mutants"]
    expected = [mutant["sets"]["test"]["p"] for mutant in result["mutants"]]
    assert sorted(each["p"] for each in judged) == pytest.approx(sorted(expected))
