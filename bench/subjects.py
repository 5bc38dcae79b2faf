"""Runs a small campaign on each example subject, on public data that are fewer than the published.

    python bench/subjects.py PROGRAM DATA [SUBJECT ...]

DATA has the folders mnist, speakers, gaze, driving, movielens and imdb.

Each campaign has five instances of two mutants, with 95% of a class's labels wrong or of the data
missing. The data are MNIST, the Free Spoken Digit Dataset, 113 UnityEyes images (too few to learn
from), 1,140 frames of the lake track, ml-latest-small and 16,000 IMDB reviews. These results are
from Zen 3.

    Subject  Mutants in its full grid  Original        Constant guess  Killed
    mnist    109                       Accuracy 0.680  0.113           1 of 2
    audio    218                       Accuracy 0.730  0.167           2 of 2
    gaze     167                       Loss 0.417      0.372           0 of 2
    driving  119                       Loss 0.0160     0.0172          1 of 2
    movies   74                        Loss 0.599      0.636           2 of 2
    reviews  40, by default            Accuracy 0.825  0.5             2 of 2
"""

import argparse
import json
import subprocess
import tarfile
import tempfile
import wave
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import yaml

Project = dict[str, Any]
EXAMPLES = Path(__file__).resolve().parent.parent / "examples"
INSTANCES = 5
MUTANTS = {"change_label": [95], "delete_training_data": [95]}


def unpack(archive: Path, folder: Path) -> None:
    with tarfile.open(archive) as opened:
        opened.extractall(folder, filter="data")


def mnist(project: Project, data: Path, _: Path) -> None:
    for name, rows in (("train", 2000), ("test", 1000)):
        files = {key: str(data / "mnist" / file) for key, file in project["data"][name].items()}
        project["data"][name] = files | {"take": rows}
    project["training"]["epochs"] = 1


def audio(project: Project, data: Path, folder: Path) -> None:
    """Six speakers at 8 kHz, a quarter of a second each, and synthetic noise."""
    unpack(data / "speakers" / "fsdd.tar.gz", folder)
    (folder / "noise").mkdir()
    with wave.open(str(folder / "noise" / "hiss.wav"), "wb") as noise:
        noise.setparams((1, 2, 8000, 0, "NONE", ""))
        noise.writeframes(np.random.default_rng(0).normal(0, 3000, 80000).astype("<i2").tobytes())
    project["data"]["train"] = {"path": "recordings", "length": 2000, "take": 600}
    project["preprocess"] = [{"fft_magnitude": 400}]
    project["model"]["inputs"]["audio"] = [400, 1]
    project["model"]["layers"][-1]["dense"]["units"] = 6
    project["training"] |= {"epochs": 3, "batch_size": 32}


def gaze(project: Project, data: Path, _: Path) -> None:
    project["data"]["train"]["path"] = str(data / "gaze" / "unityeyes_small.npz")
    project["training"] |= {"epochs": 5, "batch_size": 16}
    project["mutation"]["allow_weak_original"] = True


def driving(project: Project, data: Path, folder: Path) -> None:
    """The recording has no side cameras, and the frames are shrunk."""
    unpack(data / "driving" / "udacity_track1.tar.gz", folder)
    del project["data"]["train"]["views"]
    project["augment"]["steps"].remove("swap_view")
    project["preprocess"][1]["resize"] = [66, 132]
    project["model"]["input"] = [66, 132, 3]
    project["training"] |= {"epochs": 3, "learning_rate": 0.0003}


def movies(project: Project, data: Path, _: Path) -> None:
    project["data"]["train"]["path"] = str(data / "movielens" / "ratings.csv.gz")
    project["training"]["epochs"] = 2


def reviews(project: Project, data: Path, _: Path) -> None:
    project["data"]["train"]["path"] = str(data / "imdb" / "train.csv.gz")
    project["data"]["test"] = str(data / "imdb" / "test.csv.gz")
    project["training"]["epochs"] = 1


REDUCTIONS: dict[str, Callable[[Project, Path, Path], None]] = {
    reduce.__name__: reduce for reduce in (mnist, audio, gaze, driving, movies, reviews)
}


def run(program: Path, data: Path, name: str) -> str:
    project = yaml.safe_load((EXAMPLES / f"{name}.yaml").read_text())
    project["mutation"] = project.get("mutation", {}) | {"instances": INSTANCES}
    with tempfile.TemporaryDirectory() as folder:
        REDUCTIONS[name](project, data, Path(folder))
        file = Path(folder) / "deepassay.yaml"

        def command(*words: str) -> Any:
            file.write_text(json.dumps(project))
            run = [str(program), *words, "--json", "--project", str(file)]
            return json.loads(subprocess.check_output(run))

        grid = command("check")["commands"]["mutate"]["detail"].split(" from ")[0]
        project["mutation"] |= {"operators": MUTANTS, "weak_set": "none"}
        result = command("mutate")
        trained = command("train", "--instances", str(INSTANCES))
    killed = sum(mutant["sets"]["test"]["killed"] is True for mutant in result["mutants"])
    metric = f"{result['subject']['metric']} {trained['mean']['metric']:.4g}"
    guess = f"{trained['constant_guess']['value']:.4g}"
    seconds = f"{result['timing']['seconds']:.0f} s"
    return f"| {name} | {grid} | {metric} | {guess} | {killed} of {len(MUTANTS)} | {seconds} |"


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("program", type=Path)
    parser.add_argument("data", type=Path)
    parser.add_argument("subjects", nargs="*", default=list(REDUCTIONS))
    arguments = parser.parse_args()
    print("| Subject | Its grid | Original | Constant guess | Killed | Time |")
    for name in arguments.subjects:
        print(run(arguments.program.resolve(), arguments.data.resolve(), name), flush=True)


if __name__ == "__main__":
    main()
