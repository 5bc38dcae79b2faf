"""The three trainings on which `accept` is measured, for deepassay, Keras and PyTorch."""

import importlib
import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from networks import (
    DIGITS,
    FLATTEN,
    POOL,
    Network,
    conv,
    dense,
    dropout,
    keras_model,
    torch_model,
)


@dataclass(frozen=True)
class Subject:
    network: Network
    epochs: int
    rate: float = 0.001
    is_regression: bool = False

    @property
    def loss(self) -> str:
        return "mean_squared_error" if self.is_regression else "sparse_categorical_crossentropy"

    def write_project(self, file: Path, operators: Any = "all") -> None:
        model = {"input": self.network.input_shape, "layers": self.network.listed_layers()}
        training = {"epochs": self.epochs, "batch_size": self.network.batch_size, "loss": self.loss}
        project = {
            "model": model,
            "data": {"train": "train.npz", "test": "test.npz"},
            "training": {**training, "optimizer": "adam", "learning_rate": self.rate},
            "mutation": {"operators": operators},
        }
        file.write_text(json.dumps(project))


SUBJECTS = {
    "convnet": Subject(
        Network(64, [conv(6, 5), POOL, conv(12, 3), POOL, FLATTEN, DIGITS], 0), epochs=3, rate=0.003
    ),
    "regression": Subject(
        Network(32, [dense(32), dense(32), dense(1, "linear")], 0, (10,)), 20, is_regression=True
    ),
    # Its project file is the demo's own, and this is for the peers.
    "demo": Subject(Network(64, [FLATTEN, dense(64), dropout(0.25), DIGITS], 0), epochs=5),
}


def write_data(subject: Subject, demo: Path, folder: Path) -> None:
    """The regression is Friedman's first problem (1991), and the others have the demo's digits."""
    for seed, (name, rows) in enumerate((("train", 2000), ("test", 1000))):
        if subject.is_regression:
            datasets = importlib.import_module("sklearn.datasets")
            x, y = datasets.make_friedman1(rows, noise=1, random_state=seed)
            x, y = (x - 0.5) * 3.5, ((y - 14) / 5).astype("f4")
        else:
            with np.load(demo / f"digits-{name}.npz") as digits:
                x, y = digits["x"][..., None] / 255, digits["y"]
        np.savez(folder / f"{name}.npz", x=x.astype("f4"), y=y)


def keras_runs(subject: Subject, train: Any, test: Any, count: int) -> Iterator[Any]:
    """Yields the outputs of each run. One model is started anew for each, which spares tracing."""
    keras = importlib.import_module("keras")
    model = keras_model(keras, subject.network)
    model.compile(keras.optimizers.Adam(subject.rate), subject.loss, steps_per_execution=16)
    model.optimizer.build(model.trainable_weights)
    fresh = [np.array(variable) for variable in model.optimizer.variables]
    for seed in range(count):
        keras.utils.set_random_seed(seed)
        model.set_weights(keras_model(keras, subject.network).get_weights())
        model.optimizer.set_weights(fresh)
        model.fit(train["x"], train["y"], subject.network.batch_size, subject.epochs, verbose=0)
        yield model.predict_on_batch(test["x"])


def torch_runs(subject: Subject, train: Any, test: Any, count: int) -> Iterator[Any]:
    """Its first weights are Glorot's, as the project's are, and it gives logits."""
    torch = importlib.import_module("torch")
    x, test_x = (torch.tensor(own["x"]).movedim(-1, 1) for own in (train, test))
    y = torch.tensor(train["y"])
    y = y[:, None] if subject.is_regression else y.long()
    loss = torch.nn.MSELoss() if subject.is_regression else torch.nn.CrossEntropyLoss()
    for seed in range(count):
        torch.manual_seed(seed)
        model = torch_model(torch.nn, subject.network)
        model(x[:2])
        for weight in model.parameters():
            (torch.nn.init.xavier_uniform_ if weight.dim() > 1 else torch.nn.init.zeros_)(weight)
        optimizer = torch.optim.Adam(model.parameters(), subject.rate, eps=1e-7)
        for _ in range(subject.epochs):
            for rows in torch.randperm(len(x)).split(subject.network.batch_size):
                optimizer.zero_grad()
                loss(model(x[rows]), y[rows]).backward()
                optimizer.step()
        yield model.eval()(test_x).detach().numpy()
