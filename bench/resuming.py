"""Times the planning and the resuming of a campaign of 100,000 very small trainings."""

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
    parser = argparse.ArgumentParser(description=__doc__)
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
