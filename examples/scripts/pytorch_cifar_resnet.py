"""A small ResNet on CIFAR-10, with the usual random crops and flips.

It reads train.npz and test.npz, each with images `x` of [rows, 32, 32, 3] bytes and labels `y`.
"""

import argparse

import numpy as np
import torch
from PIL import Image
from torch import nn
from torch.nn import functional
from torch.utils.data import DataLoader, Dataset
from torchvision import transforms

parser = argparse.ArgumentParser()
parser.add_argument("--epochs", type=int, default=10)
parser.add_argument("--width", type=int, default=8, help="the channels of the first stage")
args = parser.parse_args()


class Images(Dataset):
    def __init__(self, path, steps):
        with np.load(path) as arrays:
            self.images, self.labels = arrays["x"], arrays["y"]
        normalize = transforms.Normalize((0.4914, 0.4822, 0.4465), (0.247, 0.243, 0.262))
        self.transform = transforms.Compose([*steps, transforms.ToTensor(), normalize])

    def __len__(self):
        return len(self.labels)

    def __getitem__(self, row):
        return self.transform(Image.fromarray(self.images[row])), int(self.labels[row])


def convolution(inputs, outputs, size, stride):
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False), nn.BatchNorm2d(outputs)
    )


class Block(nn.Module):
    def __init__(self, inputs, outputs, stride):
        super().__init__()
        self.first = convolution(inputs, outputs, 3, stride)
        self.second = convolution(outputs, outputs, 3, 1)
        self.shortcut = nn.Identity() if stride == 1 else convolution(inputs, outputs, 1, stride)

    def forward(self, x):
        return functional.relu(self.second(functional.relu(self.first(x))) + self.shortcut(x))


class ResNet(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.stem = convolution(3, width, 3, 2)
        self.blocks = nn.Sequential(
            Block(width, width, 1), Block(width, 2 * width, 2), Block(2 * width, 4 * width, 2)
        )
        self.head = nn.Linear(4 * width, 10)

    def forward(self, x):
        x = self.blocks(functional.relu(self.stem(x)))
        return self.head(functional.adaptive_avg_pool2d(x, 1).flatten(1))


augment = [transforms.RandomCrop(32, padding=4), transforms.RandomHorizontalFlip()]
train = DataLoader(Images("train.npz", augment), batch_size=64, shuffle=True)
test = DataLoader(Images("test.npz", []), batch_size=256)

model = ResNet(args.width)
optimizer = torch.optim.SGD(model.parameters(), lr=0.1, momentum=0.9, weight_decay=5e-4)
scheduler = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, args.epochs)
for _ in range(args.epochs):
    for images, labels in train:
        optimizer.zero_grad()
        functional.cross_entropy(model(images), labels).backward()
        optimizer.step()
    scheduler.step()

model.eval()
with torch.no_grad():
    right = sum((model(images).argmax(1) == labels).sum().item() for images, labels in test)
print(f"Test accuracy: {right / len(test.dataset):.3f}")
