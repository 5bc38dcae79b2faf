"""Folders of images give Pillow's pixels, whatever their format and the state of the cache."""

import io
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from campaigns import run
from data_files import as_read, refusal, write_data_project
from PIL import Image

RANDOM = np.random.default_rng(0)
PICTURE = Image.fromarray(RANDOM.integers(0, 256, (19, 23, 3), dtype=np.uint8))
SAVINGS = [
    ("BMP", "RGB", {}),
    ("BMP", "P", {}),
    ("BMP", "L", {}),
    ("BMP", "1", {}),
    ("BMP", "RGBA", {}),
    ("GIF", "P", {"interlace": False}),
    ("GIF", "P", {"interlace": True}),
    ("GIF", "L", {}),
    ("GIF", "P", {"save_all": True, "append_images": [PICTURE.rotate(180)]}),
    ("WEBP", "RGB", {"lossless": True}),
    ("WEBP", "RGB", {"quality": 80}),
    ("WEBP", "RGBA", {"lossless": True}),
    ("TIFF", "RGB", {}),
    ("TIFF", "RGB", {"compression": "tiff_lzw"}),
    ("TIFF", "RGBA", {"compression": "tiff_adobe_deflate"}),
    ("TIFF", "L", {}),
    ("TIFF", "P", {}),
    ("TIFF", "1", {"compression": "group4"}),
    ("TIFF", "CMYK", {}),
    ("JPEG", "CMYK", {}),
    ("JPEG", "RGB", {"progressive": True}),
    ("PPM", "RGB", {}),
    ("PPM", "L", {}),
    ("PNG", "LA", {}),
]


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def encoded(image, kind, **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def write_classes(contents, folder="images", ending=".jpg"):
    """The first half becomes one class, so that the rows keep their order."""
    paths = []
    for index, content in enumerate(contents):
        path = Path(folder, "ab"[2 * index // len(contents)], f"{index:04}{ending}")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
        paths.append(path)
    return paths


def test_every_format_is_told_by_content_and_decoded_as_by_pillow():
    files = [encoded(PICTURE.convert(mode), kind, **options) for kind, mode, options in SAVINGS]
    write_classes(files)
    for saving, file, ours in zip(SAVINGS, files, as_read("images")["train"], strict=True):
        theirs = np.asarray(Image.open(io.BytesIO(file)).convert("RGB"))
        assert np.abs(ours - theirs.astype(float)).max() <= (saving[1] == "CMYK"), saving


def test_a_file_without_an_ending_is_read():
    write_classes([encoded(PICTURE, "PNG")] * 2, ending="")
    np.testing.assert_array_equal(as_read("images")["train"], [PICTURE] * 2)


@pytest.mark.parametrize("kind", ["PNG", "TIFF"])
def test_sixteen_bits_are_kept_unless_other_files_have_eight(kind):
    deep = RANDOM.integers(0, 65536, (4, 5, 6), dtype=np.uint16)
    paths = write_classes([encoded(Image.fromarray(one), kind) for one in deep])
    np.testing.assert_array_equal(as_read("images")["train"][..., 0], deep)
    paths[-1].write_bytes(encoded(Image.fromarray((deep[-1] >> 8).astype(np.uint8)), kind))
    np.testing.assert_array_equal(as_read("images")["train"][..., 0], deep >> 8)


def test_one_message_names_the_unreadable_files_of_all_sets_and_ignore_leaves_them_out():
    whole = [encoded(PICTURE, kind) for kind in ("BMP", "GIF", "WEBP", "TIFF", "PPM", "JPEG")]
    cut = [file[: len(file) // 2] for file in whole]
    train = write_classes([whole[0], *cut[:3], b"", whole[0]], "train")
    test = write_classes([whole[0], *cut[3:], whole[0]], "test")
    bad = [*train[1:-1], *test[1:-1]]
    message = refusal("train", "test")
    assert [path for path in train + test if f"{path}:" in message] == bad
    assert len(message.splitlines()) == 1 + len(bad)
    ignored = {"ignore": [str(path) for path in bad]}
    write_data_project({"path": "train"} | ignored, {"path": "test"} | ignored)
    assert [one["rows"] for one in run("check")["sets"].values()] == [2, 2]


def test_take_decodes_only_the_rows_that_it_chooses():
    paths = write_classes([encoded(Image.new("L", (2, 2), index), "PNG") for index in range(40)])
    source = {"path": "images", "take": 6}
    chosen = as_read(source)["train"][:, 0, 0, 0].astype(int)
    for index in set(range(40)) - set(chosen):
        paths[index].write_bytes(b"no image")
    np.testing.assert_array_equal(as_read(source)["train"][:, 0, 0, 0], chosen)


def test_folders_match_the_words_of_a_training_set_by_name_or_by_index():
    np.savez("train", x=np.zeros((6, 2, 2, 1), np.uint8), y=["ant", "b", "cow"] * 2)
    write_classes([encoded(Image.new("L", (2, 2)), "PNG")] * 3)
    assert "lacks this label" in refusal("train.npz", "images")
    Path("images/a").rename("images/1")
    Path("images/b").rename("images/2")
    write_data_project("train.npz", "images", model={"layers": ["flatten", {"dense": 3}]})
    assert run("check")["sets"]["test"]["class_counts"] == [0, 2, 1]


def large_set(folder="images", seed=0):
    """Returns images that take just over the 16 MB from which a set is cached."""
    patches = np.random.default_rng(seed).integers(0, 256, (40, 4, 4), dtype=np.uint8)
    pixels = patches.repeat(164, 1).repeat(164, 2)
    write_classes([encoded(Image.fromarray(one), "PNG") for one in pixels], folder)
    return pixels[..., None]


def cached_rows():
    return sorted(Path(".deepassay/decoded").glob("*/rows"))


def test_a_large_set_is_decoded_once_and_again_when_a_file_changes():
    pixels = large_set()
    np.testing.assert_array_equal(as_read("images")["train"], pixels)
    stamps = {file: file.stat().st_ino for file in cached_rows()}
    write_data_project("images")
    run("check")
    assert stamps and stamps == {file: file.stat().st_ino for file in cached_rows()}
    # A copy that keeps the time of the file that it replaces must be noticed too.
    changed = Path("images/a/0003.jpg")
    before = changed.stat()
    changed.write_bytes(Path("images/a/0004.jpg").read_bytes())
    os.utime(changed, ns=(before.st_atime_ns, before.st_mtime_ns))
    pixels[3] = pixels[4]
    np.testing.assert_array_equal(as_read("images")["train"], pixels)


def test_processes_take_turns_to_decode_and_clear_what_a_killed_one_left():
    large_set()
    left = Path(".deepassay/decoded", "0" * 32, ".0.partial")
    left.parent.mkdir(parents=True)
    left.write_bytes(b"rows")
    write_data_project("images", {"split": 0.2})
    command = [os.environ["DEEPASSAY_PROGRAM"], "check"]
    with ThreadPoolExecutor() as pool:
        runs = list(pool.map(partial(subprocess.run, capture_output=True), [command] * 3))
    assert [done.returncode for done in runs] == [0, 0, 0]
    assert sum(b"Decoding the 40 images" in done.stderr for done in runs) == 1
    assert not left.parent.exists()


@pytest.mark.parametrize("place", [0.0, 0.5, 0.999_999])
def test_a_damaged_cache_changes_no_row(place):
    pixels = large_set()
    write_data_project("images")
    run("check")
    for file in cached_rows():
        content = bytearray(file.read_bytes())
        content[int(place * len(content))] ^= 1
        file.write_bytes(content)
    np.testing.assert_array_equal(as_read("images")["train"], pixels)


def test_the_cache_keeps_its_limit_and_does_not_change_a_training():
    def train(gigabytes):
        model = {"layers": [{"max_pool2d": 164}, "flatten", {"dense": 2}]}
        sections = {"store": {"cache_gb": gigabytes}, "training": {"epochs": 1}}
        write_data_project("images", {"split": 0.2}, model=model, **sections)
        return run("train", "--instances", 1)

    large_set()
    first = train(0.005)
    assert 4e6 < sum(file.stat().st_size for file in cached_rows()) <= 5.01e6
    again = train(1)
    assert (again["mean"], again["instances_trained"]) == (first["mean"], 0)


def test_the_set_that_was_used_longest_ago_makes_room_and_prune_removes_the_rest():
    kept = []
    for seed in range(3):
        large_set(f"set{seed}", seed)
        write_data_project(f"set{seed}", {"split": 0.2}, store={"cache_gb": 0.04})
        run("check")
        kept.append(set(cached_rows()))
    assert [len(files) for files in kept] == [1, 2, 2]
    assert not kept[0] & kept[2]
    run("store", "prune", "--decoded")
    assert cached_rows() == []
