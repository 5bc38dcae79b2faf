"""Trains a linear model on inputs that it first normalises or tokenizes."""

import json
import sys
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset


class Photos(torch.utils.data.Dataset):
    def __init__(self, part):
        from torchvision import transforms

        with np.load("photos.npz") as arrays:
            self.x, self.y = arrays[f"x_{part}"], arrays[f"y_{part}"]
        normalize = transforms.Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225])
        self.transform = transforms.Compose([transforms.ToTensor(), normalize])

    def __len__(self):
        return len(self.y)

    def __getitem__(self, row):
        return self.transform(self.x[row]), self.y[row]


def reviews(part):
    from transformers import BertTokenizerFast

    texts, labels = json.loads(Path(f"{part}.json").read_text())
    tokenizer = BertTokenizerFast.from_pretrained("tokenizer")
    encoded = tokenizer(texts, padding="max_length", max_length=20, return_tensors="pt")
    return TensorDataset(encoded["input_ids"], encoded["attention_mask"], torch.tensor(labels))


class Bag(nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding, self.head = nn.Embedding(30, 4), nn.Linear(4, 2)

    def forward(self, ids, mask):
        return self.head((self.embedding(ids) * mask[..., None]).sum(1))


def main(kind):
    load = Photos if kind == "photos" else reviews
    model = nn.Sequential(nn.Flatten(), nn.Linear(432, 2)) if kind == "photos" else Bag()
    train, test = DataLoader(load("train"), 20, shuffle=True), DataLoader(load("test"), 50)
    optimizer = torch.optim.Adam(model.parameters(), 0.002 if kind == "photos" else 0.05)
    for _ in range(3):
        for *x, y in train:
            optimizer.zero_grad()
            nn.functional.cross_entropy(model(*x), y).backward()
            optimizer.step()
    model.eval()
    with torch.no_grad():
        print(sum((model(*x).argmax(1) == y).sum().item() for *x, y in test))


if __name__ == "__main__":
    main(sys.argv[1])
