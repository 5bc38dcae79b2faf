"""Names for a model's layers, the same on our engine and under the hook."""

from typing import Any

#: Maps PyTorch's function to our name for it.
ACTIVATIONS = {
    **{
        name: name
        for name in ("relu", "relu6", "leaky_relu", "elu", "selu", "gelu", "silu", "mish")
    },
    **{
        name: name for name in ("tanh", "sigmoid", "softplus", "softsign", "softmax", "log_softmax")
    },
    "hardtanh": "relu6",
    "hardsigmoid": "hard_sigmoid6",
    "hardswish": "hard_silu",
}


def owner_of(parameter: str) -> str:
    """The module's path for its usual parameters, such as `fc1` for `fc1.weight`."""
    module, _, own = parameter.rpartition(".")
    if own == "weight" or own.startswith(("running_", "weight_ih_")):
        return module or "layer"
    return parameter.removesuffix("_weight")


class Names:
    def __init__(self, model: Any) -> None:
        self._modules = dict(model.named_modules(remove_duplicate=False))
        self._taken: set[str] = set()

    def restart(self) -> None:
        self._taken.clear()

    def unique(self, wanted: str) -> str:
        name = wanted
        number = 0
        while name in self._taken:
            number += 1
            name = f"{wanted}_{number}"
        self._taken.add(name)
        return name

    def for_call(self, path: str, function: str) -> str:
        """Names a layer without weights after its module, or its function within a larger one."""
        module = self._modules.get(path)
        if path and module is not None and next(module.children(), None) is None:
            return self.unique(path)
        return self.unique(f"{path}.{function}".lstrip("."))

    def for_activation(self, path: str, function: str, producer: str | None) -> tuple[str, str]:
        """Returns its name and its owner, which as in Keras is the layer before it."""
        if producer is not None and f"{producer}/activation" not in self._taken:
            return self.unique(f"{producer}/activation"), producer
        name = self.for_call(path, function)
        return name, name
