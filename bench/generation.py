"""Measures focused generation on DeepAtash's subjects, and on a CIFAR-10 network.

    python bench/generation.py PROGRAM PROJECT {digits,reviews,photos} [options]

PROJECT is examples/deepatash_digits.yaml, deepatash_reviews.yaml or cifar10.yaml, beside its data.
Each run's page stays in a folder of its own under deepassay-out/bench.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path
from statistics import mean
from typing import Any

from program import run

Search = dict[str, Any]

# The paper's dark, grey and white cells.
DIGIT_TARGETS = {
    "moves,luminosity": [(6, 0), (21, 9), (11, 3)],
    "moves,orientation": [(7, 5), (16, 11), (17, 10)],
    "orientation,luminosity": [(4, 1), (19, 4), (10, 2)],
}
DRAWN_PAIRS = {
    "reviews": ["negative,positive", "negative,verbs", "positive,verbs"],
    "photos": ["brightness,contrast"],
}


def targets(arguments: argparse.Namespace) -> Iterator[tuple[str, str]]:
    """The paper's, or else those that `map` draws from the test set with seed 0."""
    if arguments.subject == "digits":
        for pair, cells in DIGIT_TARGETS.items():
            yield from ((pair, f"{i},{j}") for i, j in cells)
        return
    for pair in DRAWN_PAIRS[arguments.subject]:
        words = ["-p", arguments.project, "--features", pair, "--seed", 0]
        drawn = run(arguments.program, "map", *words).result["suggested_targets"]
        if [cell["shade"] for cell in drawn] != ["dark", "grey", "white"]:
            raise SystemExit(f"the map of {pair} lacks a dark, a grey or a white cell")
        for cell in drawn:
            yield pair, ",".join(map(str, cell["cell"]))


def generate(arguments: argparse.Namespace, pair: str, cell: str, seed: int) -> list[Search]:
    """The model is saved and named in the project, so that seeds vary the search alone."""
    budget = arguments.evaluations or arguments.budget
    name = f"{arguments.guards}-{budget}-{pair}-{cell}-{seed}"
    words = ["-p", arguments.project, "--features", pair, "--target", cell, "--seed", seed]
    words += ["--evaluations" if arguments.evaluations else "--budget", budget]
    words += ["--guards", arguments.guards]
    words += ["--search", arguments.search, *(["--until-full"] if arguments.until_full else [])]
    words += ["--out", arguments.project.parent / "deepassay-out" / "bench" / name]
    result = run(arguments.program, "generate", *words).result
    if result["instances_trained"] + result["instances_reused"] > 0:
        raise SystemExit("save the model with 'deepassay train --save', and name it in the project")
    searches: list[Search] = result["targets"][0]["searches"]
    return searches


def describe(runs: list[Search]) -> str:
    def average(key: str) -> float:
        return float(mean(each[key] for each in runs))

    def total(key: str) -> float:
        return float(sum(each["timing"][key] for each in runs))

    model_share = total("model_seconds") / (total("model_seconds") + total("search_seconds"))
    return (
        f"{runs[0]['search']} | {average('close'):.1f} | {average('on_target'):.1f} | "
        f"{average('close_diversity'):.2f} | {average('on_target_diversity'):.2f} | "
        f"{average('distinct_seeds'):.1f} | {total('seconds') / len(runs):.1f} | "
        f"{average('evaluations') * len(runs) / total('seconds'):.0f} | {model_share:.0%} |"
    )


def report(title: str, runs: list[list[Search]]) -> None:
    for of_one_search in zip(*runs, strict=True):
        print(f"| {title} | {describe(list(of_one_search))}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("project", type=Path)
    parser.add_argument("subject", choices=["digits", *DRAWN_PAIRS])
    parser.add_argument("--budget", default="120s", help="for each target and seed")
    parser.add_argument("--evaluations", type=int, help="in place of the time")
    parser.add_argument("--cells", nargs="+", help="only these targets, such as 6,0")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--guards", default="strict", choices=["strict", "paper"])
    parser.add_argument("--search", default="steered,map-elites")
    parser.add_argument("--until-full", action="store_true", help="quicker; the same TC and TT")
    arguments = parser.parse_args()
    print("| Target | Search | TC | TT | TCD | TTD | Seeds | s | Evaluations/s | In the model |")
    everything = []
    for pair, cell in list(targets(arguments)):
        if arguments.cells and cell not in arguments.cells:
            continue
        runs = [generate(arguments, pair, cell, seed) for seed in range(arguments.seeds)]
        report(f"{pair} {cell}", runs)
        everything += runs
    report("Mean", everything)


if __name__ == "__main__":
    main()
