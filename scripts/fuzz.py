"""Runs each libFuzzer target, starting from the tests' sample files."""

import argparse
import gzip
import os
import re
import subprocess
import sys
import zipfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

TESTS = Path(__file__).resolve().parent.parent / "tests"
ENDINGS = {
    "npy": (".npy",),
    "npz": ("counting.npz", "unusual.npz", "zip64.npz"),
    "hdf5": ("arrays.h5", "Adam/parts.h5"),
    "safetensors": (".safetensors",),
    "image": (".png", ".jpg", ".bmp", ".gif", ".webp", ".tif", ".ppm"),
    "wav": (".wav",),
    "onnx": (".onnx",),
    "keras": ("LSTM_3/whole.keras", "nested_deep/whole.keras", "nested_deep/whole.h5"),
    "model_json": (".json",),
}
IDX = bytes([0, 0, 8, 2, 0, 0, 0, 2, 0, 0, 0, 3, *range(6)])
TABLE = b'a;b;c;d;y\n1.234,5;True;NA;2024-03-09;"x"\n7;false;EU;2024-03-10;z\n'
MADE = {"idx": IDX, "gzip": gzip.compress(IDX * 9, mtime=0), "cifar": bytes(3073), "table": TABLE}


def samples() -> Iterator[tuple[str, bytes]]:
    for file in [*TESTS.glob("oracles/arrays/*"), *TESTS.glob("importers/version_1/*")]:
        yield file.name, file.read_bytes()
    for path in sorted(TESTS.glob("oracles/**/*.zip")):
        with zipfile.ZipFile(path) as archive:
            for name in archive.namelist():
                yield name, archive.read(name)
                if name.endswith(".keras"):
                    with zipfile.ZipFile(archive.open(name)) as model:
                        yield "config.json", model.read("config.json")


def plant_seeds(folder: Path) -> None:
    seeds = list(MADE.items())
    for name, content in samples():
        seeds += [(reader, content) for reader, ends in ENDINGS.items() if name.endswith(ends)]
        if name == "nested_deep/parts.h5":
            (folder / "model.h5").write_bytes(content)
    for index, (reader, content) in enumerate(seeds):
        (folder / reader).mkdir(exist_ok=True)
        (folder / reader / f"seed-{index}").write_bytes(content)


def is_clean(build: Path, seconds: int, reader: str) -> bool:
    command = [str(build / "bin" / f"fuzz_{reader}"), reader, f"-max_total_time={seconds}"]
    command += ["-timeout=30", "-rss_limit_mb=6000", "-malloc_limit_mb=2200"]
    # LibTorch and the HDF5 library keep some memory until the process ends.
    options = {**os.environ, "ASAN_OPTIONS": "detect_leaks=0:detect_container_overflow=0"}
    run = subprocess.run(
        command, cwd=build / "corpus", env=options, capture_output=True, check=False
    )
    log = run.stderr.decode(errors="replace")
    done = re.search(r"Done (\d+) runs", log)
    print(f"{reader}: {done[1]} inputs, clean" if done else f"{reader}:\n{log[-6000:]}", flush=True)
    return run.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("readers", nargs="*", default=[*ENDINGS, *MADE])
    parser.add_argument("--seconds", type=int, default=120)
    arguments = parser.parse_args()
    build = arguments.build.resolve()
    (build / "corpus").mkdir(exist_ok=True)
    plant_seeds(build / "corpus")
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(partial(is_clean, build, arguments.seconds), arguments.readers))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
