"""Times a training step and inference in deepassay, Keras on TensorFlow and PyTorch, side by side.

Every system runs on the same single core with one thread, on random data of the same size, with
Adam, and is timed after a warm-up. They take turns in each round, and the tables have medians.

    python bench/step_times.py STEP_TIME

A step includes batching, the forward and backward pass, and Adam, on 28 x 28 inputs. There are
three rounds. The defaults are `model.fit` on TensorFlow 2.19, with Keras 2.19 and 3.15, and an
eager loop in PyTorch 2.10. networks.py defines the networks.

docs/measurements.md has the main results. These further ones are from one Zen 3 core. The steps are
in milliseconds, and the last two times are ours on the general path and in a stack of instances.

    Network  Batch  Keras 2  Keras 3  PyTorch  General path  In a stack  Share of the FMA peak
    convnet  128    299      274      262      190           531         113%
    lenet5   64     18.0     18.3     8.80     5.36          8.83        83%
    mlp      32     1.09     1.24     1.25     0.593         0.274       40%

The peak is measured beside each network, at 90 to 102 GFLOP/s. The share counts every term of the
direct sums, and passes 100% because our backward pass skips those that are zero. Inference takes
these microseconds for a row:

    Network  PyTorch  Tuned  deepassay
    convnet  837      650    310
    lenet5   36.1     29.4   8.81
    mlp      1.94     1.93   1.15
"""

import argparse
import importlib
import json
import os
import statistics
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from networks import NETWORKS, Network, keras_model, step_operations, torch_model

#: Works for a while and returns the seconds of one step, or of one row.
Timer = Callable[[], float]

INFERENCE_BATCH = 256


def timer_of(work: Callable[[], object], count: int) -> Timer:
    def timer() -> float:
        start = time.perf_counter()
        work()
        return (time.perf_counter() - start) / count

    work()
    return timer


def random_digits(network: Network) -> tuple[Any, Any]:
    random = np.random.default_rng(0)
    rows = network.batch_size * network.steps_per_epoch
    return random.random((rows, 28, 28, 1), dtype=np.float32), random.integers(0, 10, rows)


def keras_timer(keras: Any, network: Network) -> Timer:
    # Timed from within, because fit() can idle for seconds while it tears down its input pipeline.
    ends: list[float] = []
    clock = keras.callbacks.Callback()
    clock.on_train_batch_end = lambda *_, **__: ends.append(time.perf_counter())
    clock._supports_tf_logs = True  # Or Keras 2 would convert its logs in every step.
    model = keras_model(keras, network)
    model.compile(optimizer="adam", loss="sparse_categorical_crossentropy")
    x, y = random_digits(network)

    def timer() -> float:
        ends.clear()
        model.fit(x, y, batch_size=network.batch_size, verbose=0, callbacks=[clock])
        return (ends[-1] - ends[0]) / (len(ends) - 1)

    timer()
    return timer


