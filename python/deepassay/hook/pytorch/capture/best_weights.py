"""By which value a script chooses the epoch whose weights it ends with."""

from collections.abc import Sequence
from typing import Any, NoReturn

import numpy as np
import torch

from deepassay.hook.patching import Function
from deepassay.hook.pytorch.batches import batched_in, row_keys, tensors_in, with_tensors
from deepassay.hook.pytorch.capture.monitors import Monitor
from deepassay.hook.pytorch.capture.rankings import FILLER, ORDERS, RULES, made_up_answers
from deepassay.hook.pytorch.events import Evaluation, Listener, Pass
from deepassay.hook.pytorch.job import Job
from deepassay.hook.pytorch.model import fingerprint, input_tensors
from deepassay.hook.pytorch.observer import Observer
from deepassay.hook.samples import Samples
from deepassay.hook.session import Fields
from deepassay.model_file import UnsupportedError

OTHER_WEIGHTS = "it evaluates other weights than its last, such as its best"


class KeptEpoch(Listener):
    """Tells from which epoch the weights are that the script has ended with."""

    def __init__(self, observer: Observer) -> None:
        self._observer = observer
        #: This has the fingerprint of the weights at the end of each epoch.
        self._ends: list[tuple[float, ...]] = []
        self._evaluated: Any = None
        #: These count the steps before each time that the script took the trained model's state.
        self._copies: set[int] = set()
        for name in ("state_dict", "__getstate__"):
            if name in vars(torch.nn.Module):
                observer.patches.wrap(torch.nn.Module, name, self._copy)

    def _copy(self, original: Function, module: Any, *args: Any, **kwargs: Any) -> Any:
        if self._observer.steps > 0 and module is self._observer.network.module:
            self._copies.add(self._observer.steps)
        return original(module, *args, **kwargs)

    def stepped(self) -> None:
        epoch = max(0, len(self._observer.epochs) - 1)
        self._ends[epoch:] = [fingerprint(self._observer.network.module)]

    def evaluated(self, evaluation: Evaluation) -> None:
        self._evaluated = self._observer.network.module_of(evaluation.forward)

    def module(self) -> Any:
        """Returns the module that the script last evaluated, which may have been loaded since."""
        return self._observer.network.module if self._evaluated is None else self._evaluated

    def epoch(self) -> int | None:
        """Returns None for weights that are no epoch's, or that several epochs ended with."""
        kept = fingerprint(self.module())
        return self._ends.index(kept) if self._ends.count(kept) == 1 else None

    def is_last(self) -> bool:
        return self.epoch() == len(self._ends) - 1

    def had_no_choice(self) -> bool:
        """Whether it only saved its weights after the last step, and loaded them again."""
        return self._copies == {self._observer.steps} and self.is_last()


class RankingJob(Job):
    """A run of one step an epoch, with made-up answers, that tells which epoch the script keeps."""

    def __init__(self, observer: Observer) -> None:
        super().__init__(observer)
        wanted = self.session.job["rankings"]
        self._order = wanted["order"]
        with np.load(wanted["answers"]) as arrays:
            self._row_of = {bytes(key): row for row, key in enumerate(arrays["keys"])}
            self._answers = arrays["answers"]
        observer.brief_batches = wanted["batches"]
        self._kept_epoch = KeptEpoch(observer)
        observer.listeners.append(self._kept_epoch)

    def before_batch(self, over: Pass) -> None:
        if over.steps > 0 and self.observer.trainer is None:
            raise StopIteration

    def around_model(self, call: Function, model: Any, args: Any, kwargs: Fields) -> Any:
        output, observer = call(args, kwargs), self.observer
        if observer.steps == 0 or self.loaders.role_of(observer.passes.current) == "train":
            return output
        own = observer.network.call
        keys, real = row_keys(own.inputs_among(batched_in((args, kwargs)))), own.scores_in(output)
        if real is None or not keys or any(key not in self._row_of for key in keys):
            return output
        epoch = len(observer.epochs) - 1
        answers = self._answers[self._order[epoch] if epoch < len(self._order) else FILLER]
        made = (
            torch.tensor(answers[[self._row_of[key] for key in keys]]).to(real).reshape(real.shape)
        )
        return with_tensors(output, [made if own is real else own for own in tensors_in(output)])

    def conclude(self) -> NoReturn:
        self.session.result = {
            "kept": self._kept_epoch.epoch(),
            "epochs": len(self.observer.epochs),
        }
        self.session.write_result()


def find_rule(
    observer: Observer,
    sets: Sequence[Samples],
    training: Fields,
    monitors: Sequence[Monitor],
    kept: int,
) -> Fields | None:
    """Returns the keys of `keep_best`, or None for a script that always keeps its last weights.

    The first of `sets` is the one that `monitors` are of. The answers on the others never change.
    `kept` is the epoch that the survey's own run kept.
    """
    session, epochs = observer.session, len(observer.epochs)
    width = session.surveyed["outputs"]
    answers = [made_up_answers(session.task.name, own.y, width, training) for own in sets]
    answers[1:] = [own[[FILLER] * len(own)] for own in answers[1:]]
    keys = [key for own in sets for key in row_keys(input_tensors(observer.network.call, own.x))]
    file = session.folder.with_name("rankings.npz")
    # A row that two sets share takes the answers of the first.
    np.savez(file, keys=keys[::-1], answers=np.concatenate(answers, axis=1)[:, ::-1])
    wanted = {"answers": str(file), "batches": training.get("accumulate", {}).get("batches", 1)}
    choices = []
    for order in ORDERS:
        result = session.run_job({"rankings": {**wanted, "order": order}}) or {}
        choices.append(result.get("kept") if result.get("epochs") == epochs else None)
    if epochs > len(ORDERS[0]) and {kept, *choices} == {epochs - 1}:
        return None
    rule = RULES.get(tuple(choices), {})
    if not any(own.name == rule.get("monitor") and own.could_be_best(kept) for own in monitors):
        raise UnsupportedError(
            f"{OTHER_WEIGHTS} by a value other than the plain loss or the accuracy"
        )
    return rule
