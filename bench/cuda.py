"""Times training and inference on a CUDA GPU, in deepassay and in PyTorch at its defaults.

Needs a PyTorch that sees the GPU, and a step_time that is built on a LibTorch with CUDA.
"""

import argparse
import importlib
from dataclasses import replace
from pathlib import Path

import module_times
from networks import NETWORKS
from step_times import medians, our_timer, torch_timers
from torch_networks import TORCH_NETWORKS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="the step_time program")
    program = parser.parse_args().program.resolve()
    torch = importlib.import_module("torch")
    if not torch.cuda.is_available():
        parser.exit(2, f"error: PyTorch {torch.__version__} sees no CUDA device\n")
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}")
    print(
        "| Network | Step: PyTorch, ms | Ours in a stack | Ours alone | Ours on a core "
        "| Inference: PyTorch, µs a row | Ours |"
    )
    for name, described in NETWORKS.items():
        network = replace(described, steps_per_epoch=200)
        step, row = torch_timers(torch, network, "cuda")
        ours = [our_timer(program, network, path) for path in ("cuda", "cuda-general")]
        steps = medians([step, *ours, our_timer(program, described, "cpu")], 3)
        rows = medians([row, our_timer(program, network, "cuda", "inference")], 3)
        cells = [1e3 * seconds for seconds in steps] + [1e6 * seconds for seconds in rows]
        print(f"| {name} | {' | '.join(f'{cell:.3g}' for cell in cells)} |", flush=True)
    print(
        "\n| Network | Step: PyTorch, ms | Ours | Ours on a core "
        "| Inference: PyTorch, µs a row | Ours |"
    )
    for name, module in TORCH_NETWORKS.items():
        step, row = module_times.torch_timers(module, "cuda")
        ours = [module_times.our_timer(program, module, path) for path in ("cuda", "cpu")]
        rows = medians([row, module_times.our_timer(program, module, "cuda", "inference")], 3)
        cells = [1e3 * seconds for seconds in medians([step, *ours], 3)] + [
            1e6 * seconds for seconds in rows
        ]
        print(f"| {name} | {' | '.join(f'{cell:.3g}' for cell in cells)} |", flush=True)


if __name__ == "__main__":
    main()
