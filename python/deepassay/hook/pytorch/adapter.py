"""A PyTorch loop under the hook: the calls that all modes watch.

A step is a batch from a DataLoader, a call of the model, a loss, backward() and the optimiser.
"""

import importlib
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NoReturn

import torch
from torch.nn import functional

from deepassay.arrays import to_array
from deepassay.hook.patching import Function, Patches, named_arguments
from deepassay.hook.places import call_chain
from deepassay.hook.pytorch.batches import tensors_in
from deepassay.hook.pytorch.data import Feed, read_loader
from deepassay.hook.pytorch.losses import LOSSES, ComputedLoss
from deepassay.hook.pytorch.origins import Origins
from deepassay.hook.samples import Samples, find_labels
from deepassay.hook.session import USE_A_COMMAND, Fields, Session
from deepassay.model_file import UnsupportedError


@dataclass
class Pass:
    """One iteration over a DataLoader."""

    loader: Any
    batch: Any = None
    steps: int = 0
    losses: list[float] = field(default_factory=list)
    last_forward: "Forward | None" = None


@dataclass
class Forward:
    """One call of the model from the script."""

    model: Any
    call: tuple[tuple[Any, ...], Fields]
    output: Any
    #: The tensors of the batch that was at hand.
    batch: list[Any]
    training_modules: list[str]
    loss: tuple[str, Fields] | None = None

    def inputs(self) -> list[Any]:
        return tensors_in(self.call)

    def is_part_of_step_with(self, later: "Forward") -> bool:
        """A call on an earlier batch belongs to the step only if its loss was propagated."""
        return self.loss is not None or bool(
            self.batch and later.batch and self.batch[0] is later.batch[0]
        )


@dataclass
class Evaluation:
    forward: Forward
    #: Over a loader, or else on tensors whose labels are in this variable.
    loader: Any = None
    labels: tuple[str, Any] | None = None


def _sizes_of(loader: Any) -> list[int]:
    """Returns the sizes of a loader's whole data set and of the part that it draws from."""
    return [len(part) for part in (loader.dataset, loader.sampler) if hasattr(part, "__len__")]


def _compile(_: Function, model: Any = None, **__: Any) -> Any:
    """Compiled code would hide its calls from us. A module still gets its usual wrapper."""
    if model is None:
        return lambda later: _compile(_, later)
    is_module = isinstance(model, torch.nn.Module)
    return importlib.import_module("torch._dynamo").disable(model) if is_module else model


class _Batches:
    def __init__(self, loop: "TorchAdapter", loader: Any, batches: Iterator[Any]) -> None:
        self._loop = loop
        self._pass = Pass(loader)
        self._batches = batches

    def __iter__(self) -> "_Batches":
        return self

    def __len__(self) -> int:
        return len(self._pass.loader)

    def __next__(self) -> Any:
        try:
            self._loop.before_batch(self._pass)
            self._pass.batch = next(self._batches)
        except StopIteration:
            self._loop.end_pass(self._pass)
            raise
        self._loop.current = self._pass
        return self._pass.batch

    next = __next__


