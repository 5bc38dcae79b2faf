"""A small campaign on the command line, for the tests that disturb it."""

import json
import subprocess
import time
from pathlib import Path

import deepassay
import numpy as np
from scripts.blobs import blobs

VOLATILE = ("instances_trained", "instances_reused", "timing")


def write_project(folder, epochs=5, **sections):
    for name, rows, seed in (("train", 300, 0), ("test", 150, 1)):
        x, y = blobs(rows, seed)
        np.savez(folder / f"{name}.npz", x=x, y=y)
    operators = {
        "change_label": [5, 90],
        "add_noise": [50],
        "change_epochs": [1, 2],
        "remove_bias": "all",
        "delete_training_data": {"search": "binary", "precision": 30},
    }
    project = {
        "model": {"layers": [{"dense": {"units": 8, "activation": "relu"}}, {"dense": 3}]},
        "data": {"train": "train.npz", "test": "test.npz"},
        "training": {"epochs": epochs, "learning_rate": 0.02},
        "mutation": {"instances": 4, "operators": operators},
    }
    (folder / "deepassay.yaml").write_text(json.dumps(project | sections))


def start(*words, passed_on=(), **options):
    command = [deepassay.find_program(), *map(str, words), "--json"]
    command += ["--", *passed_on] if passed_on else []
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(command, text=True, **pipes, **options)


def finish(process, status=0):
    output, errors = process.communicate(timeout=400)
    assert process.returncode == status, errors
    return json.loads(output)


def run(*words, status=0, **options):
    return finish(start(*words, **options), status)


def mutate_with(operators, instances=2):
    """Mutates the project here, and returns the test scores of the original and mutants."""
    with Path("deepassay.yaml").open("a") as file:
        file.write(f"mutation: {json.dumps({'instances': instances, 'operators': operators})}\n")
    result = run("mutate")
    mutants = {each["operator"]: each["sets"]["test"]["values"] for each in result["mutants"]}
    return result["sets"]["test"]["original"]["values"], mutants


def findings(result):
    return {key: value for key, value in result.items() if key not in VOLATILE}


def wait_for(condition, seconds=200, pause=0.02):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(pause)
    return found
