"""Loops with deepassay's explicit calls. The argument chooses the loop."""

import sys

import deepassay
import numpy as np
from blobs import blobs


def numpy_loop(x, y):
    draws = np.random.default_rng(0)
    weights = draws.normal(0, 0.5, (x.shape[1], 3))
    for _ in range(8):
        for rows in np.array_split(draws.permutation(len(x)), 10):
            scores = np.exp(x[rows] @ weights)
            errors = scores / scores.sum(1, keepdims=True) - np.eye(3)[y[rows]]
            weights -= 0.1 * x[rows].T @ errors / len(rows)
    return lambda inputs: inputs @ weights


def nearest_mean(x, y):
    names = np.unique(y)
    means = np.array([x[y == name].mean(0) for name in names])
    return lambda inputs: names[np.square(inputs[:, None] - means).sum(2).argmin(1)]


def torch_loop(x, y, by_hand):
    model = torch.nn.Linear(x.shape[1], 3)
    optimizer = None if by_hand else torch.optim.SGD(model.parameters(), 0.1)
    rows = torch.utils.data.TensorDataset(x, y)
    for _ in range(4):
        for inputs, labels in torch.utils.data.DataLoader(rows, 30, shuffle=True):
            model.zero_grad()
            torch.nn.functional.cross_entropy(model(inputs), labels).backward()
            if optimizer:
                optimizer.step()
                continue
            with torch.no_grad():
                for parameter in model.parameters():
                    parameter -= 0.1 * parameter.grad
    return model.eval()


way = sys.argv[1]
train, test = blobs(300, 0), blobs(150, 1)
if way == "words":
    train, test = ((x, np.array(["red", "green", "blue"])[y]) for x, y in (train, test))
if way.startswith("torch"):
    import torch

    train, test = ((torch.tensor(x), torch.tensor(y).long()) for x, y in (train, test))

x, y = deepassay.mark_data(*train)
if way.startswith("torch"):
    model = torch_loop(x, y, by_hand=way == "torch_by_hand")
else:
    model = nearest_mean(x, y) if way == "words" else numpy_loop(x, y)
deepassay.mark_model(model)
if way != "no_test":
    x_test, y_test = deepassay.mark_evaluation(*test)
    answers = model(x_test)
    print(float(((answers if way == "words" else answers.argmax(1)) == y_test).sum()) / len(y_test))
