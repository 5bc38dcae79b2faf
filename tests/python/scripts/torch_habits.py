"""A second model, a drawn parameter, an activation in the loop, and an export."""

import sys

import torch
from blobs import blobs
from torch import nn
from torch.nn import functional
from torch.utils import data


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.shift = nn.Parameter(torch.randn(6) * 0.1)
        self.body = nn.Linear(6, 8)
        self.head = nn.Linear(8, 1)

    def forward(self, x):
        return self.head(functional.relu(self.body(x + self.shift)))


x, y = map(torch.tensor, blobs(400, 0))
y = (y > 0).float()
x_test, y_test = x[300:], y[300:]
rows = data.SubsetRandomSampler(range(300))
loader = data.DataLoader(data.TensorDataset(x, y), 20, sampler=rows, num_workers=1)
print(Net()(x[:2]).shape)
model = Net()
optimizer = torch.optim.RMSprop(model.parameters(), 0.01, momentum=0.5)
for epoch in range(3):
    model.body.requires_grad_("unfreeze" not in sys.argv or epoch > 0)
    for step, (inputs, labels) in enumerate(loader):
        if "flip" in sys.argv and step == 7:
            inputs = inputs.flip(1)
        optimizer.zero_grad()
        outputs = torch.sigmoid(model.forward(inputs))
        functional.binary_cross_entropy(outputs, labels.unsqueeze(1)).backward()
        optimizer.step()
with torch.no_grad():
    print(((model(x_test)[:, 0] > 0) == y_test).float().mean())
torch.jit.script(model).save("model.pt")
