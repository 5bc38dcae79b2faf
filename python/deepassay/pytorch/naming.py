"""Names for a model's layers, the same on our engine and under the hook."""

from typing import Any

#: From PyTorch's function to our name.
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
        """For a layer without weights: its own module, or the function within a larger one."""
        module = self._modules.get(path)
        if path and module is not None and next(module.children(), None) is None:
            return self.unique(path)
        return self.unique(f"{path}.{function}".lstrip("."))

    def for_activation(self, path: str, function: str, producer: str | None) -> tuple[str, str]:
        """Its name and its owner. As in Keras, it is part of the dense or convolution before it."""
        if producer is not None and f"{producer}/activation" not in self._taken:
            return self.unique(f"{producer}/activation"), producer
        name = self.for_call(path, function)
        return name, name
