"""Multi-label classification, segmentation and forecasts, on the engine and in programs."""

import json
import subprocess
import sys
from dataclasses import asdict
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import onnx
import pytest
import torch
from campaigns import run
from deepassay.hook.pytorch.losses import other_loss
from deepassay.hook.samples import Samples
from deepassay.hook.targets import Task, find_task
from deepassay.model_file import UnsupportedError
from model_files import run as run_plainly
from onnx import helper, numpy_helper
from scripts.structured_data import squares, tagged, windows
from sklearn import metrics
from torch.nn import functional

pytestmark = pytest.mark.usefixtures("folder")
HIDDEN = {"dense": {"units": 16, "activation": "relu"}}
MODELS = {
    "multilabel": (tagged, [HIDDEN, {"dense": {"units": 4, "activation": "sigmoid"}}]),
    "segmentation": (
        squares,
        [
            {"conv2d": {"filters": 6, "kernel_size": 3, "padding": "same", "activation": "relu"}},
            {"conv2d": {"filters": 3, "kernel_size": 1, "activation": "softmax"}},
        ],
    ),
    "forecast": (windows, ["flatten", HIDDEN, {"dense": 6}, {"reshape": [3, 2]}]),
}


def write_project(make, **sections):
    for name, rows, seed in (("train", 192, 0), ("test", 96, 1)):
        x, y = make(rows, seed)
        np.savez(f"{name}.npz", x=x, y=y)
    data = {"train": "train.npz", "test": "test.npz"}
    Path("deepassay.yaml").write_text(json.dumps({"data": data, **sections}))


def write_listed(task, **sections):
    make, layers = MODELS[task]
    training = {"epochs": 12, "batch_size": 16, "learning_rate": 0.03}
    write_project(make, model={"layers": layers}, training=training, **sections)


def verdicts(result):
    return {check["name"]: check["verdict"] for check in result["checks"]}


@pytest.mark.parametrize(
    ("task", "metric", "parts"),
    [("multilabel", "macro_f1", 4), ("segmentation", "mean_iou", 3), ("forecast", "rmse", 3)],
)
def test_the_engine_learns_each_task_and_wrong_labels_are_caught(task, metric, parts):
    write_listed(task, mutation={"instances": 5, "operators": {"change_label": [95]}})
    result = run("mutate", "--jobs", 1)
    assert (result["subject"]["task"], result["subject"]["metric"]) == (task, metric)
    score, partial = result["sets"]["test"]["original"]["mean"], result["partial_scores"]
    assert score < 0.15 if task == "forecast" else score > 0.85
    assert len(partial) == parts
    assert np.mean(list(partial.values())) == pytest.approx(score, rel=0.05)
    assert result["sets"]["test"]["k_score"] == 1
    assert result["sets"]["test"]["d_score"] > 0
    assert run("mutate", "--jobs", 1)["sets"] == result["sets"]


@pytest.mark.parametrize("task", MODELS)
def test_a_sound_training_raises_no_alarm(task):
    write_listed(task)
    found = verdicts(run("metamorphic", "--jobs", 1))
    assert found["learns"] == found["batch_mates"] == "pass"
    assert "fail" not in found.values()


@pytest.mark.parametrize("task", ["multilabel", "segmentation"])
def test_a_model_that_sees_nothing_does_not_learn(task):
    write_listed(task)
    for file in ("train.npz", "test.npz"):
        arrays = dict(np.load(file))
        np.savez(file, x=np.zeros_like(arrays["x"]), y=arrays["y"])
    found = verdicts(run("metamorphic", "--jobs", 1, "--check", "learns", status=1))
    assert found["learns"] == "fail"


def test_a_relation_may_not_move_pixels_away_from_their_mask():
    relations = {"lighter": {"change": {"noise": 0.001}, "within": 0.3}}
    write_listed("segmentation", metamorphic={"relations": relations})
    assert verdicts(run("metamorphic", "--check", "lighter"))["lighter"] == "pass"
    relations["lighter"]["change"] = "flip_horizontal"
    write_listed("segmentation", metamorphic={"relations": relations})
    assert "does not apply to segmentation" in run_plainly("metamorphic", status=2).stderr


def write_pixel_model(kernel, last, axis):
    """An ONNX file with channels first, whose one convolution has this kernel."""
    nodes = [
        helper.make_node("Conv", ["x", "kernel"], ["scores"], kernel_shape=[1, 1]),
        helper.make_node(last, ["scores"], ["y"], **({"axis": axis} if last == "Softmax" else {})),
    ]
    values = [
        [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, ["n", channels, 5, 4])]
        for name, channels in (("x", 2), ("y", len(kernel)))
    ]
    weights = [numpy_helper.from_array(kernel[..., None, None], "kernel")]
    graph = helper.make_graph(nodes, "pixels", *values, weights)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]), "m.onnx")


