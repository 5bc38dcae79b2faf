"""Records each step's rate and loss, and the loss of each of the script's own evaluations."""

import contextlib
from typing import Any

import numpy as np
from torch.nn import functional

from deepassay.hook.patching import Function
from deepassay.hook.pytorch.editing.loader import LoaderEdits
from deepassay.hook.pytorch.events import Forward, Listener, Pass
from deepassay.hook.pytorch.observer import Observer
from deepassay.hook.session import Fields


class Trace(Listener):
    def __init__(self, observer: Observer, loaders: LoaderEdits, rate_factor: float) -> None:
        self._observer, self._session = observer, observer.session
        self._loaders, self._rate_factor = loaders, rate_factor
        #: Holds each batch's mean loss and size during a pass over the test set.
        self._test_losses: list[tuple[float, int]] = []

    def model_called(self, forward: Forward) -> None:
        """Applies the training loss, if the script gave that the model's output as it is."""
        observer = self._observer
        if observer.steps == 0 or self._loaders.role_of(forward.over) != "test":
            return
        network, feeds = observer.network, self._session.surveyed["hook"]["feeds"]
        loss = network.loss
        if loss is None or not feeds or network.is_replayed() or not network.ends_with(forward):
            return
        scores = network.call.scores_in(forward.output)
        if scores is None or not (loss.is_inside or loss.arguments["input"] is network.scores):
            return
        like = loss.arguments["target"]
        with contextlib.suppress(IndexError, RuntimeError, ValueError), observer.paused():
            target = forward.batch[feeds[-1]["index"]].to(like)
            target = target.reshape(len(scores), *like.shape[1:])
            scores = scores.detach().reshape(len(scores), *loss.arguments["input"].shape[1:])
            given = {**loss.arguments, "input": scores, "target": target, "reduction": "mean"}
            self._test_losses.append((float(getattr(functional, loss.name)(**given)), len(scores)))

    def pass_ended(self, over: Pass) -> None:
        if self._test_losses:
            losses, sizes = zip(*self._test_losses, strict=True)
            mean = np.average(losses, None, sizes)
            self._session.result["evaluations"].append([self._observer.steps, mean])
            self._test_losses = []

    def around_step(self, step: Function, optimizer: Any) -> Any:
        observer = self._observer
        if observer.propagated:
            rate = max(float(group["lr"]) for group in optimizer.param_groups)
            traced: Fields = {"rate": self._rate_factor * rate, "loss": observer.loss_value}
            if self._session.traces_gradients:
                traced["gradients"] = [
                    name
                    for name, parameter in observer.network.module.named_parameters()
                    if parameter.grad is not None and bool(parameter.grad.any())
                ]
            self._session.result["trace"].append(traced)
        return step()
