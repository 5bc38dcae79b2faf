"""A segmentation that ignores a label, and writes down its own IoU of each class.

Its first argument says how often each image is repeated along both axes.
"""

import json
import sys
from pathlib import Path

import numpy as np
import torch
from structured_data import squares
from torch import nn
from torch.utils.data import DataLoader, TensorDataset


def loader(rows, seed):
    x, y = squares(rows, seed)
    tiles = int(sys.argv[1])
    x, y = np.tile(x, (1, tiles, tiles, 1)), np.tile(y, (1, tiles, tiles))
    return DataLoader(TensorDataset(torch.tensor(x).movedim(-1, 1), torch.tensor(y)), 3, seed == 0)


torch.manual_seed(0)
train, test = loader(12, 0), loader(12, 1)
model = nn.Sequential(nn.Conv2d(1, 6, 3, padding=1), nn.ReLU(), nn.Conv2d(6, 3, 1))
optimizer = torch.optim.Adam(model.parameters(), 0.05)
for _ in range(10):
    for x, y in train:
        optimizer.zero_grad()
        nn.functional.cross_entropy(model(x), y, ignore_index=255).backward()
        optimizer.step()

model.eval()
with torch.no_grad():
    found, true = torch.cat([torch.stack([model(x).argmax(1), y])[:, y != 255] for x, y in test], 1)
ious = [((found == k) & (true == k)).sum() / ((found == k) | (true == k)).sum() for k in range(3)]
if len(sys.argv) > 2:
    Path(sys.argv[2]).write_text(json.dumps([float(iou) for iou in ious]))