@pytest.mark.parametrize("seed", range(6))
def test_a_model_file_gets_the_scores_of_scikit_learn_and_the_loss_of_pytorch(seed):
    random = np.random.default_rng(seed)
    channels = 1 + seed % 3
    kernel = random.normal(size=(channels, 2)).astype("float32")
    x = random.normal(size=(9, 2, 5, 4)).astype("float32")
    y = random.integers(max(2, channels), size=(9, 5, 4))
    y[random.random(y.shape) < 0.2] = 255
    last = "Identity" if seed < 3 else "Sigmoid" if channels == 1 else "Softmax"
    write_pixel_model(kernel, last, 1)
    write_project(lambda *_: (x, y), model="m.onnx")
    logits = np.einsum("nchw,kc->nkhw", x, kernel)
    logits = np.concatenate([0 * logits, logits], 1) if channels == 1 else logits
    losses = [
        functional.cross_entropy(torch.tensor(own), torch.tensor(mask), ignore_index=255)
        for own, mask in zip(logits[:, None], y[:, None], strict=True)
    ]
    iou = metrics.jaccard_score(y[y != 255], logits.argmax(1)[y != 255], average="macro")
    found = run("check")["sets"]["test"]["model_file"]
    assert found["metric"] == pytest.approx(iou)
    assert found["loss"] == pytest.approx(np.mean(losses), rel=1e-5)


def test_what_does_not_fit_a_segmentation_is_named():
    x, y = np.zeros((4, 2, 5, 4), "float32"), np.arange(80).reshape(4, 5, 4) % 3
    write_pixel_model(np.ones((3, 2), "float32"), "Softmax", 3)
    write_project(lambda *_: (x, y), model="m.onnx")
    assert "does not run over the classes" in run_plainly("check", status=2).stderr
    write_pixel_model(np.ones((2, 2), "float32"), "Softmax", 1)
    assert "ignore: 2}" in run_plainly("check", status=2).stderr
    write_project(lambda *_: (x, y[:, :4]), model="m.onnx", task="segmentation")
    assert "its masks have the shape [4, 4]" in run_plainly("check", status=2).stderr


@pytest.mark.parametrize("task", MODELS)
def test_init_writes_a_small_model_for_each_task(task):
    write_project(MODELS[task][0])
    named = ["--task", task] if task == "forecast" else []
    Path("deepassay.yaml").unlink()
    run("init", "--train", "train.npz", "--test", "test.npz", *named)
    assert run("check")["subject"]["task"] == task


# It keeps each training set that it is given, and answers with the test set's labels, some spoiled.
ORACLE = """
import json, sys, uuid, numpy as np
job = json.load(open(sys.argv[1]))
x, y = np.load(job["train"]["x"][0]), np.load(job["train"]["y"])
np.savez(f"{sys.argv[2]}/{uuid.uuid4()}.npz", x=x, y=y)
for wanted in job["sets"]:
    labels = np.load(wanted["name"] + ".npz")["y"] % 255
    labels[np.random.default_rng(job["seed"]).random(labels.shape) < 0.05] = 0
    np.save(wanted["predictions"], labels)
"""


def edited_training_set(task, operator):
    """Returns the original set and one that the operator made with 50%."""
    kept = Path("kept").resolve()
    kept.mkdir()
    Path("oracle.py").write_text(ORACLE)
    command = [sys.executable, "oracle.py", "{job}", str(kept)]
    write_project(
        MODELS[task][0],
        program={"command": command, "writable": [str(kept)]},
        task=task,
        mutation={"instances": 2, "operators": {operator: [50]}},
    )
    assert run("mutate", "--jobs", 1)["sets"]["test"]["original"]["mean"] > 0.9
    own = np.load("train.npz")
    sets = [dict(np.load(file)) for file in kept.iterdir()]
    return own, next(other for other in sets if not np.array_equal(other["y"], own["y"]))


def test_changing_labels_swaps_the_commonest_label_for_one_that_was_lacking():
    own, edited = edited_training_set("multilabel", "change_label")
    change = edited["y"] - own["y"]
    assert -change[:, 0].sum() == own["y"][:, 0].sum() // 2
    assert change[:, 1:].min() == 0
    is_hit = (change[:, 0] == -1) & ~own["y"].all(1)
    assert np.array_equal(change[:, 1:].sum(1), is_hit)


def test_overlap_adds_masks_whose_largest_object_has_the_next_class():
    own, edited = edited_training_set("segmentation", "make_output_classes_overlap")
    assert np.array_equal(edited["y"][:192], own["y"])
    assert len(edited["y"]) == 192 + 96
    mask_of = {x.tobytes(): y for x, y in zip(own["x"], own["y"], strict=True)}
    sources = np.stack([mask_of[x.tobytes()] for x in edited["x"][192:]])
    assert np.array_equal(edited["y"][192:], np.where(sources == 1, 2, sources))


