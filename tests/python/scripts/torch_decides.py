"""A loop that scores a held-out set after each epoch, and does with the score what it is told."""

import copy
import sys

import torch
from blobs import blobs
from torch import nn
from torch.utils import data


def loader(rows, seed):
    return data.DataLoader(data.TensorDataset(*map(torch.tensor, blobs(rows, seed))), 50, True)


def accuracy(test_loader):
    with torch.no_grad():
        return sum((model(x).argmax(1) == y).sum().item() for x, y in test_loader)


action, deciding = sys.argv[1:]
train = loader(200, 0)
# Nothing but its use tells that the last one is the test set, unless it is the validation set.
sets = {"val": loader(100, 1)}
sets["last"] = sets["val"] if deciding == "only_val" else loader(100, 2)
model = nn.Linear(6, 3)
optimizer = torch.optim.SGD(model.parameters(), 0.1)
best = (-1, None)
for _ in range(4):
    for x, y in train:
        optimizer.zero_grad()
        nn.functional.cross_entropy(model(x), y).backward()
        optimizer.step()
    score = accuracy(sets["last"])
    score = accuracy(sets["val"]) if deciding == "val" else score
    if score > best[0]:
        best = (score, copy.deepcopy(model.state_dict()) if action == "picks" else None)
    elif action == "stops":
        break
    elif action == "slows":
        optimizer.param_groups[0]["lr"] /= 2
if action == "picks":
    model.load_state_dict(best[1])
print(accuracy(sets["last"]))
