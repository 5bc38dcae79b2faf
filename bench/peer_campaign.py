"""Runs the benchmark's campaign in Keras or PyTorch, with one process on each core.

Like DeepCrime, it builds, trains and saves each instance, and scores it on both sets. It prints
the test accuracies by model, as JSON.
"""

import argparse
import importlib
import json
import multiprocessing
import os
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from campaign import MODELS, Training, mutated
from networks import keras_model, torch_model

Sets = list[tuple[Any, Any]]

LOSS = "sparse_categorical_crossentropy"
TUNED_SCORING_BATCH = 250


class Keras:
    """`tuned` keeps each compiled model for all its instances, and takes 40 steps to a call."""

    def __init__(self, tuned: bool, compiled: bool) -> None:
        tensorflow = importlib.import_module("tensorflow")
        tensorflow.config.threading.set_intra_op_parallelism_threads(1)
        tensorflow.config.threading.set_inter_op_parallelism_threads(1)
        self.keras = importlib.import_module("tf_keras")
        self.tuned = tuned
        self.compiled = compiled
        self.kept: dict[str, Any] = {}

    def model_for(self, training: Training) -> Any:
        if not self.tuned:
            self.keras.backend.clear_session()
            model = keras_model(self.keras, training.network)
            model.compile(self.keras.optimizers.Adam(training.learning_rate), LOSS, ["accuracy"])
            return model
        fresh = keras_model(self.keras, training.network)
        model = self.kept.setdefault(repr(training.network), fresh)
        if model is fresh:
            # This Adam is one fused operation for each parameter.
            optimizer = self.keras.optimizers.legacy.Adam()
            model.compile(
                optimizer, LOSS, ["accuracy"], steps_per_execution=40, jit_compile=self.compiled
            )
        model.set_weights(fresh.get_weights())
        for state in model.optimizer.variables():
            state.assign(state * 0)
        model.optimizer.learning_rate = training.learning_rate
        return model

    def run(self, training: Training, seed: int, sets: Sets, file: Path) -> list[float]:
        self.keras.utils.set_random_seed(seed)
        model = self.model_for(training)
        model.fit(training.x, training.y, training.network.batch_size, training.epochs, verbose=0)
        model.save(file.with_suffix(".h5"), include_optimizer=not self.tuned)
        batch = TUNED_SCORING_BATCH if self.tuned else None
        return [model.evaluate(x, y, batch, verbose=0)[1] for x, y in sets]


class PyTorch:
    """`tuned` has channels last, a fused optimiser and no subnormals. Weights start as in Keras."""

    def __init__(self, tuned: bool, compiled: bool, device: str) -> None:
        self.torch = importlib.import_module("torch")
        self.device = device
        self.torch.set_num_threads(1)
        self.torch.set_flush_denormal(tuned)
        self.tuned = tuned
        self.compiled = compiled
        self.kept: dict[str, Any] = {}

    def model_for(self, training: Training) -> Any:
        torch = self.torch
        if repr(training.network) not in self.kept:
            built = torch_model(torch.nn, training.network)
            built(torch.zeros(1, 1, 28, 28))
            built.to(self.device)
            if self.tuned:
                built.to(memory_format=torch.channels_last)
            self.kept[repr(training.network)] = torch.compile(built) if self.compiled else built
        model = self.kept[repr(training.network)]
        for weight in model.parameters():
            (torch.nn.init.zeros_ if weight.dim() == 1 else torch.nn.init.xavier_uniform_)(weight)
        return model

    def tensors(self, x: Any, y: Any) -> tuple[Any, Any]:
        images, labels = (self.torch.from_numpy(part).to(self.device) for part in (x, y))
        return images.view(-1, 1, 28, 28), labels.long()

    def accuracy(self, model: Any, x: Any, y: Any) -> float:
        images, labels = self.tensors(x, y)
        with self.torch.no_grad():
            scores = self.torch.cat([model(batch) for batch in images.split(TUNED_SCORING_BATCH)])
        return float((scores.argmax(1) == labels).double().mean())

    def run(self, training: Training, seed: int, sets: Sets, file: Path) -> list[float]:
        torch = self.torch
        torch.manual_seed(seed)
        model = self.model_for(training)
        optimizer = torch.optim.Adam(
            model.parameters(), training.learning_rate, eps=1e-7, fused=self.tuned or None
        )
        images, labels = self.tensors(training.x, training.y)
        for _ in range(training.epochs):
            order = torch.randperm(len(labels), device=self.device)
            for batch in order.split(training.network.batch_size):
                optimizer.zero_grad()
                torch.nn.functional.cross_entropy(model(images[batch]), labels[batch]).backward()
                optimizer.step()
        torch.save(model.state_dict(), file.with_suffix(".pt"))
        return [self.accuracy(model, x, y) for x, y in sets]


@cache
def open_peer(name: str, data: Path, device: str) -> tuple[Keras | PyTorch, Sets]:
    framework, _, level = name.partition("-")
    files = [np.load(data / f"{part}.npz") for part in ("train", "test")]
    sets = [(file["x"].astype(np.float32) / 255, file["y"]) for file in files]
    tuning = level != "", level == "compiled"
    return Keras(*tuning) if framework == "keras" else PyTorch(*tuning, device), sets


def run_instance(arguments: argparse.Namespace, model: str, seed: int) -> float:
    peer, sets = open_peer(arguments.peer, arguments.data, arguments.device)
    training = mutated(Training(*sets[0]), model, seed)
    return peer.run(training, seed, sets, arguments.models / str(seed))[1]


def take_core(cores: Any) -> None:
    os.sched_setaffinity(0, {cores.get()})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", help="keras or torch, perhaps with -tuned or -compiled")
    parser.add_argument("data", type=Path)
    parser.add_argument("models", type=Path, help="where instances are saved")
    parser.add_argument("instances", type=int)
    parser.add_argument("device", help="for PyTorch; Keras takes a GPU if it sees one")
    arguments = parser.parse_args()
    os.environ.update(OMP_NUM_THREADS="1", TF_CPP_MIN_LOG_LEVEL="3", PYTHONWARNINGS="ignore")
    # An empty cache, so that compiling is counted.
    os.environ["TORCHINDUCTOR_CACHE_DIR"] = str(arguments.data / f"cache-{os.getpid()}")
    if arguments.peer.startswith("keras-"):
        os.environ["TF_ENABLE_ONEDNN_OPTS"] = "1"
    context = multiprocessing.get_context("spawn")
    cores = context.Queue()
    for core in os.sched_getaffinity(0):
        cores.put(core)
    models = [model for model in MODELS for _ in range(arguments.instances)]
    with context.Pool(len(os.sched_getaffinity(0)), take_core, [cores]) as pool:
        jobs = [(arguments, model, seed) for seed, model in enumerate(models)]
        scores = np.reshape(pool.starmap(run_instance, jobs, 1), (len(MODELS), -1))
    print(json.dumps(dict(zip(MODELS, scores.tolist(), strict=True))))


if __name__ == "__main__":
    main()
