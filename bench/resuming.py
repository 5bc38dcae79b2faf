"""Times the planning and the resuming of a campaign of 100,000 very small trainings.

    python bench/resuming.py PROGRAM

The campaign has 998 mutants with 100 instances each. On two cores of an EPYC with AVX-512, training
it takes 69 s and 1.6 GB of a local disk, which the commands below then read from memory.

    What                                           Command             Seconds      Peak MB
    Planning, with an empty store                  mutate --dry-run    3.9          191
    Planning, with every entry read and checked    mutate --dry-run    4.4 to 10.3  156
    Planning and resuming, to the verdicts         mutate --shard 1/1  4.4          185
    The same, with d-scores and a report of 15 MB  mutate              10.6         539
"""

import argparse
import json
import tempfile
from pathlib import Path

import numpy as np
from program import run


def write_project(folder: Path, mutants: int, instances: int) -> Path:
    x = np.random.default_rng(0).normal(size=(300, 2)).astype(np.float32)
    y = (x[:, 0] > 0).astype(np.uint8)
    np.savez(folder / "train.npz", x=x[:200], y=y[:200])
    np.savez(folder / "test.npz", x=x[200:], y=y[200:])
    rates = [(index + 1) / 100_000 for index in range(mutants)]
    project = {
        "model": {"layers": [{"dense": {"units": 2, "activation": "softmax"}}]},
        "data": {"train": "train.npz", "test": "test.npz"},
        "training": {"epochs": 2, "learning_rate": 0.3},
        "mutation": {"instances": instances, "operators": {"change_learning_rate": rates}},
    }
    path = folder / "deepassay.yaml"
    path.write_text(json.dumps(project))
    return path


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("program", type=Path)
    parser.add_argument("--mutants", type=int, default=998)
    parser.add_argument("--instances", type=int, default=100)
    parser.add_argument("--folder", type=Path, help="kept, in place of a temporary one")
    arguments = parser.parse_args()
    print("| Command | Trained | Reused | Seconds | MB |")
    with tempfile.TemporaryDirectory() as name:
        project = write_project(
            arguments.folder or Path(name), arguments.mutants, arguments.instances
        )
        for words in (["--dry-run"], [], ["--dry-run"], ["--shard", "1/1"], []):
            done = run(arguments.program, "mutate", "-p", project, *words)
            counts = f"{done.result['instances_trained']} | {done.result['instances_reused']}"
            print(
                f"| mutate {' '.join(words)} | {counts} | {done.seconds:.1f} "
                f"| {done.peak_megabytes:.0f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
