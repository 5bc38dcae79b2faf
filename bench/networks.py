"""The benchmark's networks, described once and built for deepassay, Keras and PyTorch."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

Layer = tuple[str, dict[str, Any]]


@dataclass(frozen=True)
class Network:
    batch_size: int
    layers: list[Layer]
    #: Enough that the peers' start of an epoch does not count against them.
    steps_per_epoch: int
    input_shape: tuple[int, ...] = (28, 28, 1)

    def listed_layers(self) -> list[dict[str, Any]]:
        """As a project file lists them."""
        return [dict([layer]) for layer in self.layers]


def conv(filters: int, size: int) -> Layer:
    return "conv2d", {"filters": filters, "kernel_size": size, "activation": "relu"}


def dense(units: int, activation: str = "relu") -> Layer:
    return "dense", {"units": units, "activation": activation}


def dropout(rate: float) -> Layer:
    return "dropout", {"rate": rate}


POOL: Layer = ("max_pool2d", {"pool_size": 2})
FLATTEN: Layer = ("flatten", {})
DIGITS = dense(10, "softmax")

NETWORKS = {
    "convnet": Network(
        128,
        [conv(32, 3), conv(64, 3), POOL, dropout(0.25), FLATTEN, dense(128), dropout(0.5), DIGITS],
        20,
    ),
    "lenet5": Network(
        64, [conv(6, 5), POOL, conv(16, 5), POOL, FLATTEN, dense(120), dense(84), DIGITS], 200
    ),
    "mlp": Network(32, [FLATTEN, *[dense(30)] * 5, DIGITS], 1500),
}


def step_operations(network: Network) -> int:
    """The multiplications and additions of a step's direct sums, with no zero skipped."""
    side, channels = 28, 1
    products = []
    for kind, options in network.layers:
        if kind == "conv2d":
            side -= options["kernel_size"] - 1
            products.append((side * options["kernel_size"]) ** 2 * channels * options["filters"])
            channels = options["filters"]
        elif kind == "max_pool2d":
            side //= options["pool_size"]
        elif kind == "dense":
            products.append(side * side * channels * options["units"])
            side, channels = 1, options["units"]
    # Forwards and for two gradients, of which the first layer needs one.
    return int(2 * network.batch_size * (3 * sum(products) - products[0]))


def keras_model(keras: Any, network: Network) -> Any:
    classes = {
        "conv2d": keras.layers.Conv2D,
        "dense": keras.layers.Dense,
        "dropout": keras.layers.Dropout,
        "flatten": keras.layers.Flatten,
        "max_pool2d": keras.layers.MaxPooling2D,
    }
    layers = [classes[kind](**options) for kind, options in network.layers]
    return keras.Sequential([keras.Input(network.input_shape), *layers])


def torch_model(nn: Any, network: Network) -> Any:
    """Ends in logits, as PyTorch's cross-entropy expects."""
    builders: dict[str, Callable[[dict[str, Any]], Any]] = {
        "conv2d": lambda options: nn.LazyConv2d(options["filters"], options["kernel_size"]),
        "dense": lambda options: nn.LazyLinear(options["units"], options.get("use_bias", True)),
        "dropout": lambda options: nn.Dropout(options["rate"]),
        "flatten": lambda _: nn.Flatten(),
        "max_pool2d": lambda options: nn.MaxPool2d(options["pool_size"]),
    }
    modules = []
    for kind, options in network.layers:
        modules.append(builders[kind](options))
        if options.get("activation") == "relu":
            modules.append(nn.ReLU())
    return nn.Sequential(*modules)
