"""Writes scikit-learn's metrics to data_cases.json, and files as NumPy saves them to arrays/."""

import json
from pathlib import Path

import numpy as np
from scipy.special import softmax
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