class TorchAdapter:
    is_classical = False

    def __init__(self, session: Session) -> None:
        self.session = session
        self._origins = Origins(session)
        self.patches = Patches()
        #: Loaders are listed in the order of their making, and modules of their first call.
        self.loaders: list[Any] = []
        self.models: list[Any] = []
        #: Maps a loader's id to the calls that made it, and how many they had made before.
        self.makers: dict[int, tuple[str, int]] = {}
        self._made: Counter[str] = Counter()
        self.optimizers: list[Any] = []
        self.current: Pass | None = None
        #: The modules that are running, the outermost first.
        self.modules: list[Any] = []
        #: These are the calls since the last step through which gradients can flow.
        self.forwards: list[Forward] = []
        self.loss_value = float("nan")
        #: If the last backward() was on a mere multiple of one of PyTorch's losses, that factor.
        self.loss_factor: float | None = None
        #: A GradScaler multiplies the loss by this.
        self.loss_scale = 1.0
        self._computed: ComputedLoss | None = None
        self.clipping: Fields = {}
        self.steps = 0
        self.epochs: list[Pass] = []
        self.first: Forward | None = None
        self.evaluation: Evaluation | None = None
        self._last_loss: tuple[str, Fields] = ("", {})
        self._is_stepping = False
        self._wrapped: set[type] = set()
        torch.manual_seed(0)
        self._install()

    def _install(self) -> None:
        wrap = self.patches.wrap
        wrap(torch.utils.data.DataLoader, "__init__", self._make_loader)
        wrap(
            torch.utils.data.DataLoader,
            "__iter__",
            lambda original, loader: _Batches(self, loader, self.start_pass(original, loader)),
        )
        wrap(torch.nn.Module, "__init__", self._make_module)
        wrap(torch.nn.Module, "__call__", self._call_module)
        wrap(torch.Tensor, "backward", self._backward)
        wrap(torch.optim.Optimizer, "__init__", self._make_optimizer)
        wrap(torch, "compile", _compile)
        wrap(
            getattr(torch.amp, "GradScaler", None) or torch.cuda.amp.GradScaler,
            "scale",
            self._scale,
        )
        for name in ("script", "trace"):
            wrap(torch.jit, name, self._call_unpatched)
        for name in LOSSES:
            wrap(functional, name, self._loss)
        for name in ("clip_grad_norm_", "clip_grad_value_"):
            wrap(torch.nn.utils, name, self._clip, aliases_in=["torch.nn.utils"])

    # What the modes override.

    def making_loader(self, loader: Any, arguments: Fields) -> None:
        """May change the constructor's arguments."""

    def start_pass(self, original: Function, loader: Any) -> Any:
        return original(loader)

    def before_batch(self, over: Pass) -> None:
        """May end the pass with StopIteration."""

    def call_model(
        self, original: Function, model: Any, args: tuple[Any, ...], kwargs: Fields
    ) -> Any:
        return original(model, *args, **kwargs)

    def called(self, forward: Forward) -> None:
        """Called when the model has returned."""

    def compute_loss(self, original: Function, arguments: Fields) -> Any:
        return original(**arguments)

    def total_loss(self, loss: Any, scale: float) -> Any:
        """`loss` is `scale` times what the script means."""
        return loss

    def propagate(self, backward: Function) -> Any:
        return backward()

    def clip(self, clip: Function) -> Any:
        return clip()

    def take_step(self, step: Function, optimizer: Any) -> Any:
        return step()

    def after_step(self) -> None:
        """Called when it has been counted."""

    def conclude(self) -> NoReturn:
        raise NotImplementedError

    # What is watched.

    def has_trained(self) -> bool:
        return self.steps > 0

    def refuse(self, reason: str) -> NoReturn:
        self.session.refuse(f"{reason}. {USE_A_COMMAND}")

    def end_pass(self, over: Pass) -> None:
        self.current = None
        is_of_training = any(
            over.loader.dataset is epoch.loader.dataset
            and len(over.loader.sampler) == len(epoch.loader.sampler)
            for epoch in self.epochs[:1]
            if hasattr(over.loader.sampler, "__len__")
        )
        if (
            over.steps == 0
            and over.last_forward is not None
            and self.steps > 0
            and not is_of_training
        ):
            self.evaluation = Evaluation(over.last_forward, over.loader)
            self.evaluated()

    def evaluated(self) -> None:
        """Called when `evaluation` is new."""

    def _call_unpatched(self, original: Function, *args: Any, **kwargs: Any) -> Any:
        unpatched = self._origins.patches.call_unpatched
        return self.patches.call_unpatched(unpatched, original, *args, **kwargs)

    def _make_loader(self, original: Function, loader: Any, *args: Any, **kwargs: Any) -> None:
        arguments = named_arguments(original, loader, *args, **kwargs)
        chain = call_chain()
        self.makers[id(loader)] = (chain, self._made[chain])
        self._made[chain] += 1
        self.loaders.append(loader)
        self.making_loader(loader, arguments)
        original(**arguments)

    def _make_module(self, original: Function, module: Any, *args: Any, **kwargs: Any) -> None:
        kind = type(module)
        if any(base.__module__.startswith("keras.") for base in kind.__mro__):
            # Keras is running on PyTorch, and has its own adapter.
            self.patches.undo()
            self._origins.patches.undo()
        elif kind not in self._wrapped and not kind.__module__.startswith("torch."):
            # Some scripts call forward() themselves.
            self._wrapped.add(kind)
            self.patches.wrap(kind, "forward", self._call_module)
        original(module, *args, **kwargs)

    def _call_module(self, original: Function, module: Any, /, *args: Any, **kwargs: Any) -> Any:
        is_model = (
            not self.modules
            and "_orig_mod" not in module._modules
            and next(module.parameters(), None) is not None
        )
        if not is_model and not self.modules:
            return original(module, *args, **kwargs)
        if is_model and not any(module is other for other in self.models):
            self.models.append(module)
        self.modules.append(module)
        try:
            output = (
                self.call_model(original, module, args, kwargs)
                if is_model
                else original(module, *args, **kwargs)
            )
        finally:
            self.modules.pop()
        if is_model:
            batch = tensors_in(self.current.batch) if self.current else []
            modes = [name for name, inner in module.named_modules() if inner.training]
            self._note_forward(Forward(module, (args, kwargs), output, batch, modes))
        return output

    def _note_forward(self, forward: Forward) -> None:
        if self.current is not None:
            self.current.last_forward = forward
        if torch.is_grad_enabled():
            self.forwards = [
                other for other in self.forwards[-8:] if other.is_part_of_step_with(forward)
            ]
            self.forwards.append(forward)
        self.called(forward)
        self._note_direct_evaluation(forward)

    def _note_direct_evaluation(self, forward: Forward) -> None:
        """A call on tensors that come from no DataLoader."""
        target = self.first.loss[1].get("target") if self.first and self.first.loss else None
        inputs = forward.inputs()
        if target is None or not inputs or not self.epochs:
            return
        rows = len(inputs[0])
        is_of_batch = any(tensor.dim() > 0 and len(tensor) == rows for tensor in forward.batch)
        # Beside a loader's evaluation, one of a batch or less is only a look at examples.
        loader = self.evaluation.loader if self.evaluation else None
        fewest = 1 if loader is None else loader.batch_size or 1
        if is_of_batch or rows <= fewest or rows in _sizes_of(self.epochs[0].loader):
            return
        if labels := find_labels(inputs[0], rows, to_array(target), has_all_classes=False):
            self.evaluation = Evaluation(forward, labels=labels)
            self.evaluated()

    def _loss(self, original: Function, *args: Any, **kwargs: Any) -> Any:
        if (
            self.modules
            or not self.forwards
            or not torch.is_grad_enabled()
            or sys._getframe(2)
            .f_globals["__name__"]
            .startswith(("deepassay.", "torch.nn.functional"))
        ):
            return original(*args, **kwargs)
        arguments = named_arguments(original, *args, **kwargs)
        self._last_loss = (original.__name__, arguments)
        result = self.compute_loss(original, arguments)
        self._computed = ComputedLoss(result) if arguments["reduction"] == "mean" else None
        return result

    def _scale(self, original: Function, scaler: Any, *args: Any, **kwargs: Any) -> Any:
        scaled = original(scaler, *args, **kwargs)
        self.loss_scale = float(scaler.get_scale())
        return scaled

    def _backward(self, original: Function, loss: Any, *args: Any, **kwargs: Any) -> Any:
        if not self.forwards or loss.numel() != 1:
            return original(loss, *args, **kwargs)
        self.forwards[-1].loss, self._last_loss = self._last_loss, ("", {})
        self.loss_factor = self._computed.factor_in(loss) if self._computed else None
        self._computed = None
        scale = abs(self.loss_factor or self.loss_scale)
        loss = self.total_loss(loss, scale)
        self.loss_value = loss.item() / scale
        return self.propagate(lambda: original(loss, *args, **kwargs))

    def _clip(self, original: Function, *args: Any, **kwargs: Any) -> Any:
        arguments = named_arguments(original, *args, **kwargs)
        key = "max_norm" if "max_norm" in arguments else "clip_value"
        self.clipping = {
            "global_clipnorm" if key == "max_norm" else "clipvalue": float(arguments[key])
        }
        arguments[key] = self.session.edits.recipe.get("/clipping/limit", arguments[key])
        return self.clip(lambda: original(**arguments))

    def _make_optimizer(
        self, original: Function, optimizer: Any, *args: Any, **kwargs: Any
    ) -> None:
        original(optimizer, *args, **kwargs)
        self.optimizers.append(optimizer)
        if type(optimizer) not in self._wrapped:
            self._wrapped.add(type(optimizer))
            self.patches.wrap(type(optimizer), "step", self._step)

    def _step(self, original: Function, optimizer: Any, *args: Any, **kwargs: Any) -> Any:
        if self._is_stepping:
            return original(optimizer, *args, **kwargs)
        if self.first is None:
            self.first = self._check_first_step()
            self._origins.patches.undo()
            self.session.draws.stop()
        self._is_stepping = True
        try:
            result = self.take_step(lambda: original(optimizer, *args, **kwargs), optimizer)
        finally:
            self._is_stepping = False
        self.steps += 1
        if self.current is not None:
            if self.current.steps == 0:
                self.epochs.append(self.current)
            self.current.steps += 1
            self.current.losses.append(self.loss_value)
        self.after_step()
        self.forwards = []
        return result

    def _check_first_step(self) -> Forward:
        if self.current is None:
            self.refuse("its training batches do not come from a DataLoader")
        if not self.forwards or self.forwards[-1].loss is None:
            self.refuse(
                "before its optimiser's step it does not call a module and then backward() on a "
                "loss; a closure that does so within the step is not followed"
            )
        if any(forward.loss is None for forward in self.forwards):
            self.refuse(
                "its step makes several calls of modules; put them into one module's forward"
            )
        return self.forwards[-1]

    # The sets.

    def feeds_of(self, forward: Forward) -> list[Feed] | None:
        """Finds where in the batch the inputs come from, and then the target."""
        feeds: list[Feed] = []
        for tensor in forward.inputs():
            if (feed := Feed.find(tensor, forward.batch, feeds)) is None:
                return None
            feeds.append(feed)
        target = (forward.loss or ("", {}))[1].get("target")
        found = None if target is None else Feed.find(target, forward.batch, feeds)
        left = [i for i in range(len(forward.batch)) if i not in {feed.index for feed in feeds}]
        if found is None and len(left) == 1:
            found = Feed.find(forward.batch[left[0]], forward.batch, feeds)
        return None if found is None else [*feeds, found]

    def read_sets(self, with_train: bool = True) -> tuple[dict[str, list[Samples]], list[Feed]]:
        """Call it once the patches are undone."""
        assert self.first is not None
        evaluation = self.evaluation
        own = self.feeds_of(self.first)
        evaluated = (
            self.feeds_of(evaluation.forward)
            if evaluation and evaluation.loader is not None
            else None
        )

        feeds = (
            own
            or evaluated
            or self.refuse("the model's inputs or the labels cannot be found in its batches")
        )
        try:
            sets = {"train": read_loader(self.epochs[0].loader, feeds)} if with_train else {}
            if evaluation and evaluation.labels:
                sets["test"] = [
                    Samples(
                        [to_array(tensor) for tensor in evaluation.forward.inputs()],
                        evaluation.labels[1],
                    )
                ]
            elif evaluation:
                sets["test"] = read_loader(
                    evaluation.loader, [*(evaluated or feeds)[:-1], feeds[-1]]
                )
        except UnsupportedError as error:
            self.session.refuse(str(error))
        return sets, feeds
