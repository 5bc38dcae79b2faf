"""Runs the checks on a script's record, and writes what src/methods/diagnosis reads."""

import math
import traceback
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NoReturn

from deepassay.hook.diagnosis import dynamics, inputs, labels, splits
from deepassay.hook.diagnosis.assessment import Assessment
from deepassay.hook.diagnosis.fields import finding_fields, fix_fields
from deepassay.hook.diagnosis.record import Record, Rows, Training
from deepassay.hook.diagnosis.remedies import remedies_for
from deepassay.hook.diagnosis.scoring import Score
from deepassay.hook.findings import Finding, Fix
from deepassay.hook.loss_fit import judge_head
from deepassay.hook.samples import Samples
from deepassay.hook.session import Fields, Session

Check = Callable[[Assessment], Iterator[Finding]]

#: A run with a fix is scored on so many test rows at most.
MOST_TEST_ROWS = 10_000


def _check_head(assessment: Assessment) -> Iterator[Finding]:
    head = assessment.record.head
    yield from filter(None, [head and judge_head(head)])


#: These explain why a model learns badly.
_CAUSES: tuple[Check, ...] = (
    _check_head,
    inputs.check_finite,
    inputs.check_scale,
    inputs.check_order,
    labels.check_alignment,
    dynamics.check_rate,
    dynamics.check_first_weights,
)
#: These make a score untrue, however well the model learns.
_LEAKS: tuple[Check, ...] = (
    inputs.check_label_leak,
    labels.check_coding,
    labels.check_classes_of_split,
    splits.check_duplicates,
    splits.check_augmentation,
    splits.check_scaling_leak,
    splits.check_preparation,
)
#: Any cause brings such symptoms with it, so only the first is told, and only if no cause is known.
_SYMPTOMS: tuple[Check, ...] = (
    dynamics.check_divergence,
    dynamics.check_gradients,
    dynamics.check_units,
    dynamics.check_linearity,
    dynamics.check_end,
    dynamics.check_one_batch,
)
#: These findings of a framework's own checks say nothing about how well the model learns.
_ABOUT_SCORES = ("evaluation_mode", "test_data", "worker_seeds", "crash")


class _Checking:
    """The script's objects may raise anything, and one check's failure must not cost the others."""

    def __init__(self) -> None:
        self.failed: list[str] = []

    def run(self, check: Callable[..., Iterable[Any]], *arguments: Any) -> list[Any]:
        try:
            return list(check(*arguments))
        except Exception as error:
            traceback.print_exc()
            name = check.__name__.strip("_").removeprefix("check_").replace("_", " ")
            self.failed.append(f"{name} ({type(error).__name__})")
            return []


def _score_fields(score: Score) -> Fields:
    value = score.value if math.isfinite(score.value) else None
    return {"value": value, "guess": score.guess, "error": score.error}


def _scores(assessment: Assessment, test: Score | None) -> Fields:
    record = assessment.record
    scores = {"train": assessment.train, "test": test}
    # Fixes are chosen by this score, and a set with no such name may be a second test set.
    is_named = record.validation is not None and record.validation.role == "validation"
    scores["validation"] = assessment.score(record.validation) if is_named else None
    return {name: score and _score_fields(score) for name, score in scores.items()}


def _examine(record: Record, assessment: Assessment, known: list[Finding]) -> Fields:
    checking = _Checking()
    # They come first, since a check may spoil the model.
    scores = _scores(assessment, assessment.test)
    found = known + [each for check in record.own_checks for each in checking.run(check)]
    found += [
        each
        for check in (*record.own_checks_of_scores, *_CAUSES)
        for each in checking.run(check, assessment)
    ]
    faults = [
        each.check for each in found if each.level == "fault" and each.check not in _ABOUT_SCORES
    ]
    leaks = [each for check in _LEAKS for each in checking.run(check, assessment)]
    remedies = checking.run(remedies_for, assessment) if assessment.learns_badly else []
    for check in [] if faults else _SYMPTOMS:
        if symptoms := checking.run(check, assessment):
            found += symptoms
            break
    causes = [each for each in found if each.check not in _ABOUT_SCORES]
    # A test set that is prepared otherwise hides what any other fix gains.
    spoiling = [each for each in leaks if (each.check, each.level) == ("preprocessing", "fault")]
    found = [*spoiling, *found, *(each for each in leaks if each not in spoiling)]
    if spoiling:
        scores.update(test=None, validation=None)
    # Two checks may see one fault from different sides, and the first knows more.
    unique = {finding.check: finding for finding in reversed(found)}
    fixes = record.training.fixes if record.training else set()
    return {
        "findings": [finding_fields(finding, fixes) for finding in reversed(unique.values())],
        "failed_checks": checking.failed,
        "scores": scores,
        "is_test_spoiled": bool(spoiling),
        "learning": {**_describe_learning(assessment, remedies, causes), "faults": faults}
        if assessment.learns_badly
        else None,
    }


