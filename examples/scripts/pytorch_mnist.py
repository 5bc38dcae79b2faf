"""A convnet on mnist.npz, in an ordinary PyTorch loop."""

import argparse

import numpy as np
import torch
from torch import nn
from torch.nn import functional
from torch.utils.data import DataLoader, TensorDataset


class Network(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(1, 6, 5)
        self.conv2 = nn.Conv2d(6, 16, 5)
        self.drop = nn.Dropout(0.25)
        self.fc1 = nn.Linear(256, 64)
        self.fc2 = nn.Linear(64, 10)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        x = functional.max_pool2d(functional.relu(self.conv1(x)), 2)
        x = functional.max_pool2d(functional.relu(self.conv2(x)), 2)
        x = functional.relu(self.fc1(self.drop(torch.flatten(x, 1))))
        return functional.log_softmax(self.fc2(x), dim=1)


def digits(path: str, part: str) -> TensorDataset:
    with np.load(path) as mnist:
        images = (torch.tensor(mnist[f"x_{part}"]).unsqueeze(1) / 255 - 0.13) / 0.31
        return TensorDataset(images, torch.tensor(mnist[f"y_{part}"]).long())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", default="mnist.npz")
    parser.add_argument("--epochs", type=int, default=3)
    parser.add_argument("--batch-size", type=int, default=64)
    parser.add_argument("--lr", type=float, default=1.0)
    args = parser.parse_args()
    torch.manual_seed(1)
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    train = DataLoader(digits(args.data, "train"), args.batch_size, shuffle=True)
    test = DataLoader(digits(args.data, "test"), 1000)
    model = Network().to(device)
    optimizer = torch.optim.Adadelta(model.parameters(), lr=args.lr)
    scheduler = torch.optim.lr_scheduler.StepLR(optimizer, step_size=1, gamma=0.7)
    for epoch in range(args.epochs):
        model.train()
        for images, labels in train:
            optimizer.zero_grad()
            functional.nll_loss(model(images.to(device)), labels.to(device)).backward()
            optimizer.step()
        scheduler.step()
        model.eval()
        with torch.no_grad():
            right = sum((model(x.to(device)).argmax(1).cpu() == y).sum().item() for x, y in test)
        print(f"epoch {epoch + 1}: accuracy {right / len(test.dataset):.4f}")
    torch.save(model.state_dict(), "mnist.pt")


if __name__ == "__main__":
    main()
