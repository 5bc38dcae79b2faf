"""Runs one mutation campaign in deepassay, Keras and PyTorch, in turn on the same cores.

Times are of whole processes, from empty stores and caches. Memory is the most that all of a
system's processes held at once, with shared pages counted once.

    python bench/campaigns.py PROGRAM MNIST

The campaign has 20 instances of the original, the control and six mutants, scored on the training
digits and on 10,000 test digits. Three of its seven verdicts are kills, and early stopping trains
68 of the 160 instances. Tuned Keras has oneDNN, a fused Adam, 40 steps a call and reused models.

docs/measurements.md has the main results. These further ones are from two Zen 3 cores.

    System                  Peak MB  Disk MB  The originals' accuracy
    deepassay               186      75       0.962 ± 0.004
    deepassay --early-stop  187      39
    Keras 2                 4,042    94       0.962 ± 0.006
    Keras 2, tuned          3,018    33       0.962 ± 0.006
    PyTorch                 832      29       0.961 ± 0.005
    PyTorch, tuned          901      29       0.960 ± 0.005

Compiling does not pay on these cores. Keras is slower with XLA than without. On 10,000 digits,
tuned PyTorch takes 163 s, which is 5.1 times ours or 17.7 with early stopping, and 218 s with
`torch.compile` and its time counted.
"""

import argparse
import contextlib
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from campaign import MUTATIONS, write_data, write_project
from program import run

PEERS = ["keras", "keras-tuned", "torch", "torch-tuned", "torch-compiled"]


@dataclass
class Cost:
    seconds: float
    megabytes: float
    disk_megabytes: float


@dataclass
class Outcome:
    name: str
    cost: Cost
    instances: int
    originals: list[float]
    killed: dict[str, bool]


def family(process: int) -> Iterator[int]:
    yield process
    for children in Path(f"/proc/{process}/task").glob("*/children"):
        for child in children.read_text().split():
            yield from family(int(child))


def megabytes_held(process: int) -> float:
    total = 0
    with contextlib.suppress(OSError):
        for member in family(process):
            summary = Path(f"/proc/{member}/smaps_rollup").read_text()
            total += int(summary.partition("\nPss:")[2].split()[0]) if summary else 0
    return total * 1.024e-3


def watch(command: list[object], kept: Path) -> tuple[Any, Cost]:
    """The JSON that it prints, and its cost."""
    kept.mkdir()
    start = time.perf_counter()
    peak = 0.0
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE) as process:
        while True:
            with contextlib.suppress(subprocess.TimeoutExpired):
                output = process.communicate(timeout=2)[0]
                break
            peak = max(peak, megabytes_held(process.pid))
    seconds = time.perf_counter() - start
    if process.returncode != 0:
        sys.exit(f"failed: {command}")
    disk = sum(file.stat().st_blocks for file in kept.rglob("*")) * 512e-6
    return json.loads(output), Cost(seconds, peak, disk)


def run_ours(program: Path, project: Path, *flags: str) -> Outcome:
    name = " ".join(["deepassay", *flags])
    store = project.parent / name
    result, cost = watch(
        [program, "mutate", "-p", project, "--store", store, "--json", *flags], store
    )
    killed = {mutant["id"]: mutant["sets"]["test"]["killed"] for mutant in result["mutants"]}
    killed["control"] = result["control"]["sets"]["test"]["killed"]
    originals = result["sets"]["test"]["original"]["values"]
    return Outcome(name, cost, result["instances_trained"], originals, killed)


def run_peer(program: Path, folder: Path, peer: str, instances: int, device: str) -> Outcome:
    script = Path(__file__).with_name("peer_campaign.py")
    scores, cost = watch(
        [sys.executable, script, peer, folder, folder / peer, instances, device], folder / peer
    )
    return judged_peer(program, folder, peer, scores, cost)


def judged_peer(
    program: Path, folder: Path, peer: str, scores: dict[str, list[float]], cost: Cost
) -> Outcome:
    """`scores` has the test accuracies by model, with the originals' first."""
    files = {model: folder / f"{index}.csv" for index, model in enumerate(scores)}
    for model, file in files.items():
        file.write_text("\n".join(map(str, scores[model])))
    originals = files.pop("original")
    killed = {
        model: run(program, "stats", "kill", originals, file).result["killed"]
        for model, file in files.items()
    }
    return Outcome(peer, cost, sum(map(len, scores.values())), scores["original"], killed)


def print_row(outcome: Outcome, ours: Outcome, early: Outcome) -> None:
    cost = outcome.cost
    differing = [model for model, killed in ours.killed.items() if outcome.killed[model] != killed]
    cells = [
        outcome.name,
        str(outcome.instances),
        f"{cost.seconds:.1f}",
        f"{cost.seconds / ours.cost.seconds:.1f}x",
        f"{cost.seconds / early.cost.seconds:.1f}x",
        f"{cost.megabytes:.0f}",
        f"{cost.disk_megabytes:.0f}",
        f"{statistics.mean(outcome.originals):.4f} ± {statistics.stdev(outcome.originals):.4f}",
        f"{len(ours.killed) - len(differing)} of {len(ours.killed)} {' '.join(differing)}",
    ]
    print(f"| {' | '.join(cells)} |", flush=True)


def print_header(ours: Outcome, early: Outcome) -> None:
    """With the rows of our two campaigns."""
    print("Killed:", ", ".join(model for model, killed in ours.killed.items() if killed))
    print(
        "| System | Instances | Wall, s | Over ours | Over early stopping | Memory, MB "
        "| Disk, MB | Originals' accuracy | Same verdicts |"
    )
    for outcome in (ours, early):
        print_row(outcome, ours, early)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("program", type=Path)
    parser.add_argument("mnist", type=Path, help="the folder of MNIST's four idx files")
    parser.add_argument("--instances", type=int, default=20)
    parser.add_argument("--rows", type=int, default=15_000, help="of the training set")
    parser.add_argument("--peers", nargs="*", choices=[*PEERS, "keras-compiled"], default=PEERS)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    arguments = parser.parse_args()
    program, device = arguments.program, arguments.device
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_data(arguments.mnist, folder, {"train": arguments.rows, "test": 10_000})
        project = write_project(folder, MUTATIONS, arguments.instances)
        ours = run_ours(program, project, "--device", device)
        early = run_ours(program, project, "--device", device, "--early-stop")
        print_header(ours, early)
        if device != "cpu":
            print_row(run_ours(program, project, "--device", "cpu"), ours, early)
        for peer in arguments.peers:
            print_row(run_peer(program, folder, peer, arguments.instances, device), ours, early)


if __name__ == "__main__":
    main()
