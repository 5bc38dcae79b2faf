"""A table gives the numbers that pandas has in it, in whichever format it was saved."""

import json
import zipfile
from pathlib import Path

import datasets
import numpy as np
import pandas as pd
import pytest
import scipy.io
from campaigns import run
from data_files import as_read, refusal, save_linear_model, write_data_project
from PIL import Image

RANDOM = np.random.default_rng(0)
ROWS = 30
TABLE = pd.DataFrame(
    {
        "amount": RANDOM.normal(size=ROWS).round(6),
        'count, "it\'s"': RANDOM.integers(-9, 9, ROWS),
        "member": RANDOM.random(ROWS) < 0.5,
        "since": pd.date_range("2024-01-01", periods=ROWS),
        "region": np.resize(["EU", "NA", "SA"], ROWS),
        "target": np.resize(["None", "Severe"], ROWS),
    }
)
FEATURES = pd.get_dummies(TABLE.drop(columns=["since", "target"])).to_numpy("f")
DATES = {"orient": "records", "date_format": "iso"}
SAVINGS = {
    "t.csv": lambda table, path: table.to_csv(path, index=False),
    "t.csv.zip": lambda table, path: table.to_csv(path, index=False),
    "t.parquet": lambda table, path: table.to_parquet(path),
    "zstd.bin": lambda table, path: table.to_parquet(path, compression="zstd", row_group_size=7),
    "it's [a]*.parquet": lambda table, path: table.set_axis(table.index * 3 % 31).to_parquet(path),
    "types.parquet": lambda table, path: (
        table.convert_dtypes().astype({"region": "category"}).to_parquet(path)
    ),
    "t.jsonl": lambda table, path: table.to_json(path, lines=True, **DATES),
    "t.jsonl.gz": lambda table, path: table.to_json(path, lines=True, **DATES),
    "list.json": lambda table, path: table.to_json(path, indent=2, **DATES),
}


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def source(path, **keys):
    return {"path": path, "label": "target"} | keys


def write_csv(*lines, path="t.csv"):
    Path(path).write_text("\n".join(lines) + "\n")
    return source(path)


@pytest.mark.parametrize("name", SAVINGS)
def test_every_format_gives_the_same_numbers(name):
    SAVINGS[name](TABLE, name)
    TABLE[TABLE.columns[::-1]].to_csv("test.csv", index=False)
    read = as_read(source(name), source("test.csv"))
    np.testing.assert_array_equal(read["train"], FEATURES)
    np.testing.assert_array_equal(read["test"], FEATURES)
    np.testing.assert_array_equal(read["y"], TABLE["target"] == "Severe")


def test_parts_are_joined_by_name_and_a_list_of_numbers_becomes_columns():
    vectors = RANDOM.normal(size=(ROWS, 3)).astype("f")
    table = pd.DataFrame({"vector": list(vectors), "target": np.arange(ROWS) % 2})
    table[:10].to_parquet("a.parquet", index=False)
    table[10:][["target", "vector"]].to_parquet("b.parquet", index=False)
    np.testing.assert_array_equal(as_read(source(["a.parquet", "b.parquet"]))["train"], vectors)


def test_a_hugging_face_repository_of_images_is_read_with_its_class_names():
    pixels = RANDOM.integers(0, 256, (12, 8, 8, 3), dtype=np.uint8)
    kinds = {"image": datasets.Image(), "label": datasets.ClassLabel(names=["zebra", "ant"])}
    columns = {"image": [Image.fromarray(one) for one in pixels], "label": [0, 1] * 6}
    whole = datasets.Dataset.from_dict(columns, datasets.Features(kinds))
    for name, start in (("train-00000-of-00002", 0), ("train-00001-of-00002", 4), ("test-0", 8)):
        whole.select(range(start, start + 4)).to_parquet(f"hub/data/{name}.parquet")
    run("init", "--train", "hub", "--label", "label")
    assert run("check")["classes"] == ["zebra", "ant"]
    read = as_read(source("hub", label="label"))
    np.testing.assert_array_equal(read["train"], pixels[:8])
    np.testing.assert_array_equal(read["test"], pixels[8:])


def test_a_wide_parquet_file_keeps_each_row_together():
    values = np.random.default_rng(0).integers(0, 1000, (4, 3100))
    table = pd.DataFrame(values).add_prefix("gene").assign(target=[0, 1, 1, 0])
    table.to_parquet("t.parquet")
    read = as_read(source("t.parquet"))
    np.testing.assert_array_equal(read["train"], values)
    assert read["y"].ravel().tolist() == [0, 1, 1, 0]


@pytest.mark.parametrize("name", ["t.parquet", "t.jsonl"])
def test_nested_lists_become_a_flat_row(name):
    images = RANDOM.integers(0, 256, (4, 2, 5, 3))
    SAVINGS[name](pd.DataFrame({"image": images.tolist(), "target": [0, 1, 0, 1]}), name)
    np.testing.assert_array_equal(as_read(source(name))["train"], images.reshape(4, -1))


def test_a_null_in_a_list_or_in_its_place_is_missing():
    lists = [[1.0, 10.0], [None, 30.0], None, [3.0, 20.0]]
    pd.DataFrame({"vector": lists, "target": [0, 1, 0, 1]}).to_parquet("t.parquet")
    read = as_read(source("t.parquet", missing="mean"))["train"]
    assert read.tolist() == [[1, 10], [2, 30], [2, 20], [3, 20]]


