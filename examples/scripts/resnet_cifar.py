"""The pre-activation ResNet of Dwarakanath et al., on CIFAR-10's binary batches in this folder."""

import argparse
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.nn import functional
from torch.utils.data import DataLoader, Dataset

TRAINING_FILES = [f"data_batch_{number}.bin" for number in range(1, 6)]
TEST_FILES = ["test_batch.bin"]
PENALTY = 2e-4


class Images(Dataset):
    def __init__(self, files: list[str], augment: bool) -> None:
        content = b"".join(Path(name).read_bytes() for name in files)
        records = torch.tensor(np.frombuffer(content, np.uint8).reshape(-1, 3073))
        self.labels = records[:, 0].long()
        self.images = records[:, 1:].reshape(-1, 3, 32, 32)
        self.augment = augment

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, index: int) -> tuple[torch.Tensor, torch.Tensor]:
        image = self.images[index].float()
        if self.augment:
            top, left = torch.randint(9, (2,)).tolist()
            image = functional.pad(image, (4, 4, 4, 4))[:, top : top + 32, left : left + 32]
            image = image.flip(2) if torch.rand(1) < 0.5 else image
        deviation = image.std(correction=0).clamp(min=image.numel() ** -0.5)
        return (image - image.mean()) / deviation, self.labels[index]


def convolution(inputs: int, outputs: int, size: int, stride: int) -> nn.Module:
    layer = nn.Conv2d(inputs, outputs, size, stride, padding=size // 2, bias=False)
    deviation = (inputs * size * size) ** -0.5
    nn.init.trunc_normal_(layer.weight, 0, deviation, -2 * deviation, 2 * deviation)
    return layer


class Block(nn.Module):
    def __init__(self, inputs: int, width: int, stride: int, is_first: bool) -> None:
        super().__init__()
        self.norm1 = nn.BatchNorm2d(inputs)
        self.conv1 = convolution(inputs, width, 3, stride)
        self.norm2 = nn.BatchNorm2d(width)
        self.conv2 = convolution(width, width, 3, 1)
        self.projection = convolution(inputs, width, 1, stride) if is_first else None

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        activated = functional.relu(self.norm1(x))
        shortcut = x if self.projection is None else self.projection(activated)
        return self.conv2(functional.relu(self.norm2(self.conv1(activated)))) + shortcut


def network(depth: int) -> nn.Module:
    layers, inputs = [convolution(3, 16, 3, 1)], 16
    for width, stride in ((16, 1), (32, 2), (64, 2)):
        for index in range((depth - 2) // 6):
            layers.append(Block(inputs, width, 1 if index else stride, is_first=index == 0))
            inputs = width
    head = [nn.BatchNorm2d(64), nn.ReLU(), nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(64, 10)]
    return nn.Sequential(*layers, *head)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--depth", type=int, default=32, help="6 n + 2, for n blocks a stage")
    parser.add_argument("--epochs", type=int, default=150)
    parser.add_argument("--batch-size", type=int, default=128)
    parser.add_argument("--rate", type=float, default=0.1, help="a tenth of it for the last third")
    args = parser.parse_args()
    train = DataLoader(Images(TRAINING_FILES, augment=True), args.batch_size, shuffle=True)
    test = DataLoader(Images(TEST_FILES, augment=False), 100, shuffle=False)
    model = network(args.depth).to(memory_format=torch.channels_last)
    for module in model.modules():
        if isinstance(module, nn.BatchNorm2d):
            # In a short run, the paper's 0.003 leaves the running statistics far behind.
            module.momentum = min(0.2, max(0.003, 18 / (args.epochs * len(train))))
    optimizer = torch.optim.SGD(model.parameters(), args.rate, momentum=0.9)
    for epoch in range(args.epochs):
        factor = 1 if epoch < args.epochs * 2 // 3 else 0.1
        optimizer.param_groups[0]["lr"] = args.rate * factor
        model.train()
        for images, labels in train:
            squares = sum(parameter.square().sum() for parameter in model.parameters()) / 2
            loss = functional.cross_entropy(model(images), labels) + PENALTY * squares
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
        if (epoch + 1) % max(1, args.epochs // 15) == 0 or epoch + 1 == args.epochs:
            model.eval()
            with torch.no_grad():
                right = sum((model(x).argmax(1) == y).sum().item() for x, y in test)
            print(f"epoch {epoch + 1}: accuracy {right / len(test.dataset):.3f}")


if __name__ == "__main__":
    main()