def test_unbalancing_drops_only_images_with_the_rare_class():
    _, edited = edited_training_set("segmentation", "unbalance_train_data")
    assert np.bincount((edited["y"] == 2).any((1, 2))).tolist() == [128, 32]


def test_a_pytorch_segmentation_scores_as_it_does_alone(preloaded):
    """Its masks are so large that the hook writes only some of their scores."""
    tiles = "16"
    program = {"script": "torch_masks.py", "args": [tiles]}
    mutation = {"instances": 3, "operators": {"change_label": [95]}}
    Path("deepassay.yaml").write_text(json.dumps({"program": program, "mutation": mutation}))
    result = run("mutate", "--jobs", 1)
    subprocess.run([sys.executable, "torch_masks.py", tiles, "own.json"], check=True)
    own = json.loads(Path("own.json").read_text())
    assert list(result["partial_scores"].values()) == pytest.approx(own, abs=0.1)
    assert result["sets"]["test"]["k_score"] == 1
    assert max(file.stat().st_size for file in Path(".deepassay").rglob("*.outcomes")) < 10_000


MASKS = squares(6, 0)[1]
CLASSES = MASKS % 255
HOT = np.eye(3, dtype="float32")[CLASSES]


@pytest.mark.parametrize(
    ("labels", "output", "classes", "is_first", "ignored"),
    [
        (MASKS, (3, 8, 6), MASKS, True, 255),
        (MASKS[..., None].astype("uint8"), (8, 6, 3), MASKS, False, 255),
        (HOT, (8, 6, 3), CLASSES, False, None),
        (np.moveaxis(HOT, -1, 1), (3, 8, 6), CLASSES, True, None),
        (HOT[:, None, ..., 1], (1, 8, 6), CLASSES == 1, False, None),
    ],
)
def test_masks_are_read_in_every_layout_and_written_back(
    labels, output, classes, is_first, ignored
):
    found = find_task({"train": Samples([squares(6, 0)[0]], labels)}, output, {}, None)
    task = Task(**json.loads(json.dumps(asdict(found))))
    assert (task.masks.channels_first, task.masks.ignored) == (is_first, ignored)
    assert np.array_equal(task.targets_of(labels), classes.reshape(6, -1))
    back = task.labels_of(task.targets_of(labels), labels.shape[1:], labels.dtype)
    assert np.array_equal(back, labels)


@pytest.mark.parametrize("no", [0, -1])
def test_several_labels_are_read_and_written_back(no):
    x, y = tagged(30, 0)
    labels = np.where(y, 1, no)
    task = find_task({"train": Samples([x], labels)}, 4, {}, None)
    assert task.name == "multilabel"
    assert np.array_equal(task.targets_of(labels), y)
    assert np.array_equal(task.labels_of(y, [4], labels.dtype), labels)


def test_only_overlapping_windows_are_a_forecast():
    x, y = windows(200, 0)
    order = np.random.default_rng(0).permutation(200)
    ratings = np.random.default_rng(0).integers(1, 6, (200, 2))
    for labels, is_forecast in [
        (y[order], True),
        (y[::2, :, 0], True),
        (y[:, 0], False),
        (ratings, False),
    ]:
        task = find_task({"train": Samples([x], labels)}, labels.shape[1:], {}, None)
        assert (task.name, task.is_forecast) == ("regression", is_forecast)


def test_pictures_as_targets_are_refused():
    x = squares(6, 0)[0]
    with pytest.raises(UnsupportedError, match="nor scores for each pixel"):
        find_task({"train": Samples([x], x)}, x.shape[1:], {}, None)
    with pytest.raises(UnsupportedError, match="generative"):
        find_task({"train": Samples([(x > 0) * 1], (x > 0) * 1)}, x.shape[1:], {}, None)


def test_a_replaced_loss_keeps_the_weights_and_the_ignored_label():
    def replaced(name, output, labels, weights):
        sets = {"train": Samples([np.zeros((len(labels), 1))], labels.numpy())}
        task = find_task(sets, output.shape[1:], {"class_weights": weights}, None)
        session = SimpleNamespace(task=task, surveyed={"training": {"from_logits": True}})
        return other_loss(name, output, labels, session)

    torch.manual_seed(0)
    scores, masks, weights = torch.randn(6, 3, 8, 6), torch.tensor(MASKS), [1.0, 2.0, 5.0]
    expected = functional.cross_entropy(scores, masks, torch.tensor(weights), ignore_index=255)
    assert replaced("categorical_crossentropy", scores, masks, weights).allclose(expected)
    scores, tags = torch.randn(30, 4), torch.tensor(tagged(30, 0)[1])
    expected = functional.binary_cross_entropy_with_logits(scores, tags, pos_weight=torch.tensor(3))
    assert replaced("binary_crossentropy", scores, tags, [1, 3]).allclose(expected)
