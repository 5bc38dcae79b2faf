"""The checks that apply only to a Keras model that fit() trains."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from deepassay.hook.diagnosis.syntax import first_call_in
from deepassay.hook.findings import Finding
from deepassay.hook.places import Place, own_place_of
from deepassay.hook.samples import Samples

_UNSTABLE = r"log|log2|log10|sqrt|rsqrt|divide|pow|power|exp|norm|std|acos|arccos"


def check_trainable(model: Any, has_trainable: bool, place: Place | None) -> Iterator[Finding]:
    if not has_trainable:
        yield Finding(
            "untrained_parameters",
            "fault",
            "The model has no trainable weights",
            f"All of its {model.count_params():,} parameters are frozen.",
            "Freeze only the pre-trained part, and not the model that holds it.",
            place,
        )


def check_own_loss(loss: Any, losses: Sequence[float], samples: Samples) -> Iterator[Finding]:
    """A loss of the script's own is the likeliest source of a NaN that no rise announced."""
    function = loss if hasattr(loss, "__code__") else getattr(type(loss), "call", None)
    finite = [abs(own) for own in losses if math.isfinite(own)]
    is_sudden = len(finite) < len(losses) and max(finite, default=0) <= 20 * sum(finite[:1])
    is_clean = all(np.isfinite(part).all() for part in [*samples.x, samples.y])
    if is_sudden and is_clean and (place := own_place_of(function)):
        yield Finding(
            "non_finite",
            "fault",
            "The script's own loss is not finite",
            f"It becomes {losses[-1]} in step {len(losses)}, on finite data and without having "
            "risen before.",
            "Keep the inputs of its logarithms, roots and divisions away from 0.",
            first_call_in(function, _UNSTABLE) or place,
        )
