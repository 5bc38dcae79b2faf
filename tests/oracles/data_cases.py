"""Writes scikit-learn's metrics to data_cases.json, and files as NumPy saves them to arrays/."""

import json
from pathlib import Path

import numpy as np
from scipy.special import expit, softmax
from sklearn import metrics

RANDOM = np.random.default_rng(11)
ROWS = 40


def classification(name, outputs, labels, threshold=0.5, probabilities=None):
    outputs = outputs.astype("float32")
    scores = outputs if probabilities is None else probabilities
    one_output = outputs.shape[1] == 1
    predicted = (outputs[:, 0] > threshold).astype(int) if one_output else outputs.argmax(1)
    if outputs.shape[1] <= 2:
        auc = metrics.roc_auc_score(labels, scores[:, -1])
    else:
        auc = np.mean([metrics.roc_auc_score(labels == k, scores[:, k]) for k in set(labels)])
    return {
        "name": name,
        "classes": max(2, outputs.shape[1]),
        "threshold": threshold,
        "outputs": outputs.tolist(),
        "targets": labels.tolist(),
        "parameter": 1,
        "metrics": {
            "accuracy": metrics.accuracy_score(labels, predicted),
            "balanced_accuracy": metrics.balanced_accuracy_score(labels, predicted),
            "macro_f1": metrics.f1_score(labels, predicted, average="macro"),
            "recall": metrics.recall_score(labels, predicted, labels=[1], average=None)[0],
            "auc": auc,
            "f1": metrics.f1_score(labels, predicted, labels=[1], average=None)[0],
        },
    }


def regression(width):
    targets = RANDOM.normal(size=(ROWS, width)).astype("float32")
    outputs = (targets + RANDOM.normal(0, 0.5, targets.shape)).astype("float32")
    return {
        "name": f"regression_{width}",
        "classes": 0,
        "threshold": 0.5,
        "outputs": outputs.tolist(),
        "targets": targets.ravel().tolist(),
        "parameter": 0.5,
        "metrics": {
            "mae": metrics.mean_absolute_error(targets, outputs),
            "rmse": metrics.mean_squared_error(targets, outputs) ** 0.5,
            "r2": metrics.r2_score(targets, outputs),
            "within_tolerance": (np.abs(targets - outputs) <= 0.5).all(1).mean(),
        },
    }


def multilabel(name, threshold, decimals):
    """The last label is never true, and few decimals give ties."""
    labels = (RANDOM.random((ROWS, 4)) < [0.5, 0.3, 0.15, 0]).astype(int)
    logits = RANDOM.normal(size=labels.shape) + 2 * labels - 1
    outputs = (expit(logits) if threshold else logits).round(decimals).astype("float32")
    predicted = outputs > threshold
    return {
        "name": name,
        "multilabel": True,
        "classes": 0,
        "threshold": threshold,
        "outputs": outputs.tolist(),
        "targets": labels.ravel().tolist(),
        "parameter": 1,
        "metrics": {
            "accuracy": 1 - metrics.hamming_loss(labels, predicted),
            "exact_match": metrics.accuracy_score(labels, predicted),
            "macro_f1": metrics.f1_score(labels, predicted, average="macro"),
            "micro_f1": metrics.f1_score(labels, predicted, average="micro"),
            "f1": metrics.f1_score(labels[:, 1], predicted[:, 1]),
            "recall": metrics.recall_score(labels[:, 1], predicted[:, 1]),
            "auc": metrics.roc_auc_score(labels[:, :3], outputs[:, :3]),
            "mean_average_precision": metrics.average_precision_score(
                labels[:, :3], outputs[:, :3]
            ),
        },
    }


