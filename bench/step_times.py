"""Times a training step in deepassay, Keras on TensorFlow and PyTorch, side by side.

Every system runs on the same single core with one thread, on the same random data, with Adam,
and is timed after a warm-up. The systems take turns in each round, and the table has medians.
"""

import argparse
import importlib
import json
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from networks import NETWORKS, Network, deepassay_project, keras_model, torch_model

#: Trains for a while and returns the seconds of one step.
Timer = Callable[[], float]


def epoch_timer(run_epoch: Callable[[], object], network: Network) -> Timer:
    def timer() -> float:
        start = time.perf_counter()
        run_epoch()
        return (time.perf_counter() - start) / network.steps_per_epoch

    run_epoch()
    return timer


def keras_timer(keras: Any, network: Network, x: Any, y: Any) -> Timer:
    # Timed from within, because fit() can idle for seconds while it tears down its input pipeline.
    ends: list[float] = []
    clock = keras.callbacks.Callback()
    clock.on_train_batch_end = lambda *_, **__: ends.append(time.perf_counter())
    clock._supports_tf_logs = True  # Or Keras 2 would convert its logs in every step.
    model = keras_model(keras, network)

    def timer() -> float:
        ends.clear()
        model.fit(x, y, batch_size=network.batch_size, verbose=0, callbacks=[clock])
        return (ends[-1] - ends[0]) / (len(ends) - 1)

    timer()
    return timer


def torch_timer(torch: Any, network: Network, x: Any, y: Any, device: str = "cpu") -> Timer:
    images = torch.from_numpy(x.reshape(-1, 1, 28, 28)).to(device)
    labels = torch.from_numpy(y).to(device)
    model = torch_model(torch.nn, network).to(device)
    model(images[:1])
    optimizer = torch.optim.Adam(model.parameters())

    def run_epoch() -> None:
        for batch in torch.randperm(len(labels), device=device).split(network.batch_size):
            optimizer.zero_grad()
            torch.nn.functional.cross_entropy(model(images[batch]), labels[batch]).backward()
            optimizer.step()
        labels[0].item()  # Waits for a card.

    return epoch_timer(run_epoch, network)


def deepassay_timer(program: Path, folder: Path, network: Network, x: Any, y: Any) -> Timer:
    np.savez(folder / "data.npz", x=x, y=y)
    project = folder / "deepassay.yaml"
    project.write_text(json.dumps(deepassay_project(network, "data.npz")))
    return lambda: float(subprocess.check_output([program, project, "2", "cpu"]))


def import_peers() -> dict[str, Any]:
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    os.environ.update(OMP_NUM_THREADS="1", KERAS_BACKEND="tensorflow", TF_CPP_MIN_LOG_LEVEL="3")
    peers = {name: importlib.import_module(name) for name in ("torch", "tensorflow")}
    peers["torch"].set_num_threads(1)
    peers["tensorflow"].config.threading.set_intra_op_parallelism_threads(1)
    peers["tensorflow"].config.threading.set_inter_op_parallelism_threads(1)
    return peers | {name: importlib.import_module(name) for name in ("keras", "tf_keras")}


def measure(program: Path, peers: dict[str, Any], network: Network, rounds: int) -> list[float]:
    """Milliseconds for Keras 2, Keras 3, PyTorch and deepassay."""
    random = np.random.default_rng(0)
    rows = network.batch_size * network.steps_per_epoch
    x = random.random((rows, 28, 28, 1), dtype=np.float32)
    y = random.integers(0, 10, rows)
    with tempfile.TemporaryDirectory() as folder:
        timers = [
            keras_timer(peers["tf_keras"], network, x, y),
            keras_timer(peers["keras"], network, x, y),
            torch_timer(peers["torch"], network, x, y),
            deepassay_timer(program, Path(folder), network, x, y),
        ]
        times = [[timer() for timer in timers] for _ in range(rounds)]
    return [1000 * statistics.median(column) for column in zip(*times, strict=True)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="the step_time program")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--networks", nargs="+", choices=NETWORKS, default=list(NETWORKS))
    arguments = parser.parse_args()
    peers = import_peers()
    print(", ".join(f"{name} {module.__version__}" for name, module in peers.items()))
    print("| Network | Batch | Keras 2 | Keras 3 | PyTorch | deepassay | Against the fastest |")
    print("|---|---|---|---|---|---|---|")
    for name in arguments.networks:
        times = measure(arguments.program, peers, NETWORKS[name], arguments.rounds)
        cells = " | ".join(f"{milliseconds:.3g}" for milliseconds in times)
        ratio = min(times[:-1]) / times[-1]
        print(f"| {name} | {NETWORKS[name].batch_size} | {cells} | {ratio:.2f}x |", flush=True)


if __name__ == "__main__":
    main()
