"""A script that is written for torchrun."""

import torch
from blobs import blobs
from torch import distributed, nn
from torch.utils import data

distributed.init_process_group("gloo")
rows = data.TensorDataset(*map(torch.tensor, blobs(300, 0)))
sampler = data.DistributedSampler(rows)
train = data.DataLoader(rows, 30, sampler=sampler)
test = data.DataLoader(data.TensorDataset(*map(torch.tensor, blobs(200, 1))), 50)
model = nn.parallel.DistributedDataParallel(nn.Linear(6, 3))
optimizer = torch.optim.SGD(model.parameters(), 0.2)
for epoch in range(3):
    sampler.set_epoch(epoch)
    for x, y in train:
        optimizer.zero_grad()
        nn.functional.cross_entropy(model(x), y).backward()
        optimizer.step()
model.eval()
with torch.no_grad():
    print(sum((model(x).argmax(1) == y).sum() for x, y in test) / 200)
distributed.destroy_process_group()
