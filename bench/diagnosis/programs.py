"""Diagnoses a folder of faulty Keras programs, and compares the fixes with a random search.

Each subfolder has a `bug.py`. The random search gets as many trainings as `diagnose` spent on its
search and its confirmation together. Its best draw, by the same score that `diagnose` chooses by,
is then trained on fresh seeds, free of charge. Its gain is given as it is, and as far as the same
test of significance confirms it. Gains are in units of the error of a constant guess.

    python bench/diagnosis/programs.py PROGRAM FOLDER ...

docs/measurements.md has the main results. These further ones are from two Zen 3 cores. Of
deepmufl's 62 programs with an odd number, 42 run on Keras 3 with only their imports changed and no
download. Eighteen of those take long, and all but one of them were stopped after 20 steps.

    Outcome                                         Programs
    A fault that names a cause, or a confirmed fix  30
    Only a weakness that names a cause              4
    Only that the model learns nothing              1
    No finding, or 20 steps took over 100 s         7

Fixes were tried with one job and a budget of 90 s. The confirmed gains of `diagnose` sum to 9.5,
and one of the 11 is only 0.01. Those of the random search sum to 5.7, or 6.1 with its unconfirmed
gains.
"""

import argparse
import functools
import importlib
import json
import math
import os
import random
import shutil
import subprocess
import tempfile
from pathlib import Path
from statistics import fmean
from typing import Any

Fields = dict[str, Any]

FRESH_SEEDS = range(1, 6)
SIGNIFICANCE = 0.05
#: With a gain above this, it is enough to beat a guess on the training rows.
LARGE_GAIN = 0.25
HEADS = (("linear", "values"), ("sigmoid", "binary"), ("softmax", "classes"))
#: A failed training counts as this bad.
WORST_ERROR = 2.0


def run_hook(script: Path, folder: Path, **job: Any) -> Fields:
    """Runs the script in a fork of this process, which has imported Keras."""
    shutil.rmtree(folder, ignore_errors=True)
    (folder / "tmp").mkdir(parents=True)
    job.update(protocol=1, mode="diagnose", script=str(script), arguments=[], capture=False)
    job.update(root=str(folder / "root"), writable=[], folder=str(folder / "found"))
    (folder / "job.json").write_text(json.dumps(job))
    if (child := os.fork()) == 0:
        for descriptor in (1, 2):
            os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
        os.chdir(script.parent)
        os.environ.update(DEEPASSAY_JOB=str(folder / "job.json"), TMPDIR=str(folder / "tmp"))
        try:
            importlib.import_module("deepassay.hook.main").main()
        finally:
            os._exit(1)
    os.waitpid(child, 0)
    found = folder / "found/description.json"
    return dict(json.loads(found.read_text())) if found.exists() else {}


def draw_change(draws: random.Random, watched: Fields) -> Fields:
    """Draws one or two of the kinds of change that `diagnose` can make, blind to the symptoms."""
    activation, loss = draws.choice(HEADS)
    changes: Fields = {
        "rate": 10 ** draws.uniform(-2, 2),
        "adam": 10 ** draws.uniform(-4, -1),
        "head": {"activation": activation, "loss": loss, "labels": [0, 1]},
        "initializer": True,
        "relu": True,
        "epochs": draws.randint(2, 5),
    }
    # A scaling needs the data's statistics, which only the watched run has.
    offered = (watched.get("learning") or {}).get("remedies", [])
    changes.update({fix["name"]: fix["value"] for fix in offered if "standardize" in fix["name"]})
    return {name: changes[name] for name in draws.sample(sorted(changes), draws.randint(1, 2))}


def error_of(run: Fields, *sets: str) -> float:
    scores = (run.get("scores", {}).get(name) for name in sets)
    return float(next((score["error"] for score in scores if score), math.inf))


def compare(script: Path, result: Fields, scratch: Path) -> tuple[float, float, float]:
    """Returns the best confirmed fix's gain, and the random search's with and without a test."""
    watched = run_hook(script, scratch / "watched", seed=0)
    guess = (watched["scores"]["test"] or watched["scores"]["train"])["guess"]

    def error(value: float | None) -> float:
        if value is None:
            return WORST_ERROR
        own = value / guess if result["metric"] == "rmse" else (1 - value) / (1 - guess)
        return float(min(own, WORST_ERROR))

    @functools.cache
    def train(change: str, seed: int) -> Fields:
        survey = str(scratch / "watched/found")
        return run_hook(
            script, scratch / "trial", seed=seed, survey=survey, trial=json.loads(change)
        )

    def fresh_errors(change: Fields, *sets: str) -> list[float]:
        runs = (train(json.dumps(change), seed) for seed in FRESH_SEEDS)
        return [min(error_of(run, *sets, "train"), WORST_ERROR) for run in runs]

    fixes = [each["fix"] for each in result["findings"] if (each["fix"] or {}).get("confirmed")]
    before = fresh_errors({}, "test")
    ours = max((fmean(before) - error(fix["after"]) for fix in fixes), default=0)
    draws = random.Random(script.parent.name)
    changes = [draw_change(draws, watched) for _ in range(result["trainings"])]
    best = min(changes, key=lambda own: error_of(train(json.dumps(own), 0), "validation", "train"))
    after = fresh_errors(best, "test")
    # As for our own fixes, a model that is no better than a guess has gained nothing.
    gain = max(0, fmean(before) - fmean(after))
    gain *= fmean(after) < 1 or (gain > LARGE_GAIN and fmean(fresh_errors(best)) < 1)
    test = importlib.import_module("scipy.stats").ttest_rel(before, after, alternative="greater")
    return ours, gain * (test.pvalue < SIGNIFICANCE), gain


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("program", type=Path, help="the deepassay program")
    parser.add_argument("folders", type=Path, nargs="+", help="each holds a bug.py")
    parser.add_argument("--budget", default="90s", help="time for trying fixes, per program")
    parser.add_argument("--steps", help="stop each program after so many steps")
    arguments = parser.parse_args()
    importlib.import_module("keras")
    for folder in arguments.folders:
        command = [arguments.program, "diagnose", "bug.py", "--json", "--jobs", "1"]
        command += ["--budget", arguments.budget]
        command += ["--steps", arguments.steps] if arguments.steps else []
        output = subprocess.run(command, cwd=folder, capture_output=True, text=True).stdout
        result = json.loads(output)
        findings = [
            "{level} {check}:{line}".format(**each)
            + (" (confirmed)" * bool((each["fix"] or {}).get("confirmed")))
            for each in result.get("findings", [])
        ]
        line = f"{folder.name}: {result.get('error') or ', '.join(findings) or 'no finding'}"
        if result.get("trainings"):
            with tempfile.TemporaryDirectory() as scratch:
                gains = compare(folder.resolve() / "bug.py", result, Path(scratch))
            line += f"; {result['trainings']} trainings; "
            line += "gain {:.2f}, at random {:.2f} confirmed and {:.2f} in all".format(*gains)
        print(line, flush=True)


if __name__ == "__main__":
    main()
