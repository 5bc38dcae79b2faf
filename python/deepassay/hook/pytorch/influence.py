"""Whether a PyTorch loop's test scores decide anything about its training.

A loop that looks at its test set while it trains is run twice more. In one run the model's answers
on that set are made to get better, and in the other to get worse. A loop that only prints its
scores does the same in both. Since the scores are ours, one step an epoch is enough.
"""

import functools
import itertools
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple, NoReturn

import numpy as np
import torch

from deepassay.arrays import Array
from deepassay.hook.patching import Function
from deepassay.hook.places import Place, current_place, role_by_name, role_in_name
from deepassay.hook.pytorch.adapter import Evaluation, Forward, Pass
from deepassay.hook.pytorch.batches import row_keys, tensors_in, with_tensors
from deepassay.hook.pytorch.data import Feed
from deepassay.hook.pytorch.job import TorchJob
from deepassay.hook.pytorch.model import fingerprint
from deepassay.hook.samples import Samples
from deepassay.hook.session import STANDS_IN, Fields, Session

#: The runs go on for this many epochs more than the survey's, in case that one stopped early.
_EXTRA_EPOCHS = 2
_STOP = "when training stops"


class TorchInfluenceJob(TorchJob):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._wanted = session.job["test_scores"]
        with np.load(self._wanted["rows"]) as rows:
            self._row_of = {bytes(key): row for row, key in enumerate(rows["keys"])}
            self._targets = rows["targets"]
        #: Maps the fingerprint of the weights to the step that left them.
        self._ages: dict[tuple[float, ...], int] = {}
        self._seen: Fields = {"rates": [], "losses": [], "copies": [], "looks": []}
        # A checkpoint is made by state_dict(), or by pickling or copying the module.
        for name in ("state_dict", "__getstate__"):
            if name in vars(torch.nn.Module):
                self.patches.wrap(torch.nn.Module, name, self._copy)

    def _age_of(self, model: Any) -> int:
        return self._ages.get(fingerprint(model), self.steps)

    def _copy(self, original: Function, module: Any, *args: Any, **kwargs: Any) -> Any:
        if module is self._model and self.steps > 0:
            self._seen["copies"].append([self.steps, self._age_of(module), current_place()])
        return original(module, *args, **kwargs)

    def before_batch(self, over: Pass) -> None:
        if over.steps > 0 and self._wanted["is_brief"]:
            raise StopIteration

    def call_model(
        self, original: Function, model: Any, args: tuple[Any, ...], kwargs: Fields
    ) -> Any:
        output = super().call_model(original, model, args, kwargs)
        is_of_training = self.current is not None and self._is_training_loader(self.current.loader)
        if self.steps == 0 or (is_of_training and model.training and torch.is_grad_enabled()):
            return output
        keys = row_keys(tensors_in((args, kwargs)))
        if not keys or any(key not in self._row_of for key in keys):
            return output
        age = self._age_of(model)
        if self._seen["looks"][-1:] != [[self.steps, age]]:
            self._seen["looks"].append([self.steps, age])
        progress = min(1, (age - 1) / self._wanted["steps"])
        real, *others = tensors_in(output)
        made = self._outputs(
            np.array([self._row_of[key] for key in keys]),
            1 - progress if self._wanted["improve"] else progress,
            real.detach().reshape(len(keys), -1),
        )
        return with_tensors(output, [torch.tensor(made).to(real).reshape(real.shape), *others])

    def _outputs(self, rows: Array, error: float, real: Any) -> Array:
        """Makes up outputs like the real ones, with the wrong class for the fraction `error`."""
        task, targets, width = self.session.task, self._targets[rows], real.shape[1]
        if task.name == "regression":
            values = targets + 2 * error * (self._targets.std(0) + 1e-3)
            return np.asarray(
                np.arctanh(2 * values.clip(0.01, 0.99) - 1) * 2 if task.has_logits else values
            )
        classes = max(2, width)
        chosen = (targets + (rows < error * len(self._targets))) % classes
        probabilities = np.where(np.arange(classes) == chosen[:, None], 0.9, 0.1 / (classes - 1))
        if width > 1:
            is_distribution = real.min() >= 0 and (real.float().sum(1) - 1).abs().max() < 0.02
            return probabilities if is_distribution else np.log(probabilities)
        training = self.session.surveyed["training"]
        scores = 4 * probabilities[:, 1] - 2 if training["from_logits"] else probabilities[:, 1]
        return np.asarray(scores * task.scale + task.offset)

    def take_step(self, step: Function, optimizer: Any) -> Any:
        if self.steps >= self._wanted["steps"]:
            self._end(None)
        self._seen["rates"].append([float(group["lr"]) for group in optimizer.param_groups])
        self._seen["losses"].append(self.loss_value)
        return super().take_step(step, optimizer)

    def after_step(self) -> None:
        self._ages[fingerprint(self._model)] = self.steps

    def conclude(self) -> NoReturn:
        self._end(self._age_of(self._model))

    def _end(self, final_age: int | None) -> NoReturn:
        self.session.result = {**self._seen, "final_age": final_age}
        self.session.write_result()


