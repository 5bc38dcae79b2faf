"""Compares `deepassay predict` with Keras 2, Keras 3 and ONNX Runtime on full-size networks.

    python bench/large_models.py PROGRAM

Weights are random, with batch statistics fitted to the inputs, so that every layer matters.

These are the largest absolute differences in the logits. ONNX Runtime's is the worse of two
exporters.

    Network                         Keras 3.15  Keras 2.19  ONNX Runtime 1.24
    ResNet-50                       5.8e-5      6.4e-5      5.0e-5
    MobileNetV2                     1.2e-5      8.6e-6      5.5e-6
    Two bidirectional LSTM layers   1.8e-8      1.2e-8      1.5e-8
    Two transformer encoder blocks  2.3e-7      6.0e-8      2.3e-7

tests/importers does the same for small models that together use every importable layer, in each
file format. Its largest errors are below; they are absolute, or relative for values above 1. The
ONNX models are from PyTorch 2.10's two exporters, with two graphs built as tf2onnx writes them.

    Saved by     Models  Outputs  Input gradients  After two training steps
    Keras 3.15   185     2e-6     4e-6             3e-6
    Keras 2.19   172     2e-6     2e-6             3e-6
    Keras 2.2.4  122     2e-6     2e-6
    Keras 2.0.6  105     2e-6     2e-6
    ONNX         47      5e-7     5e-7
"""

import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import keras
import numpy as np
import onnxruntime
import tf_keras
import torch
from torch import nn

RANDOM = np.random.default_rng(0)
IMAGES = RANDOM.normal(size=(3, 224, 224, 3)).astype("float32")
WORDS = RANDOM.integers(1, 1000, (3, 80))
WORDS[1, 50:] = 0


def report(name: str, file: Path, x: Any, expected: Any) -> None:
    given, found = file.parent / "x.npy", file.parent / "y.npy"
    np.save(given, x)
    command = [sys.argv[1], "predict", str(file), "--input", str(given), "--output", str(found)]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    error = np.abs(np.load(found) - expected).max()
    print(f"| {name} | {np.abs(expected).max():.2g} | {error:.1e} |", flush=True)


def keras_networks(framework: Any) -> Iterator[tuple[str, Any, Any]]:
    layers = framework.layers
    for name in ("ResNet50", "MobileNetV2"):
        model = getattr(framework.applications, name)(weights=None, classifier_activation=None)
        for layer in model.layers:
            layer.momentum = 0.0
        model(IMAGES, training=True)
        yield name, model, IMAGES
    words = framework.Input((80,))
    embedded = layers.Embedding(1000, 64, mask_zero=True, embeddings_initializer="normal")(words)
    x = layers.Bidirectional(layers.LSTM(64, return_sequences=True))(embedded)
    x = layers.Bidirectional(layers.LSTM(64))(x)
    yield "Bidirectional LSTM", framework.Model(words, layers.Dense(2)(x)), WORDS
    x = embedded
    for _ in range(2):
        attended = layers.MultiHeadAttention(4, 16, dropout=0.1)(x, x)
        x = layers.LayerNormalization()(layers.Add()([x, attended]))
        fed = layers.Dense(64)(layers.Dense(128, activation="gelu")(x))
        x = layers.LayerNormalization()(layers.Add()([x, fed]))
    pooled = layers.GlobalAveragePooling1D()(x)
    yield "Transformer encoder", framework.Model(words, layers.Dense(2)(pooled)), WORDS


class Lambda(nn.Module):
    def __init__(self, function: Callable[..., Any], *parts: Any) -> None:
        super().__init__()
        self.function, self.parts = function, nn.ModuleList(parts)

    def forward(self, x: Any) -> Any:
        return self.function(x, *self.parts)


