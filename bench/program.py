"""Runs deepassay for the benchmarks."""

import json
import os
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass
class Run:
    result: dict[str, Any]
    seconds: float
    peak_megabytes: float


def run(program: Path, *words: object) -> Run:
    start = time.perf_counter()
    command = [str(program), *map(str, words), "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        assert process.stdout is not None
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    if status != 0:
        raise RuntimeError(output.decode())
    return Run(json.loads(output), seconds, usage.ru_maxrss / 1000)