def module_timers(
    torch: Any, model: Any, inputs: Any, labels: Any, batch_size: int, tuned: bool
) -> tuple[Timer, Timer]:
    """For a step and for inference. Tuned: channels last, a fused optimiser and no subnormals."""
    if tuned:
        model.to(memory_format=torch.channels_last)
    optimizer = torch.optim.Adam(model.parameters(), fused=tuned or None)

    def run_epoch() -> None:
        model.train()
        torch.set_flush_denormal(tuned)
        for batch in torch.randperm(len(labels), device=labels.device).split(batch_size):
            optimizer.zero_grad()
            torch.nn.functional.cross_entropy(model(inputs[batch]), labels[batch]).backward()
            optimizer.step()
        torch.set_flush_denormal(False)
        labels[0].item()  # Waits for a GPU.

    def infer() -> None:
        model.eval()
        with torch.inference_mode():
            for batch in inputs.split(INFERENCE_BATCH):
                model(batch).cpu()

    return timer_of(run_epoch, len(labels) // batch_size), timer_of(infer, len(labels))


def torch_timers(
    torch: Any, network: Network, device: str = "cpu", tuned: bool = False
) -> tuple[Timer, Timer]:
    x, y = random_digits(network)
    images = torch.from_numpy(x.reshape(-1, 1, 28, 28)).to(device)
    model = torch_model(torch.nn, network).to(device)
    model(images[:1])
    labels = torch.from_numpy(y).to(device)
    return module_timers(torch, model, images, labels, network.batch_size, tuned)


def program_timer(program: Path, described: dict[str, Any], path: str, figure: str) -> Timer:
    command = [str(program), json.dumps(described), "1.5" if figure == "step" else "0", path]
    return lambda: float(json.loads(subprocess.check_output(command))[figure])


def our_timer(program: Path, network: Network, path: str, figure: str = "step") -> Timer:
    described = {
        "layers": network.listed_layers(),
        "batch_size": network.batch_size,
        "rows": network.batch_size * network.steps_per_epoch,
    }
    return program_timer(program, described, path, figure)


def medians(timers: list[Timer], rounds: int) -> list[float]:
    times = [[timer() for timer in timers] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*times, strict=True)]


def import_peers() -> dict[str, Any]:
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    os.environ.update(OMP_NUM_THREADS="1", KERAS_BACKEND="tensorflow", TF_CPP_MIN_LOG_LEVEL="3")
    peers = {name: importlib.import_module(name) for name in ("torch", "tensorflow")}
    peers["torch"].set_num_threads(1)
    peers["tensorflow"].config.threading.set_intra_op_parallelism_threads(1)
    peers["tensorflow"].config.threading.set_inter_op_parallelism_threads(1)
    return peers | {name: importlib.import_module(name) for name in ("keras", "tf_keras")}


def measure(program: Path, peers: dict[str, Any], network: Network, rounds: int) -> tuple[str, str]:
    """A row of each table."""
    plain = torch_timers(peers["torch"], network)
    tuned = torch_timers(peers["torch"], network, tuned=True)
    keras = [keras_timer(peers[name], network) for name in ("tf_keras", "keras")]
    *steps, ours = medians([*keras, plain[0], tuned[0], our_timer(program, network, "cpu")], rounds)
    operation = json.loads(subprocess.check_output([program, "peak"]))["operation"]
    cells = [f"{1e3 * seconds:.3g}" for seconds in [*steps, ours]]
    cells += [f"{min(steps[:3]) / ours:.1f}x", f"{steps[3] / ours:.1f}x"]
    cells.append(f"{step_operations(network) * operation / ours:.0%} of {1e-9 / operation:.0f}")
    rows = medians([plain[1], tuned[1], our_timer(program, network, "cpu", "inference")], rounds)
    others = [our_timer(program, network, path)() for path in ("cpu-general", "cpu-stacked")]
    more = [f"{1e6 * seconds:.3g}" for seconds in rows] + [f"{1e3 * step:.3g}" for step in others]
    return " | ".join(cells), " | ".join(more)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("program", type=Path, help="the step_time program")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--networks", nargs="+", choices=NETWORKS, default=list(NETWORKS))
    arguments = parser.parse_args()
    peers = import_peers()
    print(", ".join(f"{name} {module.__version__}" for name, module in peers.items()))
    print(
        "| Step, ms | Keras 2 | Keras 3 | PyTorch | PyTorch, tuned | deepassay "
        "| Against the fastest default | Against tuned | Share of the peak GFLOP/s |"
    )
    further = []
    for name in arguments.networks:
        steps, more = measure(arguments.program, peers, NETWORKS[name], arguments.rounds)
        print(f"| {name} | {steps} |", flush=True)
        further.append(f"| {name} | {more} |")
    print(
        "\n| Inference, µs a row | PyTorch | PyTorch, tuned | deepassay "
        "| Step on the general path, ms | Step in a stack, ms |"
    )
    print(*further, sep="\n")


if __name__ == "__main__":
    main()
