"""Measures the d-criterion and early stopping.

    python bench/criteria.py PROGRAM FOLDER {early-stop,chance,scale} [--ratings FILE]

FOLDER keeps the projects and their stores. `chance` needs MovieLens' ratings.csv for its regressor.

docs/measurements.md has the main results. These further ones are from two Zen 3 cores.

`scale` computes d-scores for 300 mutants with 20 instances on 60,000 inputs. That takes 9.2 s and
306 MB from the store, with the whole report.

`chance` lets ten retrained originals pose as mutants, of the demo's classifier and of a small model
of MovieLens ratings with six operators. The table counts the models with any bit in their d-vector.

    Subject and set  Originals, published  Originals, corrected  Killed mutants, corrected
    Digits, test     10 of 10              0 of 10               23 of 28
    Digits, train    10 of 10              0 of 10               28 of 34
    Ratings, test    10 of 10              0 of 10               11 of 13
    Ratings, train   10 of 10              0 of 10               13 of 14
"""

import argparse
import json
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from program import run

EXAMPLES = Path(__file__).resolve().parent.parent / "examples"


def early_stop(program: Path, folder: Path) -> None:
    early = run(program, "demo", folder, "--early-stop").result
    full = run(program, "demo", folder).result
    pairs = [
        (first["sets"]["test"], second["sets"]["test"])
        for first, second in zip(early["mutants"], full["mutants"], strict=True)
        if second["sets"]["test"]["killed"] is not None
    ]
    used, whole = (each["instances_trained"] + each["instances_reused"] for each in (early, full))
    agreed = sum(first["killed"] == second["killed"] for first, second in pairs)
    print(
        f"early stopping needs {used} of {whole} instances ({used / whole:.0%}); {agreed} of "
        f"{len(pairs)} verdicts agree; k-score {early['sets']['test']['k_score']:.2f} against "
        f"{full['sets']['test']['k_score']:.2f}"
    )


def told_apart(mutants: list[dict[str, Any]], name: str) -> str:
    counts = [
        sum(mutant["sets"][name][bits] > 0 for mutant in mutants)
        for bits in ("d_bits", "d_bits_corrected")
    ]
    return f"{counts[0]} of {len(mutants)} by the published vectors, {counts[1]} by the corrected"


def chance(program: Path, path: Path, project: dict[str, Any]) -> None:
    """Deleting too few rows to drop any is the original; the dissertation's tool trains it."""
    path.write_text(json.dumps(project))
    real = run(program, "mutate", "-p", path).result["mutants"]
    project["mutation"]["operators"] = {"delete_training_data": [i / 1e5 for i in range(1, 11)]}
    path.write_text(json.dumps(project))
    posing = run(program, "mutate", "-p", path, "--compat", "dissertation").result["mutants"]
    for name in ("test", "train"):
        killed = [mutant for mutant in real if mutant["sets"][name]["killed"]]
        print(f"{path.stem}, {name}: retrained originals told apart: {told_apart(posing, name)}")
        print(f"{path.stem}, {name}: killed mutants told apart: {told_apart(killed, name)}")


def rating_project(ratings: Path) -> dict[str, Any]:
    """The example's model with 8 factors in place of 50, for 3 epochs in larger batches."""
    project: dict[str, Any] = yaml.safe_load((EXAMPLES / "movies.yaml").read_text())
    project["data"]["train"]["path"] = str(ratings.resolve())
    for layer in project["model"]["layers"][:2]:
        layer["embedding"]["output_dim"] = 8
    project["training"] |= {"epochs": 3, "batch_size": 1024, "learning_rate": 0.01}
    project["mutation"] = {"operators": ["TCL", "TRD", "TUD", "HLR", "HNE", "LCH"]}
    return project


def scale(program: Path, folder: Path) -> None:
    """300 mutants of a tiny network, so that filling the store is quick; its size is not timed."""
    random = np.random.default_rng(0)
    for name, rows in (("train", 500), ("test", 60_000)):
        labels = random.integers(0, 10, rows)
        inputs = random.normal(size=(rows, 10)) + 3 * np.eye(10)[labels]
        np.savez(folder / f"{name}.npz", x=inputs.astype(np.float32), y=labels)
    project = {
        "model": {"layers": [{"dense": {"units": 10, "activation": "softmax"}}]},
        "data": {"train": "train.npz", "test": "test.npz"},
        "training": {"epochs": 3, "batch_size": 100, "learning_rate": 0.1},
        "mutation": {"operators": {"HLR": np.geomspace(0.005, 0.099, 300).tolist()}},
    }
    (folder / "scale.yaml").write_text(json.dumps(project))
    run(program, "mutate", "-p", folder / "scale.yaml")
    again = run(program, "mutate", "-p", folder / "scale.yaml")
    test = again.result["sets"]["test"]
    print(
        f"{test['judged']} mutants on {test['inputs']} inputs, from the store: "
        f"{again.seconds:.1f} s, {again.peak_megabytes:.0f} MB; trained "
        f"{again.result['instances_trained']}; d-score {test['d_score']:.2f}, corrected "
        f"{test['d_score_corrected']:.2f}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("program", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("measure", choices=["early-stop", "chance", "scale"])
    parser.add_argument("--ratings", type=Path, default=Path("ratings.csv"))
    arguments = parser.parse_args()
    program, folder = arguments.program, arguments.folder
    folder.mkdir(parents=True, exist_ok=True)
    if arguments.measure == "early-stop":
        early_stop(program, folder)
    elif arguments.measure == "scale":
        scale(program, folder)
    else:
        run(program, "demo", folder)
        digits = yaml.safe_load((folder / "deepassay.yaml").read_text())
        chance(program, folder / "digits.yaml", digits)
        chance(program, folder / "ratings.yaml", rating_project(arguments.ratings))


if __name__ == "__main__":
    main()
