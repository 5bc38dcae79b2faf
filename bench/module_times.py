"""Times the networks of torch_networks.py in deepassay, PyTorch and ONNX Runtime, side by side.

Every system gets the same module and runs on the same single core with one thread, on random data
of the same size, with Adam. They take turns in each round, and the tables have medians.

    python bench/module_times.py STEP_TIME

There are five rounds. For inference, ONNX Runtime 1.24 gets the fastest of batches of 8, 32 and
256, and PyTorch the faster of its two settings at 256. Our time includes planning and the loss.

docs/measurements.md has the main results. These further ones are from one Zen 3 core. They are a
training step's share of the FMA peak of 103 GFLOP/s, and the microseconds of inference for a row.

    Network      Batch  Share of the peak  PyTorch  ONNX Runtime  deepassay
    resnet       64     114%               635      294           172
    mobile       64     46%                428      94.7          80.2
    tabular      64     43%                0.806    1.12          0.540
    lstm         32     67%                127      77.7          65.3
    transformer  32     52%                189      158           111

`resnet` has three residual blocks and `mobile` four depthwise-separable pairs, on 32 x 32 images.
`tabular` has two dense layers with batch norm and dropout, `lstm` 64 units on 80 tokens, and
`transformer` two encoder layers on 48 tokens.

The ResNet passes the peak because Winograd's method leaves out multiplications that the share
counts. About half of our step on `mobile` is matrix products, and memory bandwidth limits most of
the rest. PyTorch's own times vary by about a tenth from run to run.
"""

import argparse
import importlib
import io
import json
import os
import subprocess
import sys
import warnings
from pathlib import Path

import torch
from step_times import INFERENCE_BATCH, Timer, medians, module_timers, program_timer, timer_of
from torch_networks import TORCH_NETWORKS, TorchNetwork

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "python"))


def torch_timers(network: TorchNetwork, device: str, tuned: bool = False) -> tuple[Timer, Timer]:
    inputs, labels = network.random_rows(network.batch_size * network.steps_per_epoch)
    if tuned and inputs.dim() == 4:
        inputs = inputs.contiguous(memory_format=torch.channels_last)
    model = network.build().to(device)
    return module_timers(
        torch, model, inputs.to(device), labels.to(device), network.batch_size, tuned
    )


def our_timer(program: Path, network: TorchNetwork, path: str, figure: str = "step") -> Timer:
    export = importlib.import_module("deepassay.pytorch.export").export
    described = {
        "graph": export(network.build(), [network.random_rows(2)[0]], {}, {}).graph,
        "ids": network.ids,
        "batch_size": network.batch_size,
        "rows": network.batch_size * network.steps_per_epoch,
    }
    return program_timer(program, described, path, figure)


def onnx_runtime_timer(network: TorchNetwork, batch_size: int) -> Timer:
    runtime = importlib.import_module("onnxruntime")
    inputs = network.random_rows(network.batch_size * network.steps_per_epoch)[0]
    file = io.BytesIO()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.onnx.export(network.build().eval(), (inputs[:batch_size],), file, dynamo=False)
    options = runtime.SessionOptions()
    options.intra_op_num_threads = 1
    session = runtime.InferenceSession(file.getvalue(), options)
    name = session.get_inputs()[0].name
    batches = [batch.numpy() for batch in inputs.split(batch_size)]
    return timer_of(lambda: [session.run(None, {name: batch}) for batch in batches], len(inputs))


def measure(program: Path, network: TorchNetwork, rounds: int) -> tuple[str, str]:
    """A row of each table."""
    plain, tuned = torch_timers(network, "cpu"), torch_timers(network, "cpu", tuned=True)
    steps = medians([plain[0], tuned[0], our_timer(program, network, "cpu")], rounds)
    operation = json.loads(subprocess.check_output([program, "peak"]))["operation"]
    cells = [f"{1e3 * seconds:.3g}" for seconds in steps]
    cells += [f"{theirs / steps[2]:.2f}x" for theirs in steps[:2]]
    cells.append(
        f"{network.step_operations() * operation / steps[2]:.0%} of {1e-9 / operation:.0f}"
    )
    runtimes = [onnx_runtime_timer(network, size) for size in (8, 32, INFERENCE_BATCH)]
    ours = our_timer(program, network, "cpu", "inference")
    *theirs, own = medians([plain[1], tuned[1], *runtimes, ours], rounds)
    rows = [min(theirs[:2]), min(theirs[2:]), own]
    more = [f"{1e6 * seconds:.3g}" for seconds in rows] + [f"{rows[1] / own:.2f}x"]
    return " | ".join(cells), " | ".join(more)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("program", type=Path, help="the step_time program")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument(
        "--networks", nargs="+", choices=TORCH_NETWORKS, default=list(TORCH_NETWORKS)
    )
    arguments = parser.parse_args()
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    torch.set_num_threads(1)
    runtime = importlib.import_module("onnxruntime")
    print(f"torch {torch.__version__}, onnxruntime {runtime.__version__}")
    print(
        "| Step, ms | PyTorch | PyTorch, tuned | deepassay "
        "| Against PyTorch | Against tuned | Share of the peak GFLOP/s |"
    )
    further = []
    for name in arguments.networks:
        steps, more = measure(arguments.program, TORCH_NETWORKS[name], arguments.rounds)
        print(f"| {name} | {steps} |", flush=True)
        further.append(f"| {name} | {more} |")
    print("\n| Inference, µs a row | PyTorch | ONNX Runtime | deepassay | Against ONNX Runtime |")
    print(*further, sep="\n")


if __name__ == "__main__":
    main()
