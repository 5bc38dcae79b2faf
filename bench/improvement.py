"""Measures `strengthen` and `repair`.

    python bench/improvement.py PROGRAM WORK strengthen MNIST
    python bench/improvement.py PROGRAM WORK demo
    python bench/improvement.py [--guards strict] PROGRAM WORK repair PROJECT [REPAIR_FLAGS...]

MNIST is the folder of its idx files. PROJECT is examples/deepatash_digits.yaml or
examples/deepatash_reviews.yaml, beside its data.

docs/measurements.md has the main results. These further ones are from two Zen 3 cores. Each is from
one run.

`strengthen` aims at all 24 killable survivors of the demo's weak set, which has 500 digits. The
control survives in every row. Of the six mutants that the training set kills and the accuracy on
the whole test set misses, other measures of that set notice five.

    Source                                       Candidates  Added  Killed
    A pool: the rest of MNIST's training images  55,000      320    20
    Generated from the weak set                  960         433    20
    Generated from the whole test set            954         415    20

`demo` repairs in eight rounds, which take about 9 s. Triples are for the old model, the control and
the repaired model, and pairs for the last two. Another CPU rounds differently and finds other
failures; there the repair led its control by 48, 37 and 20 points.

    Seed  Held out (seeds)  Passed, %   Test accuracy, %  Newly broken  Fresh search
    0     81 (72)           40.7, 90.1  91.3, 94.0, 95.8  7, 10         179, 197, 133
    1     122 (59)          59.0, 91.8  92.1, 94.1, 97.0  10, 6         184, 180, 133
    2     122 (105)         59.0, 91.8  92.3, 94.7, 96.5  9, 6          186, 189, 127

`repair` with `--rounds 0` uses DeepAtash's epochs and rates: 6 at 0.001 for digits, and 5 at 0.0001
for reviews. The failures are those of nine drawn targets, and half of their seeds are held out.

    Subject  Held out (seeds)  Test accuracy, %     McNemar's p for the repair
    Digits   341 (115)         99.07, 99.29, 99.28  0.009
    Reviews  154 (58)          86.97, 87.61, 87.63  0.03

The model takes 37 of the 46 digits that still fail for a 6. On the held-out digits, `--vary false`
passes 85.6%, and `--share` 0.15 and 0.3 pass 89.4% and 89.1%.
"""

import argparse
import gzip
from pathlib import Path

import numpy as np
from program import run

PAIRS = {
    "deepatash_digits": ["moves,luminosity", "moves,orientation", "orientation,luminosity"],
    "deepatash_reviews": ["negative,positive", "negative,verbs", "positive,verbs"],
}
EVALUATIONS = {"deepatash_digits": 120_000, "deepatash_reviews": 15_000}


def write_pool(mnist: Path, demo: Path) -> Path:
    """MNIST's training images, without the demo's 5,000."""

    def read(name: str, header: int) -> np.typing.NDArray[np.uint8]:
        content = gzip.decompress((mnist / name).read_bytes())
        return np.frombuffer(content, np.uint8, offset=header)

    x = read("train-images-idx3-ubyte.gz", 16).reshape(-1, 28, 28)
    y = read("train-labels-idx1-ubyte.gz", 8)
    used = {image.tobytes() for file in demo.glob("digits-*.npz") for image in np.load(file)["x"]}
    rest = [row for row, image in enumerate(x) if image.tobytes() not in used]
    np.savez(demo / "pool.npz", x=x[rest], y=y[rest])
    return demo / "pool.npz"


def strengthen(program: Path, work: Path, mnist: Path) -> None:
    run(program, "demo", work)
    print("| Source | Candidates | Added | Killable survivors killed | Control killed | Seconds |")
    sources: dict[str, list[object]] = {"pool": ["--pool", write_pool(mnist, work)], "weak": []}
    sources["test"] = ["--seeds", "test"]
    for name, flags in sources.items():
        words = ["-p", work / "deepassay.yaml", "--set", "weak", "--out", work / name, *flags]
        done = run(program, "strengthen", "--all-survivors", *words)
        result = done.result
        print(
            f"| {name} | {result['candidates']} | {len(result['added'])} "
            f"| {result['targets_killed']} of {result['targets']} "
            f"({result['targets_killed_before']} without them) "
            f"| {result['control']['after']['killed']} | {done.seconds:.0f} |",
            flush=True,
        )


def repair(program: Path, work: Path, project: Path, guards: str, flags: list[str]) -> None:
    failures: list[object] = []
    for pair in PAIRS[project.stem]:
        file = work / pair / "generation/failures.npz"
        if not file.exists():
            words = ["-p", project, "--features", pair, "--out", work / pair]
            words += ["--guards", guards, "--space", "input", "--until-full"]
            run(program, "generate", *words, "--evaluations", EVALUATIONS[project.stem])
        failures += ["--failures", file]
    result = run(
        program, "repair", "-p", project, "--out", work, "--rounds", 0, *failures, *flags
    ).result
    print(result["failures"])
    for model in ("before", "control", "repaired"):
        print(model, result[model])


def repair_demo(program: Path, work: Path) -> None:
    """`generate` and `repair` have their default settings."""
    run(program, "demo", work)
    for seed in range(3):
        words = ["-p", work / "deepassay.yaml", "--seed", seed, "--out", work / str(seed)]
        run(program, "generate", *words)
        done = run(program, "repair", *words)
        print(f"Seed {seed}, {done.seconds:.0f} s:", done.result["failures"])
        for model in ("before", "control", "repaired"):
            print(model, done.result[model], flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--guards", default="paper", help="of the failures to repair")
    parser.add_argument("program", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("part", choices=["strengthen", "demo", "repair"])
    parser.add_argument("source", type=Path, nargs="?")
    parser.add_argument("flags", nargs=argparse.REMAINDER)
    arguments = parser.parse_args()
    if arguments.part == "strengthen":
        strengthen(arguments.program, arguments.work, arguments.source)
    elif arguments.part == "demo":
        repair_demo(arguments.program, arguments.work)
    else:
        repair(
            arguments.program, arguments.work, arguments.source, arguments.guards, arguments.flags
        )


if __name__ == "__main__":
    main()
