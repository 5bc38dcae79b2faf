import fcntl
import json
import os
import shutil
import signal
from pathlib import Path

import pytest
import slurm_cluster
from campaigns import findings, finish, run, start, wait_for, write_project

SLURM = ("--runner", "slurm")
#: Tasks wait for this file, so that a test can catch them in the queue.
GATE = "until [ -e open ]; do sleep 0.1; done"


@pytest.fixture(scope="module")
def daemons():
    if not slurm_cluster.IS_INSTALLED:
        assert os.environ.get("CI") != "true", "CI needs Slurm"
        pytest.skip("Slurm is not installed")
    cluster = slurm_cluster.Cluster()
    try:
        cluster.start()
        yield cluster
    finally:
        cluster.stop()


@pytest.fixture
def slurm(daemons, tmp_path, monkeypatch):
    folder = tmp_path / "it's a $folder"
    folder.mkdir()
    monkeypatch.chdir(folder)
    monkeypatch.setenv("SLURM_CONF", str(daemons.settings))
    # A user's own filter must not hide our tasks.
    monkeypatch.setenv("SQUEUE_PARTITION", "other")
    yield daemons
    daemons.empty()


def project(**settings):
    write_project(Path(), slurm={"min_task_time": "0.000001s"} | settings)


def submissions():
    files = sorted(Path(".deepassay/slurm").glob("*/*/tasks.json"), key=lambda f: f.parent.name)
    return [[task["keys"] for task in json.loads(file.read_text())["tasks"]] for file in files]


def ordered_keys():
    return [key for tasks in submissions() for keys in tasks for key in keys]


def local(*words):
    return run(*words, "--store", "local", "--out", "local-out")


def state():
    return [each["state"] for each in run("status")["runs"]]


def await_the_end(slurm):
    """Asking takes a core from the tasks, so it is done seldom, and the cheaper question first."""
    wait_for(lambda: not slurm.jobs() and state() != ["running"], pause=0.3)


def wrap(monkeypatch, command, lines):
    """Puts shell lines in the place of one of Slurm's commands, which they know as $real."""
    wrapper = Path("bin", command)
    wrapper.parent.mkdir(exist_ok=True)
    wrapper.write_text(f"#!/bin/sh\nreal={shutil.which(command)}\n{lines}\n")
    wrapper.chmod(0o755)
    monkeypatch.setenv("PATH", f"{wrapper.parent.resolve()}:{os.environ['PATH']}")


def age_the_hold():
    """As if the hold that the run has seen had begun an hour ago."""
    file = wait_for(lambda: next(Path(".deepassay/slurm").glob("*/run.json"), None))
    wait_for(lambda: json.loads(file.read_text()).get("hold"))
    with Path(".deepassay/slurm/lock").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        record = json.loads(file.read_text())
        record["hold"]["since"] -= 3600
        file.write_text(json.dumps(record))


def test_a_campaign_survives_cancelled_tasks_and_a_restarted_node(slurm):
    # The originals pass, and the tasks of later submissions wait at the gate.
    is_first = '[ "$(ls .deepassay/slurm/*/*/tasks.json | wc -l)" = 1 ]'
    project(setup=[f"{is_first} || {GATE}"])
    process = start("mutate", *SLURM)
    wait_for(lambda: len(submissions()) == 2)
    slurm.ask("scancel", wait_for(lambda: slurm.jobs("R"))[0])
    slurm.ask("scancel", slurm.jobs("PD,R")[-1])
    wait_for(lambda: len(submissions()) > 2 and slurm.jobs("R"))
    slurm.restart_node()
    Path("open").touch()
    result = finish(process)
    expected = local("mutate")
    assert findings(result) == findings(expected)
    assert result["instances_trained"] == len(set(ordered_keys())) < len(ordered_keys())
    assert max(map(len, submissions())) == 4, "the site's max_array_tasks"
    assert run("mutate", *SLURM)["instances_trained"] == 0
    assert submissions() == []


def test_no_work_is_submitted_twice(slurm):
    project(setup=[GATE], max_tasks=2)
    words = ("mutate", "--operator", "change_label", *SLURM)
    stopped = start(*words)
    wait_for(slurm.jobs)
    stopped.send_signal(signal.SIGINT)
    finish(stopped, 130)
    assert run("status")["runs"][0]["jobs_left"] == 4
    others = [start(*words), start(*words), start("train", "--instances", 4, *SLURM)]
    wait_for(lambda: len(state()) == 2)
    assert len(slurm.jobs()) == 2
    Path("open").touch()
    first, second, _ = map(finish, others)
    assert findings(first) == findings(second)
    assert len(ordered_keys()) == len(set(ordered_keys())) == 16


