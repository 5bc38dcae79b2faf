"""Measures how time, memory and the store grow with the files, columns and classes of the data.

    python bench/sizes.py PROGRAM WORK [photos] [columns] [classes]

The photographs take 0.7 GB in WORK, and their cache 8 GB.

The photographs are JPEG files of 224 x 224, and the network has one small convolution, so the times
are mostly those of the data. These are medians of three rounds, on two cores of an EPYC with
AVX-512.

    Photographs  First check  Second check  One epoch  Peak heap
    5,000        1.53 s       0.34 s        1.27 s     144 MB
    50,000       17.7 s       0.95 s        12.8 s     240 MB

The larger times vary with the disk: from 17 to 24 s for the first `check`, and from 9 to 16 s for
the epoch.

`check` takes 0.53 s on two CSV tables of 10,000 columns and 20 rows, and 1.42 s with 100,000
columns. Ten trainings on 20,000 rows take 0.70 s with 100 classes, and 3.96 s with 1,000. Either
stores 0.27 MB an instance, without its weights.
"""

import argparse
import json
import shutil
import statistics
import subprocess
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from program import run

CONVOLUTION = {"conv2d": {"filters": 8, "kernel_size": 4, "strides": 4, "activation": "relu"}}


def write_project(folder: Path, layers: list[Any], data: dict[str, Any], **sections: Any) -> Path:
    project = {"model": {"layers": layers}, "data": data, "training": {"epochs": 1}} | sections
    (folder / "deepassay.yaml").write_text(json.dumps(project))
    return folder / "deepassay.yaml"


def watch(program: Path, *words: object) -> tuple[float, float]:
    """Returns the seconds and the peak of the heap in MB, which leaves out mapped files."""
    start, peak = time.perf_counter(), 0.0
    with subprocess.Popen([str(program), *map(str, words)], stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            for line in Path(f"/proc/{process.pid}/status").read_text().splitlines():
                if line.startswith("RssAnon:"):
                    peak = max(peak, int(line.split()[1]) / 1000)
            time.sleep(0.01)
    if process.returncode != 0:
        raise RuntimeError(f"deepassay {words[0]} failed")
    return time.perf_counter() - start, peak


def write_photos(folder: Path, count: int, name: str) -> None:
    """Each is another crop of one of scikit-learn's two sample photographs."""
    whole = Image.open(str(files("sklearn.datasets.images") / f"{name}.jpg"))
    (folder / name).mkdir(parents=True)
    across = whole.width - 224
    places = np.random.default_rng(0).choice(across * (whole.height - 224), count, replace=False)
    for index, (top, left) in enumerate(zip(*np.divmod(places, across), strict=True)):
        whole.crop((left, top, left + 224, top + 224)).save(folder / name / f"{index}.jpg")


def photos(program: Path, work: Path) -> None:
    print("| Photographs | First check | Second check | One epoch | Peak heap MB |")
    for count in (5_000, 50_000):
        folder = work / f"photos-{count}"
        if not folder.exists():
            with ProcessPoolExecutor() as pool:
                list(
                    pool.map(partial(write_photos, folder / "all", count // 2), ["china", "flower"])
                )
        layers = [CONVOLUTION, {"max_pool2d": 8}, "flatten", {"dense": 2}]
        data = {"train": "all", "test": {"split": 0.2}}
        project = write_project(folder, layers, data, preprocess=[{"divide": 255}])
        commands = [["check"], ["check"], ["train", "--instances", "1"]]
        for _ in range(3):
            shutil.rmtree(folder / ".deepassay", ignore_errors=True)
            runs = [watch(program, *words, "-p", project) for words in commands]
            times = " | ".join(f"{seconds:.2f} s" for seconds, _ in runs)
            print(f"| {count} | {times} | {max(peak for _, peak in runs):.0f} |", flush=True)


def columns(program: Path, work: Path) -> None:
    for count in (10_000, 100_000):
        folder = work / f"columns-{count}"
        folder.mkdir(parents=True, exist_ok=True)
        for seed, name in enumerate(("train", "test")):
            values = np.random.default_rng(seed).normal(size=(20, count))
            header = ",".join(["y", *(f"gene{index}" for index in range(count))])
            rows = np.column_stack([np.arange(20) % 2, values])
            np.savetxt(folder / f"{name}.csv", rows, "%.4g", ",", header=header, comments="")
        data = {name: {"path": f"{name}.csv", "label": "y"} for name in ("train", "test")}
        project = write_project(folder, [{"dense": 2}], data)
        seconds = statistics.median(run(program, "check", "-p", project).seconds for _ in range(3))
        print(f"{count} columns: check takes {seconds:.2f} s", flush=True)


def classes(program: Path, work: Path) -> None:
    for count in (100, 1000):
        folder = work / f"classes-{count}"
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        random = np.random.default_rng(0)
        for name, rows in (("train", 20_000), ("test", 10_000)):
            x = random.normal(size=(rows, 32)).astype("f")
            np.savez(folder / name, x=x, y=np.arange(rows) % count)
        data = {"train": "train.npz", "test": "test.npz"}
        project = write_project(folder, [{"dense": 32}, {"dense": count}], data)
        done = run(program, "train", "-p", project, "--instances", 10, "--keep-weights", "none")
        stored = sum(one.stat().st_size for one in folder.glob(".deepassay/*/*") if one.is_file())
        print(f"{count} classes: {done.seconds:.2f} s, and {stored / 1e7:.3f} MB an instance")


def main() -> None:
    parts = {"photos": photos, "columns": columns, "classes": classes}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("program", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("parts", nargs="*", default=list(parts))
    arguments = parser.parse_args()
    for name in arguments.parts:
        parts[name](arguments.program, arguments.work)


if __name__ == "__main__":
    main()
