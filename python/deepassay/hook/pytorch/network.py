"""Finds the model in a training's first step: one module that maps the inputs to the scores."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch

from deepassay.hook.places import script_variables
from deepassay.hook.pytorch.batches import batched_in
from deepassay.hook.pytorch.events import Forward, Loss
from deepassay.hook.pytorch.feeds import Feed
from deepassay.hook.pytorch.model import Call, modes_of, outputs_of, set_modes
from deepassay.hook.pytorch.tape import Replay, Tape
from deepassay.model_file import UnsupportedError

_LABEL_ARGUMENTS = ("labels", "label", "targets", "target", "y")
#: With these operations a loop converts and normalises a batch, but moves no value.
_CONVERSION = re.compile(
    "to|cuda|float|half|type|type_as|clone|contiguous|view|tensor|as_tensor|clamp|log1p|"
    "[ir]?(add|sub|mul|div|truediv)"
)


def _is_copy(model: Any, own: Any) -> bool:
    """An edit of ours may have added or removed a bias."""

    def shapes(module: Any) -> list[Any]:
        return [parameter.shape for parameter in module.parameters() if parameter.dim() > 1]

    return type(model) is type(own) and shapes(model) == shapes(own)


@dataclass
class Network:
    #: This is the script's own module, or a Replay around its modules.
    module: Any
    call: Call
    #: These are the calls that the scores came from in the first step, in their order.
    forwards: list[Forward]
    scores: Any
    target: Any
    loss: Loss | None
    #: Where a loader's batch has the inputs, if the Replay starts from that batch.
    batch_positions: list[int] | None = None
    #: Whether the batches come from a DataLoader, as opposed to being made by hand.
    has_loader: bool = True

    def parts(self) -> dict[str, Any]:
        """Returns the script's modules, by the prefix that their names have in `module`."""
        return self.module.script_modules if self.is_replayed() else {"": self.module}

    def loader(self) -> Any:
        """Returns the DataLoader of the first step, or None."""
        over = self.forwards[0].over
        return over.loader if over and self.has_loader else None

    def is_replayed(self) -> bool:
        return isinstance(self.module, Replay)

    def starts_with(self, forward: Forward) -> bool:
        return self._is_like(forward.model, self.forwards[0].model)

    def ends_with(self, forward: Forward) -> bool:
        return self._is_like(forward.model, self.forwards[-1].model)

    def _is_like(self, model: Any, own: Any) -> bool:
        """A script may evaluate a copy of its module, such as one with the best weights."""
        if model is own or self.is_replayed():
            return model is own
        return _is_copy(model, own) or self._is_inner(model)

    def _is_inner(self, model: Any) -> bool:
        """It may also train by calling a module, and evaluate by calling the network in that."""
        return list(map(id, model.parameters())) == list(map(id, self.module.parameters()))

    def lies_within(self, module: Any) -> bool:
        """Whether this other module holds the model, or a copy with averaged weights."""
        parts = self.parts().values()
        if any(module is part for part in parts):
            return False
        holds_copy = any(_is_copy(child, self.module) for child in module.children())
        return holds_copy or any(inner is part for inner in module.modules() for part in parts)

    def inputs_of(self, forward: Forward) -> list[Any]:
        """`forward` is the first call on a batch."""
        if self.batch_positions is not None:
            return [forward.batch[i] for i in self.batch_positions if i < len(forward.batch)]
        return self.call.inputs_among(forward.tensors())

    def module_of(self, forward: Forward) -> Any:
        return self.module if self.is_replayed() or self._is_inner(forward.model) else forward.model


def _holds(tensor: Any, part: Any) -> bool:
    return tensor.numel() == part.numel() and Feed.find(part, [tensor]) is not None


def main_loss(losses: Sequence[Loss], batch: Sequence[Any]) -> Loss | None:
    """Of several losses, it is the first on the batch's labels. Others are penalties or aids."""
    if len(losses) < 2:
        return next(iter(losses), None)
    fixed = [loss for loss in losses if not loss.arguments["target"].requires_grad]
    labelled = [loss for loss in fixed if Feed.find(loss.arguments["target"], batch)]
    return next(iter(labelled or fixed), losses[-1])


def _label_position(forward: Forward, loss: Loss | None) -> int | None:
    """Where a module that computes its own loss is given the labels."""
    tensors = forward.tensors()
    if len(tensors) < 2 or (loss is not None and not loss.is_inside):
        return None
    named = [forward.call[1].get(name) for name in _LABEL_ARGUMENTS]
    for position, tensor in reversed(list(enumerate(tensors))):
        is_named = any(tensor is value for value in named)
        if is_named if loss is None else _holds(tensor, loss.arguments["target"]):
            return position
    return None


def _names_of(modules: Sequence[Any]) -> dict[str, Any]:
    """Names modules after the script's variables, or after the attributes of a module in one."""
    variables = script_variables()
    known = list(variables.items())
    for holder in variables.values():
        if isinstance(holder, torch.nn.Module):
            known += holder.named_modules()
    named: dict[str, Any] = {}
    for module in {id(module): module for module in modules}.values():
        found = (name for name, value in known if value is module and name and name != "self")
        name = re.sub(r"\W", "_", next(found, "module"))
        is_taken = name in named or hasattr(Replay, name) or name == "training"
        named[f"{name}_{len(named)}" if is_taken else name] = module
    return named


