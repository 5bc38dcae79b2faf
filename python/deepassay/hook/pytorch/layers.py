"""The layers of a PyTorch model, seen as the functions that its forward calls."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch.nn import functional

from deepassay.hook.session import Fields
from deepassay.hook.worker.network import kernel_field
from deepassay.pytorch.naming import ACTIVATIONS, Names, owner_of

_WEIGHTED = {
    "linear": "dense",
    **{f"conv{axes}d": f"conv{axes}d" for axes in (1, 2, 3)},
    "embedding": "embedding",
}
DROPOUTS = ("dropout", "dropout1d", "dropout2d", "dropout3d", "alpha_dropout")
_FUNCTIONS: dict[str, Callable[[Any], Any]] = {
    "linear": lambda x: x,
    "exponential": torch.exp,
    "hard_sigmoid": lambda x: (0.2 * x + 0.5).clamp(0, 1),
    "hard_sigmoid6": functional.hardsigmoid,
    "hard_silu": functional.hardswish,
    "leaky_relu": lambda x: functional.leaky_relu(x, 0.2),
    "bounded_relu": functional.relu,
    "gelu_tanh": lambda x: functional.gelu(x, approximate="tanh"),
    "softmax": lambda x: x.softmax(1 if x.dim() > 3 else -1),
    "log_softmax": lambda x: x.log_softmax(1 if x.dim() > 3 else -1),
}


def initialize(weight: Any, name: str) -> None:
    """Draws the weight as Keras' initialiser of this name does."""
    fan_in = weight[0].numel()
    fan_out = weight.numel() // weight.shape[1]
    fan = (fan_in + fan_out) / 2 if name.startswith("glorot") else fan_in
    deviation = math.sqrt((2 if name.startswith("he") else 1) / fan)
    init = torch.nn.init
    if name in ("zeros", "ones", "constant"):
        init.constant_(weight, float(name == "ones"))
    elif name == "orthogonal":
        init.orthogonal_(weight)
    elif name == "identity":
        init.eye_(weight)
    elif name == "random_normal":
        init.normal_(weight, 0, 0.05)
    elif name.endswith("uniform"):
        bound = 0.05 if name == "random_uniform" else math.sqrt(3) * deviation
        init.uniform_(weight, -bound, bound)
    else:
        # Truncation at two deviations leaves that fraction of the deviation.
        deviation = 0.05 if name == "truncated_normal" else deviation / 0.87962566
        init.trunc_normal_(weight, 0, deviation, -2 * deviation, 2 * deviation)


def qualified(prefix: str, name: str, part: Any) -> str:
    """Names a layer of one of several modules. A module that is one layer has the name "layer"."""
    if prefix and name.partition("/")[0] == "layer" and not hasattr(part, "layer"):
        return prefix + name.removeprefix("layer")
    return f"{prefix}.{name}".removeprefix(".")


def unqualified(prefix: str, name: str) -> str | None:
    """The way back. It returns None for a name of another module."""
    if prefix and name.partition("/")[0] == prefix:
        return "layer" + name.removeprefix(prefix)
    start = f"{prefix}.".removeprefix(".")
    return name.removeprefix(start) if name.startswith(start) else None


class LayerTrace(torch.overrides.TorchFunctionMode):
    """While it is entered, it names the layers that run, and edits activations and dropout."""

    def __init__(
        self, model: Any, modules: list[Any], edits: Mapping[str, Fields], linear: set[str]
    ) -> None:
        """`modules` is the stack of those that are running. `linear` names absent activations."""
        super().__init__()
        self.layers: dict[str, Fields] = {}
        self.applied: set[str] = set()
        self._names = Names(model)
        self._paths = {id(module): path for path, module in model.named_modules()}
        self.model = model
        self._modules = modules
        self._edits = edits
        self._linear = linear
        self._keys: dict[int, str] = {}
        self._producers: dict[int, tuple[str, Any, int]] = {}

    def restart(self) -> None:
        self._names.restart()
        self._producers.clear()
        self._keys = {id(parameter): name for name, parameter in self.model.named_parameters()}

    def __torch_function__(
        self, function: Any, types: object, args: tuple[Any, ...] = (), kwargs: Fields | None = None
    ) -> Any:
        kwargs = dict(kwargs or {})
        called = getattr(function, "__name__", "").removesuffix("_")
        if called in _WEIGHTED and len(args) > 1 and id(args[1]) in self._keys:
            return self._weighted(called, args, kwargs, function(*args, **kwargs))
        if called not in ACTIVATIONS and called not in DROPOUTS:
            return function(*args, **kwargs)
        path = self._paths.get(id(self._modules[-1]), "")
        x = args[0] if args else kwargs["input"]
        if called in DROPOUTS:
            name = self._names.for_call(path, "dropout")
            self.layers[name] = {
                "type": "dropout",
                "fields": {"rate": kwargs["p"] if "p" in kwargs else args[1]},
            }
            if (rate := self._edit(name, "rate")) is not None:
                args, kwargs = (
                    (args, {**kwargs, "p": rate})
                    if "p" in kwargs
                    else ((x, rate, *args[2:]), kwargs)
                )
            return function(*args, **kwargs)
        producer, _, version = self._producers.get(id(x), (None, None, -1))
        name, owner = self._names.for_activation(
            path, called, producer if producer and version == self._version(x) else None
        )
        self.layers[name] = {
            "type": "activation",
            "owner": owner,
            "fields": {"function": ACTIVATIONS[called]},
        }
        other = self._edit(name, "function")
        return function(*args, **kwargs) if other is None else self._activate(other, x)

    @staticmethod
    def _version(tensor: Any) -> int:
        """Changes when the tensor is written to, as by `+=`."""
        return 0 if tensor.is_inference() else int(tensor._version)

    @staticmethod
    def _activate(name: str, x: Any) -> Any:
        # A copy, because what follows may write to it in place.
        return (_FUNCTIONS.get(name) or getattr(functional, name))(x).clone()

    def _edit(self, name: str, field: str) -> Any:
        if field in self._edits.get(name, {}):
            self.applied.add(name)
        return self._edits.get(name, {}).get(field)

    def _weighted(self, called: str, args: tuple[Any, ...], kwargs: Fields, result: Any) -> Any:
        weight, bias = args[1], args[2] if len(args) > 2 else kwargs.get("bias")
        owner = owner_of(self._keys[id(weight)])
        name = self._names.unique(owner)
        self.layers[name] = {"type": _WEIGHTED[called], "fields": {}}
        if called == "embedding":
            return result
        if name == owner:
            keys = self._keys[id(weight)], self._keys.get(id(bias))
            self.layers[name]["fields"]["kernel"] = kernel_field(keys[0], weight.shape, 0, keys[1])
        self._producers[id(result)] = (name, result, self._version(result))
        activation = f"{name}/activation"
        self.layers[activation] = {
            "type": "activation",
            "owner": name,
            "fields": {"function": "linear"},
        }
        other = self._edit(activation, "function") if activation in self._linear else None
        return result if other is None else self._activate(other, result)
