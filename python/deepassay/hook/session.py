"""One run of the script: what it was asked, and what it answers."""

import json
import math
import os
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NoReturn, Protocol

import numpy as np

from deepassay.arrays import Array
from deepassay.hook.files import FileWatch
from deepassay.hook.samples import Samples, Selection

PROTOCOL = 1
#: How many of the script's first steps our engine has to repeat.
CHECKED_STEPS = 3
CHECKED_ROWS = 64
USE_A_COMMAND = "What the hook cannot follow can be run as 'program: {command: ...}'"
_LARGEST_SET_BYTES = 4_000_000_000

Fields = dict[str, Any]


class Adapter(Protocol):
    """Watches one framework. Its module has `attach(session, framework) -> Adapter`."""

    is_classical: bool

    def has_trained(self) -> bool: ...

    def conclude(self) -> NoReturn:
        """Called when the script has ended."""


@dataclass
class Edits:
    #: By JSON pointers into a recipe, such as "/optimizer/learning_rate".
    recipe: Fields = field(default_factory=dict)
    layers: dict[str, Fields] = field(default_factory=dict)
    frozen: list[str] | None = None
    forgets_pretraining: bool = False
    #: Scale and offset of the first input.
    rescaling: tuple[float, float] | None = None

    @staticmethod
    def of(described: Sequence[Fields]) -> "Edits":
        edits = Edits()
        for edit in described:
            if edit["edit"] == "set_recipe_field":
                edits.recipe[edit["field"]] = edit["value"]
            elif edit["edit"] == "set_layer_field":
                edits.layers.setdefault(edit["layer"], {})[edit["field"]] = edit["value"]
            elif edit["edit"] == "freeze_layers":
                edits.frozen = edit["layers"]
            elif edit["edit"] == "forget_pretraining":
                edits.forgets_pretraining = True
            elif edit["edit"] == "rescale_input":
                edits.rescaling = (edit["scale"], edit["offset"])
            else:
                raise ValueError(f"the hook does not know the edit {edit['edit']}")
        return edits

    def rescaled(self, x: Any) -> Any:
        return x if self.rescaling is None else x * self.rescaling[0] + self.rescaling[1]

    def rate_factor(self, own_rate: float) -> float:
        rate = self.recipe.get(
            "/optimizer/learning_rate", self.recipe.get("/optimizer", {}).get("learning_rate")
        )
        return 1.0 if rate is None or own_rate == 0 else float(rate / own_rate)


def _plain(value: Any) -> Any:
    """JSON has no NaN, and knows nothing of NumPy."""
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


def _hash_in_any_order(x: Array) -> int:
    return sum(hash(row.tobytes()) for row in x.reshape(len(x), -1))


def _leave(status: int) -> NoReturn:
    """At once, because a script may catch any exception, and frameworks take long to shut down."""
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)


def save_arrays(path: Path | str, arrays: Mapping[str, Any]) -> None:
    with Path(path).open("wb") as file:
        np.savez(file, **arrays)


