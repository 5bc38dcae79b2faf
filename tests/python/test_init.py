"""`init` fits labels and layouts to a model file, and leaves a way forward where it cannot."""

import pickle
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
from campaigns import run
from data_files import save_linear_model, write_data_project
from sklearn.linear_model import LogisticRegression

RANDOM = np.random.default_rng(0)
SHAPE = (4, 5, 3)
Y = np.arange(90) % 3
CENTRES = RANDOM.normal(size=(3, *SHAPE))
X = (CENTRES[Y] + RANDOM.normal(0, 2, (90, *SHAPE))).astype("f")
WEIGHTS = CENTRES.reshape(3, -1).T
ACCURACY = np.mean((X[60:].reshape(30, -1) @ WEIGHTS).argmax(1) == Y[60:])
SETS = ("--train", "train.npz", "--test", "test.npz")


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save_sets(x, y):
    np.savez("train.npz", x=x[:60], y=y[:60])
    np.savez("test.npz", x=x[60:], y=y[60:])


def score_of_file(*words):
    return run("check", *words)["sets"]["test"]["model_file"]["metric"]


@pytest.mark.parametrize(
    "labels", [[1, 2, 3], [-1, 0, 1], [3, 10, 200], ["ant", "bee", "öx"], [b"a", b"bb", b"c"]]
)
def test_labels_map_onto_the_outputs_in_rising_order(labels):
    save_linear_model(WEIGHTS, SHAPE)
    save_sets(X, np.array(labels)[Y])
    run("init", "model.onnx", *SETS)
    assert score_of_file() == pytest.approx(ACCURACY)


def test_words_are_read_from_hdf5_and_from_a_file_of_their_own():
    save_linear_model(WEIGHTS, SHAPE)
    words = np.array(["ant", "bee", "cat"])[Y]
    with h5py.File("train.h5", "w") as file:
        file["x"], file["y"] = X[:60], words[:60].tolist()
    np.save("x.npy", X[60:])
    np.save("y.npy", words[60:])
    write_data_project("train.h5", {"x": "x.npy", "y": "y.npy"}, model="model.onnx")
    assert score_of_file() == pytest.approx(ACCURACY)


@pytest.mark.parametrize("model_has_channels_first", [False, True])
def test_channels_move_to_where_the_model_has_them(model_has_channels_first):
    first = X.transpose(0, 3, 1, 2)
    if model_has_channels_first:
        save_linear_model(CENTRES.transpose(0, 3, 1, 2).reshape(3, -1).T, first.shape[1:])
    else:
        save_linear_model(WEIGHTS, SHAPE)
    save_sets(X if model_has_channels_first else first, Y)
    write_data_project("train.npz", "test.npz", model="model.onnx")
    assert score_of_file() == pytest.approx(ACCURACY)
    run("init", "model.onnx", *SETS, "--force")
    assert score_of_file() == pytest.approx(ACCURACY)


def test_flags_set_the_keys_that_a_refusal_names():
    columns = {"a": X[:, 0, 0, 0], "note": [f"note {row}" for row in range(90)], "y": Y}
    pd.DataFrame(columns | {"zip": Y * 1000}).to_csv("t.csv", index=False)
    table = ("--train", "t.csv", "--label", "y")
    assert "--drop" in run("init", *table, status=2)["error"]
    run("init", *table, "--drop", "note", "--categories", "zip", "--data-key", "take=60")
    result = run("check")
    assert result["model"]["inputs"][0]["shape"] == [4]
    assert sum(one["rows"] for one in result["sets"].values()) == 60


def test_a_draft_is_left_to_finish_and_an_edited_one_is_kept():
    save_linear_model(WEIGHTS, SHAPE)
    save_sets(np.concatenate([X, X], 1).reshape(90, -1)[:, :61], Y)
    assert "deepassay.draft.yaml" in run("init", "model.onnx", *SETS, status=2)["error"]
    assert not Path("deepassay.yaml").exists()
    draft = Path("deepassay.draft.yaml")
    edited = draft.read_text() + "# mine\n"
    draft.write_text(edited)
    assert "deepassay.draft-2.yaml" in run("init", "model.onnx", *SETS, status=2)["error"]
    assert draft.read_text() == edited
    save_sets(X, Y)
    assert score_of_file("--project", draft) == pytest.approx(ACCURACY)


def test_advice_fits_what_a_pickle_holds():
    Path("model.pkl").write_bytes(pickle.dumps(LogisticRegression()))
    message = run("check", "model.pkl", status=2)["error"]
    assert "skl2onnx" in message
    assert "keras" not in message.lower()


@pytest.mark.parametrize("axes", [(0, 1, 2, 3), (0, 3, 1, 2)])
def test_flat_rows_of_colour_images_get_the_layout_that_scores_best(axes):
    save_linear_model(WEIGHTS, SHAPE)
    save_sets(X.transpose(axes).reshape(len(X), -1), Y)
    run("init", "model.onnx", *SETS)
    assert score_of_file() == pytest.approx(ACCURACY)


PEOPLE = pd.DataFrame(
    {
        "region": RANDOM.choice(["west", "east", "north"], 200),
        "member": RANDOM.choice(["No", "Yes"], 200),
        "age": RANDOM.normal(size=200).round(3),
    }
)
REGIONS = pd.CategoricalDtype(["west", "east", "north"])
AS_ID = {"member": PEOPLE.member == "Yes"}


@pytest.mark.parametrize(
    ("features", "flags"),
    [
        (pd.get_dummies(PEOPLE, drop_first=True), ()),
        (pd.get_dummies(PEOPLE.assign(**AS_ID)), ()),
        (PEOPLE.assign(region=PEOPLE.region.factorize(sort=True)[0], **AS_ID), ()),
        (
            pd.get_dummies(PEOPLE.astype({"region": REGIONS})),
            ("--data-key", "order={region: [west, east, north]}"),
        ),
    ],
)
def test_categories_are_encoded_as_the_model_has_them(features, flags):
    x = features.to_numpy("f")
    weights = np.random.default_rng(1).normal(size=(x.shape[1], 3))
    save_linear_model(weights, [x.shape[1]])
    table = PEOPLE.assign(target=(x @ weights).argmax(1))
    table[:150].to_csv("train.csv", index=False)
    table[150:].to_csv("test.csv", index=False)
    files = ("--train", "train.csv", "--test", "test.csv", "--label", "target")
    run("init", "model.onnx", *files, *flags)
    assert score_of_file() == 1
