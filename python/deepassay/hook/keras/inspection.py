"""Measures the penalties and the gradients of a Keras script's model."""

import functools
import math
import sys
from collections.abc import Mapping
from typing import Any, NoReturn

import numpy as np

from deepassay.arrays import Array
from deepassay.hook.gradients import PENALTY_SCALES, GradientLog, rescaling_before
from deepassay.hook.keras.job import KerasJob
from deepassay.hook.keras.layers import named_weights
from deepassay.hook.patching import Function, Patches, named_arguments
from deepassay.hook.session import Session
from deepassay.keras_model import is_built_in


def list_parameters(model: Any) -> GradientLog:
    log, trained = GradientLog(), {id(weight) for weight in model.trainable_weights}
    for name, weight in named_weights(model).items():
        axis = -2 if len(weight.shape) > 2 and "attention" not in name else None
        log.add(name, math.prod(weight.shape), id(weight) in trained, axis)
    return log


class KerasInspection(KerasJob):
    def __init__(self, session: Session, keras: Any) -> None:
        super().__init__(session, keras)
        self._has_seen_gradients = False
        self._has_held_back = False

    def _watch_gradients(self) -> None:
        super()._watch_gradients()
        model = self._model
        self._log = list_parameters(model)
        compute_loss, call = model.compute_loss, model.call
        object.__setattr__(model, "compute_loss", functools.partial(self._loss, compute_loss))
        # A train_step() of the script's may call a loss itself, or compute one by hand.
        if not is_built_in(type(model).train_step):
            Patches().wrap(self.keras.losses.Loss, "__call__", self._loss)
            object.__setattr__(
                model, "call", lambda *args, **kwargs: self._held_back(call(*args, **kwargs))
            )

    def _held_back(self, outputs: Any) -> Any:
        if self._steps >= len(PENALTY_SCALES):
            return outputs
        self._has_held_back = True
        ops = self.keras.ops if self.is_keras_3 else sys.modules["tensorflow"]
        tree = self.keras.tree if self.is_keras_3 else ops.nest
        # The product keeps every weight connected to the loss.
        return tree.map_structure(lambda output: ops.stop_gradient(output) + 0 * output, outputs)

    def _loss(self, original: Function, *args: Any, **kwargs: Any) -> Any:
        arguments = named_arguments(original, *args, **kwargs)
        return original(**{**arguments, "y_pred": self._held_back(arguments["y_pred"])})

    def _begin_step(self, _: object) -> None:
        super()._begin_step(_)
        if (factor := rescaling_before(self._steps)) != 1:
            for weight in self._model.trainable_weights:
                weight.assign(weight * factor)

    def takes_step(self, gradients: Mapping[str, tuple[Any, Array]]) -> bool:
        self._has_seen_gradients = True
        decay = float(getattr(self._optimizer(), "weight_decay", None) or 0)
        for name, (weight, gradient) in gradients.items():
            self._log.record(self._steps, name, np.asarray(weight.numpy()), gradient, decay)
        return self._steps >= len(PENALTY_SCALES)

    def conclude(self) -> NoReturn:
        if self._has_seen_gradients and self._has_held_back:
            self.session.result["inspection"] = {"parameters": self._log.describe()}
        super().conclude()
