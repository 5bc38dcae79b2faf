"""Five small networks of today's kinds, as PyTorch modules that deepassay's exporter copies."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

VOCABULARY = 5000
CLASSES = 10


def normalised(inputs: int, outputs: int, size: int, stride: int = 1, groups: int = 1) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, size, stride, size // 2, groups=groups, bias=False),
        nn.BatchNorm2d(outputs),
    )


def classifying(layers: list[nn.Module], channels: int) -> nn.Module:
    return nn.Sequential(
        *layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(channels, CLASSES)
    )


class ResidualBlock(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = outputs // inputs
        self.first = normalised(inputs, outputs, 3, stride)
        self.second = normalised(outputs, outputs, 3)
        self.shortcut = normalised(inputs, outputs, 1, stride) if stride > 1 else nn.Identity()

    def forward(self, x: Tensor) -> Tensor:
        return torch.relu(self.second(torch.relu(self.first(x))) + self.shortcut(x))


def resnet() -> nn.Module:
    blocks = [ResidualBlock(16, 16), ResidualBlock(16, 32), ResidualBlock(32, 64)]
    return classifying([normalised(3, 16, 3), nn.ReLU(), *blocks], 64)


def mobile() -> nn.Module:
    layers = [normalised(3, 24, 3), nn.ReLU6()]
    for inputs, outputs, stride in ((24, 48, 2), (48, 48, 1), (48, 96, 2), (96, 96, 1)):
        layers += [normalised(inputs, inputs, 3, stride, groups=inputs), nn.ReLU6()]
        layers += [normalised(inputs, outputs, 1), nn.ReLU6()]
    return classifying(layers, 96)


def tabular() -> nn.Module:
    layers: list[nn.Module] = []
    for inputs, outputs in ((40, 128), (128, 64)):
        layers += [nn.Linear(inputs, outputs), nn.BatchNorm1d(outputs), nn.ReLU(), nn.Dropout(0.2)]
    return nn.Sequential(*layers, nn.Linear(64, CLASSES))


class Lstm(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.embedding = nn.Embedding(VOCABULARY, 48)
        self.lstm = nn.LSTM(48, 64, batch_first=True)
        self.head = nn.Linear(64, CLASSES)

    def forward(self, ids: Tensor) -> Any:
        return self.head(self.lstm(self.embedding(ids))[0][:, -1])


class Transformer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.embedding = nn.Embedding(VOCABULARY, 64)
        self.positions = nn.Parameter(0.02 * torch.randn(1, 48, 64))
        self.encoder = nn.TransformerEncoder(
            nn.TransformerEncoderLayer(64, 4, 128, 0.1, batch_first=True), 2
        )
        self.head = nn.Linear(64, CLASSES)

    def forward(self, ids: Tensor) -> Any:
        return self.head(self.encoder(self.embedding(ids) + self.positions).mean(1))


@dataclass(frozen=True)
class TorchNetwork:
    build: Callable[[], nn.Module]
    batch_size: int
    #: A shape of one axis with `ids` holds tokens.
    input_shape: tuple[int, ...]
    steps_per_epoch: int
    #: The multiplications of one row's forward pass, by direct sums.
    products: int
    #: Those of them in a first layer, whose input needs no gradient.
    first_products: int = 0
    ids: int = 0

    def random_rows(self, rows: int) -> tuple[Tensor, Tensor]:
        shape = (rows, *self.input_shape)
        inputs = torch.randint(self.ids, shape) if self.ids else torch.rand(shape)
        return inputs, torch.randint(CLASSES, (rows,))

    def step_operations(self) -> int:
        return 2 * self.batch_size * (3 * self.products - self.first_products)


TORCH_NETWORKS = {
    "resnet": TorchNetwork(resnet, 64, (3, 32, 32), 16, 12_501_632, 442_368),
    "mobile": TorchNetwork(mobile, 64, (3, 32, 32), 24, 2_682_816, 663_552),
    "tabular": TorchNetwork(tabular, 64, (40,), 1000, 13_952, 5_120),
    "lstm": TorchNetwork(Lstm, 32, (80,), 96, 2_294_400, ids=VOCABULARY),
    "transformer": TorchNetwork(Transformer, 32, (48,), 48, 3_736_192, ids=VOCABULARY),
}
