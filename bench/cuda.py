"""Times training on a CUDA card, in deepassay and in PyTorch at its defaults.

    python bench/cuda.py PROGRAM STEP_TIME

Needs a PyTorch that sees the card, and programs built on a LibTorch with CUDA.
"""

import argparse
import importlib
import json
import statistics
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from networks import NETWORKS, Network, deepassay_project
from step_times import torch_timer

from program import run

INSTANCES = 8


def measure(arguments: argparse.Namespace, torch: Any, network: Network, folder: Path) -> str:
    random = np.random.default_rng(0)
    rows = network.batch_size * 200
    x = random.random((rows, 28, 28, 1), dtype=np.float32)
    y = random.integers(0, 10, rows)
    np.savez(folder / "data.npz", x=x, y=y)
    project = folder / "deepassay.yaml"
    project.write_text(json.dumps(deepassay_project(network, "data.npz")))
    peer = torch_timer(torch, Network(network.batch_size, network.layers, 200), x, y, "cuda")
    steps = [statistics.median(peer() for _ in range(3))]
    for device in ("cuda", "cpu"):
        steps.append(float(subprocess.check_output([arguments.step_time, project, "1", device])))
    words = ["train", "-p", project, "--device", "cuda", "--instances", INSTANCES]
    alone, together = (
        run(arguments.program, *words, "--jobs", jobs, "--store", folder / f"store{jobs}")
        for jobs in (1, INSTANCES)
    )
    same = alone.result["instances"] == together.result["instances"]
    cells = [f"{1000 * step:.3g}" for step in steps]
    cells += [f"{alone.seconds:.1f}", f"{together.seconds:.1f}", "yes" if same else "no"]
    return " | ".join(cells)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("step_time", type=Path)
    arguments = parser.parse_args()
    torch = importlib.import_module("torch")
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}")
    print("| Network | PyTorch, ms | Ours, ms | Ours on a core, ms | 1 job, s | 8, s | Same bits |")
    for name, network in NETWORKS.items():
        with tempfile.TemporaryDirectory() as folder:
            print(f"| {name} | {measure(arguments, torch, network, Path(folder))} |", flush=True)


if __name__ == "__main__":
    main()