def test_texts_keep_their_quotes_and_line_breaks():
    texts = ['"good", he said', "bad\nbad", "NA", "good, bad"]
    pd.DataFrame({"text": texts, "target": [0, 1, 0, 1]}).to_parquet("t.parquet")
    Path("words.txt").write_text("[PAD]\n[UNK]\ngood\nbad\n")
    steps = [{"tokenize": {"length": 3, "vocabulary": "words.txt"}}]
    ids = as_read(source("t.parquet", text="text"), preprocess=steps)["train"]
    np.testing.assert_array_equal(ids, [[2, 1, 1], [3, 3, 0], [1, 0, 0], [2, 3, 0]])


def test_a_null_is_a_missing_value_with_its_row():
    rows = [{"a": 1, "target": 0}, {"a": None, "target": 1}, {"target": 0}, {"a": 3, "target": 1}]
    Path("t.jsonl").write_text("\n".join(map(json.dumps, rows)))
    assert "row 2, column 'a': the value is missing" in refusal(source("t.jsonl"))
    assert as_read(source("t.jsonl", missing="mean"))["train"].ravel().tolist() == [1, 2, 2, 3]


def test_whole_numbers_are_one_category_with_or_without_a_point():
    train = write_csv("c,target", "1,0", "1.0,1", "2,0", "1.10,1", "1.1,0")
    test = write_csv("c,target", "2.00,0", "1,1", path="test.csv")
    read = as_read(train | {"categories": "c"}, test | {"categories": "c"})
    assert read["train"].argmax(1).tolist() == [0, 0, 3, 2, 1]
    assert read["test"].argmax(1).tolist() == [3, 0]


def test_na_is_missing_among_words_unless_the_project_says_otherwise():
    table = write_csv("alley,target", "Gravel,0", "NA,1", "Paved,0")
    assert "missing_values: []" in refusal(table)
    np.testing.assert_array_equal(as_read(table | {"missing_values": []})["train"], np.eye(3))


@pytest.mark.parametrize(
    "cells",
    [
        ("1,234.5", "12,345,678", "7"),
        ("1.234,5", "12.345.678", "7"),
        ("1 234,5", "12 345 678", "7"),
        ("1'234.5", "12'345'678", "7"),
    ],
)
def test_grouped_thousands_are_read(cells):
    table = write_csv("n;target", *(f"{cell};{row % 2}" for row, cell in enumerate(cells)))
    assert as_read(table)["train"].ravel().tolist() == [1234.5, 12_345_678, 7]


def test_a_comma_that_could_group_or_be_decimal_is_asked_about():
    table = write_csv("n;target", "1,234;0", "5,678;1")
    assert "decimal" in refusal(table)
    assert as_read(table | {"decimal": "."})["train"].ravel().tolist() == [1234, 5678]


@pytest.mark.parametrize(
    "lines",
    [
        ["other,n,target", '"1,2",3.142,0', '"4,5",2.718,1'],
        ["other;n;target", "2.1;1,250;0", "2.2;3,500;1"],
        ["other;n;target", "1,2;3.142;0", "4,5,6;2.718;1"],
    ],
)
def test_a_column_of_lists_or_versions_does_not_settle_what_groups_thousands(lines):
    assert "may be a decimal" in refusal(write_csv(*lines) | {"drop": ["other"]})


@pytest.mark.parametrize(
    "lines",
    [
        ["rate,n,target", '0.5,"1,250",0', '0.25,"3,500",1'],
        ["rate;n;target", "0,5;1.250;0", "0,25;3.500;1"],
    ],
)
def test_a_column_of_decimals_settles_it_in_a_usual_file(lines):
    assert as_read(write_csv(*lines))["train"].tolist() == [[0.5, 1250], [0.25, 3500]]


@pytest.mark.parametrize(
    ("names", "rows"),
    [
        (["train-0", "train-1", "unsupervised-0"], 2),
        (["mnist_train", "mnist_test"], 1),
        (["january", "february"], 2),
    ],
)
def test_a_folder_gives_a_set_only_its_own_parts(names, rows):
    Path("parts").mkdir()
    for name in names:
        TABLE.to_parquet(f"parts/{name}.parquet")
    TABLE.to_parquet("test.parquet")
    write_data_project(source("parts"), source("test.parquet"))
    assert run("check")["sets"]["train"]["rows"] == rows * ROWS


def test_a_test_table_alone_may_have_words_for_labels():
    save_linear_model(np.eye(3), [3])
    lines = ["a,b,c,target", "9,0,0,fox", "0,9,0,cat", "0,0,9,dog"]

    def check(lines, status=0, **sections):
        data = {"test": write_csv(*lines)}
        write_data_project(None, model="model.onnx", data=data, **sections)
        return run("check", status=status)

    assert "name 2 of the model's 3 classes" in check(lines[:3], status=2)["error"]
    for rows in (lines, lines[:3]):
        result = check(rows, classes=["fox", "cat", "dog"])
        assert result["sets"]["test"]["model_file"]["metric"] == 1


def test_other_formats_are_refused_by_name():
    scipy.io.savemat("t.mat", {"x": FEATURES})
    TABLE.to_feather("t.feather")
    TABLE.to_json("columns.json", date_format="iso")
    with zipfile.ZipFile("t.xlsx", "w") as workbook:
        workbook.writestr("xl/workbook.xml", "<workbook/>")
    names = {"t.mat": "MATLAB", "t.feather": "Feather", "t.xlsx": "Excel", "columns.json": "orient"}
    for path, name in names.items():
        assert name in refusal(source(path))


@pytest.mark.parametrize("name", ["t.parquet", "t.jsonl"])
def test_a_truncated_file_is_refused(name):
    SAVINGS[name](TABLE, name)
    Path(name).write_bytes(Path(name).read_bytes()[:-20])
    assert f"{name}: it cannot be read as" in refusal(source(name))
