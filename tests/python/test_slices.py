"""Weak slices and doubtful labels, against pandas on the same table."""

import json
import subprocess
from pathlib import Path

import deepassay
import numpy as np
import pandas as pd
import pytest
from scipy import stats

ODD_NAME = 'size "<b>", cm'


def run_map(*words):
    done = subprocess.run(
        [deepassay.find_program(), "map", "--json", *words], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def customers(rows, seed):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "a": random.normal(size=rows).round(3),
            "b": random.normal(size=rows).round(3),
            "age": random.integers(18, 80, rows),
            "region": random.choice(["north", "=south", "east", "west"], rows),
            ODD_NAME: random.uniform(0, 2, rows).round(4),
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(0, 366, rows), "D"),
            "income": np.where(random.random(rows) < 0.06, np.nan, random.integers(1, 99, rows)),
            "name": [f"person {seed}-{row}" for row in range(rows)],
        }
    )
    table["churn"] = np.where(table["a"] + table["b"] > 0, "yes", "no")
    return table


def flip(table, rows):
    table.loc[rows, "churn"] = table.loc[rows, "churn"].map({"yes": "no", "no": "yes"})


def write_project(train, test, **saving):
    train.to_csv("train.csv", index=False, **saving)
    test.to_csv("test.csv", index=False, **saving)
    project = {
        "model": {"layers": [{"dense": {"units": 2, "activation": "softmax"}}]},
        "data": {
            "train": {"path": "train.csv", "label": "churn", "columns": ["a", "b"]},
            "test": "test.csv",
        },
        "training": {"epochs": 15, "optimizer": "adam", "learning_rate": 0.05},
    }
    Path("deepassay.yaml").write_text(json.dumps(project))


PLANTS = {
    "a pair": lambda df: (df["age"] >= 60) & (df["region"] == "=south"),
    "a range": lambda df: df[ODD_NAME].between(1.2, 1.35),
    "dates": lambda df: df["day"] >= "2024-12-01",
    "missing values": lambda df: df["income"].isna(),
}


@pytest.mark.parametrize("plant", PLANTS)
def test_a_slice_of_unread_columns_is_found_and_its_filter_selects_its_rows(
    plant, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    train, df = customers(1000, 0), customers(4000, 1)
    planted = PLANTS[plant](df)
    flip(df, planted & (np.random.default_rng(2).random(len(df)) < 0.4))
    write_project(train[~PLANTS[plant](train)], df)
    result = run_map("--instances", "3")
    found = result["slices"][0]
    selected = df.index.isin(eval(found["pandas_filter"]).index)
    assert (selected & planted).sum() > 0.9 * (selected | planted).sum()
    rows = pd.read_csv(found["rows_file"])
    assert sorted(rows["row"]) == list(df.index[selected])
    assert list(rows["line"]) == list(rows["row"] + 2)
    assert (found["inputs"], found["failures"]) == (len(rows), rows["fails"].sum())
    failures = round((1 - result["score"]) * len(df))
    assert found["rate_elsewhere"] == pytest.approx(
        (failures - found["failures"]) / (len(df) - len(rows))
    )
    assert stats.hypergeom.sf(found["failures"] - 1, len(df), failures, len(rows)) < 1e-20
    assert (found["weak_in"], found["other_trainings"]) == (2, 2)
    assert found["training"] is None if plant == "dates" else found["training"]["thin"]
    page = Path("deepassay-out/map.html").read_text()
    assert "<b>" not in page
    assert "person 1-" not in page


def test_a_table_from_a_european_spreadsheet_gives_the_same_slices(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    train, test = customers(500, 0), customers(2000, 1)
    flip(test, PLANTS["a range"](test))
    found = []
    for saving in ({}, {"sep": ";", "decimal": ",", "encoding": "utf-8-sig"}):
        write_project(train, test, **saving)
        found.append(run_map()["slices"])
    assert found[0] == found[1] != []


@pytest.mark.parametrize("saving", [{"na_rep": "?"}, {"date_format": "%d.%m.%Y"}])
def test_a_filter_works_on_what_pandas_makes_of_the_file(saving, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    test = customers(2000, 1)
    planted = PLANTS["missing values" if "na_rep" in saving else "dates"](test)
    flip(test, planted)
    write_project(customers(500, 0), test, **saving)
    selected = eval(
        run_map()["slices"][0]["pandas_filter"], {"df": pd.read_csv("test.csv"), "pd": pd}
    )
    assert len(set(selected.index) ^ set(test.index[planted])) < 0.1 * planted.sum()


SCRIPT = """
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler

df = pd.read_csv("all.csv")
x = StandardScaler().fit_transform(df[["a", "b"]])
x_train, x_test, y_train, y_test = train_test_split(x, df.churn, test_size=0.5, random_state=1)
print(LogisticRegression().fit(x_train, y_train).score(x_test, y_test))
"""


def test_a_scripts_shuffled_rows_are_traced_to_the_columns_that_it_left_out(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    df = customers(3000, 0)
    df["vip"] = np.random.default_rng(1).random(len(df)) < 0.1
    flip(df, df["vip"] & (df.index % 2 == 0))
    df.to_csv("all.csv", index=False)
    Path("train.py").write_text(SCRIPT)
    Path("deepassay.yaml").write_text("program: {script: train.py}")
    found = run_map()["slices"][0]
    rows = pd.read_csv(found["rows_file"])
    assert list(eval(found["pandas_filter"]).index) == list(df.index[df["vip"]])
    assert df["vip"][rows["index"]].all()
    assert list(df["churn"][rows["index"]]) == list(rows["label"])


def test_changed_labels_come_first_and_a_reviewed_table_is_kept(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    train, test = customers(1000, 0), customers(2000, 1)
    write_project(train, test)
    assert run_map()["label_review"] is None
    assert run_map("--instances", "3")["doubtful_labels"] == []
    changed = test.index[(test["a"] + test["b"]).abs() > 1][:40]
    flip(test, changed)
    write_project(train, test)
    result = run_map()
    assert result["instances_trained"] == 0
    assert sorted(one["row"] for one in result["doubtful_labels"]) == list(changed)
    review = result["label_review"]
    assert review["metric_if_changed"] == pytest.approx(review["metric"] + 40 / 2000)
    table = pd.read_csv(review["file"])
    assert list(table["label"]) == list(test["churn"][table["row"]])
    assert (table["label"] != table["suggested"]).all()
    table.assign(verdict="wrong").to_csv(review["file"])
    assert run_map()["label_review"]["file"].endswith("doubtful-labels-again.csv")
    assert "verdict" in Path(review["file"]).read_text()
