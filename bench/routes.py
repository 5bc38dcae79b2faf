"""Runs one campaign by both routes, captured and as a program, and compares the verdicts.

    python bench/routes.py PROGRAM SCRIPT [--instances N] [-- the script's arguments]

Run it in the script's folder and environment. A verdict is clear if either route's effect size
is above 1.5 or below 0.2.

docs/measurements.md has the main results, from `--instances 12` on
examples/scripts/pytorch_mnist.py with 2,000 training and 1,000 test digits. The originals' accuracy
is 0.912 on the engine and 0.911 as a program, whose jobs each start Python anew, as with
DEEPASSAY_FRESH_JOBS=1.

That page's accuracies of the example scripts are on all of MNIST or 12,000 IMDB reviews, with Keras
3.15 on TensorFlow 2.19, PyTorch 2.10 and scikit-learn 1.9. Two more scripts run only as programs:
keras_custom_layer.py reaches 0.961 where it reaches 0.958 by itself, and svm_digits.py 0.99 either
way. `init --json` gives these differences between a script and the engine's copy:

    Script            Outputs  Weights
    keras_mnist.py    3.6e-7   8.1e-6
    keras_imdb.py     1.1e-6   2.4e-5
    pytorch_mnist.py  1.5e-7   3.4e-6
"""

import argparse
import subprocess
from pathlib import Path
from typing import Any

from program import Run, run


def campaign(arguments: argparse.Namespace, route: str) -> Run:
    project = f"{route}.yaml"
    words = [arguments.program, "init", "--force", "-p", project, "--from-script", arguments.script]
    words += ["--as-program"] if route == "program" else []
    subprocess.run([*words, "--", *arguments.arguments], check=True)
    options = ["--instances", arguments.instances, "--out", f"{route}-out"]
    options += ["--operator", arguments.operator] if arguments.operator else []
    return run(arguments.program, "mutate", "-p", project, *options)


def verdicts(result: dict[str, Any]) -> dict[str, tuple[bool, float]]:
    """A diverged mutant has no effect size, and is as clear as any."""
    on_test = {mutant["id"]: mutant["sets"]["test"] for mutant in result["mutants"]}
    return {
        name: (verdict["killed"], float("inf" if verdict["diverged"] else verdict["effect_size"]))
        for name, verdict in on_test.items()
        if verdict["killed"] is not None
    }


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("program", type=Path)
    parser.add_argument("script")
    parser.add_argument("arguments", nargs="*")
    parser.add_argument("--instances", type=int, default=20)
    parser.add_argument("--operator", help="by default all")
    arguments = parser.parse_intermixed_args()
    runs = [campaign(arguments, route) for route in ("captured", "program")]
    captured, program = (verdicts(each.result) for each in runs)
    print("| Mutant | Captured: killed, d | Program: killed, d | Clear |")
    agreements = []
    for name in [name for name in captured if name in program]:
        pair = captured[name], program[name]
        is_clear = any(not 0.2 <= abs(effect) <= 1.5 for _, effect in pair)
        agreements += [pair[0][0] == pair[1][0]] if is_clear else []
        cells = " | ".join(f"{killed}, {effect:.2f}" for killed, effect in pair)
        print(f"| {name} | {cells} | {is_clear} |")
    print(f"Judged by one route only: {sorted(set(captured) ^ set(program))}")
    print(f"{sum(agreements)} of {len(agreements)} clear verdicts agree")
    for route, each in zip(("captured", "program"), runs, strict=True):
        original = each.result["sets"]["test"]["original"]["mean"]
        trained = each.result["instances_trained"]
        print(f"{route}: original {original:.4f}; {trained} instances in {each.seconds:.0f} s")


if __name__ == "__main__":
    main()
