"""Measures how often `deepassay accept` rejects healthy and faulty runs, and names the fault.

Every run that it judges is a fresh one, from another seed than the campaign's.

    python bench/acceptance.py PROGRAM RUN_PREDICTIONS [SUBJECT ...]

The subjects are the demo, a network with two convolutions on the demo's digits, and a dense network
on Friedman's first regression problem. Intervals are Clopper and Pearson's. The PyTorch runs start
from Glorot's weights, as the projects do. The symptoms that name an operator were designed on the
demo, with other seeds and strengths.

docs/measurements.md has the main results. These further ones are from two Zen 3 cores.

    Rejected runs                                Demo          Convolutional  Regression
    Healthy in Keras, of 40                      1             0              1
    Healthy in PyTorch, of 40                    0             1              0
    Faulty                                       85.9% of 170  63.4% of 175   74.7% of 170
    The campaign's own estimate of that          87.6%         63.6%          70.7%
    Other strengths: operator among three named  87 of 102     55 of 66       69 of 96

With a fifth of the demo's trainings, the k-score's interval is 0.62 to 0.73, where the full score
is 0.62. That campaign's acceptance.json rejects 1.0% of the healthy runs and 84.7% of the faulty
ones.
"""

import argparse
import importlib
import json
import os
import re
import subprocess
import tempfile
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from acceptance_subjects import SUBJECTS, keras_runs, torch_runs, write_data
from program import run

Fields = dict[str, Any]

SHARES = [10, 40, 70]
#: The default campaign trains none of these. Those that do not apply to a subject are left out.
OTHER_STRENGTHS = {
    "change_label": SHARES,
    "delete_training_data": SHARES,
    "unbalance_train_data": SHARES,
    "add_noise": [40, 70, 95],
    "make_output_classes_overlap": SHARES,
    "change_learning_rate": [0.0006, 0.00025, 0.00004],
    "change_epochs": "all",
    "change_batch_size": [128, 384],
    "change_dropout_rate": [0.55, 0.85],
}


def rate(flags: Sequence[bool]) -> str:
    """The interval is Clopper and Pearson's."""
    test = importlib.import_module("scipy.stats").binomtest(sum(flags), len(flags))
    low, high = test.proportion_ci()
    return f"{sum(flags)} of {len(flags)}, {sum(flags) / len(flags):.1%} ({low:.1%} to {high:.1%})"


class Bench:
    def __init__(self, arguments: argparse.Namespace, folder: Path) -> None:
        self._arguments, self._folder = arguments, folder
        self.project = folder / "deepassay.yaml"

    def campaign(self, out: str, *flags: object) -> Fields:
        words = ["mutate", "-p", self.project, "--out", self._folder / out, *flags]
        return run(self._arguments.program, *words).result

    def fresh_runs(self, project: Path, healthy: int, faulty: int) -> dict[str, Any]:
        with tempfile.TemporaryDirectory() as folder:
            words = [
                self._arguments.trainer,
                project,
                self._arguments.seed,
                healthy,
                faulty,
                folder,
            ]
            subprocess.run(list(map(str, words)), check=True)
            return {file.stem: np.load(file) for file in Path(folder).iterdir()}

    def judge(self, runs: Iterable[Any], criteria: str = "full/acceptance.json") -> list[Fields]:
        def judge_one(outputs: Any) -> Fields:
            with tempfile.TemporaryDirectory() as folder:
                np.save(file := Path(folder, "outputs.npy"), outputs)
                words = [self._arguments.program, "accept", "--predictions", file, "--out", folder]
                words += ["-p", self.project, "--criteria", self._folder / criteria, "--json"]
                return dict(json.loads(subprocess.run(words, capture_output=True).stdout))

        with ThreadPoolExecutor(os.cpu_count()) as pool:
            return list(pool.map(judge_one, runs))

    def rejected(self, runs: Iterable[Any], criteria: str = "full/acceptance.json") -> list[bool]:
        return [result.get("verdict") != "pass" for result in self.judge(runs, criteria)]


