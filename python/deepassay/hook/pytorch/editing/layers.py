"""Edits the layers, the first weights and the inputs' scale of a script's model."""

import contextlib
from collections.abc import Mapping
from typing import Any, TypeVar

import torch

from deepassay.hook.patching import Function
from deepassay.hook.pytorch.batches import tensors_in, with_tensors
from deepassay.hook.pytorch.events import Listener
from deepassay.hook.pytorch.layers import LayerTrace, initialize, qualified, unqualified
from deepassay.hook.pytorch.model import load_state, reset_parameters
from deepassay.hook.pytorch.observer import Observer
from deepassay.hook.session import Fields

_Value = TypeVar("_Value")
#: These fields belong to calls of functions, which are edited each time that they are made.
_OF_CALLS = {"function", "rate"}


def _within(prefix: str, named: Mapping[str, _Value]) -> dict[str, _Value]:
    own = {unqualified(prefix, name): value for name, value in named.items()}
    return {name: value for name, value in own.items() if name is not None}


class LayerEdits(Listener):
    def __init__(self, observer: Observer) -> None:
        self._observer, self._session = observer, observer.session
        self._edits = observer.session.edits
        #: Maps the prefix of each of the model's modules to its number in the order of first calls.
        self._numbers: dict[str, int] = observer.session.surveyed["hook"]["parts"]
        self.parts: dict[str, Any] = {}
        self._traces: dict[str, LayerTrace] = {}
        self._applied: set[str] = set()
        self._penalties: list[tuple[Any, Fields]] = []
        #: Parameters that the script's optimiser may not know of.
        self.added: list[Any] = []

    def around_model(self, call: Function, model: Any, args: Any, kwargs: Fields) -> Any:
        for prefix, number in self._numbers.items():
            is_due = prefix not in self.parts and len(self._observer.models) > number
            if is_due and model is self._observer.models[number]:
                self._prepare(prefix, model, lambda: call(args, kwargs))
        # The script may evaluate a copy of its module.
        alike = (prefix for prefix in self.parts if type(model) is type(self.parts.get("")))
        found = next(
            (name for name, part in self.parts.items() if part is model), next(alike, None)
        )
        if found is None:
            return call(args, kwargs)
        if self._edits.rescaling is not None and found == next(iter(self._numbers)):
            first, *others = tensors_in((args, kwargs))
            args, kwargs = with_tensors((args, kwargs), [self._edits.rescaled(first), *others])
        trace = self._trace_of(found, model)
        with trace or contextlib.nullcontext():
            output = call(args, kwargs)
        if trace is not None:
            self._applied.update(qualified(found, name, model) for name in trace.applied)
        return output

    def _trace_of(self, prefix: str, model: Any) -> LayerTrace | None:
        edits = _within(prefix, self._edits.layers)
        if not any(_OF_CALLS & set(fields) for fields in edits.values()):
            return None
        if prefix not in self._traces or self._traces[prefix].model is not model:
            layers = {layer["name"]: layer["fields"] for layer in self._session.surveyed["layers"]}
            own = _within(prefix, layers)
            linear = {name for name, fields in own.items() if fields.get("function") == "linear"}
            self._traces[prefix] = LayerTrace(model, self._observer.modules, edits, linear)
        self._traces[prefix].restart()
        return self._traces[prefix]

    def _prepare(self, prefix: str, model: Any, call: Function) -> None:
        self.parts[prefix] = model
        if any(map(torch.nn.parameter.is_lazy, model.parameters())):
            with torch.no_grad():
                call()
        modules = {name or "layer": module for name, module in model.named_modules()}
        for name, fields in _within(prefix, self._edits.layers).items():
            for field in sorted(fields.keys() - _OF_CALLS):
                self._edit_module(modules.get(name), name, field, fields[field])
        frozen = self._edits.frozen
        for name, module in modules.items():
            if self._edits.forgets_pretraining and hasattr(module, "reset_parameters"):
                reset_parameters(module)
            for parameter in module.parameters(recurse=False) if frozen is not None else ():
                parameter.requires_grad_(qualified(prefix, name, model) not in (frozen or ()))
                self.added.append(parameter)
        if (weights := self._session.given_weights()) is not None:
            load_state(model, _within(prefix, weights))

    def _edit_module(self, module: Any, name: str, field: str, value: Any) -> None:
        if not isinstance(getattr(module, "weight", None), torch.nn.Parameter):
            self._session.not_applicable(f"'{name}' is no module with a weight")
        if field.endswith("_initializer"):
            initialize(module.weight.data, value["name"])
        elif field.endswith("_regularizer"):
            self._penalties.append((module.weight, value))
        elif value:
            bound = module.weight[0].numel() ** -0.5
            module.bias = torch.nn.Parameter(
                module.weight.new_empty(len(module.weight)).uniform_(-bound, bound)
            )
            self.added.append(module.bias)
        else:
            module.bias = None

    def around_backward(self, backward: Function, loss: Any) -> Any:
        for weight, penalty in self._penalties:
            term = penalty["l1"] * weight.abs().sum() + penalty["l2"] * weight.square().sum()
            loss = loss + self._observer.loss_multiple() * term
        return backward(loss)

    def around_step(self, step: Function, optimizer: Any) -> Any:
        for name, fields in self._edits.layers.items() if self._observer.steps == 0 else ():
            if _OF_CALLS & set(fields) and name not in self._applied:
                self._session.not_applicable(f"the layer '{name}' did not run in the first step")
        return step()
