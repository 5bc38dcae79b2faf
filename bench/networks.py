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


def deepassay_project(network: Network, data: str) -> dict[str, Any]:
    return {
        "model": {"input": [28, 28, 1], "layers": [dict([layer]) for layer in network.layers]},
        "data": {"train": data, "test": data},
        "training": {"batch_size": network.batch_size, "optimizer": "adam"},
    }


def keras_model(keras: Any, network: Network) -> Any:
    classes = {
        "conv2d": keras.layers.Conv2D,
        "dense": keras.layers.Dense,
        "dropout": keras.layers.Dropout,
        "flatten": keras.layers.Flatten,
        "max_pool2d": keras.layers.MaxPooling2D,
    }
    layers = [classes[kind](**options) for kind, options in network.layers]
    model = keras.Sequential([keras.Input((28, 28, 1)), *layers])
    model.compile(optimizer="adam", loss="sparse_categorical_crossentropy")
    return model


def torch_model(nn: Any, network: Network) -> Any:
    """Ends in logits, as PyTorch's cross-entropy expects."""
    builders: dict[str, Callable[[dict[str, Any]], Any]] = {
        "conv2d": lambda options: nn.LazyConv2d(options["filters"], options["kernel_size"]),
        "dense": lambda options: nn.LazyLinear(options["units"]),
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
