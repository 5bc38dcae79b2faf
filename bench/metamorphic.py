"""Plants each published fault in a copy of an example script, and runs the unchanged checks on it.

    python bench/metamorphic.py PROGRAM DATA_FOLDER WORK_FOLDER [PART ...]

The parts are resnet, svm, clean, scripts, plain, full and cost; by default all. DATA_FOLDER holds
cifar10, mnist and imdb. Run it in the environment of env/python.yml. It resumes from the stores in
WORK_FOLDER.

The ResNet of examples/resnet_cifar.yaml has depth 14, and reaches an accuracy of 0.27 on 400
images. Its penalty, learning rate and architecture are declared. docs/measurements.md has the main
results. These checks fail on each fault, by the paper's names:

    Faults          Kind                                     Checks
    c9, c116        Training files are not read              training_data
    c29 to c32      A wrong operator in the penalty          penalty
    c43 to c45      A wrong operator in the schedule         learning_rate; for two also learns
    c49             Training and test data swapped           training_data, test_data, test_labels
    c50             Test data augmented, training data not   repeatable, normalize
    c221            Batch normalisation in the wrong mode    batch_mates, learns
    r6, r48, r49    A subtracted shortcut, an empty channel  architecture
    r67             A block too few                          architecture
    c33 to c36      A learning rate near 0                   learns, learning_rate
    12 of the SVMs  Labels from a column of features         svm_features, a default check

With the RBF kernel, `svm_shift` fails too. The faults c33 to c36 are not among the 16 that are
counted.

The clean runs with the default checks are the ResNet and both SVMs on 10 seeds each, a small
AlexNet, VGG and Network in Network in the ResNet's place, and the six other example scripts and
commands. The ResNet, both SVMs and those three networks also run once with `--full`.

The cost is measured on 5,000 images and two Zen 3 cores, with DEEPASSAY_FRESH_JOBS=1.
"""

import argparse
import json
import shutil
import subprocess
import sys
import time
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

import metamorphic_faults as faults
from metamorphic_faults import Fault
from metamorphic_scripts import write_projects

EXAMPLES = Path(__file__).parents[1] / "examples"
RECORD_BYTES = 3073


@dataclass
class Bench:
    program: Path
    data: Path
    work: Path
    seeds: int
    #: Of each of the five training files. The test file has twice as many.
    rows: int

    def resnet(self, name: str, fault: Fault, rows: int | None = None) -> Path:
        folder = self._copy(name, "resnet_cifar", fault)
        for source in self.data.glob("cifar10/*.bin"):
            count = (rows or self.rows) * (2 if source.name.startswith("test") else 1)
            (folder / source.name).write_bytes(source.read_bytes()[: count * RECORD_BYTES])
        return folder

    def plain(self, name: str) -> Path:
        network = f"plain_networks.{name}()"
        folder = self.resnet(
            name,
            {
                "network(args.depth)": network,
                "import torch\n": "import plain_networks\nimport torch\n",
            },
        )
        shutil.copy(EXAMPLES / "scripts/plain_networks.py", folder)
        lines = (folder / "deepassay.yaml").read_text().splitlines(keepends=True)
        text = "".join(line for line in lines if "architecture" not in line)
        slower = {"--rate, 0.1": "--rate, 0.01", "{0: 0.1, 4: 0.01}": "{0: 0.01, 4: 0.001}"}
        (folder / "deepassay.yaml").write_text(faults.planted(text, slower))
        return folder

    def svm(self, kernel: str, name: str, fault: Fault) -> Path:
        folder = self._copy(f"svm-{kernel}-{name}", "svm_tables", fault)
        project = folder / "deepassay.yaml"
        project.write_text(project.read_text().replace("rbf", kernel))
        writer = [sys.executable, EXAMPLES / "scripts/svm_tables.py", "--write"]
        subprocess.run(list(map(str, writer)), cwd=folder, check=True, capture_output=True)
        return folder

    def _copy(self, name: str, example: str, fault: Fault) -> Path:
        folder = self.work / name
        folder.mkdir(parents=True, exist_ok=True)
        script = (EXAMPLES / f"scripts/{example}.py").read_text()
        (folder / f"{example}.py").write_text(faults.planted(script, fault))
        shutil.copy(EXAMPLES / f"{example}.yaml", folder / "deepassay.yaml")
        return folder

    def check(self, folder: Path, *flags: object) -> list[dict[str, Any]]:
        """Prints a row, and returns the checks that failed."""
        words = [str(self.program), "metamorphic", "--json", *map(str, flags)]
        finished = subprocess.run(words, cwd=folder, capture_output=True, text=True, check=False)
        if finished.returncode > 1:
            raise RuntimeError(f"{folder}: {finished.stderr}")
        result = json.loads(finished.stdout)
        failed, undecided = (
            [check for check in result["checks"] if check["verdict"] == verdict]
            for verdict in ("fail", "inconclusive")
        )
        cells = [
            " ".join([folder.name, *map(str, flags)]),
            *(", ".join(check["name"] for check in some) for some in (failed, undecided)),
            result["counts"]["pass"],
            f"{result['timing']['seconds']:.0f}",
        ]
        print("|", " | ".join(map(str, cells)), "|", flush=True)
        return failed


