"""Runs scripts under the hook in forks of one process, since TensorFlow is slow to import."""

import gc
import importlib
import json
import os
import subprocess
import sys
import tempfile
import traceback
from dataclasses import dataclass
from pathlib import Path

import deepassay
import numpy as np
from deepassay.extension_worker import receive, send
from preloaded_python import compile_hook_once


class RefusedError(Exception):
    pass


class Forks:
    def __init__(self, *modules, **variables):
        threads = dict.fromkeys(
            ("OMP_NUM_THREADS", "TF_NUM_INTRAOP_THREADS", "TF_NUM_INTEROP_THREADS"), "1"
        )
        package = str(Path(deepassay.__file__).parents[1])
        self._process = subprocess.Popen(
            [sys.executable, __file__, *modules],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**os.environ, "PYTHONPATH": package, **threads, **variables},
            text=True,
        )

    def close(self):
        self._process.communicate()

    def run(self, script, arguments, **job):
        """Returns the folder of one run, whose output is in the file `log` there."""
        folder = Path(tempfile.mkdtemp(dir=Path.cwd()))
        job.update(protocol=1, script=str(Path(script).resolve()), arguments=arguments)
        job.update(root=str(folder / "root"), writable=[], module=None, cells=[])
        job.update(folder=str(folder / "found"), result=str(folder / "result.json"))
        (folder / "job.json").write_text(json.dumps(job))
        print(folder, file=self._process.stdin, flush=True)
        status = int(self._process.stdout.readline())
        if (refusal := folder / "found/refusal.txt").exists():
            raise RefusedError(f"{job['mode']}: {refusal.read_text()}")
        assert status == 0, (folder / "log").read_text()[-1500:]
        return folder

    def survey(self, script, *arguments):
        probe = self.run(script, arguments, mode="probe", seed=1, capture=False) / "found"
        run = self.run(script, arguments, mode="survey", seed=2, capture=False, probe=str(probe))
        described = json.loads((run / "found/description.json").read_text())
        return Survey(self, script, arguments, run / "found", described, (run / "log").read_text())


@dataclass
class Survey:
    forks: Forks
    script: str
    arguments: tuple
    folder: Path
    described: dict
    log: str

    def array(self, name):
        return np.load(self.folder / f"{name}.npy")

    def own_score(self):
        """The scripts print their score last."""
        return float(self.log.rpartition("score ")[2].split()[0])

    def job(self, recipe=None, rows=None, targets=None, seed=2, **options):
        """Returns a job's result, with the test set's "scores". The seed is the survey's."""
        job = {"mode": "job", "seed": seed, "survey": str(self.folder), "trace": False}
        job.update(sets=[{"name": "test", "scores": "scores.npy"}], save_weights="weights.npz")
        job["edits"] = [
            {"edit": "set_recipe_field", "field": field, "value": value}
            for field, value in (recipe or {}).items()
        ]
        if rows is not None:
            np.save("rows.npy", rows)
            np.save("targets.npy", self.array("train.y")[rows] if targets is None else targets)
            job["selection"] = {"rows": "rows.npy", "targets": "targets.npy", "noise": []}
        folder = self.forks.run(self.script, self.arguments, **{**job, **options})
        result = json.loads((folder / "result.json").read_text())
        if "status" not in result:
            result.update(scores=np.load("scores.npy"), weights=dict(np.load("weights.npz")))
        return result

    def answers(self, requests, **options):
        """Has a job serve the trained model, and returns the arrays that answer each request."""
        folder = Path(tempfile.mkdtemp(dir=Path.cwd()))
        with (folder / "requests").open("wb") as file:
            for fields, arrays in requests:
                send(file, fields, arrays)
        outputs = self.described["outputs"]
        settings = {"outputs": outputs, "classes": outputs, "threshold": 0, **options}
        job = {"mode": "job", "seed": 2, "survey": str(self.folder), "trace": False, "sets": []}
        job.update(weights="weights.npz", stop_after_steps=0, save_weights=None)
        run = self.forks.run(
            self.script, self.arguments, **job, serve={"folder": str(folder), **settings}
        )
        with (folder / "answers").open("rb") as file:
            replies = [receive(file) for _ in requests]
        assert not any("error" in fields for fields, _ in replies), (run / "log").read_text()[
            -1500:
        ]
        return [arrays for _, arrays in replies]

    def accuracy(self, result):
        return (result["scores"].argmax(-1).ravel() == self.array("test.y").ravel()).mean()


def _serve():
    gc.disable()
    for name in sys.argv[1:]:
        importlib.import_module(name)
    compile_hook_once()
    main = importlib.import_module("deepassay.hook.main").main
    # A warm process holds our adapters too.
    for framework, folder in (("torch", "pytorch"), ("keras", "keras")):
        if framework in sys.modules:
            importlib.import_module(f"deepassay.hook.{folder}.modes")
    # A collection in a fork would otherwise visit, and so copy, every page of this process.
    gc.freeze()
    gc.enable()
    for line in sys.stdin:
        folder = Path(line.strip())
        if (child := os.fork()) == 0:
            log = os.open(folder / "log", os.O_WRONLY | os.O_CREAT)
            os.dup2(log, 1)
            os.dup2(log, 2)
            os.chdir(folder.parent)
            (folder / "tmp").mkdir()
            os.environ.update(DEEPASSAY_JOB=str(folder / "job.json"), TMPDIR=str(folder / "tmp"))
            try:
                main()
            finally:
                traceback.print_exc()
                os._exit(1)
        print(os.waitpid(child, 0)[1], flush=True)


if __name__ == "__main__":
    _serve()
