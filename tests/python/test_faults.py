import ctypes
import os
import random
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from campaigns import findings, finish, run, start, wait_for, write_project

STORE = Path(".deepassay")


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_project(tmp_path)


def entries(store=STORE):
    return {file.name: file.read_bytes() for file in store.glob("??/*") if file.is_file()}


def instances(store=STORE):
    return {file.name for file in store.glob("??/*.instance") if file.is_file()}


def undisturbed(*words):
    return run("mutate", *words, "--store", "other", "--jobs", 1)


def obey_permissions():
    """Root too, once it has dropped CAP_DAC_OVERRIDE from what a new program may have."""
    ctypes.CDLL(None).prctl(24, 1)


def block_the_last_round():
    """Puts a pipe in the place of the last instance. A run that looks for it waits forever."""
    last = max(Path("other").glob("??/*.instance"), key=lambda file: file.stat().st_mtime_ns)
    pipe = STORE / last.relative_to("other")
    pipe.parent.mkdir(parents=True)
    os.mkfifo(pipe)
    return pipe


def kill_a_run(words, chance):
    goal = len(instances()) + 2
    process = start(*words)
    # Most kills fall among the writes, and the rest while it starts and reads the store.
    if chance.random() < 0.8:
        wait_for(lambda: len(instances()) >= goal)
    time.sleep(chance.uniform(0, 0.01))
    process.kill()
    process.communicate()
    assert process.returncode == -9


def test_fifty_kills_lose_nothing():
    words = ("mutate", "--instances", 120, "--jobs", 2)
    expected = findings(undisturbed(*words[1:3]))
    needed = instances(Path("other"))
    chance = random.Random(0)
    kills = 0
    # A fast machine trains a whole campaign between fifty kills, so each is only killed until it
    # is half done, and the next starts from an empty store.
    while kills < 50:
        pipe = block_the_last_round()
        before = {}
        while len(instances()) <= (len(needed) / 2 if kills < 50 else 50):
            kill_a_run(words, chance)
            kills += 1
            now = entries()
            assert before.items() <= now.items()
            before = now
        pipe.unlink()
        finished = instances()
        assert run("store", "verify")["damaged"] == []
        resumed = run(*words)
        # A spare core may have stored a probe that the search then does not ask for.
        assert resumed["instances_reused"] == len(finished & needed) > 50
        assert resumed["instances_trained"] > 0
        assert findings(resumed) == expected
        shutil.rmtree(STORE)


def test_damaged_entries_are_found_and_made_again():
    expected = run("mutate")
    sound = entries()
    chance = random.Random(1)
    hit = chance.sample(sorted(STORE.glob("??/*")), 40)
    for index, file in enumerate(hit):
        content = bytearray(file.read_bytes())
        at = chance.randrange(len(content))
        content[at] ^= 1 << chance.randrange(8)
        file.write_bytes(content[:at] if index % 2 else content)
    assert run("store", "verify", status=1)["damaged"] == sorted(file.name for file in hit)
    assert findings(run("mutate")) == findings(expected)
    run("store", "prune")
    assert run("store", "verify")["damaged"] == []
    assert all(sound.get(name, content) == content for name, content in entries().items())
    assert run("mutate")["instances_trained"] == 0


def test_a_read_only_store_answers_what_it_has_and_refuses_more():
    expected = run("mutate")
    before = entries()
    paths = [STORE, *STORE.rglob("*")]
    try:
        for path in paths:
            path.chmod(0o555)
        assert findings(run("mutate", preexec_fn=obey_permissions)) == findings(expected)
        error = run("mutate", "--instances", 5, status=3, preexec_fn=obey_permissions)["error"]
    finally:
        for path in paths:
            path.chmod(0o755)
    assert "Permission denied" in error
    assert entries() == before


def test_several_processes_share_a_store():
    run("train")
    campaigns = [start("mutate", "--instances", 20, "--out", index) for index in range(3)]
    # The results are read meanwhile, since one that fills its pipe would never end.
    with ThreadPoolExecutor(len(campaigns)) as pool:
        results = [pool.submit(finish, process) for process in campaigns]
        while not all(result.done() for result in results):
            assert run("store", "verify")["damaged"] == []
            run("store", "prune", "--weights")
    expected = findings(undisturbed("--instances", 20))
    assert [findings(result.result()) for result in results] == [expected] * 3


@pytest.mark.parametrize("words", [(), ("--early-stop", "--instances", 9)])
def test_three_merged_shards_give_the_whole_campaign(words):
    expected = undisturbed(*words)
    parts = [run("mutate", *words, "--shard", f"{k}/3", "--store", k) for k in (1, 2, 3)]
    trained = [mutant for part in parts for mutant in part["mutants"]]
    assert sorted(trained) == sorted(mutant["id"] for mutant in expected["mutants"])
    assert all(part["mutants"] for part in parts)
    assert sum(any("delete" in name for name in part["mutants"]) for part in parts) == 1
    run("store", "merge", 1, 2, 3)
    for k in "123":
        shutil.rmtree(k)
    merged = run("mutate", *words)
    assert merged["instances_trained"] == 0
    assert findings(merged) == findings(expected)
