"""Makes the fixes of a trial in a Keras loop with tf.GradientTape."""

import math

from deepassay.hook.keras.data import parts_of, with_parts
from deepassay.hook.keras.diagnosis.fixes import FIXES_OF_MODEL, Fixes
from deepassay.hook.keras.loop.adapter import LoopAdapter
from deepassay.hook.keras.loop.edits import OptimizerEdit
from deepassay.hook.keras.loop.events import LayerCall, Listener, LossCall

LOOP_FIXES = FIXES_OF_MODEL | {"rate", "adam", "standardize", "finite", "train_mode", "eval_mode"}


class LoopFixes(Fixes, Listener):
    def __init__(self, adapter: LoopAdapter) -> None:
        super().__init__(adapter)
        self._chain = adapter.plan.chain

    def listeners(self) -> list[Listener]:
        if self.has("adam"):
            factor = self._wanted["adam"] / self._watched["rate"]
            return [self, OptimizerEdit(self._keras, {"/optimizer": {"name": "adam"}}, factor)]
        if self.has("rate"):
            return [self, OptimizerEdit(self._keras, {}, self._wanted["rate"])]
        return [self]

    def layer_called(self, call: LayerCall) -> None:
        if call.layer.name not in self._chain:
            return
        if self.has("train_mode" if call.is_taped else "eval_mode"):
            call.is_training_mode = call.is_taped
        if call.layer.name == self._chain[0]:
            first, *others = parts_of(call.inputs, call.layer)
            call.inputs = with_parts(call.inputs, call.layer, [self.inputs(first), *others])

    def loss_called(self, call: LossCall) -> None:
        if call.is_taped and self._wanted.get("head", {}).get("loss"):
            # The script goes on to sum or average the result as it did its own loss.
            reduction = getattr(call.loss, "reduction", "none")
            call.compute = self.proper_loss(math.prod(call.labels.shape[1:]), reduction=reduction)