def segmentation(channels, channels_first):
    """Of four channels, the last is a class that is neither labelled nor predicted."""
    classes = max(2, channels)
    masks = RANDOM.integers(min(classes, 3), size=(5, 2, 3))
    scores = RANDOM.normal(size=(*masks.shape, classes)) + np.eye(classes)[masks]
    scores[..., 3:] = -9
    scores = (np.diff(scores) if channels == 1 else scores).round(2).astype("float32")
    predicted = (scores[..., 0] > 0) * 1 if channels == 1 else scores.argmax(-1)
    masks[RANDOM.random(masks.shape) < 0.2] = 255
    pixels = masks[masks != 255], predicted[masks != 255]
    return {
        "name": f"segmentation_{channels}",
        "masks": {"shape": [2, 3], "classes": classes, "channels_first": channels_first},
        "classes": 0,
        "threshold": 0,
        "outputs": np.moveaxis(scores, -1, 1 if channels_first else -1).reshape(5, -1).tolist(),
        "targets": masks.ravel().tolist(),
        "parameter": 1,
        "metrics": {
            "accuracy": metrics.accuracy_score(*pixels),
            "mean_iou": metrics.jaccard_score(*pixels, average="macro"),
            "mean_dice": metrics.f1_score(*pixels, average="macro"),
            "iou": metrics.jaccard_score(*pixels, average=None)[1],
            "dice": metrics.f1_score(*pixels, average=None)[1],
            "recall": metrics.recall_score(*pixels, average=None)[1],
        },
    }


def forecast():
    targets = RANDOM.normal(size=(8, 3, 2)).astype("float32")
    outputs = (targets + RANDOM.normal(0, 0.5, targets.shape)).astype("float32")
    return {
        "name": "forecast",
        "steps": 3,
        "classes": 0,
        "threshold": 0.5,
        "outputs": outputs.reshape(8, -1).tolist(),
        "targets": targets.ravel().tolist(),
        "parameter": 2,
        "metrics": {
            "rmse": metrics.mean_squared_error(targets.ravel(), outputs.ravel()) ** 0.5,
            "step_mae": metrics.mean_absolute_error(targets[:, 1], outputs[:, 1]),
            "step_rmse": metrics.mean_squared_error(targets[:, 1], outputs[:, 1]) ** 0.5,
        },
    }


def metric_cases():
    labels = RANDOM.choice(3, ROWS, p=[0.6, 0.3, 0.1])
    logits = RANDOM.normal(size=(ROWS, 4)) + np.eye(4)[labels]
    flags = labels % 2
    tied = (RANDOM.random((ROWS, 1)) * 0.7 + flags[:, None] * 0.3).round(1)
    return [
        classification("softmax_with_an_absent_class", softmax(logits, 1), labels),
        classification("logits", logits, labels, probabilities=softmax(logits, 1)),
        classification("two_classes", softmax(logits[:, :2], 1), flags),
        classification("one_sigmoid_with_ties", tied, flags),
        classification("one_logit", logits[:, 1:2], flags, threshold=0),
        regression(1),
        regression(2),
        multilabel("labels_with_ties", 0.5, 1),
        multilabel("labels_as_logits", 0, 3),
        segmentation(1, False),
        segmentation(2, False),
        segmentation(4, True),
        forecast(),
    ]


def write_arrays(folder):
    """Every array holds 0 to 23 in the shape (2, 3, 4), unless its name says otherwise."""
    folder.mkdir(exist_ok=True)
    counting = np.arange(24).reshape(2, 3, 4)
    kinds = ["u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f2", "f4", "f8"]
    arrays = {kind: counting.astype(kind) for kind in kinds}
    arrays |= {f"big_{kind}": counting.astype(">" + kind) for kind in ("i2", "f2", "f8")}
    arrays["fortran"] = np.asfortranarray(counting.astype("f4"))
    np.savez_compressed(folder / "counting.npz", **arrays)
    with (folder / "version_2.npy").open("wb") as file:
        np.lib.format.write_array(file, counting, version=(2, 0))
    np.savez(
        folder / "unusual.npz",
        flags=np.array([True, False]),
        halves=np.array([-1.5, 2.0**-24, 65504], "f2"),
        objects=np.array([{}], object),
        words=np.array(["a"]),
        records=np.zeros(1, "i4,f4"),
    )


if __name__ == "__main__":
    lines = ",\n".join(json.dumps(case, separators=(",", ":")) for case in metric_cases())
    Path(__file__).with_suffix(".json").write_text(f"[\n{lines}\n]\n")
    write_arrays(Path(__file__).parent / "arrays")