def _treats_rows_alone(replay: Replay, call: Call) -> bool:
    """Whether it is a function of each sample, and not of chance, the batch's size or its mix."""
    inputs, modes = call.inputs(), modes_of(replay)
    half = len(inputs[0]) // 2
    try:
        with torch.no_grad(), torch.random.fork_rng([]):
            whole = outputs_of(replay.eval(), call, inputs)[half:].float()
            part = outputs_of(replay, call, [tensor[half:] for tensor in inputs]).float()
    except (IndexError, RuntimeError, ValueError):
        return False
    finally:
        set_modes(replay, modes)
    # The tolerance is wide enough for 16-bit numbers.
    slack = 0.02 * float(whole.nan_to_num().std(correction=0)) + 1e-5
    return bool(part.shape == whole.shape and part.allclose(whole, 0.01, slack, equal_nan=True))


class FirstStep:
    """What the loop did up to its first backward()."""

    def __init__(
        self, tape: Tape, forwards: Sequence[Forward], loss: Loss | None, total: Any
    ) -> None:
        self._tape, self._loss = tape, loss
        is_outside = loss is not None and not loss.is_inside
        end = tape.number_of(loss.arguments["input"] if loss and is_outside else total)
        operations, _ = tape.leading_to(end)
        self._used = {end, *(number for operation in operations for number in operation.inputs)}
        called = [operation.call for operation in operations if operation.is_module()]
        self._forwards = [each for each in forwards if any(each.call is call for call in called)]
        if not is_outside:
            # The scores are then the last trained module's, and a teacher plays no part in them.
            trained = [each for each in self._forwards or forwards if each.has_gradients]
            last = (trained or forwards)[-1]
            end = tape.number_of(next(iter(batched_in(last.output)), total))
            called = [each.call for each in tape.leading_to(end)[0] if each.is_module()]
            self._forwards = [each for each in forwards if any(each.call is c for c in called)]
        self._forwards = self._forwards or list(forwards[-1:])
        self._end = end

    def network(self) -> Network:
        """Raises UnsupportedError if the scores are no function of the samples that we can find."""
        batch = self._forwards[0].batch
        own = self._own_module()
        is_fed = own is not None and all(Feed.find(x, batch) for x in own.call.inputs())
        if own is not None and is_fed:
            return own
        _, sources = self._tape.leading_to(self._end)
        starts = {
            position: number
            for position, tensor in enumerate(batch)
            for number in sources
            if self._tape.values[number] is tensor and tensor.dim() > 0
        }
        if own is not None and starts and self._may_augment(own, batch):
            return own
        target = self._target([], None)
        if target is not None and any(_holds(batch[position], target) for position in starts):
            if own is not None:
                return own
            raise UnsupportedError("the scores that its loss gets are computed from the labels")
        if starts and (replayed := self._replayed(list(starts.values()))):
            replayed.batch_positions = list(starts)
            return replayed
        if own is not None and starts:
            # A loop that mixes or augments its batches leaves their shape as it is.
            sizes = {tensor.numel() for tensor in batch}
            if all(x.numel() in sizes for x in own.call.inputs()):
                return own
        first = self._forwards[0]
        given = next((op.inputs for op in self._tape.operations if op.call is first.call), [])
        found = own or self._replayed([n for n in given if self._tape.values[n].dim() > 0])
        if found is None:
            raise UnsupportedError(
                "the scores that its loss gets cannot be computed for each sample alone; put all "
                "that leads from the inputs to the scores into one module's forward"
            )
        found.has_loader = all(Feed.find(x, batch) for x in found.call.inputs())
        return found

    def _may_augment(self, own: Network, batch: Sequence[Any]) -> bool:
        """A flip or a shift that the loop chose by chance must not become part of the model."""
        inputs = own.call.inputs()
        if not {x.shape for x in inputs} <= {tensor.shape for tensor in batch}:
            return False
        before = [self._tape.leading_to(self._tape.number_of(x))[0] for x in inputs]
        names = {getattr(each.function, "__name__", "") for part in before for each in part}
        return not all(_CONVERSION.fullmatch(name.strip("_")) for name in names)

    def _target(self, tensors: Sequence[Any], label: int | None) -> Any:
        if label is not None:
            return tensors[label]
        return self._loss.arguments["target"] if self._loss else None

    def _own_module(self) -> Network | None:
        """Returns the network if it is one call of one module."""
        forward, loss = self._forwards[-1], self._loss
        outputs = batched_in(forward.output)
        given = loss.arguments["input"] if loss else None
        if loss and loss.is_inside and given is not None:
            fitting = [i for i, output in enumerate(outputs) if output.numel() == given.numel()]
        else:
            used = [self._tape.values[number] for number in self._used]
            fitting = [i for i, output in enumerate(outputs) if any(output is x for x in used)]
        position = next(iter(fitting), 0)
        scores = outputs[position] if outputs else given
        if len(self._forwards) > 1 or scores is None or not forward.tensors():
            return None
        if given is not None and scores.numel() != given.numel():
            return None
        label = _label_position(forward, loss)
        call = Call(forward.call, label, position)
        target = self._target(forward.tensors(), label)
        return Network(forward.model, call, self._forwards, scores, target, loss)

    def _replayed(self, starts: Sequence[int]) -> Network | None:
        if not starts or self._tape.values[self._end].dim() == 0:
            return None
        modules = _names_of([forward.model for forward in self._forwards])
        replay = Replay(self._tape, starts, self._end, modules)
        call = Call((tuple(self._tape.values[number].detach() for number in starts), {}))
        scores = self._tape.values[self._end]
        if len(scores) != len(call.inputs()[0]) or not _treats_rows_alone(replay, call):
            return None
        return Network(replay, call, self._forwards, scores, self._target([], None), self._loss)
