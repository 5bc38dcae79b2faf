"""With many classes the store keeps no outputs, and the results still follow from them."""

from pathlib import Path

import numpy as np
import pytest
from campaigns import findings, run
from data_files import write_data_project
from model_files import outputs_of
from sklearn import metrics


def write_project(classes, **sections):
    random = np.random.default_rng(0)
    centres = random.normal(size=(classes, 8))
    for name in ("train", "test"):
        y = np.arange(3000) % classes
        np.savez(name, x=(centres[y] + random.normal(0, 0.5, (3000, 8))).astype("f"), y=y)
    model = {"layers": [{"dense": {"units": classes, "activation": "softmax"}}]}
    training = {"epochs": 2, "learning_rate": 0.05}
    write_data_project("train.npz", "test.npz", model=model, training=training, **sections)


def test_the_store_does_not_grow_with_the_classes(tmp_path_factory, monkeypatch):
    def stored_bytes(classes):
        monkeypatch.chdir(tmp_path_factory.mktemp("classes"))
        write_project(classes)
        run("train", "--instances", 1)
        return sum(file.stat().st_size for file in Path(".deepassay").rglob("*.outcomes"))

    assert 0 < stored_bytes(300) < 1.1 * stored_bytes(30)


def test_a_campaign_repeats_from_the_store_and_auc_is_still_exact(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    mutation = {"instances": 4, "operators": {"change_label": [90]}}
    write_project(30, mutation=mutation)
    first = run("mutate")
    write_project(30, metric="auc")
    auc = run("train", "--instances", 1, "--save", "model.json")["mean"]["metric"]
    test = np.load("test.npz")
    theirs = metrics.roc_auc_score(
        test["y"], outputs_of("model.json", test["x"]), multi_class="ovr"
    )
    assert auc == pytest.approx(theirs, abs=1e-6)
    write_project(30, mutation=mutation)
    again = run("mutate")
    assert again["instances_trained"] == 0
    assert findings(again) == findings(first)