def unit(before: int, after: int, size: int, stride: int = 1, groups: int = 1) -> Any:
    convolution = nn.Conv2d(before, after, size, stride, size // 2, groups=groups, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(after, momentum=1.0))


def classifier(body: list[Any], width: int) -> Any:
    return nn.Sequential(*body, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(width, 1000))


def resnet50() -> Any:
    body, width = [unit(3, 64, 7, 2), nn.ReLU(), nn.MaxPool2d(3, 2, 1)], 64
    for inner, blocks in ((64, 3), (128, 4), (256, 6), (512, 3)):
        for block in range(blocks):
            stride = 2 if block == 0 and inner > 64 else 1
            units = [unit(width, inner, 1), nn.ReLU(), unit(inner, inner, 3, stride), nn.ReLU()]
            branch = nn.Sequential(*units, unit(inner, 4 * inner, 1))
            shortcut = unit(width, 4 * inner, 1, stride) if block == 0 else nn.Identity()
            body.append(Lambda(lambda x, f, g: (f(x) + g(x)).relu(), branch, shortcut))
            width = 4 * inner
    return classifier(body, width)


def mobilenet_v2() -> Any:
    body, width = [unit(3, 32, 3, 2), nn.ReLU6()], 32
    stages = [(1, 16, 1, 1), (6, 24, 2, 2), (6, 32, 3, 2), (6, 64, 4, 2)]
    for factor, after, blocks, stride in [*stages, (6, 96, 3, 1), (6, 160, 3, 2), (6, 320, 1, 1)]:
        for block in range(blocks):
            inner = factor * width
            units = [unit(width, inner, 1), nn.ReLU6()] if factor > 1 else []
            units += [unit(inner, inner, 3, stride if block == 0 else 1, inner), nn.ReLU6()]
            branch = nn.Sequential(*units, unit(inner, after, 1))
            body.append(Lambda(lambda x, f: x + f(x), branch) if block > 0 else branch)
            width = after
    return classifier([*body, unit(width, 1280, 1), nn.ReLU6()], 1280)


def torch_networks() -> Iterator[tuple[str, Any, Any]]:
    images = np.ascontiguousarray(IMAGES.transpose(0, 3, 1, 2))
    yield "ResNet50", resnet50(), images
    yield "MobileNetV2", mobilenet_v2(), images
    lstm = nn.LSTM(64, 64, 2, batch_first=True, bidirectional=True)
    last = Lambda(lambda x, f: f(x)[0][:, -1], lstm)
    yield (
        "Bidirectional LSTM",
        nn.Sequential(nn.Embedding(1000, 64), last, nn.Linear(128, 2)),
        WORDS,
    )
    layers = [nn.TransformerEncoderLayer(64, 4, 128, batch_first=True) for _ in range(2)]
    head = [Lambda(lambda x: x.mean(1)), nn.Linear(64, 2)]
    yield "Transformer encoder", nn.Sequential(nn.Embedding(1000, 64), *layers, *head), WORDS


def compare_onnx(folder: Path) -> None:
    torch.manual_seed(0)
    for name, model, x in torch_networks():
        model.train()(torch.from_numpy(x))
        for exporter, dynamo in (("TorchScript", False), ("dynamo", True)):
            file = folder / "model.onnx"
            sample = (torch.from_numpy(x[:1]),)
            # The optimiser of onnxscript 0.5 gives two of ResNet's folded biases one name.
            options = {"dynamo": dynamo, "optimize": name != "ResNet50", "verbose": False}
            torch.onnx.export(model.eval(), sample, file, **options)
            session = onnxruntime.InferenceSession(file)
            rows = [session.run(None, {session.get_inputs()[0].name: row[None]})[0] for row in x]
            report(f"{name} | ONNX Runtime, {exporter} export", file, x, np.concatenate(rows))


def main() -> None:
    warnings.simplefilter("ignore")
    print("| Network | Against | Largest output | Largest difference |")
    with tempfile.TemporaryDirectory() as folder:
        for framework, file in ((keras, "model.keras"), (tf_keras, "model.h5")):
            framework.utils.set_random_seed(0)
            for name, model, x in keras_networks(framework):
                model.save(Path(folder) / file)
                label = f"{name} | Keras {framework.__version__}, {Path(file).suffix}"
                report(label, Path(folder) / file, x, model(x, training=False).numpy())
        compare_onnx(Path(folder))


if __name__ == "__main__":
    main()
