"""The limits of docs/reference/limits.md, and that page's references."""

import json
import os
import re
import struct
import zlib
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
from campaigns import run, write_project
from PIL import Image

ROOT = Path(__file__).parents[2]


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def refusal(**sections):
    write_project(Path(), **sections)
    return run("check", status=2)["error"]


def refusal_of_data(source):
    return refusal(data={"train": source, "test": source})


def refusal_of_model(name, text):
    Path(name).write_text(text)
    return run("check", name, status=2)["error"]


def test_every_named_test_exists():
    page = (ROOT / "docs/reference/limits.md").read_text()
    cells = [line.split("|")[-2] for line in page.splitlines() if line.startswith("| ")]
    names = [name for cell in cells for name in re.findall(r"`(\w+)`", cell)]
    sources = "".join(
        file.read_text() for kind in ("cpp", "py") for file in ROOT.glob(f"tests/**/*test*.{kind}")
    )
    assert len(names) >= len(cells) > 20
    assert [name for name in names if not re.search(rf"(, {name}\)|def {name}\()", sources)] == []


def test_project_files():
    assert "limit of 1" in refusal(classes=["x" * 1_000_000])


def test_arrays():
    np.save("y.npy", np.zeros(1))
    np.save("x.npy", np.zeros([1] * 9))
    assert "8" in refusal_of_data({"x": "x.npy", "y": "y.npy"})
    # Its bytes must be swapped, so it cannot be mapped.
    np.lib.format.open_memmap("x.npy", "w+", ">f4", (1, 1_000_000_001))
    assert "limit of 4" in refusal_of_data({"x": "x.npy", "y": "y.npy"})


def test_images():
    def chunk(kind, data):
        return (
            struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        )

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", 10_001, 10_000, 1, 0, 0, 0, 0))
    pixels = chunk(b"IDAT", zlib.compress(bytes(1252 * 10_000), 1))
    for name in "ab":
        Path("images", name).mkdir(parents=True)
        Path("images", name, "0.png").write_bytes(b"\x89PNG\r\n\x1a\n" + header + pixels)
    assert "100000000 pixels" in refusal_of_data("images")
    for kind in ("BMP", "GIF", "TIFF", "PPM"):
        Image.new("1", (10_001, 10_000)).save("images/a/0.png", kind)
        assert "a/0.png: it has more than the limit of 100000000" in refusal_of_data("images")
    for name in "ab":
        Image.new("L", (1, 1)).save(f"images/{name}/0.png")
    assert "limit of 1" in refusal_of_data({"path": "images", "size": [40_000, 40_000]})
    os.truncate("images/a/0.png", 1_000_000_001)
    assert "limit of 1" in refusal_of_data("images")


def test_tables():
    Path("wide.csv").write_text("y" + ",a" * 1_000_000 + "\n")
    assert "1000000 columns" in refusal_of_data({"path": "wide.csv", "label": "y"})
    Path("names.csv").write_text("name,y\n" + "".join(f"n{i},{i % 2}\n" for i in range(10_001)))
    assert "10000" in refusal_of_data({"path": "names.csv", "label": "y", "categories": "name"})


def test_parquet_and_json_tables():
    pd.DataFrame({"x": [np.zeros(1_000_001)] * 2, "y": [0, 1]}).to_parquet("t.parquet")
    assert "1000000 columns" in refusal_of_data({"path": "t.parquet", "label": "y"})
    pd.DataFrame(np.zeros((1, 50_001))).rename(columns=str).to_parquet("wide.parquet")
    assert "50000 columns" in refusal_of_data({"path": "wide.parquet", "label": "0"})
    assert "900 parts" in refusal_of_data({"path": ["t.parquet"] * 901, "label": "y"})
    Path("deep.jsonl").write_text('{"y":' * 101 + "1" + "}" * 101)
    assert "100 levels" in refusal_of_data({"path": "deep.jsonl", "label": "y"})
    Path("wide.jsonl").write_text("".join(f'{{"{key}": 1}}\n' for key in range(50_001)))
    assert "50000 different keys" in refusal_of_data({"path": "wide.jsonl", "label": "0"})


def test_json_models():
    assert "100 levels" in refusal_of_model("deep.json", '{"a":' * 101 + "1" + "}" * 101)
    assert "20000" in refusal_of_model("wide.json", json.dumps(dict.fromkeys(range(20_001))))
    assert "limit of 100" in refusal_of_model("long.json", "{" + " " * 100_000_000 + "}")


def test_hdf5_files():
    with h5py.File("many.h5", "w", libver="latest") as file:
        file["x"] = np.zeros(1)
        one = file.create_group("0")
        for index in range(450):
            one.create_group(str(index))
        for index in range(1, 450):
            file.copy(one, str(index))
    assert "200000" in refusal_of_data("many.h5")


def test_models():
    def of(*layers):
        return refusal(model={"layers": list(layers)})

    assert "2000" in of(*[{"dense": 3}] * 2001)
    assert "limit" in of({"dense": 2**28 + 1})
    assert "parameters" in of(*[{"dense": 20_000}] * 4, {"dense": 3})
    assert "65536" in of({"dense": {"units": 65_537, "activation": "softmax"}})


def test_instances():
    write_project(Path())
    assert "at most 50000" in run("mutate", "--instances", 50_001, status=2)["error"]
