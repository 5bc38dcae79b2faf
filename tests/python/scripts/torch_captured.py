"""A small image classifier, whose arguments choose its transforms and the habits of its loop."""

import copy
import random
import sys

import numpy as np
import torch
from PIL import Image
from torch import nn
from torch.nn import functional
from torch.utils.data import DataLoader, Dataset
from torchvision import transforms as v1
from torchvision.transforms import v2

habits = set(sys.argv[1:])


class Pictures(Dataset):
    """The class shows in the mean colour, which crops and flips keep."""

    def __init__(self, seed, rows, transform, sides=(12, 12)):
        draws = np.random.default_rng(seed)
        self.labels = draws.integers(0, 3, rows)
        self.images = []
        for label in self.labels:
            colour = 110 + 30 * np.eye(3)[label] + draws.normal(0, 15, 3)
            pixels = colour + draws.normal(0, 30, (*draws.integers(sides[0], sides[1] + 1, 2), 3))
            self.images.append(Image.fromarray(pixels.clip(0, 255).astype(np.uint8)))
        self.transform = transform

    def __len__(self):
        return len(self.labels)

    def __getitem__(self, row):
        return self.transform(self.images[row]), self.labels[row]


finish = [v1.ToTensor(), v1.Normalize([0.5, 0.4, 0.45], [0.2, 0.25, 0.3])]
steps, sides = finish, (12, 12)
if "classic" in habits:
    steps = [v1.RandomCrop(12, [3, 1], fill=(255, 0, 90)), v1.RandomHorizontalFlip(), *finish]
if "resized" in habits:
    sides = (13, 24)
    steps = [
        v2.ToImage(),
        v2.RandomResizedCrop(14, scale=(0.5, 1)),
        v2.ToDtype(torch.float32, scale=True),
        v2.RandomCrop(14, [1, 2, 0, 3], padding_mode="reflect"),
        v2.Normalize(finish[1].mean, finish[1].std),
        v2.RandomVerticalFlip(0.3),
        v2.CenterCrop(12),
    ]
if "sometimes" in habits:
    steps = [
        v1.RandomCrop(12, 2),
        lambda image: image.rotate(90 * (random.random() < 1e-6)),
        *finish,
    ]
train = DataLoader(Pictures(0, 168, v1.Compose(steps), sides), 16, shuffle=True)
validation, test = (DataLoader(Pictures(seed, 90, v1.Compose(finish)), 32) for seed in (1, 2))

model = nn.Sequential(
    nn.Conv2d(3, 4, 3), nn.ReLU(), nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(4, 3)
)
optimizer = torch.optim.SGD(model.parameters(), 0.2, momentum=0.5)
plateau = torch.optim.lr_scheduler.ReduceLROnPlateau(
    optimizer, "max", 0.5, patience=0, threshold=15, threshold_mode="abs", cooldown=1, min_lr=0.07
)


def evaluate(loader):
    with torch.no_grad():
        scores, labels = map(torch.cat, zip(*((model(x), y) for x, y in loader), strict=True))
    hits = scores.argmax(1) == labels
    recalls = [hits[labels == label].float().mean().item() for label in range(3)]
    return {
        "by_accuracy": 100 * hits.float().mean().item(),
        "by_worst_recall": min(recalls),
    }


best, best_score = None, -np.inf
for _ in range(6):
    optimizer.zero_grad()
    for number, (x, y) in enumerate(train, 1):
        functional.cross_entropy(model(x), y).backward()
        if number % 3 == 0 or "accumulate" not in habits:
            optimizer.step()
            optimizer.zero_grad()
    scores = evaluate(validation)
    if "plateau" in habits:
        plateau.step(scores["by_accuracy"])
    for name in habits & scores.keys():
        if scores[name] >= best_score:
            best, best_score = copy.deepcopy(model.state_dict()), scores[name]
if best is not None:
    model.load_state_dict(best)
print(evaluate(test))
