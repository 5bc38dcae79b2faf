"""Runs one mutation campaign on a ResNet and CIFAR-10, in deepassay and in PyTorch.

Both train the module of torch_networks.py with random crops and flips, on all cores. As in
campaigns.py, times are of whole processes, and PyTorch saves each instance and scores it on both
sets.

    python bench/resnet_campaign.py PROGRAM CIFAR10

The models are scored on the 2,000 training images and on 2,000 test images. Three of our seven
verdicts are kills, and early stopping trains 52 of the 160 instances. PyTorch also kills
`change_label:55` and `change_learning_rate:0.0003`.

docs/measurements.md has the main results. These further ones are from two Zen 3 cores.

    System                  Peak MB  Disk MB  The originals' accuracy
    deepassay               270      61       0.284 ± 0.039
    deepassay --early-stop  271      21
    PyTorch                 895      53       0.294 ± 0.029
"""

import argparse
import importlib
import json
import multiprocessing
import os
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from campaign import Training, mutated
from campaigns import judged_peer, print_header, print_row, run_ours, watch
from peer_campaign import take_core

MUTATIONS: dict[str, list[float]] = {
    "change_label": [3, 55],
    "delete_training_data": [50],
    "change_learning_rate": [0.0003, 0.00003],
    "change_epochs": [1],
}
MODELS = ["original", "control"]
MODELS += [f"{operator}:{value:g}" for operator, values in MUTATIONS.items() for value in values]
BATCH_SIZE = 64
CROP_PADDING = 4


def write_data(cifar: Path, folder: Path, rows: dict[str, int]) -> None:
    for name, file in (("train", "data_batch_1.bin"), ("test", "test_batch.bin")):
        records = np.fromfile(cifar / file, np.uint8).reshape(-1, 3073)[: rows[name]]
        images = records[:, 1:].reshape(-1, 3, 32, 32).transpose(0, 2, 3, 1)
        np.savez(folder / f"{name}.npz", x=images, y=records[:, 0])


def write_project(folder: Path, instances: int) -> Path:
    sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "python"))
    export = importlib.import_module("deepassay.pytorch.export").export
    state_of = importlib.import_module("deepassay.pytorch.builder").state_of
    network = importlib.import_module("torch_networks").TORCH_NETWORKS["resnet"]
    model = network.build()
    exported = export(model, [network.random_rows(2)[0]], {}, {})
    # The graph's first layer moves the channels last, where the stored images already have them.
    moving, stem = exported.graph["layers"][:2]
    exported.graph["layers"].remove(moving)
    stem["inputs"] = moving["inputs"]
    exported.graph["inputs"][0]["shape"] = [32, 32, 3]
    exported.save(folder / "model.json", state_of(model))
    project = {
        "model": "model.json",
        "data": {"train": "train.npz", "test": "test.npz"},
        "preprocess": [{"divide": 255}],
        "augment": [{"random_crop": {"padding": CROP_PADDING}}, "horizontal_flip"],
        "training": {
            "epochs": Training.epochs,
            "batch_size": BATCH_SIZE,
            "optimizer": "adam",
        },
        "mutation": {"instances": instances, "operators": MUTATIONS},
    }
    path = folder / "deepassay.yaml"
    path.write_text(json.dumps(project))
    return path


def augmented(images: Any, random: np.random.Generator) -> Any:
    """Crops and flips a whole batch at once, which is faster than torchvision's transforms."""
    margin = (CROP_PADDING, CROP_PADDING)
    padded = np.pad(images, ((0, 0), margin, margin, (0, 0)))
    windows = np.lib.stride_tricks.sliding_window_view(padded, (32, 32), (1, 2))
    top, left = random.integers(0, 2 * CROP_PADDING + 1, (2, len(images)))
    crops = np.ascontiguousarray(windows[np.arange(len(images)), top, left])
    flips = random.random(len(images)) < 0.5
    crops[flips] = crops[flips, :, :, ::-1]
    return crops


def run_instance(folder: Path, name: str, seed: int) -> float:
    torch = importlib.import_module("torch")
    torch.set_num_threads(1)
    torch.manual_seed(seed)
    random = np.random.default_rng(seed)
    files = [np.load(folder / f"{part}.npz") for part in ("train", "test")]
    sets = [(file["x"], file["y"].astype(np.int64)) for file in files]
    training = mutated(Training(*sets[0]), name, seed)
    model = importlib.import_module("torch_networks").resnet()
    optimizer = torch.optim.Adam(model.parameters(), training.learning_rate, eps=1e-7)
    for _ in range(training.epochs):
        for batch in torch.randperm(len(training.y)).split(BATCH_SIZE):
            rows = batch.numpy()
            scores = model(torch.from_numpy(augmented(training.x[rows], random)) / 255)
            optimizer.zero_grad()
            torch.nn.functional.cross_entropy(scores, torch.from_numpy(training.y[rows])).backward()
            optimizer.step()
    torch.save(model.state_dict(), folder / "torch" / f"{seed}.pt")
    model.eval()
    accuracies = []
    with torch.inference_mode():
        for x, y in sets:
            batches = torch.from_numpy(x).permute(0, 3, 1, 2).split(BATCH_SIZE)
            scores = torch.cat([model(batch.contiguous() / 255) for batch in batches])
            accuracies.append(float(np.mean(scores.argmax(1).numpy() == y)))
    return accuracies[1]


def run_pytorch(folder: Path, instances: int) -> None:
    os.environ["OMP_NUM_THREADS"] = "1"
    context = multiprocessing.get_context("spawn")
    cores = context.Queue()
    for core in os.sched_getaffinity(0):
        cores.put(core)
    names = [name for name in MODELS for _ in range(instances)]
    with context.Pool(len(os.sched_getaffinity(0)), take_core, [cores]) as pool:
        jobs = [(folder, name, seed) for seed, name in enumerate(names)]
        scores = np.reshape(pool.starmap(run_instance, jobs, 1), (len(MODELS), -1))
    print(json.dumps(dict(zip(MODELS, scores.tolist(), strict=True))))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("program", type=Path)
    parser.add_argument("cifar", type=Path, help="the folder of CIFAR-10's binary batches")
    parser.add_argument("--instances", type=int, default=20)
    parser.add_argument("--rows", type=int, default=2000, help="of each set, up to 10,000")
    parser.add_argument("--pytorch-in", type=Path, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.pytorch_in:
        run_pytorch(arguments.pytorch_in, arguments.instances)
        return
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_data(arguments.cifar, folder, {"train": arguments.rows, "test": arguments.rows})
        project = write_project(folder, arguments.instances)
        ours = run_ours(arguments.program, project)
        early = run_ours(arguments.program, project, "--early-stop")
        print_header(ours, early)
        scores, cost = watch([sys.executable, *sys.argv, "--pytorch-in", folder], folder / "torch")
        print_row(judged_peer(arguments.program, folder, "torch", scores, cost), ours, early)


if __name__ == "__main__":
    main()
