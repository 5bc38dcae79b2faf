"""Measures `strengthen` and `repair`.

    python bench/improvement.py PROGRAM WORK strengthen MNIST
    python bench/improvement.py PROGRAM WORK demo
    python bench/improvement.py [--guards strict] PROGRAM WORK repair PROJECT [REPAIR_FLAGS...]

MNIST is the folder of its idx files. PROJECT is examples/deepatash_digits.yaml or
examples/deepatash_reviews.yaml, beside its data.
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
    parser = argparse.ArgumentParser(description=__doc__)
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
