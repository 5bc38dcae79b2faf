"""A campaign's answer when its budget ends."""

import json
from pathlib import Path

import pytest
from campaigns import findings, run, start, write_project

OPERATORS = {"change_label": [5, 20, 60, 90], "change_epochs": [1], "remove_bias": "all"}


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_project(tmp_path, mutation={"instances": 10, "operators": OPERATORS})


def verdicts(result):
    return {each["id"]: each["sets"]["test"]["killed"] for each in result["mutants"]}


@pytest.mark.parametrize("flags", [[], ["--early-stop"], ["--test", "wilcoxon"]])
def test_more_budget_goes_on_to_exactly_the_full_result(flags):
    full = run("mutate", "--store", "other", *flags)
    trained = 0
    for most in (4, 13, 24):
        partial = run("mutate", "--max-instances", most, *flags)
        trained += partial["instances_trained"]
        assert trained == partial["partial"]["instances"] == most
        assert partial["sets"]["test"]["k_score"] is None
        assert (partial["acceptance"] is None) == (most < 6)
        low, high = partial["partial"]["k_score_interval"]
        assert low <= full["sets"]["test"]["k_score"] <= high
    assert findings(run("mutate", "--max-instances", 90, "--budget", "1h", *flags)) == findings(
        full
    )


def test_each_mutant_gets_one_instance_before_any_gets_two_and_clear_ones_no_more():
    process = start("mutate", "--max-instances", 17)
    output, news = process.communicate()
    assert "buys 17 of the campaign's 90 trainings: the 10 originals, one of each of 7" in news
    assert [fault["runs"] for fault in json.loads(output)["acceptance"]["faults"]] == [1] * 7
    later = run("mutate", "--max-instances", 24)
    runs = {fault["id"]: fault["runs"] for fault in later["acceptance"]["faults"]}
    assert (runs["change_label:90"], verdicts(later)["change_label:90"]) == (1, True)
    assert sum(runs.values()) == 14
    assert findings(run("mutate", "--max-instances", 24, "--jobs", 1)) == findings(later)


def test_a_gate_is_decided_as_far_as_the_interval_allows():
    low, high = run("mutate", "--max-instances", 17)["partial"]["k_score_interval"]
    assert 0 < low < high < 1
    for least, status in ((low - 0.01, 0), (low + 0.01, 3), (high + 0.01, 1)):
        run("mutate", "--max-instances", 17, "--fail-under", f"{least:.3f}", status=status)
    early = run("mutate", "--budget", "1h", "--fail-under", f"{low - 0.01:.3f}")["partial"]
    assert (early["ended_by_gate"], early["instances"]) == (True, 17)
    assert "not finished" in run("compare", *["deepassay-out/mutation.json"] * 2, status=2)["error"]


@pytest.mark.parametrize(("least", "status"), [(0.1, 0), (1.0, 1), (None, 3)])
def test_run_reports_the_campaign_that_its_budget_ends(least, status):
    """Its trainings are stored, but for those of a mutant that could never finish."""
    run("mutate")
    project = json.loads(Path("deepassay.yaml").read_text())
    project["mutation"]["operators"] = {**OPERATORS, "change_epochs": [1, 1_000_000]}
    project["gates"] = {"k_score": least} if least else {}
    Path("deepassay.yaml").write_text(json.dumps(project))
    result = run("run", "--only", "mutate", "--budget", "3s", status=status)
    campaign = result["results"]["mutation"]
    assert verdicts(campaign)["change_epochs:1000000"] is None
    assert campaign["partial"]["decided"] == 7
    assert Path("deepassay-out/acceptance.json").exists()
    assert not Path("deepassay-out/baseline.json").exists()
