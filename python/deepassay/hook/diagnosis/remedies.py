"""The changes that a person would try on a model that learns badly, the likeliest first."""

from dataclasses import replace

import numpy as np

from deepassay.arrays import Array
from deepassay.hook.diagnosis.assessment import Assessment
from deepassay.hook.diagnosis.inputs import standardizing
from deepassay.hook.diagnosis.record import Record, Training
from deepassay.hook.findings import Fix
from deepassay.hook.loss_fit import proper_head
from deepassay.hook.places import Place

RELU = Fix("relu", "use ReLU in the hidden layers")
INITIALIZER = Fix("initializer", "draw the first weights with He's initialiser")
#: These are the rates that people start from.
_USUAL_RATE, _USUAL_RATE_OF_SGD = 1e-3, 0.03
_MORE_EPOCHS = 5
_FEWEST_STEPS = 200


def _peak_rate(record: Record) -> float:
    return max(record.training.rates, default=0.0) if record.training else 0.0


def _usual_rate(record: Record) -> float:
    name = record.training.optimizer if record.training else ""
    return {"sgd": _USUAL_RATE_OF_SGD, "adagrad": _USUAL_RATE_OF_SGD, "adadelta": 1.0}.get(
        name, _USUAL_RATE
    )


def _scaled_rate(record: Record, factor: float) -> Fix:
    own = _peak_rate(record)
    words = f"{'raise' if factor > 1 else 'lower'} the learning rate from {own:.3g} to"
    return Fix("rate", f"{words} {own * factor:.3g}", factor, record.place("optimizer"))


def _factor_to_usual_rate(record: Record) -> float:
    return float(10.0 ** round(np.log10(_usual_rate(record) / (_peak_rate(record) or 1.0))))


def lower_rate(record: Record) -> Fix:
    return _scaled_rate(record, min(0.1, _factor_to_usual_rate(record)))


def more_epochs(training: Training, place: Place | None, times: int = 1) -> Fix:
    """A training of very few steps is made longer still."""
    factor = times * max(_MORE_EPOCHS, min(50, _FEWEST_STEPS // len(training.losses)))
    description = f"train for {factor * training.epochs} epochs in place of {training.epochs}"
    return Fix("epochs", description, factor, place, 1 + (factor - 1) * training.share_of_steps)


def _adam(record: Record, rate: float) -> Fix:
    words = f"use Adam at a learning rate of {rate:g}"
    words += " without weight decay" if record.layers.penalty else ""
    return Fix("adam", words, rate, record.place("optimizer"))


def _with_stronger(fix: Fix, stronger: Fix) -> list[Fix]:
    return [fix, replace(stronger, is_stronger=True)]


def _is_off_scale(values: Array) -> bool:
    if values.dtype.kind != "f" and values.ndim == 2 and values.shape[1] > 16:
        return False
    values = np.nan_to_num(values[:512].astype(float), posinf=0, neginf=0)
    spread = values.std(0).max() if values.ndim == 2 else values.std()
    return not 0.2 < spread < 3 or abs(values.mean()) > 3


def _by_symptoms(assessment: Assessment) -> list[Fix | None]:
    record = assessment.record
    layers, samples = record.layers, record.train.samples
    dropout, dropout_place = layers.dropout
    moments = [float(np.nanmean(samples.y)), float(np.nanstd(samples.y)) or 1.0]
    is_regression = assessment.scoring.kind == "values"
    hidden = layers.activations[:-1] if record.head and record.head.activation != "linear" else None
    squashing = [each for each in hidden or layers.activations if each.function != "relu"]
    return [
        proper_head(record.head) if record.head else None,
        standardizing(record.train)
        if layers.entry is not None and _is_off_scale(samples.x[0])
        else None,
        Fix("standardize_targets", "standardise the targets", moments, record.place("loop"))
        if is_regression and _is_off_scale(samples.y.reshape(len(samples), -1))
        else None,
        Fix("dropout", f"lower the dropout rate from {dropout:g} to 0.2", 0.2, dropout_place)
        if dropout > 0.5
        else None,
        Fix("penalty", "remove the penalty on the weights", place=layers.penalty)
        if layers.penalty
        else None,
        Fix(RELU.name, RELU.description, place=squashing[0].place)
        if squashing and hidden != [] and len(layers.weights) > 1
        else None,
    ]


def _rates(record: Record, has_diverged: bool) -> list[Fix]:
    """Each factor is followed by the next power of ten in its direction."""
    usual = _factor_to_usual_rate(record)
    factors = [usual] if usual != 1 else []
    factors += [factor for factor in (10.0, 0.1) if factor != usual and factor / usual <= 10]
    if has_diverged:
        factors = [factor for factor in [*factors, 0.01] if factor < 1]
    return [
        fix
        for factor in dict.fromkeys(factors)
        for fix in _with_stronger(
            _scaled_rate(record, factor), _scaled_rate(record, factor * (10 if factor > 1 else 0.1))
        )
    ]


def remedies_for(assessment: Assessment) -> list[Fix]:
    """Lists the changes that the search may try, as far as this script allows them.

    Those that the symptoms suggest come first: another last activation with its loss, scaled
    inputs or targets, less dropout, no penalty, or ReLU. Other learning rates, Adam, more epochs
    and He's initialiser follow. A very short training gets more epochs before anything else.
    """
    record = assessment.record
    training = record.training
    if training is None:
        return []
    adam = _with_stronger(_adam(record, 0.003), _adam(record, 0.03))
    longer = _with_stronger(
        *(more_epochs(training, record.place("epochs"), times) for times in (1, _MORE_EPOCHS))
    )
    longer = [] if training.has_diverged else longer
    is_brief = len(training.losses) < _FEWEST_STEPS / 4
    fixes = [
        *(longer if is_brief else []),
        *_by_symptoms(assessment),
        *_rates(record, training.has_diverged),
        *(adam if training.optimizer not in ("adam", "adamw") else []),
        *([] if is_brief else longer),
        replace(INITIALIZER, place=record.place("model")),
    ]
    return [fix for fix in fixes if fix is not None and fix.name in training.fixes]