def _first_difference(one: Sequence[Any], other: Sequence[Any]) -> list[Any] | None:
    """Compares two ordered lists of events, which start with their step and their weights' age."""
    for pair in itertools.zip_longest(one, other):
        if None in pair or pair[0][:2] != pair[1][:2]:
            earliest: list[Any] = min((event for event in pair if event), key=lambda e: e[:2])
            return earliest
    return None


def _decision(better: Fields, worse: Fields) -> tuple[int, str, Any] | None:
    """The first thing that the two runs did differently: after which step, what, and where."""
    steps = min(len(better["rates"]), len(worse["rates"]))
    found: list[tuple[int, str, Any]] = []
    if len(better["rates"]) != len(worse["rates"]):
        found.append((steps, _STOP, None))
    pairs = enumerate(zip(better["rates"], worse["rates"], strict=False))
    found += [(step, "the learning rate", None) for step, (one, other) in pairs if one != other][:1]
    if copy := _first_difference(better["copies"], worse["copies"]):
        found.append((copy[0], "which checkpoint is kept", copy[2]))
    ages = [[age for _, age in run["looks"][-1:]] + [run["final_age"]] for run in (better, worse)]
    if ages[0] != ages[1]:
        found.append((steps, "which checkpoint is kept", None))
    return min(found, key=lambda decision: decision[0], default=None)


class _Look(NamedTuple):
    """A call of the model that may be part of an evaluation."""

    step: int
    weights: tuple[float, ...]
    first_row: bytes
    rows: int


