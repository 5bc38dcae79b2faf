"""A residual network whose training draws no random number, so that every run ends alike.

With `annealed`, training changes a factor that is no part of its state dict.
"""

import sys

import numpy as np
import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset


class Network(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem = nn.Conv2d(1, 4, 5, stride=3)
        self.act = nn.ReLU(inplace=True)
        self.block = nn.Conv2d(4, 4, 3, padding=1, bias=False)
        self.norm = nn.BatchNorm2d(4)
        self.hidden = nn.Linear(256, 24)
        self.head = nn.Linear(24, 10)
        self.sharpness = 1

    def forward(self, x):
        x = self.act(self.stem(x))
        x = torch.relu(self.norm(self.block(x)) + x).flatten(1)
        return self.head(torch.sigmoid(self.hidden(x))) * self.sharpness


def digits(name, rows):
    with np.load("mnist.npz") as arrays:
        x, y = arrays[f"x_{name}"][:rows], arrays[f"y_{name}"][:rows]
    return torch.tensor(x[:, None] / np.float32(255)), torch.tensor(y).long()


def train(is_annealed=False):
    model = Network()
    for weight in (parameter.data for parameter in model.parameters() if parameter.dim() > 1):
        places = torch.arange(weight.numel(), dtype=torch.float64).reshape(weight.shape)
        weight.copy_(torch.sin(places**2) / weight[0].numel() ** 0.5)
    for layer in (model.stem, model.hidden, model.head):
        layer.bias.data.zero_()
    optimizer = torch.optim.Adam(model.parameters(), 0.01)
    for _ in range(2):
        for x, y in DataLoader(TensorDataset(*digits("train", 600)), 30):
            optimizer.zero_grad()
            nn.functional.cross_entropy(model(x), y).backward()
            optimizer.step()
        if is_annealed:
            model.sharpness *= 2
    model.eval()
    with torch.no_grad():
        batches = DataLoader(TensorDataset(*digits("test", 200)), 100)
        print(sum(int((model(x).argmax(1) == y).sum()) for x, y in batches) / 200)
    return model


if __name__ == "__main__":
    train("annealed" in sys.argv)
