"""Records what the loop computes around its modules in the first step, and repeats that.

A step may call several modules, with arithmetic before and between them. The recording shows which
of that leads to the loss, and a `Replay` of it is then one module that can stand for the model.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import overrides

from deepassay.hook.pytorch.batches import tensors_in, with_tensors
from deepassay.hook.session import Fields

#: Code that trains nothing can run for long while we record, and its tensors must be let go.
_MOST_OPERATIONS = 5000
_RESHAPING = ("view", "reshape", "expand")
_FILLING = ("zeros", "ones", "full", "empty", "new_zeros", "new_ones", "new_full", "new_empty")


@dataclass(eq=False)
class Operation:
    """A call of a function or a module. Its tensors are named by their numbers on the tape."""

    function: Any
    call: tuple[tuple[Any, ...], Fields]
    inputs: list[int]
    outputs: list[int]

    def is_module(self) -> bool:
        return isinstance(self.function, torch.nn.Module)


def _results(function: Any, args: Sequence[Any], result: Any) -> list[Any]:
    return [args[0]] if getattr(function, "__name__", "") == "__setitem__" else tensors_in(result)


class Tape(overrides.TorchFunctionMode):
    def __init__(self, running_modules: Sequence[Any]) -> None:
        super().__init__()
        #: A tensor gets a new number when an operation writes to it.
        self.values: list[Any] = []
        self.operations: list[Operation] = []
        self._numbers: dict[int, int] = {}
        self._running_modules = running_modules
        self._is_recording = False
        self._is_closed = False

    def record(self) -> None:
        if not self._is_recording and not self._is_closed:
            self._is_recording = True
            self.__enter__()

    def pause(self) -> None:
        """Leaves PyTorch's stack of modes, on which the script may have put others since."""
        if self._is_recording:
            self._is_recording = False
            modes = [overrides._pop_mode() for _ in overrides._get_current_function_mode_stack()]
            for mode in reversed(modes):
                if mode is not self:
                    overrides._push_mode(mode)

    def clear(self) -> None:
        self.pause()
        self.values, self.operations, self._numbers = [], [], {}

    def close(self) -> None:
        self.clear()
        self._is_closed = True

    def __torch_function__(
        self, function: Any, types: object, args: tuple[Any, ...] = (), kwargs: Fields | None = None
    ) -> Any:
        result = function(*args, **(kwargs or {}))
        if not self._running_modules:
            self.add(function, (args, kwargs or {}), result)
        return result

    def add(self, function: Any, call: tuple[tuple[Any, ...], Fields], result: Any) -> None:
        results = _results(function, call[0], result) if self._is_recording else []
        if not results:
            return
        if len(self.operations) > _MOST_OPERATIONS:
            self.values, self.operations, self._numbers = [], [], {}
        inputs = [self.number_of(tensor) for tensor in tensors_in(call)]
        self.operations.append(Operation(function, call, inputs, list(map(self._enter, results))))

    def _enter(self, tensor: Any) -> int:
        self._numbers[id(tensor)] = len(self.values)
        self.values.append(tensor)
        return len(self.values) - 1

    def number_of(self, tensor: Any) -> int:
        return self._numbers[id(tensor)] if id(tensor) in self._numbers else self._enter(tensor)

    def leading_to(
        self, end: int, starts: Collection[int] = ()
    ) -> tuple[list[Operation], set[int]]:
        """Returns the operations that compute `end`, and the tensors that those start from."""
        needed, operations = {end}, []
        for operation in reversed(self.operations):
            if made := needed.intersection(operation.outputs).difference(starts):
                operations.append(operation)
                needed = (needed - made).union(operation.inputs)
        return operations[::-1], needed


def _resized(operation: Operation, args: tuple[Any, ...], rows: tuple[int, int]) -> tuple[Any, ...]:
    """A loop writes its batch size into shapes, as in `x.view(len(x), -1)`."""
    name = getattr(operation.function, "__name__", "")
    if name not in _RESHAPING + _FILLING:
        return args
    first = int(isinstance(args[0], torch.Tensor)) if args else 0
    is_packed = len(args) > first and isinstance(args[first], list | tuple)
    shape = list(args[first] if is_packed else args[first:])
    # Only a recurrent state, which the loop fills, has its batch on the second axis.
    for axis in range(min(len(shape), 2 if name in _FILLING else 1)):
        if shape[axis] == rows[0]:
            shape[axis] = rows[1]
            break
    return (*args[:first], *([shape, *args[first + 1 :]] if is_packed else shape))


class Replay(torch.nn.Module):
    """Computes the tensor `end` of a tape from other values for the tensors `starts`."""

    def __init__(
        self, tape: Tape, starts: Sequence[int], end: int, modules: Mapping[str, Any]
    ) -> None:
        super().__init__()
        #: These are the modules as the script holds them, under its names for them.
        self.script_modules = dict(modules)
        for name, module in modules.items():
            self.add_module(name, module)
        self._starts, self._end = list(starts), end
        self._rows = len(tape.values[starts[0]])
        self._operations, sources = tape.leading_to(end, starts)
        self._constants = {number: tape.values[number] for number in sources.difference(starts)}
        held = {id(parameter) for parameter in self.parameters()}
        for constant in self._constants.values():
            if isinstance(constant, torch.nn.Parameter) and id(constant) not in held:
                self.register_parameter(f"parameter_{len(self._parameters)}", constant)
        self.training = False

    def forward(self, *inputs: Any) -> Any:
        # The loop may work in place, and must not change the caller's tensors.
        given = {number: x.clone() for number, x in zip(self._starts, inputs, strict=True)}
        values = {**self._constants, **given}
        for operation in self._operations:
            args, kwargs = with_tensors(operation.call, [values[key] for key in operation.inputs])
            args = _resized(operation, args, (self._rows, len(inputs[0])))
            if "dropout" in getattr(operation.function, "__name__", "") and "training" in kwargs:
                kwargs = {**kwargs, "training": any(part.training for part in self.children())}
            result = operation.function(*args, **kwargs)
            # In evaluation mode, a module may leave out its further outputs.
            results = _results(operation.function, args, result)
            values.update(zip(operation.outputs, results, strict=False))
        return values[self._end]
