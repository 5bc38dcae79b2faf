"""Small networks without shortcuts, to put in the place of that of resnet_cifar.py."""

from torch import nn


def _convolution(inputs: int, outputs: int, size: int) -> list[nn.Module]:
    layer = nn.Conv2d(inputs, outputs, size, padding=size // 2)
    nn.init.kaiming_normal_(layer.weight)
    return [layer, nn.ReLU()]


def alexnet() -> nn.Module:
    return nn.Sequential(
        *_convolution(3, 16, 5),
        nn.MaxPool2d(3, 2, 1),
        nn.LocalResponseNorm(5),
        *_convolution(16, 32, 5),
        nn.MaxPool2d(3, 2, 1),
        *_convolution(32, 48, 3),
        *_convolution(48, 32, 3),
        nn.MaxPool2d(3, 2, 1),
        nn.Flatten(),
        nn.Dropout(0.5),
        nn.Linear(512, 128),
        nn.ReLU(),
        nn.Linear(128, 10),
    )


def vgg() -> nn.Module:
    layers: list[nn.Module] = []
    for inputs, width in ((3, 12), (12, 24), (24, 48)):
        for given in (inputs, width):
            layers += [nn.Conv2d(given, width, 3, padding=1), nn.BatchNorm2d(width), nn.ReLU()]
        layers.append(nn.MaxPool2d(2))
    return nn.Sequential(*layers, nn.Flatten(), nn.Linear(768, 64), nn.ReLU(), nn.Linear(64, 10))


def network_in_network() -> nn.Module:
    layers: list[nn.Module] = []
    for inputs, width, size in ((3, 24, 5), (24, 48, 3)):
        layers += [*_convolution(inputs, width, size), *_convolution(width, width, 1)]
        layers += [nn.MaxPool2d(3, 2, 1), nn.Dropout(0.1)]
    head = [nn.Conv2d(48, 10, 1), nn.AdaptiveAvgPool2d(1), nn.Flatten()]
    return nn.Sequential(*layers, *_convolution(48, 48, 3), *head)
