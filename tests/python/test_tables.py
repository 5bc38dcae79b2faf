"""scikit-learn on tables and texts: the program gets numbers, and the estimator its own input."""

import datetime
import json
from pathlib import Path

import deepassay
import numpy as np
import pandas as pd
import pytest
from campaigns import mutate_with, run
from deepassay.hook.tables import Coding, ExactRows
from deepassay.model_file import UnsupportedError
from scipy import sparse
from sklearn import metrics

from scripts import sklearn_tables

pytestmark = pytest.mark.usefixtures("preloaded")

MOMENTS = pd.to_datetime(["2021-03-04 05:06:07.089", None, "1969-12-31 00:00:00.000"])
FRAME = pd.DataFrame(
    {
        "single": np.array([0.1, np.nan, 3], "f4"),
        "id": [2**40 + 1, 2, 3],
        "count": pd.array([1, None, 3], "Int64"),
        "flag": [True, False, True],
        "maybe": pd.array([True, None, False], "boolean"),
        "word": ["b", None, "(missing)"],
        "mixed": np.array(["a", 1, np.nan], object),
        "nothing": pd.Series([None, "a", np.nan], dtype=object),
        "level": pd.Categorical(["low", "high", None], ["low", "high"], ordered=True),
        "bin": pd.cut([1, 5, 9], 2),
        "moment": MOMENTS,
        "local": MOMENTS.tz_localize("Europe/Rome"),
        "wait": pd.to_timedelta([1, None, 3], "h"),
        "day": [datetime.date(2020, 1, day) for day in (3, 1, 2)],
        "tags": [["a"], [], ["a", "b"]],
        7: [np.nan] * 3,
    }
)


def round_trip(values):
    coding = Coding.of([values])
    x = coding.encode(values)
    assert np.isfinite(x).all()
    # A job reads the columns from the survey's JSON.
    return Coding(json.loads(json.dumps(coding.columns))).decode(x, values)


def test_a_frame_comes_back_with_its_values_and_types():
    back = round_trip(FRAME)
    pd.testing.assert_frame_equal(back, FRAME, check_exact=True)
    assert back["nothing"][0] is None
    pd.testing.assert_series_equal(round_trip(FRAME["word"]), FRAME["word"])


@pytest.mark.parametrize(
    "values",
    [
        ["one text", "", "ein anderer\nTëxt"],
        [{"city": "Rome", "size": 2}, {"city": "Oslo"}],
        [["a", 1.5], ["b", 2.0]],
        np.array(["a", "bb"]),
        np.array([["a", 1], ["b", 2]], object),
        np.array([[1, np.nan], [2, 3]], "f4"),
    ],
)
def test_lists_and_arrays_come_back(values):
    back = round_trip(values)
    assert type(back) is type(values)
    assert getattr(back, "dtype", None) == getattr(values, "dtype", None)
    np.testing.assert_equal(back, values)


def test_a_sparse_matrix_stays_sparse():
    values = sparse.csr_matrix(np.eye(3))
    assert (round_trip(values) != values).nnz == 0


def test_a_test_set_may_have_new_categories_and_another_order_of_columns():
    train = pd.DataFrame({"level": pd.Categorical(["a", "b"]), "size": [1, 2]})
    test = pd.DataFrame({"size": [np.nan], "level": pd.Categorical(["c"])})
    coding = Coding.of([train, test])
    assert [column["name"] for column in coding.columns] == ["level", "size", "size is missing"]
    back = coding.decode(coding.encode(test), train)
    assert back["level"].tolist() == ["c"]
    assert back["size"].isna().all()


def test_rows_that_passed_through_single_precision_are_restored():
    x = Coding.of([FRAME]).encode(FRAME)
    assert not np.array_equal(x, x.astype("f4"))
    np.testing.assert_array_equal(ExactRows([x]).restore(x.astype("f4")), x)


@pytest.mark.parametrize(
    ("values", "message"),
    [([1, np.inf], "'odd' has infinite values"), ([{1}, {2}], "'odd' has values of the type set")],
)
def test_a_column_that_cannot_be_recorded_is_named(values, message):
    with pytest.raises(UnsupportedError, match=message):
        Coding.of([pd.DataFrame({"odd": values})])


def init(way):
    return deepassay.run("init", from_script="sklearn_tables.py", script_arguments=[way])


@pytest.mark.usefixtures("folder")
@pytest.mark.parametrize("way", ["texts", "search"])
def test_a_training_scores_as_the_script_does(way):
    init(way)
    own = metrics.accuracy_score(*sklearn_tables.main(way))
    assert run("train")["mean"]["metric"] == pytest.approx(own)


@pytest.mark.usefixtures("folder")
def test_a_pipeline_on_a_frame_is_mutated_and_mapped():
    assert init("table")["rows"] == {"train": 300, "test": 100}
    original, mutants = mutate_with({"change_label": [90], "add_noise": [100]})
    assert original == pytest.approx([metrics.accuracy_score(*sklearn_tables.main("table"))] * 2)
    assert max(mutants["change_label"]) < original[0] - 0.1
    # Noise on a category would have made the encoder fail.
    assert len(mutants["add_noise"]) == 2
    assert "plan" in json.dumps(run("map"))


@pytest.mark.usefixtures("folder")
def test_the_test_labels_are_those_that_a_metric_gets():
    Path("train.py").write_text("""
import pickle
from sklearn import linear_model, metrics, model_selection
from sklearn_tables import customers, pipeline
table, labels = customers()
table["label"] = labels
model = pipeline(linear_model.RidgeClassifier())
model = model_selection.GridSearchCV(model, {}, scoring="accuracy", cv=2)
pickle.dumps(model.fit(table[:330].drop(columns="label"), table[:330].label))
metrics.accuracy_score(table[330:].label, model.predict(table[330:].drop(columns="label")))
""")
    assert run("init", "--from-script", "train.py")["rows"] == {"train": 330, "test": 70}


@pytest.mark.usefixtures("folder")
def test_several_labels_are_scored_by_their_macro_f1():
    init("several_labels")
    own = metrics.f1_score(*sklearn_tables.main("several_labels"), average="macro")
    assert run("train")["mean"]["metric"] == pytest.approx(own, abs=1e-6)


@pytest.mark.usefixtures("folder")
def test_a_script_that_only_cross_validates_gets_a_hold_out():
    assert init("cross_validated")["rows"] == {"train": 320, "test": 80}
    own = sklearn_tables.main("cross_validated")
    assert run("train")["mean"]["metric"] == pytest.approx(own, abs=0.1)
