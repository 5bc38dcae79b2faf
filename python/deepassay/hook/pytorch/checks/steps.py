"""Hands the events of each step to the checks of the loss and of the gradients."""

from typing import Any

from deepassay.hook.patching import Function
from deepassay.hook.pytorch.batches import batched_in
from deepassay.hook.pytorch.checks.gradient_watch import GradientWatch, is_sampled
from deepassay.hook.pytorch.checks.loss_watch import LossWatch
from deepassay.hook.pytorch.events import Listener
from deepassay.hook.pytorch.observer import Observer
from deepassay.hook.session import Fields


class StepChecks(Listener):
    def __init__(self, observer: Observer) -> None:
        self._observer = observer
        self._losses = LossWatch()
        self.gradients = GradientWatch()
        #: Whether the optimiser is at work. LBFGS then computes further gradients, for itself.
        self._is_updating = False

    def around_loss(self, compute: Function, name: str, arguments: Fields) -> Any:
        result, observer = compute(arguments), self._observer
        if is_sampled(observer.steps):
            outputs = batched_in(observer.forwards[-1].output) if observer.forwards else []
            self._losses.computed(name, arguments, result, next(iter(outputs), None))
        return result

    def around_backward(self, backward: Function, loss: Any) -> Any:
        self._losses.propagated(self._observer.loss_factor)
        if self._is_updating:
            return backward(loss)
        self.gradients.before_backward(self._observer.network.module)
        result = backward(loss)
        self.gradients.after_backward(self._observer.loss_scale)
        return result

    def around_clip(self, clip: Function, arguments: Fields) -> Any:
        self.gradients.before_clipping()
        result = clip(arguments)
        self.gradients.after_clipping()
        return result

    def around_step(self, step: Function, optimizer: Any) -> Any:
        self.gradients.before_step(optimizer)
        self._is_updating = True
        result = step()
        self._is_updating = False
        self.gradients.after_step(optimizer)
        return result

    def report(self) -> None:
        self._losses.report(self._observer.session)
        self.gradients.report(self._observer.session)
