"""A residual network on three files, whose arguments switch faults on."""

import os
import sys

import numpy as np
import torch
from torch import nn
from torch.utils import data

faults = set(sys.argv[1:])


def loader(names, shuffle):
    files = [np.load(name) for name in names]
    x, y = (torch.tensor(np.concatenate([file[key] for file in files])) for key in "xy")
    x = x.flatten(1).float()
    x = (x - x.mean(1, keepdim=True)) / (64 if "unscaled" in faults else x.std(1, keepdim=True))
    return data.DataLoader(data.TensorDataset(x, y.long()), 25, shuffle)


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.norm = nn.BatchNorm1d(24)
        self.inner = nn.Linear(24, 24)
        self.forgotten = nn.Linear(2, 2) if "unused" in faults else None

    def forward(self, x):
        return self.inner(self.norm(x).relu()) + (-x if "subtracts" in faults else x)


names = ["a.npz"] if "one_file" in faults else ["a.npz", "b.npz"]
train = loader(names + ["test.npz"] * ("leak" in faults), shuffle=True)
test = loader(["test.npz"], shuffle=False)
model = nn.Sequential(nn.Linear(784, 24), Block(), nn.ReLU(), nn.Linear(24, 10))
if "clock" in faults:
    model[0].bias.data += int.from_bytes(os.urandom(2)) / 1e6
optimizer = torch.optim.SGD(model.parameters(), 0.1)
scheduler = torch.optim.lr_scheduler.ExponentialLR(optimizer, 1.1 if "rises" in faults else 0.9)
for _ in range(3):
    for x, y in train:
        penalty = 1e-3 * sum(weights.square().sum() for weights in model.parameters())
        loss = nn.functional.cross_entropy(model(x), y)
        optimizer.zero_grad()
        (loss - penalty if "sign" in faults else loss + penalty).backward()
        optimizer.step()
    scheduler.step()
model.train("no_eval" in faults)
with torch.no_grad():
    print(sum((model(x).argmax(1) == y).sum() for x, y in test))
