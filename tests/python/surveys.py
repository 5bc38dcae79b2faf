"""What the hook finds in a script, from a whole run or from one of its parts alone."""

import json
import os
import subprocess
from pathlib import Path

import deepassay
import numpy as np

#: deepassay gives these to every job. With the same ones, `preloaded` needs no second process.
REPEATABLE = {
    **{f"{name}_NUM_THREADS": "1" for name in ("OMP", "MKL", "OPENBLAS")},
    **{f"TF_NUM_{name}OP_THREADS": "1" for name in ("INTRA", "INTER")},
    **{"PYTHONHASHSEED": "0", "PYTHONUNBUFFERED": "1", "PYTHONDONTWRITEBYTECODE": "1"},
    "TF_FORCE_GPU_ALLOW_GROWTH": "true",
}


def describe(script, *arguments):
    project = {"program": {"script": script, "args": arguments}}
    Path("deepassay.yaml").write_text(json.dumps(project))
    deepassay.run("check")
    (file,) = Path(".deepassay").rglob("description.json")
    return json.loads(file.read_text())


def run_job(script, *arguments, seed=0, edits=(), relabel=None):
    """One training of the script that was described: its loss in each epoch, and its accuracy."""
    survey, here = next(Path.cwd().rglob("description.json")).parent, Path.cwd()
    job = {"protocol": 1, "mode": "job", "seed": seed, "survey": str(survey), "edits": edits}
    job.update(script=str(here / script), arguments=arguments, root=str(here / "root"), writable=[])
    job.update(sets=[{"name": "test", "scores": "scores.npy"}], result="result.json")
    job.update(trace=False, save_weights=None)
    if relabel:
        labels = np.load(survey / "train.y.npy")
        np.save("rows.npy", np.arange(len(labels)))
        np.save("targets.npy", relabel(labels))
        job["selection"] = {"rows": "rows.npy", "targets": "targets.npy", "noise": []}
    Path("job.json").write_text(json.dumps(job))
    package = str(Path(deepassay.__file__).parents[1])
    start = f"import sys; sys.path[0] = {package!r}; from deepassay.hook.main import main; main()"
    Path("start.py").write_text(start)
    environment = {**os.environ, **REPEATABLE, "DEEPASSAY_JOB": "job.json"}
    environment["TMPDIR"] = str(here / "tmp")
    (here / "tmp").mkdir(exist_ok=True)
    subprocess.run([os.environ["DEEPASSAY_PYTHON"], "start.py"], env=environment, check=True)
    is_right = np.load("scores.npy").argmax(1) == np.load(survey / "test.y.npy")
    return json.loads(Path("result.json").read_text())["loss"], is_right.mean()


class Record:
    """Takes what a part of the hook tells its session."""

    def __init__(self):
        self.obstacles, self.notes, self.verdicts = [], [], {}
        self.obstacle, self.note = self.obstacles.append, self.notes.append

    def watched(self, check):
        self.verdicts[check] = "pass"

    def finding(self, check, finding):
        self.verdicts[check] = finding.reason()