class Session:
    def __init__(self, job: Fields) -> None:
        if job["protocol"] != PROTOCOL:
            raise ValueError(f"the job has protocol {job['protocol']}, and the hook {PROTOCOL}")
        self.job = job
        self.mode: str = job["mode"]
        self.seed: int = job["seed"]
        self.files = FileWatch(Path(job["root"]), job["writable"])
        self._started = time.monotonic()
        self.edits = Edits.of(job.get("edits", []))
        self.selection = Selection(job["selection"]) if job.get("selection") else None
        self.step_limit: int | None = job.get("stop_after_steps")
        #: Whether raw files were replaced, so that the script's data are no longer those surveyed.
        self.has_own_data: bool = job.get("own_data", False)
        #: Whether a traced step names the parameters that got a gradient, which slows it.
        self.traces_gradients: bool = job.get("trace", False) and job.get("trace_gradients", True)
        #: Whether the first steps serve to measure penalties and gradients; see gradients.py.
        self.inspects: bool = job.get("inspect", False)
        #: `evaluations` holds the step and the loss of each of the script's own, if it is traced.
        self.result: Fields = {"loss": [], "validation_loss": [], "trace": [], "evaluations": []}
        #: The survey's description: read in a job, and filled in in a survey.
        self.surveyed: Fields = {"notes": [], "obstacles": []}
        #: The rows of each set that a survey saw evaluated, by a hash of its inputs.
        self._evaluated: dict[int, int] = {}
        self.folder = Path(job["survey" if self.mode == "job" else "folder"])
        if self.mode == "job":
            self.surveyed = json.loads(
                (self.folder / "description.json").read_text(encoding="utf-8")
            )
        else:
            self.folder.mkdir()

    def wants_own_sets(self) -> bool:
        """If so, the script must go on to its evaluation."""
        return self.has_own_data and bool(self.job["sets"])

    def note(self, text: str) -> None:
        self.surveyed["notes"].append(text)

    def note_evaluation(self, x: Array) -> None:
        """`x` is the first input of a set that may be for validation or for the test."""
        if self.mode == "survey":
            self._evaluated[_hash_in_any_order(x)] = len(x)

    def obstacle(self, text: str) -> None:
        """Names something that our engine cannot do as the script does."""
        if text not in self.surveyed["obstacles"]:
            self.surveyed["obstacles"].append(text)

    def refuse(self, reason: str) -> NoReturn:
        """The script cannot work under the hook at all."""
        if self.mode != "job":
            (self.folder / "refusal.txt").write_text(reason, encoding="utf-8")
        print(reason, file=sys.stderr)
        _leave(1)

    def not_applicable(self, reason: str) -> NoReturn:
        self.result = {
            "status": "not_applicable",
            "reason": f"the edit never took effect: {reason}",
        }
        self._write_result()

    def end_probe(self, arrays: Mapping[str, Any]) -> NoReturn:
        save_arrays(self.folder / "probe.npz", arrays)
        _leave(0)

    def probed(self, prefix: str) -> dict[str, Array]:
        """The probe's arrays whose names start so, without that start."""
        with np.load(Path(self.job["probe"]) / "probe.npz") as arrays:
            return {
                name.removeprefix(prefix): arrays[name]
                for name in arrays
                if name.startswith(prefix)
            }

    def script_has_ended(self) -> None:
        self.surveyed["seconds"] = time.monotonic() - self._started

    def end_survey(self, sets: Mapping[str, Samples], frameworks: Sequence[str]) -> NoReturn:
        """`frameworks` are the names of modules, the main one first."""
        self.files.stop()
        recorded = {_hash_in_any_order(samples.x[0]) for samples in sets.values()}
        others = [rows for key, rows in self._evaluated.items() if key not in recorded]
        self.surveyed["held_out_rows"] = max([self.surveyed.get("held_out_rows", 0), *others])
        self.surveyed["sets"] = {}
        for name, samples in sets.items():
            if sum(part.nbytes for part in samples.x) > _LARGEST_SET_BYTES:
                self.refuse(f"its set '{name}' is over the limit of 4 GB; try a part of the data")
            files: Fields = {
                "x": [f"{name}.x{i}.npy" for i in range(len(samples.x))],
                "y": f"{name}.y.npy",
            }
            for file, array in zip([*files["x"], files["y"]], [*samples.x, samples.y], strict=True):
                np.save(self.folder / file, np.ascontiguousarray(array), allow_pickle=False)
            self.surveyed["sets"][name] = {**files, "rows": len(samples)}
        modules = [sys.modules[name] for name in frameworks]
        versions = {module.__name__: str(module.__version__) for module in modules}
        places = [Path(str(module.__file__)).parents[1] for module in modules]
        installed = [
            file
            for place, version in zip(places, versions.values(), strict=True)
            for file in place.glob(f"*-{version.partition('+')[0]}*-info/METADATA")
        ]
        self.surveyed.update(
            self.files.describe(),
            versions=versions,
            framework=" on ".join(f"{name} {version}" for name, version in versions.items()),
            installed=[*map(str, installed), *(str(module.__file__) for module in modules)],
        )
        (self.folder / "description.json").write_text(
            json.dumps(_plain(self.surveyed), indent=1), encoding="utf-8"
        )
        _leave(0)

    def recorded(self, name: str) -> Samples:
        files = self.surveyed["sets"][name]
        return Samples(
            [np.load(self.folder / file, mmap_mode="r") for file in files["x"]],
            np.load(self.folder / files["y"]),
        )

    def given_weights(self) -> dict[str, Array] | None:
        if self.job.get("weights") is None:
            return None
        with np.load(self.job["weights"]) as arrays:
            return dict(arrays)

    def end_job(
        self,
        predict: Callable[[list[Array]], Mapping[str, Array]],
        weights: Mapping[str, Array],
        own_sets: Mapping[str, Samples],
    ) -> NoReturn:
        """`predict` gives "scores", "predictions" or both, and perhaps "decisions".

        `own_sets` replace recorded ones.
        """
        self.files.stop()
        self.result["bypassed"] = self.files.read_in_place(self.job.get("replaced", []))
        self.result["moments"] = {name: own.moments() for name, own in own_sets.items()}
        like = self.recorded("train").x
        for wanted in self.job["sets"]:
            if "x" in wanted:
                x = [
                    np.load(file).reshape(-1, *part.shape[1:])
                    for file, part in zip(wanted["x"], like, strict=True)
                ]
                x = [
                    given.astype(part.dtype)
                    if np.array_equal(given.astype(part.dtype), given)
                    else given
                    for given, part in zip(x, like, strict=True)
                ]
            elif wanted["name"] in own_sets:
                x = own_sets[wanted["name"]].x
                np.save(wanted["labels"], own_sets[wanted["name"]].y)
            else:
                x = self.recorded(wanted["name"]).x
            for part, array in predict(x).items():
                np.save(wanted[part], array if part == "decisions" else np.asarray(array, "f4"))
        if self.job["save_weights"] and weights:
            save_arrays(
                self.job["save_weights"],
                {name: np.atleast_1d(array) for name, array in weights.items()},
            )
        self._write_result()

    def _write_result(self) -> NoReturn:
        Path(self.job["result"]).write_text(json.dumps(_plain(self.result)), encoding="utf-8")
        _leave(0)
