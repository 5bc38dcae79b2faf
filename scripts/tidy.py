"""Runs clang-tidy on every compiled file, except those that passed before and have not changed.

A file counts as changed if its flags, the checks or any header that it includes have.
"""

import argparse
import hashlib
import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


@cache
def digest_of(path: str) -> str:
    # A unity file names its sources by their full paths, which differ in another clone.
    return hashlib.sha256(Path(path).read_bytes().replace(bytes(ROOT), b"")).hexdigest()


def fingerprint(words: list[str], folder: str) -> str:
    output = words.index("-o")
    listing = [*words[:output], *words[output + 2 :], "-M"]
    rule = subprocess.check_output(listing, cwd=folder, text=True)
    files = [*shlex.split(rule.replace("\\\n", ""))[1:], str(ROOT / ".clang-tidy")]
    flags = " ".join(words).replace(str(ROOT), "")
    return hashlib.sha256((flags + "".join(map(digest_of, files))).encode()).hexdigest()


def passes(build: Path, passed: Path, entry: dict[str, str]) -> bool:
    words = shlex.split(entry["command"])
    stamp = passed / fingerprint(words, entry["directory"])
    if stamp.exists():
        return True
    # Clang is pointed at the standard library of the compiler that really builds the file.
    toolchain = Path(words[0]).parent.parent
    target = "x86_64-conda-linux-gnu"
    flags = [f"--gcc-toolchain={toolchain}", f"--sysroot={toolchain / target / 'sysroot'}"]
    flags += [f"--target={target}", "-isystem", str(toolchain / "include")]
    flags += ["-Wno-unused-command-line-argument", "-Wno-unknown-warning-option"]
    command = ["clang-tidy", "--quiet", "-p", str(build), entry["file"]]
    command += [f"--extra-arg={flag}" for flag in flags]
    run = subprocess.run(command, capture_output=True, text=True, check=False)
    if run.returncode == 0:
        stamp.touch()
    else:
        print(run.stdout or run.stderr, flush=True)
    return run.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the folder with compile_commands.json")
    parser.add_argument("passed", type=Path, help="where passes are remembered")
    arguments = parser.parse_args()
    arguments.passed.mkdir(parents=True, exist_ok=True)
    entries = json.loads((arguments.build / "compile_commands.json").read_text())
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(partial(passes, arguments.build, arguments.passed), entries))
    print(f"clang-tidy: {results.count(True)} of {len(results)} files are clean")
    return 0 if results and all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
