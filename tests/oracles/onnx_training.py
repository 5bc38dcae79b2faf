"""Writes models/onnx_training.zip: two files from PyTorch's newer exporter, with its metadata.

model.onnx has a module that is called twice, a copy of a layer, buffers and bare parameters, and
arrays.npz has its outputs after PyTorch trained it. folded.onnx had a batch normalisation.
"""

import copy
import io
import zipfile
from pathlib import Path

import numpy as np
import torch
from torch import nn

ROWS, BATCH, EPOCHS, LEARNING_RATE = 12, 4, 3, 0.05


class Network(nn.Module):
    def __init__(self):
        super().__init__()
        self.block = nn.Sequential(nn.Linear(4, 4), nn.LayerNorm(4), nn.PReLU())
        self.first = nn.Linear(4, 4)
        self.second = copy.deepcopy(self.first)
        self.register_buffer("basis", torch.randn(4, 4))
        self.register_buffer("turned", torch.randn(4, 4) / 2)
        self.places = nn.Parameter(torch.randn(3, 4))
        self.projection = nn.Parameter(torch.randn(4, 2) / 4)
        self.norm = nn.LayerNorm(4, elementwise_affine=False)

    def forward(self, x):
        x = self.second(self.first(self.block(self.block(x + self.places))))
        return self.norm(x @ self.basis @ self.turned.T).mean(1) @ self.projection


def exported(model, sample):
    """Without the stack traces, which hold the paths of the source files."""
    proto = torch.onnx.export(model.eval(), (sample,), verbose=False).model_proto
    for node in proto.graph.node:
        kept = [entry for entry in node.metadata_props if "stack_trace" not in entry.key]
        del node.metadata_props[:]
        node.metadata_props.extend(kept)
    return proto.SerializeToString()


def main():
    torch.manual_seed(0)
    model, x, y = Network(), torch.randn(ROWS, 3, 4), torch.randn(ROWS, 2)
    normalised = nn.Sequential(nn.Linear(4, 5), nn.BatchNorm1d(5), nn.ReLU(), nn.Linear(5, 2))
    files = {"model.onnx": exported(model, x[:1]), "folded.onnx": exported(normalised, x[:1, 0])}
    optimizer = torch.optim.SGD(model.parameters(), LEARNING_RATE)
    for rows in list(torch.arange(ROWS).split(BATCH)) * EPOCHS:
        optimizer.zero_grad()
        nn.functional.mse_loss(model(x[rows]), y[rows]).backward()
        optimizer.step()
    arrays = io.BytesIO()
    np.savez(arrays, x=x, y=y, trained=model(x).detach())
    files["arrays.npz"] = arrays.getvalue()
    with zipfile.ZipFile(Path(__file__).parent / "models" / "onnx_training.zip", "w") as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)


if __name__ == "__main__":
    main()
