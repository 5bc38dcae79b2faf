"""Measures what a job of a PyTorch script costs beyond the script's own work.

    python bench/job_overhead.py PROGRAM [--instances N]

Run it with a Python that has PyTorch. A job's cost is the difference between `train` with N + 1
instances and with one, divided by N, so it includes the mirror, the hook and the store. The
script's own work is its time in a process that has already imported everything.

The figures in docs/measurements.md are from `--instances 60 --repeats 3`. The script's own work
takes 11 ms.
"""

import argparse
import contextlib
import itertools
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from program import run

SCRIPT = """
import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

x = torch.randn(300, 8, generator=torch.Generator().manual_seed(0))
y = (x[:, 0] > x[:, 1]).long()
train = DataLoader(TensorDataset(x[:200], y[:200]), 50, shuffle=True)
test = DataLoader(TensorDataset(x[200:], y[200:]), 50)
model = nn.Sequential(nn.Linear(8, 16), nn.ReLU(), nn.Linear(16, 2))
optimizer = torch.optim.Adam(model.parameters(), 0.05)
for _ in range(3):
    for inputs, labels in train:
        optimizer.zero_grad()
        nn.functional.cross_entropy(model(inputs), labels).backward()
        optimizer.step()
model.eval()
with torch.no_grad():
    right = sum((model(inputs).argmax(1) == labels).sum() for inputs, labels in test)
"""
OWN_WORK = """
import runpy, time
runpy.run_path("train.py")
start = time.perf_counter(), time.process_time()
for _ in range(20):
    runpy.run_path("train.py")
print((time.perf_counter() - start[0]) / 20, (time.process_time() - start[1]) / 20)
"""
#: Wall seconds, and CPU seconds of all processes.
Times = NDArray[np.float64]


def timed(action: Callable[[], object]) -> Times:
    def now() -> Times:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return np.array([time.perf_counter(), usage.ru_utime + usage.ru_stime])

    start = now()
    action()
    return now() - start


def measure(program: Path, instances: int, repeats: int) -> dict[str, Times]:
    seeds = itertools.count()

    def train(count: int) -> Times:
        words = ["train", "--instances", count, "--jobs", 1, "--seed", next(seeds)]
        return timed(lambda: run(program, *words))

    def median(action: Callable[[], Times]) -> Times:
        columns = zip(*(action() for _ in range(repeats)), strict=True)
        return np.array([statistics.median(column) for column in columns])

    Path("train.py").write_text(SCRIPT, encoding="utf-8")
    Path("deepassay.yaml").write_text("program: {script: train.py, engine: never}", "utf-8")
    run(program, "check")
    own = np.array(subprocess.check_output([sys.executable, "-c", OWN_WORK]).split(), float)
    fresh = [sys.executable, "-c", "import torch"]
    importing = median(lambda: timed(lambda: subprocess.run(fresh, check=True)))
    job = median(lambda: (train(instances + 1) - train(1)) / instances)
    os.environ["DEEPASSAY_FRESH_JOBS"] = "1"
    return {
        '`python -c "import torch"`': importing,
        "The script's own work": own,
        "A forked job": job,
        "Its overhead": job - own,
        "A job in a fresh process": median(lambda: train(2) - train(1)),
    }


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("program", type=Path)
    parser.add_argument("--instances", type=int, default=100)
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    program = arguments.program.resolve()
    os.environ.update(DEEPASSAY_PYTHON=sys.executable, OMP_NUM_THREADS="1")
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        times = measure(program, arguments.instances, arguments.repeats)
    importing = next(iter(times.values()))
    print(
        "| | Wall, ms | CPU, ms | Of the import, wall | Of the import, CPU |\n|---|---|---|---|---|"
    )
    for name, (wall, cpu) in times.items():
        shares = f"{wall / importing[0]:.3f} | {cpu / importing[1]:.3f}"
        print(f"| {name} | {1000 * wall:.0f} | {1000 * cpu:.0f} | {shares} |")


if __name__ == "__main__":
    main()
