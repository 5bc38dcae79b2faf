"""Measures the penalties and the gradients of a Keras script's model."""

import math
import sys
from collections.abc import Mapping
from typing import Any, NoReturn

import numpy as np

from deepassay.arrays import Array
from deepassay.hook.gradients import PENALTY_SCALES, GradientLog, rescaling_before
from deepassay.hook.keras.job import KerasJob
from deepassay.hook.keras.layers import named_weights
from deepassay.hook.patching import Function, named_arguments
from deepassay.hook.session import Session


class KerasInspection(KerasJob):
    def __init__(self, session: Session, keras: Any) -> None:
        super().__init__(session, keras)
        self._log = GradientLog()
        self._has_seen_gradients = False

    def _watch_gradients(self) -> None:
        super()._watch_gradients()
        model = self._model
        trained = {id(weight) for weight in model.trainable_weights}
        for name, weight in named_weights(model).items():
            axis = -2 if len(weight.shape) > 2 and "attention" not in name else None
            self._log.add(name, math.prod(weight.shape), id(weight) in trained, axis)
        original = model.compute_loss
        object.__setattr__(
            model, "compute_loss", lambda *args, **kwargs: self._loss(original, *args, **kwargs)
        )

    def _loss(self, original: Function, *args: Any, **kwargs: Any) -> Any:
        if self._steps >= len(PENALTY_SCALES):
            return original(*args, **kwargs)
        arguments = named_arguments(original, *args, **kwargs)
        ops = self.keras.ops if self.is_keras_3 else sys.modules["tensorflow"]
        tree = self.keras.tree if self.is_keras_3 else ops.nest
        # The product keeps every weight connected to the loss.
        arguments["y_pred"] = tree.map_structure(
            lambda output: ops.stop_gradient(output) + 0 * output, arguments["y_pred"]
        )
        return original(**arguments)

    def _begin_step(self, _: object) -> None:
        super()._begin_step(_)
        if (factor := rescaling_before(self._steps)) != 1:
            for weight in self._model.trainable_weights:
                weight.assign(weight * factor)

    def takes_step(self, gradients: Mapping[str, tuple[Any, Array]]) -> bool:
        self._has_seen_gradients = True
        decay = float(getattr(self._model.optimizer, "weight_decay", None) or 0)
        for name, (weight, gradient) in gradients.items():
            self._log.record(self._steps, name, np.asarray(weight.numpy()), gradient, decay)
        return self._steps >= len(PENALTY_SCALES)

    def conclude(self) -> NoReturn:
        if self._has_seen_gradients:
            self.session.result["inspection"] = {"parameters": self._log.describe()}
        super().conclude()
