"""Whether the model is in training mode when it trains, and only then."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import torch
from torch import nn

from deepassay.hook.diagnosis.syntax import block_start
from deepassay.hook.findings import Finding, Fix
from deepassay.hook.patching import Function
from deepassay.hook.places import Place, current_place
from deepassay.hook.pytorch.batches import row_keys
from deepassay.hook.pytorch.diagnosis.sites import Sites
from deepassay.hook.pytorch.events import Evaluation, Forward, Listener, Pass
from deepassay.hook.pytorch.observer import Observer

#: Monte-Carlo dropout asks about the same rows at least this often.
_SAMPLINGS = 4


def _depends_on_mode(module: Any) -> bool:
    if isinstance(module, nn.modules.batchnorm._BatchNorm):
        return bool(module.track_running_stats)
    if isinstance(module, nn.RNNBase):
        return bool(module.dropout > 0 and module.num_layers > 1)
    return isinstance(module, nn.modules.dropout._DropoutNd) and module.p > 0


def _listed(modules: list[Any]) -> str:
    counts = Counter(type(module).__name__ for module in modules)
    return " and ".join(name for name, _ in counts.most_common(2))


class ModeWatch(Listener):
    def __init__(self, observer: Observer, sites: Sites) -> None:
        self._observer, self._sites = observer, sites
        self._backward_place: Place | None = None
        self._pass_place: Place | None = None
        self._eval_place: Place | None = None
        self._batches, self._in_eval_mode = 0, 0
        #: For the first batch in evaluation mode: its model, its loop, and where eval() was called.
        self._lapse: tuple[Any, Place | None, Place | None] | None = None
        self._follows_look = False
        self._wrong: Evaluation | None = None
        self._asked: Counter[tuple[int, bytes]] = Counter()
        observer.patches.wrap(torch.nn.Module, "eval", self._eval)

    def _eval(self, original: Function, module: Any) -> Any:
        self._eval_place = current_place()
        return original(module)

    def pass_starts(self, over: Pass) -> None:
        self._pass_place = current_place()

    def model_called(self, forward: Forward) -> None:
        if forward.training_modules and not forward.has_gradients and forward.tensors():
            keys = row_keys([x[:2] for x in forward.tensors()[:1]])
            self._asked[self._observer.steps, b"".join(keys)] += 1

    def around_backward(self, backward: Function, loss: Any) -> Any:
        self._backward_place = self._backward_place or current_place()
        return backward(loss)

    def stepped(self) -> None:
        """Only a step's last call counts, since earlier ones may be those of an attack."""
        forward = self._observer.propagated[-1]
        self._batches += 1
        if not forward.training_modules:
            self._in_eval_mode += 1
            if self._lapse is None:
                start = self._pass_place if forward.over else forward.place
                self._lapse = (forward.model, start, self._eval_place)
                self._follows_look = self._batches > 1

    def evaluated(self, evaluation: Evaluation) -> None:
        if self._wrong is None and self._in_training_mode(evaluation):
            self._wrong = evaluation

    def _in_training_mode(self, evaluation: Evaluation) -> list[Any]:
        named = dict(self._observer.network.module.named_modules())
        modules = [named[name] for name in evaluation.training_modules if name in named]
        # A script that switches only its dropout back on means to sample from it.
        return list(filter(_depends_on_mode, modules)) if "" in evaluation.training_modules else []

    def check_training_mode(self) -> Iterator[Finding]:
        # A script may also freeze its batch norm for the last epochs.
        if self._lapse is None or self._in_eval_mode < 0.4 * self._batches:
            return
        model, start, switch = self._lapse
        layers = list(filter(_depends_on_mode, model.modules()))
        loaded = self._sites.loaded_parameters()
        is_pretrained = any(id(parameter) in loaded for parameter in model.parameters())
        if not layers or (is_pretrained and not self._follows_look and self._is_frozen(model)):
            return
        yield Finding(
            "training_mode",
            "weakness" if is_pretrained and not self._follows_look else "fault",
            "The model trains in evaluation mode",
            f"In {self._in_eval_mode} of {self._batches} steps, its {_listed(layers)} "
            "layers act as they do in a test.",
            "Call model.train() at the start of each epoch.",
            start,
            Fix("train_mode", "call model.train() before training"),
            [switch],
        )

    @staticmethod
    def _is_frozen(model: Any) -> bool:
        return not all(parameter.requires_grad for parameter in model.parameters())

    def check_evaluation_mode(self) -> Iterator[Finding]:
        wrong = self._wrong
        if wrong is None or max(self._asked.values(), default=0) >= _SAMPLINGS:
            return
        yield Finding(
            "evaluation_mode",
            "fault",
            "The model is evaluated in training mode",
            f"Its {_listed(self._in_training_mode(wrong))} layers act as they do in training, so "
            "the score is not that of the model in use.",
            "Call model.eval() before the evaluation.",
            block_start(wrong.forward.place, self._backward_place),
            Fix("eval_mode", "call model.eval() before the evaluation"),
            [wrong.forward.place],
        )