def report_naming(bench: Bench, runs: dict[str, Any], title: str) -> None:
    named = [
        re.split("[:@]", name)[0] in [fault["operator"] for fault in result.get("resembles", [])]
        for name, own in runs.items()
        for result in bench.judge(own)
        if result.get("verdict") != "pass"
    ]
    print(f"  Rejected runs of {title} whose operator is named: {rate(named)}", flush=True)


def report_fifth(bench: Bench, full: Fields, healthy: Any, faulty: list[Any]) -> None:
    trainings = full["instances_trained"] + full["instances_reused"]
    fifth = bench.campaign("fifth", "--max-instances", trainings // 5)
    agrees = [
        own["sets"]["test"]["killed"] == other["sets"]["test"]["killed"]
        for own, other in zip(fifth["mutants"], full["mutants"], strict=True)
        if own["sets"]["test"]["killed"] is not None
    ]
    print(f"  With {trainings // 5} of {trainings} trainings: {fifth['partial']}")
    print(
        f"    The full k-score is {full['sets']['test']['k_score']:.2f}; agreeing: {rate(agrees)}"
    )
    for name, runs in (("Healthy", healthy), ("Faulty", faulty)):
        print(f"    {name} runs rejected: {rate(bench.rejected(runs, 'fifth/acceptance.json'))}")


def measure(arguments: argparse.Namespace, name: str, demo: Path) -> None:
    subject, folder = SUBJECTS[name], demo.with_name(name)
    folder.mkdir(exist_ok=True)
    write_data(subject, demo, folder)
    bench = Bench(arguments, folder)
    if name != "demo":
        subject.write_project(bench.project)
    full = bench.campaign("full")
    print(f"{name}:", flush=True)
    runs = bench.fresh_runs(bench.project, arguments.healthy, arguments.faulty)
    healthy = runs.pop("original")
    print(f"  Healthy runs rejected: {rate(bench.rejected(healthy))}", flush=True)
    for peer, train in (("Keras", keras_runs), ("PyTorch", torch_runs)) if arguments.peers else ():
        sets = (dict(np.load(folder / f"{own}.npz")) for own in ("train", "test"))
        outputs = list(train(subject, next(sets), next(sets), arguments.peers))
        print(f"  Healthy runs of {peer} rejected: {rate(bench.rejected(outputs))}", flush=True)

    killed = [own["id"] for own in full["mutants"] if own["sets"]["train"]["killed"]]
    faulty = [outputs for mutant in killed for outputs in runs[mutant]]
    print(f"  Runs of the {len(killed)} mutants that the training set kills, rejected: ", end="")
    print(rate(bench.rejected(faulty)))
    faults = [own for own in full["acceptance"]["faults"] if own["id"] in killed]
    caught = [np.mean([own[key] for own in faults]) for key in ("caught", "caught_by_metric")]
    print("    The campaign's own estimate: {:.1%}, and {:.1%} by the metric".format(*caught))

    subject.write_project(other := folder / "other.yaml", OTHER_STRENGTHS)
    others = bench.fresh_runs(other, 0, arguments.faulty)
    report_naming(
        bench, {key: own for key, own in others.items() if key not in runs}, "other strengths"
    )
    if name == "demo":
        report_naming(bench, runs, "the campaign's mutants")
        report_fifth(bench, full, healthy, faulty)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("program", type=Path, help="the deepassay program")
    parser.add_argument("trainer", type=Path, help="the run_predictions program")
    parser.add_argument("subjects", nargs="*", default=list(SUBJECTS), help=", ".join(SUBJECTS))
    parser.add_argument("--healthy", type=int, default=200, help="fresh runs on our engine")
    parser.add_argument("--peers", type=int, default=40, help="runs in Keras, and in PyTorch")
    parser.add_argument("--faulty", type=int, default=5, help="fresh runs of each mutant")
    parser.add_argument("--seed", type=int, default=2, help="of the fresh runs")
    parser.add_argument("--keep", type=Path, help="a folder for the projects and their stores")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        demo = (arguments.keep or Path(scratch)) / "demo"
        run(arguments.program, "demo", demo, "--dry-run")
        for name in arguments.subjects:
            measure(arguments, name, demo)


if __name__ == "__main__":
    main()
