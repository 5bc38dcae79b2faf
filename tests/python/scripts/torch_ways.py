"""A PyTorch loop whose arguments switch on less usual ways to do the same."""

import collections
import sys

import numpy as np
import torch
from blobs import blobs
from torch import nn
from torch.nn import functional
from torch.utils import data

ways = set(sys.argv[1:])


class Batch(collections.UserDict):
    def to(self, device):
        return Batch({key: tensor.to(device) for key, tensor in self.items()})


def collate(samples):
    return Batch(zip("xy", data.default_collate(samples), strict=True))


def loader(rows, seed, **options):
    x, y = map(torch.tensor, blobs(rows, seed))
    y = (y > 0).float()[:, None] + 1 if "one_or_two" in ways else y
    return data.DataLoader(data.TensorDataset(x, y), 20, collate_fn=collate, **options)


def main():
    method = next(iter(ways & {"spawn", "forkserver"}), None)
    workers = {"num_workers": 1, "multiprocessing_context": method} if method else {}
    generator = torch.Generator().manual_seed(0)
    train = loader(600, 0, shuffle=True, generator=generator, **workers)
    model = nn.Sequential(
        nn.Linear(6, 8), nn.Tanh(), nn.Linear(8, 1 if "one_or_two" in ways else 3)
    )
    if "by_hand" in ways:
        model[0].weight.data = torch.randn(8, 6, generator=generator) * 0.25
        model[0].bias.data.uniform_(-0.5, 0.5)
        model[2].weight.data = torch.tensor(np.random.default_rng(0).random((8, 3)).T - 0.5).float()
        model[2].bias.data.zero_()
    if "compiled" in ways:
        model = torch.compile(model)
    optimizer = torch.optim.SGD(model.parameters(), 0.1 if "one_or_two" in ways else 0.3)
    scaler = torch.amp.GradScaler("cpu", enabled="scaled" in ways)
    criterion = functional.mse_loss if "one_or_two" in ways else functional.cross_entropy
    for batch in train:
        batch = batch.to("cpu")
        optimizer.zero_grad()
        scaler.scale(criterion(model(batch["x"]), batch["y"])).backward()
        scaler.step(optimizer)
        scaler.update()
    if "compiled" in ways:
        assert set(model.state_dict()) == {f"_orig_mod.{k}" for k in model._orig_mod.state_dict()}
    with torch.no_grad():
        for batch in loader(200, 1):
            model(batch["x"])


if __name__ == "__main__":
    main()
