"""A loop whose arguments switch habits on."""

import copy
import sys

import torch
from blobs import blobs
from torch import nn
from torch.optim import lr_scheduler
from torch.utils import data

habits = set(sys.argv[1:])
torch.manual_seed(3)


class Rows(data.Dataset):
    def __init__(self, rows, seed, noise=0):
        self.x, self.y = blobs(rows, seed)
        self.noise = noise

    def __len__(self):
        return len(self.y)

    def __getitem__(self, row):
        x = torch.tensor(self.x[row]) + self.noise * torch.randn(6)
        return {"id": f"row {row}", "label": self.y[row], "features": x}


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.body = nn.Sequential(nn.Linear(6, 16), nn.BatchNorm1d(16), nn.ReLU(inplace=True))
        self.drop = nn.Dropout(0.1)
        self.head = nn.Linear(16, 3)
        self.unused = nn.Linear(2, 2) if "unused" in habits else None
        nn.init.xavier_normal_(self.head.weight)

    def forward(self, features):
        hidden = self.body(features)
        return self.head(self.drop(hidden.cumsum(1) if "cumsum" in habits else hidden))


rows = Rows(300, 0, 0.1 * ("augment" in habits))
sampler = data.WeightedRandomSampler([1 + y for y in rows.y], 320) if "balanced" in habits else None
train = data.DataLoader(rows, 32, shuffle=sampler is None, sampler=sampler, drop_last=True)
test = data.DataLoader(Rows(200, 1), 50)
model = Net()
if "tune" in habits:
    model.body.load_state_dict(torch.load("body.pt"))
    model.body[1].requires_grad_(False)
weights = torch.tensor([1.0, 2.0, 4.0]) if "balanced" in habits else None
criterion = nn.CrossEntropyLoss(weights, label_smoothing=0.1 * ("smooth" in habits))
if "adamw" in habits:
    groups = [
        {"params": model.head.parameters()},
        {"params": model.body.parameters(), "lr": 0.002, "weight_decay": 0},
    ]
    optimizer = torch.optim.AdamW(groups, lr=0.02, weight_decay=0.3, eps=1e-3)
    phases = [
        lr_scheduler.LinearLR(optimizer, 0.1, total_iters=6),
        lr_scheduler.CosineAnnealingLR(optimizer, 30),
    ]
    scheduler = lr_scheduler.SequentialLR(optimizer, phases, [6])
else:
    optimizer = torch.optim.SGD(
        model.parameters(), 0.1, momentum=0.9, nesterov=True, weight_decay=0.01
    )
    scheduler = lr_scheduler.OneCycleLR(optimizer, 0.2, epochs=4, steps_per_epoch=len(train))

best = (0, None)
for _ in range(4):
    model.train()
    for batch in train:
        loss = criterion(model(features=batch["features"] * 0.5), batch["label"])
        if "penalty" in habits:
            loss = loss + 0.1 * model.head.weight.abs().sum()
        optimizer.zero_grad()
        loss.backward()
        if "doubled" in habits:
            model.head.bias.grad *= 2
        nn.utils.clip_grad_norm_(model.parameters(), 0.5)
        optimizer.step()
        scheduler.step()
    model.train("no_eval" in habits)
    with torch.no_grad():
        right = sum(
            (model(features=batch["features"] * 0.5).argmax(1) == batch["label"]).sum()
            for batch in test
        )
    best = best if best[1] else (right, copy.deepcopy(model.state_dict()))
if "first_epoch" in habits:
    model.load_state_dict(best[1])
    for batch in test:
        model(features=batch["features"] * 0.5)