class TestSetWatch:
    """The survey's side: it notes when the script looks at which data."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._looks: list[_Look] = []
        self._places: dict[bytes, Place | None] = {}
        #: The rows and the batch of each call in the latest pass that has taken no step.
        self._pass: tuple[Pass | None, list[tuple[list[bytes], list[Any]]]] = (None, [])
        #: The same for the last evaluation, and what the script calls its set.
        self._test: list[tuple[list[bytes], list[Any]]] = []
        self._role = ""
        self._evaluated: set[bytes] = set()

    def called(self, forward: Forward, over: Pass | None, steps: int) -> None:
        is_training = over is not None and over.steps > 0 and torch.is_grad_enabled()
        if steps == 0 or (is_training and forward.model.training):
            return
        if not (keys := row_keys(forward.inputs())):
            return
        self._looks.append(_Look(steps, fingerprint(forward.model), keys[0], len(keys)))
        self._places.setdefault(keys[0], current_place())
        if over is not None and over.steps == 0:
            self._pass = self._pass if self._pass[0] is over else (over, [])
            self._pass[1].append((keys, forward.batch))

    def evaluated(self, evaluation: Evaluation) -> None:
        if evaluation.labels:
            inputs = evaluation.forward.inputs()
            self._test = [(row_keys(inputs), [])]
            self._role = role_by_name(inputs) or role_in_name(evaluation.labels[0])
        else:
            self._test = self._pass[1]
            self._role = role_by_name([evaluation.loader, evaluation.loader.dataset])
        self._evaluated.update(key for keys, _ in self._test[:1] for key in keys[:1])

    def judge(
        self, sets: dict[str, Samples], target: Feed, epochs: Sequence[Pass], stop: Place | None
    ) -> None:
        """`stop` is where the loop can end early."""
        session = self._session
        keys = [key for part, _ in self._test for key in part]
        if "test" not in sets or not keys or session.surveyed["test_varies"]:
            return
        # If the training set has the same rows, a look at one set cannot be told from the other.
        if sets["train"].shares_most_of(sets["test"]):
            return
        known = set(keys)
        looks = [look for look in self._looks if look.first_row in known]
        ends = list(itertools.accumulate(epoch.steps for epoch in epochs))
        states = {(look.step, look.weights) for look in looks}
        if len(states) == 1 and looks[0].step == ends[-1] and not (stop and len(epochs) == 1):
            session.watched("test_data")
            return
        # A loop that evaluates every so many steps would not do so in epochs of one step.
        steps = {look.step for look in looks}
        is_brief = steps <= set(ends)
        run = functools.partial(
            self._run, keys, self._targets(sets["test"], target), ends, is_brief
        )
        if (runs := run()) is None:
            return
        decision = _decision(*runs)
        agreed = decision[0] if decision else None
        losses = [np.array(run["losses"][:agreed], float) for run in runs]
        if not np.allclose(losses[0], losses[1], rtol=1e-4, equal_nan=True):
            return  # The runs differ by chance, and so may their decisions.
        if decision and not self._is_test(looks, known):
            session.note(STANDS_IN)
        # A loop may also stop or save by the clock, which would not repeat itself.
        elif decision and (again := run()) and _decision(*again) == decision:
            _, what, where = decision
            place = Place(*where) if where else stop if what == _STOP else None
            session.finding(
                "test_data",
                f"The test scores decide {what}: that changed when the model's answers on the test "
                "set, and nothing else, were made worse. So the test score is too good. Decide by "
                "a validation set.",
                place or self._places[looks[0].first_row],
            )
        elif not decision and len({step for step, _ in runs[0]["looks"]}) >= len(steps):
            session.watched("test_data")

    def _targets(self, test: Samples, target: Feed) -> Array:
        """Returns the targets in the keys' order, which is not `test`'s if the loader shuffles."""
        if not self._test[0][1]:
            return test.y
        labels = np.concatenate([target.of(batch) for _, batch in self._test])
        return self._session.task.targets_of(labels)

    def _run(
        self, keys: list[bytes], targets: Array, ends: list[int], is_brief: bool
    ) -> tuple[Fields, Fields] | None:
        if len(keys) != len(targets):
            return None
        rows = self._session.folder.with_name("test_rows.npz")
        np.savez(rows, keys=keys, targets=targets)
        steps = (len(ends) + _EXTRA_EPOCHS) * (1 if is_brief else ends[0])
        wanted = {"rows": str(rows), "steps": steps, "is_brief": is_brief}
        better = self._session.run_job({"test_scores": {**wanted, "improve": True}})
        if not better or "looks" not in better:
            return None
        worse = self._session.run_job({"test_scores": {**wanted, "improve": False}})
        return (better, worse) if worse and "looks" in worse else None

    def _is_test(self, looks: Sequence[_Look], known: set[bytes]) -> bool:
        """A script with one held-out set may rightly use it for validation, and have no test."""
        if self._role:
            return self._role == "test"
        rows: Counter[int] = Counter()
        for look in looks:
            rows[look.step] += look.rows
        *earlier, last = rows.values()
        is_scored_again = last > min(earlier, default=last)
        return is_scored_again and self._evaluated <= known