def _describe_learning(
    assessment: Assessment, remedies: list[Fix], causes: list[Finding]
) -> Fields:
    finding = dynamics.poor_learning(assessment)
    reference = assessment.reference.error if assessment.reference else 0
    return {
        "finding": finding_fields(finding),
        "is_explained": any(finding.level != "fault" or own.level == "fault" for own in causes),
        "target": min(max(reference + 0.05, 0.15), 0.7),
        "is_guessing": assessment.is_guessing(),
        "remedies": [fix_fields(fix) for fix in remedies],
    }


def scored_rows(session: Session, trained_rows: int) -> int:
    """Scoring should cost a small part of the training, and use the same rows in every run."""
    return int(session.surveyed.get("scored_rows") or min(2000, max(256, trained_rows // 8)))


def _estimate_trials(session: Session, training: Training) -> None:
    watched = session.step_times[-1] - session.step_times[0]
    stepping = min(watched, training.trial_seconds_a_step * len(training.losses))
    seconds = max(session.surveyed["training_seconds"] - watched + stepping, 1e-3)
    session.surveyed["trial_seconds"] = seconds
    # A training of one step does not show how long a step takes.
    training.share_of_steps = min(1.0, stepping / seconds) if len(training.losses) > 1 else 0.05


def conclude(session: Session, record: Record, framework: str) -> NoReturn:
    session.files.stop()
    session.script_has_ended()
    warnings.simplefilter("ignore")
    training = record.training
    is_complete = training is None or training.is_complete
    if "trial" in session.job:
        # A script that a fix has made crash has not trained as it would.
        if session.findings and not session.surveyed["has_crashed"]:
            session.end_diagnosis({})
        assessment = Assessment(record, session.surveyed["kind"])
        if session.surveyed["is_test_spoiled"]:
            record.test = record.validation = None
        test = assessment.score(record.test, MOST_TEST_ROWS)
        session.end_diagnosis({"scores": _scores(assessment, test), "is_complete": is_complete})
    if training is not None and session.step_times:
        _estimate_trials(session, training)
    assessment = Assessment(record)
    session.end_diagnosis(
        {
            **_examine(record, assessment, session.findings),
            "has_crashed": bool(session.findings),
            "framework": framework,
            "steps": len(training.losses) if training else 0,
            "is_complete": is_complete,
            "metric": assessment.scoring.metric,
            "kind": assessment.scoring.kind,
            "scored_rows": assessment.scored_rows,
            "test_rows": record.test.count if record.test else 0,
            "test_is_validation": record.test is not None and record.test.role == "validation",
        }
    )


def conclude_without_record(
    session: Session,
    checks: list[Callable[[], Iterator[Finding]]],
    error: Exception,
    framework: str,
) -> NoReturn:
    """The script's data or model could not be read back, but these checks need neither."""
    traceback.print_exception(error)
    checking = _Checking()
    checking.failed.append(f"the data and the trained model ({type(error).__name__})")
    found = [each for check in checks for each in checking.run(check)]
    session.surveyed["failed_checks"] = checking.failed
    conclude_early(session, [*session.findings, *found], framework)


def conclude_early(session: Session, findings: list[Finding], framework: str) -> NoReturn:
    """Ends a run with these findings, and without scores."""
    fields = [finding_fields(finding) for finding in findings]
    session.end_diagnosis({"findings": fields, "framework": framework})


def conclude_with_sets(session: Session, sets: Mapping[str, Samples], framework: str) -> NoReturn:
    """Checks only the data, for a model that is no network or is known only by explicit calls."""
    rows = {
        name: Rows.mixed(own, len(own), session.origins.get(name)) for name, own in sets.items()
    }
    session.surveyed["notes"] = ["its steps cannot be watched, so only its data are checked"]
    conclude(
        session,
        Record(rows["train"], rows.get("test"), has_classes=session.task.name != "regression"),
        framework,
    )
