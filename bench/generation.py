"""Measures focused generation on DeepAtash's subjects, and on a CIFAR-10 network.

    python bench/generation.py PROGRAM PROJECT {digits,reviews,photos} [options]

PROJECT is examples/deepatash_digits.yaml, deepatash_reviews.yaml or cifar10.yaml, beside its data.
Each run's page stays in a folder of its own under deepassay-out/bench.

TC and TT count the failures near and on a target, and TCD and TTD are their diversity.
docs/measurements.md has the main results. These further ones are from two cores of an EPYC with
AVX-512.

The digits have DeepAtash's subject (accuracy 0.9922), bounds and targets. These are TC / TT over 3
seeds, with `--guards paper --until-full`. The published figures are in
examples/studies/deepatash.yaml.

    Target                            steered, 120 s  map-elites, 310,000 evaluations
    Dark Mov-Lum 6,0                  81 / 81         81 / 81
    Grey Mov-Lum 21,9                 81 / 81         81 / 81
    White Mov-Lum 11,3                81 / 81         81 / 70.7
    Dark Mov-Or 7,5                   81 / 72.3       81 / 39
    Grey Mov-Or 16,11                 81 / 81         81 / 81
    White Mov-Or 17,10                81 / 81         54 / 0
    Dark Or-Lum 4,1                   81 / 81         81 / 4.3
    Grey Or-Lum 19,4                  81 / 81         81 / 81
    White Or-Lum 10,2                 81 / 81         81 / 71.3
    Seeds behind a target's failures  28.1            2.8

`steered` made 120,000 evaluations on average and 222,000 at most. The runs on the three slowest
targets (6,0, 7,5 and 17,10) shared the cores with other work. Branching, which repeats seeds,
supplies up to three quarters of a target's failures.

In the short runs below, with one seed, MAP-Elites gets as many evaluations as `steered` made. It
needs less time for them, since it does not steer. The digits have the paper's guards and 8 s, which
is 23,000 evaluations. CIFAR-10 has three drawn targets and 5 s, on a network of accuracy 0.50 after
2 epochs on 10,000 images.

    Subject   Search      TC    TT    TCD   TTD   Evaluations/s  Time in the model  Seeds
    Digits    steered     59.7  48.8  0.99  1.00  2,820          56%                25.0
              map-elites  1.2   0.3   0.02  0.01  4,780          94%
              nsga2       27.6  3.8                                                 2.0
              ga          72.0  44.6                                                2.7
    CIFAR-10  steered     38.3  33.3  1.00  1.00  910            21%
              map-elites  1.3   0     0.02  0     3,620          82%

`ga` keeps more failures than `steered`, but they descend from very few seeds. That is why `steered`
is the default.

The reviews' model is trained on 12,000 reviews, to an accuracy of 0.872, and the seeds are among
2,000 positive ones. The nine targets are those that `map --seed 0` draws for the three pairs of
features. Without branching, the archive of 42 fills from 17 seeds, at 480 evaluations a second,
with 39% of the time in the model.

The validity figures come from tests/reference/validity_test.cpp. The second classifier keeps 294 of
the 362 fives that both people read, and 22 of the 70 that neither does, when each of the five
generators' images are judged with the limit that is best on the other four. With the default limit
it keeps 296 and 22. The guards that compare an image with its seed are not measured, since that set
has no seeds.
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
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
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
