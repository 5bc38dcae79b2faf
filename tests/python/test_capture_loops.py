"""Transforms and habits of PyTorch loops that the engine repeats.

`init` takes the engine only if it gives the script's own images for the same crops and flips, and
the script's own learning rates for the same monitored values. So each route "engine" here is a
comparison with torchvision and with PyTorch's scheduler.
"""

import json

import deepassay
import numpy as np
import pytest
from test_capture import assert_checked, capture, survey

pytestmark = pytest.mark.usefixtures("preloaded")


def captured():
    return json.loads((survey() / "description.json").read_text())["capture"]


def test_padded_crops_accumulation_and_a_plateau(folder):
    result, training = capture("torch_captured.py", "classic", "accumulate", "plateau")
    assert_checked(result)
    crop, flip = captured()["augment"]["steps"]
    assert crop["random_crop"]["padding"] == [3, 1, 3, 1]
    fill = (np.array([255, 0, 90]) / 255 - [0.5, 0.4, 0.45]) / [0.2, 0.25, 0.3]
    assert crop["random_crop"]["fill"] == pytest.approx(fill, abs=1e-5)
    assert flip == {"horizontal_flip": {"probability": 0.5}}
    assert training["accumulate"] == {"batches": 3, "remainder": "drop"}
    assert training["loss_weight"] == 3
    plateau = training["reduce_on_plateau"]
    assert (plateau["monitor"], plateau["min_delta"]) == ("val_accuracy", pytest.approx(0.15))
    assert captured()["plateau"][-1][1] < 1

    # The check is made again on a record in which torchvision's crop lay one row further down.
    record = next(survey().glob("engine-*.json"))
    description = json.loads((record.parent / "description.json").read_text())
    description["capture"]["augmented"]["draws"][-1][0]["top"] += 1
    description["capture"]["plateau"][0][1] = 0.5
    (record.parent / "description.json").write_text(json.dumps(description))
    record.unlink()
    images, rates = capture("torch_captured.py", "classic", "accumulate", "plateau")[0][
        "not_carried_over"
    ]
    assert "images differ" in images
    assert "ReduceLROnPlateau" in rates


def test_resized_crops_of_any_size_and_the_best_weights(folder):
    result, training = capture("torch_captured.py", "resized", "by_accuracy")
    assert_checked(result)
    steps = [next(iter(step)) for step in captured()["augment"]["steps"]]
    assert steps == [
        "originals",
        "random_resized_crop",
        "random_crop",
        "vertical_flip",
        "center_crop",
    ]
    assert training["keep_best"] == {"monitor": "val_accuracy", "ties": "last"}
    assert len(np.load(survey() / f"{training['validation_data']}.y.npy")) == 90
    assert deepassay.run("train")["mean"]["metric"] > 0.6


def test_a_rare_random_change_is_no_known_augmentation(folder):
    result, _ = capture("torch_captured.py", "sometimes")
    (obstacle,) = result["not_carried_over"]
    assert "random changes other than torchvision's crops and flips" in obstacle


def test_weights_chosen_by_another_measure_fall_back(folder):
    result, _ = capture("torch_captured.py", "by_worst_recall")
    (obstacle,) = result["not_carried_over"]
    assert "its best by a value other than the plain loss or the accuracy" in obstacle


def test_lightning_with_its_callbacks(folder):
    result, training = capture("lightning_callbacks.py")
    assert_checked(result)
    assert training["epochs"] == 30
    assert training["accumulate"] == {"batches": 2, "remainder": "update"}
    assert training["early_stopping"] == {"monitor": "val_loss", "patience": 2, "min_delta": 0.02}
    assert training["keep_best"] == {"monitor": "val_accuracy"}
    assert training["reduce_on_plateau"]["threshold_mode"] == "rel"


@pytest.mark.parametrize("classes", [2, 3, 10])
def test_made_up_answers_set_the_measures_apart(classes):
    from deepassay.hook.pytorch.capture.rankings import made_up_answers
    from scipy.special import softmax
    from sklearn import metrics

    y = np.random.default_rng(0).integers(0, classes, 120)
    answers = made_up_answers("classification", y, classes, {"from_logits": True})
    losses = [metrics.log_loss(y, softmax(own, 1)) for own in answers]
    accuracies = [metrics.accuracy_score(y, own.argmax(1)) for own in answers]
    f1_scores = [metrics.f1_score(y, own.argmax(1), average="macro") for own in answers]
    assert (np.argmin(losses), np.argmax(accuracies), np.argmax(f1_scores)) == (0, 1, 2)
