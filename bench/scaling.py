"""How the time and memory of a LeNet-5 campaign grow with the cores, the data and the mutants.

    python bench/scaling.py PROGRAM MNIST

These figures are from two Zen 5 cores. One and two cores take turns for three rounds and give the
same results; the table has the medians.

    Campaign                                      Seconds        Ratio                Peak MB
    1 and 2 cores, on a grid                      80.7 and 42.5  1.90 (1.86 to 2.06)  177 and 184
    1 and 2 cores, binary search, early stopping  38.2 and 19.8  1.94 (1.68 to 2.03)  162 and 168
    6,000 and 60,000 training rows                4.3 and 40.4   9.3                  163 and 235
    9 and 90 mutants                              6.6 and 53.7   8.2                  164 and 170

Two related figures are not from this script. With examples/lenet5.yaml on all of MNIST, `mutate
--jobs 2 --instances 3 --operator HDB,TAN,TCO,HBS`, whose operators add rows, noise or large
batches, reaches accuracies of 0.982 to 0.988 and peaks at 268 MB by GNU `time`. The report of a
`run` with 2,000 mutants is written in 0.9 s; headless Chromium draws it in 1.1 s, and sorts its
largest table in 0.1 s.
"""

import argparse
import tempfile
from operator import attrgetter
from pathlib import Path
from typing import Any

from campaign import MUTATIONS, write_data, write_project
from program import Run, run

VOLATILE = ("timing", "instances_trained", "instances_reused")
ROUNDS = 3


def campaign(
    arguments: argparse.Namespace, rows: int, operators: dict[str, Any], instances: int, *flags: str
) -> Run:
    with tempfile.TemporaryDirectory() as name:
        write_data(arguments.mnist, Path(name), {"train": rows, "test": rows // 6})
        project = write_project(Path(name), operators, instances)
        return run(arguments.program, "mutate", "-p", project, *flags)


def print_row(name: str, first: Run, second: Run, note: str = "") -> None:
    print(
        f"| {name} | {first.seconds:.1f} | {second.seconds:.1f} "
        f"| {max(first.seconds, second.seconds) / min(first.seconds, second.seconds):.2f}x "
        f"| {first.peak_megabytes:.0f} | {second.peak_megabytes:.0f} | {note}",
        flush=True,
    )


def compare_cores(
    arguments: argparse.Namespace, name: str, operators: dict[str, Any], *flags: str
) -> None:
    """One and two cores take turns, because a machine drifts by more than the ratio's margin."""
    runs = [
        campaign(arguments, 12_000, operators, 20, "--jobs", jobs, *flags) for jobs in "12" * ROUNDS
    ]
    results = [{k: v for k, v in each.result.items() if k not in VOLATILE} for each in runs]
    agreement = "same results" if all(each == results[0] for each in results) else "DIFFERENT"
    ones, twos = runs[::2], runs[1::2]
    ratios = [f"{one.seconds / two.seconds:.2f}" for one, two in zip(ones, twos, strict=True)]
    medians = [sorted(side, key=attrgetter("seconds"))[ROUNDS // 2] for side in (ones, twos)]
    note = f"{agreement}; rounds {', '.join(ratios)}"
    print_row(f"1 and 2 cores, {name}", medians[0], medians[1], note)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("program", type=Path)
    parser.add_argument("mnist", type=Path, help="the folder of MNIST's four idx files")
    arguments = parser.parse_args()
    print("| Change | First, s | Second, s | Ratio | First, MB | Second, MB |")
    compare_cores(arguments, "grid", MUTATIONS)
    searched = {"change_label": "all"}
    compare_cores(
        arguments, "one search, stopped early", searched, "--search=binary", "--early-stop"
    )
    small, large = (campaign(arguments, rows, MUTATIONS, 4) for rows in (6_000, 60_000))
    print_row("6,000 and 60,000 rows", small, large)
    few, many = (
        campaign(arguments, 6_000, {"change_label": list(range(1, count + 1))}, 4)
        for count in (9, 90)
    )
    print_row("9 and 90 mutants", few, many)


if __name__ == "__main__":
    main()