def test_a_detached_run_leaves_its_report(slurm):
    settings = {"partition": "other", "time": "1.5h", "memory": "500 MB", "cpus": 2}
    project(setup=[GATE], max_running=1, options=["--comment=two words"], **settings)
    words = ("mutate", "--operator", "TCL,TRD", "--early-stop")
    started = run(*words, *SLURM, "--detach")
    assert run(*words, "--detach", *SLURM) == started
    asked = slurm.jobs(form="%P %l %m %c %k")
    assert sorted(asked) == [f"other 1:30:00 500M {cpus} two words" for cpus in (1, 2, 2)]
    assert run("status")["runs"][0]["detached"]
    Path("open").touch()
    await_the_end(slurm)
    assert state() == ["done"]
    result = json.loads(Path("deepassay-out/mutation.json").read_text())
    assert json.loads(Path(started["folder"], "output.txt").read_text()) == result
    assert findings(result) == findings(local(*words))
    assert Path("deepassay-out/report.html").exists()


def test_cancel_empties_the_queue(slurm):
    project(setup=[GATE])
    run("mutate", *SLURM, "--detach")
    waiting = start("train", *SLURM)
    wait_for(lambda: len(state()) == 2)
    assert "did you mean" in run("cancel", run("status")["runs"][0]["id"] + "0", status=2)["error"]
    assert len(run("cancel")["runs"]) == 2
    assert "cancelled" in finish(waiting, 3)["error"]
    wait_for(lambda: not slurm.jobs())
    assert state() == ["cancelled"] * 2


def test_lost_tasks_are_resubmitted_a_bounded_number_of_times(slurm):
    project(setup=["echo no such module", "false"], retries=1)
    reason = run("train", *SLURM, status=3)["instances"][0]["reason"]
    assert "lost 2 times" in reason
    assert "FAILED (no such module)" in reason
    assert len(submissions()) == 2
    assert state() == ["failed"]


def test_other_commands_run_as_one_task_and_again_if_it_is_lost(slurm):
    project(setup=["[ -e tried ] || { touch tried; exit 1; }"])
    words = ("localize", "--class", 1)
    assert run(*words, *SLURM)["suspects"] == local(*words)["suspects"]
    assert len(submissions()) == 2
    assert "--top" in run("localize", "--top", "none", *SLURM, status=2)["error"]


def test_run_spreads_its_campaign_before_its_own_task(slurm):
    project(max_tasks=1)
    words = ("run", "--only", "mutate", "--operator", "remove_bias")
    result = run(*words, *SLURM)["results"]["mutation"]
    assert result["instances_trained"] == 0
    assert findings(result) == findings(local(*words)["results"]["mutation"])


def test_what_slurm_refuses_is_an_error(slurm):
    project(partition="none")
    assert "Invalid partition" in run("train", *SLURM, status=3)["error"]
    project(time="3h")
    assert "for the reason Partition" in run("train", *SLURM, status=2)["error"]
    wait_for(lambda: not slurm.jobs())


def test_arrays_shrink_to_a_limit_on_submitted_jobs(slurm, monkeypatch):
    # Such limits need Slurm's database, so a wrapper gives its refusal.
    refusal = 'echo "sbatch: error: QOSMaxSubmitJobPerUserLimit" >&2; exit 1'
    wrap(monkeypatch, "sbatch", f'case "$*" in *--array=0-[23]*) {refusal};; esac\nexec $real "$@"')
    project()
    assert run("train", "--instances", 4, *SLURM)["instances_trained"] == 4
    assert list(map(len, submissions())) == [2, 2]


def test_an_extension_runs_in_the_tasks(slurm):
    source = "def spoil(x, y, value, seed):\n    return x, (y + seed % 2 // value) % 3\n"
    Path("own.py").write_text(source)
    own = {"operators": {"spoil": {"function": "own.py:spoil", "values": [1, 0]}}}
    write_project(Path(), extensions=own, slurm={"max_tasks": 2})
    words = ("mutate", "--operator", "spoil")
    result = run(*words, *SLURM, status=3)
    assert "ZeroDivisionError at own.py:2" in result["mutants"][1]["reason"]
    assert findings(result) == findings(run(*words, "--store", "local", status=3))
    assert any("Traceback" in log.read_text() for log in Path(".deepassay").rglob("*.log"))


