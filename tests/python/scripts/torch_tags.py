"""Tells by a logit how large a digit is, from 0 to 1, with an elastic net."""

import sys

import numpy as np
import torch
from torch import nn
from torch.utils import data


def loader(name, shuffle):
    table = torch.tensor(np.loadtxt(name, delimiter=",").astype(np.uint8)).float()
    x, digit = table[:, :64], table[:, 64]
    spread = 6 if "unscaled" in sys.argv else x.std(1, keepdim=True)
    y = digit[:, None] / 9
    return data.DataLoader(
        data.TensorDataset((x - x.mean(1, keepdim=True)) / spread, y), 32, shuffle
    )


train, test = loader("train.csv", shuffle=True), loader("test.csv", shuffle=False)
model = nn.Sequential(nn.Linear(64, 32), nn.ReLU(), nn.Linear(32, 1))
optimizer = torch.optim.Adam(model.parameters(), 0.02)
for _ in range(3):
    for x, y in train:
        loss = nn.functional.binary_cross_entropy_with_logits(model(x), y)
        penalty = sum(1e-5 * w.square().sum() + 1e-4 * w.abs().sum() for w in model.parameters())
        optimizer.zero_grad()
        (loss + penalty).backward()
        optimizer.step()
with torch.no_grad():
    print(sum((model(x).sigmoid() - y).abs().sum() for x, y in test))