def resnet_faults(bench: Bench) -> str:
    def count(planted: dict[str, Fault], key: str, values: set[str]) -> str:
        found = [bench.check(bench.resnet(name, fault)) for name, fault in planted.items()]
        caught = sum(any(check[key] in values for check in failed) for failed in found)
        return f"{caught} of {len(planted)}"

    return (
        f"ResNet: {count(faults.BEHAVIOURAL, 'kind', {'behaviour', 'relation'})} by behaviour, "
        f"{count(faults.STRUCTURAL, 'kind', {'structure'})} by structure, "
        f"{count(faults.NEVER_LEARNING, 'name', {'learns'})} as never learning"
    )


def svm_faults(bench: Bench) -> str:
    found = [
        bench.check(bench.svm(kernel, name, fault), "--full")
        for kernel in ("linear", "rbf")
        for name, fault in faults.SVM.items()
    ]
    by_default = sum(any(check["kind"] != "relation" for check in failed) for failed in found)
    by_relation = sum(any(check["kind"] == "relation" for check in failed) for failed in found)
    return f"SVM: of {len(found)}, {by_default} by the default checks, {by_relation} by a relation"


def alarms(bench: Bench, folders: list[Path], seeds: int, *flags: str) -> str:
    found = [
        bench.check(folder, "--seed", seed, *flags) for folder in folders for seed in range(seeds)
    ]
    names = ", ".join(folder.name for folder in folders)
    return f"{' '.join([names, *flags])}: {sum(map(bool, found))} alarms in {len(found)} runs"


def clean_folders(bench: Bench) -> list[Path]:
    machines = [bench.svm(kernel, "clean", {}) for kernel in ("linear", "rbf")]
    return [*machines, bench.resnet("clean", {})]


def plain_folders(bench: Bench) -> list[Path]:
    return [bench.plain(name) for name in ("alexnet", "vgg", "network_in_network")]


def clean_programs(bench: Bench) -> str:
    return alarms(bench, clean_folders(bench), bench.seeds)


def example_scripts(bench: Bench) -> str:
    return alarms(bench, write_projects(bench.data, bench.work), 1)


def plain_programs(bench: Bench) -> str:
    return alarms(bench, plain_folders(bench), 1)


def retraining_relations(bench: Bench) -> str:
    return alarms(bench, [*plain_folders(bench), *clean_folders(bench)], 1, "--full")


def cost(bench: Bench) -> str:
    """Against the script run by hand, with all the cores that PyTorch takes."""
    shutil.rmtree(bench.work / "cost", ignore_errors=True)
    folder = bench.resnet("cost", {}, rows=1000)
    arguments = ["--depth", "14", "--epochs", "6", "--batch-size", "32", "--rate", "0.1"]
    times = [time.perf_counter()]
    by_hand = [sys.executable, "resnet_cifar.py", *arguments]
    subprocess.run(by_hand, cwd=folder, check=True, capture_output=True)
    times.append(time.perf_counter())
    for seed in (0, 1):
        bench.check(folder, "--seed", seed)
        times.append(time.perf_counter())
    training, first, later = (end - start for start, end in pairwise(times))
    return (
        f"A training takes {training:.0f} s. The checks take {first / training:.2f} times that "
        f"with the script's first run, and {later / training:.2f} times without"
    )


def main() -> None:
    parts = {
        "resnet": resnet_faults,
        "svm": svm_faults,
        "clean": clean_programs,
        "scripts": example_scripts,
        "plain": plain_programs,
        "full": retraining_relations,
        "cost": cost,
    }
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    for name in ("program", "data", "work"):
        parser.add_argument(name, type=lambda text: Path(text).absolute())
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--rows", type=int, default=200, help="of each training file")
    given = parser.parse_intermixed_args()
    bench = Bench(given.program, given.data, given.work, given.seeds, given.rows)
    print("| Program | Failed | Inconclusive | Passed | Seconds |")
    for part in given.parts:
        print(parts[part](bench), flush=True)


if __name__ == "__main__":
    main()