def test_a_detached_study_equals_a_local_one(slurm):
    project()
    parts = {
        "campaign": {
            "project": "deepassay.yaml",
            "command": ["mutate", "--operator", "remove_bias", "--metric-files"],
            "measure": {"p": "mutants[id].sets.test.p"},
        },
        "judged": {
            "vary": {"test": ["glm", "student", "none"]},
            "command": ["stats", "kill", "$runs/campaign/metrics", "--test", "$test"],
            "measure": {"p": "mutants[id].p"},
        },
    }
    Path("study.yaml").write_text(json.dumps({"parts": parts, "slurm": {"max_tasks": 2}}))
    run("study", "study.yaml", *SLURM, "--detach")
    await_the_end(slurm)
    result = json.loads(Path("deepassay-out/study/study.json").read_text())
    assert [each["status"] for each in result["runs"]] == ["done"] * 3 + ["failed"]
    expected = run("study", "study.yaml", "--store", "local", "--out", "local-out", status=3)
    assert result["observations"] == expected["observations"] != []
    campaign = json.loads(Path("deepassay-out/study/runs/campaign/result.json").read_text())
    assert campaign["instances_trained"] == 0


def test_an_invalid_account_is_an_error_only_if_it_lasts(slurm, monkeypatch):
    # The tasks start late and are called invalid until then, as by 23.11 without its database.
    wrap(monkeypatch, "squeue", '$real "$@" | sed "s/|PENDING|[^|]*|/|PENDING|InvalidAccount|/"')
    project(options=["--begin=now+3"])
    assert run("train", *SLURM)["instances_trained"] == 1
    shutil.rmtree(".deepassay")
    project(options=["--begin=now+3600"])
    process = start("train", *SLURM)
    age_the_hold()
    assert "InvalidAccount" in finish(process, 3)["error"]
    wait_for(lambda: not slurm.jobs())


def test_an_inactive_partition_ends_the_wait(slurm):
    project(partition="other")
    try:
        slurm.ask("scontrol", "update", "PartitionName=other", "State=DOWN")
        process = start("train", *SLURM)
        wait_for(slurm.jobs)
        slurm.ask("scontrol", "update", "PartitionName=other", "State=INACTIVE")
        age_the_hold()
        assert "PartitionInactive" in finish(process, 3)["error"]
    finally:
        slurm.ask("scontrol", "update", "PartitionName=other", "State=UP")


def test_status_shows_a_detached_run_that_an_administrator_holds(slurm):
    project(options=["--begin=now+3600"])
    run("train", *SLURM, "--detach")
    assert state() == ["running"]
    slurm.ask("scontrol", "hold", ",".join(slurm.jobs()))
    [held] = run("status")["runs"]
    assert (held["state"], "JobHeldAdmin" in held["message"]) == ("failed", True)


def test_a_detached_run_passes_where_every_job_needs_a_gpu(slurm, monkeypatch):
    # The node has no GPU, so the request is dropped once it is checked.
    demand = 'case "$*" in *--gres=gpu:1*) ;; *) echo QOSMinGRES >&2; exit 1;; esac'
    drop = 'for word; do shift; [ "$word" = --gres=gpu:1 ] || set -- "$@" "$word"; done'
    wrap(monkeypatch, "sbatch", f'{demand}\n{drop}\nexec $real "$@"')
    project(gpus=1)
    run("localize", *SLURM, "--detach")
    await_the_end(slurm)
    assert state() == ["done"]
    assert Path("deepassay-out/localization.html").exists()


def test_metamorphic_trials_are_spread_over_tasks(slurm):
    section = {
        "intent": {"standardizes_each_input": True},
        "relations": {"noisy": {"change": {"noise": 0.05}, "tolerate": 0.9}},
    }
    write_project(Path(), 5, slurm={"min_task_time": "0.000001s"}, metamorphic=section)
    result = run("metamorphic", *SLURM, status=1)
    assert max(map(len, submissions())) > 1
    assert result["instances_trained"] == len(set(ordered_keys())) == len(ordered_keys())
    assert findings(result) == findings(run("metamorphic", "--store", "local", status=1))
    assert run("metamorphic", status=1)["instances_trained"] == 0


def test_a_task_that_ended_unwatched_does_not_answer_for_new_data(slurm):
    project(setup=[GATE])
    stopped = start("map", *SLURM)
    wait_for(slurm.jobs)
    stopped.send_signal(signal.SIGINT)
    finish(stopped, 130)
    Path("open").touch()
    wait_for(lambda: not slurm.jobs())
    shutil.copy("train.npz", "test.npz")
    on_slurm = run("map", *SLURM)
    assert json.loads(Path("deepassay-out/map.json").read_text()) == on_slurm
    results = [findings(on_slurm), findings(local("map"))]
    # These name the folders, in which the two runs differ.
    for result in results:
        del result["project_flags"]
        for one in result["slices"]:
            del one["rows_file"]
    assert results[0] == results[1]
