"""A script's inputs are shown and changed as pixels, texts and columns."""

import base64
import io
import json
import re
import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from campaigns import run
from deepassay.hook.presentation.columns import find_columns, table_of
from deepassay.hook.presentation.pixels import Normalization, find_pixels
from deepassay.hook.presentation.texts import from_vocabulary
from deepassay.hook.samples import Samples
from PIL import Image
from scipy.ndimage import gaussian_filter
from sklearn.preprocessing import StandardScaler

pytestmark = pytest.mark.usefixtures("preloaded")

MEAN, DEVIATION = np.float32([0.485, 0.456, 0.406]), np.float32([0.229, 0.224, 0.225])


def photos(rows, seed):
    """Smooth noise, of which class 1 is the brighter half. A tenth of the labels are wrong."""
    random = np.random.default_rng(seed)
    smooth = gaussian_filter(random.normal(size=(rows, 12, 12, 3)), (0, 2, 2, 0))
    y = random.integers(2, size=rows)
    x = np.clip(98 + 60 * y[:, None, None, None] + 300 * smooth, 0, 255).astype(np.uint8)
    return x, y ^ (random.random(rows) < 0.1)


def normalized(x):
    return ((x / np.float32(255) - MEAN) / DEVIATION).transpose(0, 3, 1, 2)


def as_bytes(pixels, x):
    black, white = np.array(pixels.black), np.array(pixels.white)
    return (pixels.images(x) - black) * 255 / (white - black)


def reviews(rows, seed):
    random = np.random.default_rng(seed)
    labels = random.integers(2, size=rows)
    texts = [
        f"The {random.choice(['Movie', 'plot'])} of {row} was {'very ' * random.integers(3)}"
        f"{('bad', 'good')[label ^ (random.random() < 0.1)]}."
        for row, label in enumerate(labels)
    ]
    return texts, labels.tolist()


def write_project(script, *arguments, **sections):
    program = {"script": script, "args": arguments}
    Path("deepassay.yaml").write_text(json.dumps({"program": program, **sections}))


@pytest.mark.parametrize(
    "change",
    [
        normalized,
        lambda x: normalized(x).reshape(len(x), -1),
        lambda x: x.reshape(len(x), -1) / 127.5 - 1,
        lambda x: (x - x.mean()) / x.std(),
    ],
)
def test_bytes_are_recovered_from_the_values_alone(change):
    x, _ = photos(100, 0)
    assert as_bytes(find_pixels(change(x)), change(x)) == pytest.approx(x, abs=0.01)


def test_flattened_digits_are_images(digits):
    x = ((digits["x_test"] / 255 - 0.1307) / 0.3081).reshape(-1, 784).astype(np.float32)
    assert as_bytes(find_pixels(x), x)[..., 0] == pytest.approx(digits["x_test"], abs=0.01)


def test_a_declared_normalization_serves_where_values_lie_on_no_levels():
    x = gaussian_filter(photos(100, 0)[0].astype(np.float32), (0, 1, 1, 0))
    assert find_pixels(normalized(x)) is None
    declared = [Normalization((0.5,), (0.5,)), Normalization(tuple(MEAN), tuple(DEVIATION))]
    found = find_pixels(normalized(x), declared)
    assert as_bytes(found, normalized(x)) == pytest.approx(x, abs=0.01)


def test_tables_and_series_of_a_square_size_are_no_images():
    random = np.random.default_rng(0)
    assert find_pixels(random.integers(256, size=(200, 64)).astype(np.float32)) is None
    assert find_pixels(random.normal(size=(200, 48, 8)).cumsum(1) / 100) is None


def test_columns_are_found_behind_shuffling_scaling_and_dummies():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "age": random.integers(18, 90, 200),
            "plan": random.choice(["basic", "family", "pro"], 200, p=[0.2, 0.3, 0.5]),
            "spend": random.gamma(2, 40, 200).round(2),
        }
    )
    x = StandardScaler().fit_transform(pd.get_dummies(frame).astype(float)).astype(np.float32)
    train, test = np.split(random.permutation(200), [150])
    found = find_columns({"train": x[train], "test": x[test]}, [table_of(frame)])["test"]
    assert list(found) == ["age", "spend", "plan"]
    for name in frame:
        assert found[name].tolist() == frame[name][test].tolist()


def test_a_vocabulary_counts_only_if_it_repeats_the_rows():
    texts = reviews(40, 0)[0]
    split = [re.findall(r"\w+", text.lower()) for text in texts]
    words = ["<pad>", "<unk>", "the", "movie", "of", "was", "good", "bad", "very"]
    vocabulary = {word: number for number, word in enumerate(words)}
    ids = np.array([[0] * (9 - len(own)) + [vocabulary.get(w, 1) for w in own] for own in split])
    found = from_vocabulary(vocabulary, [texts], {"train": Samples([ids], np.zeros(40))})
    assert found.encoder.encode(found.of_set["train"])[0].tolist() == ids.tolist()
    assert found.encoder.encode(["Good, very new movie!"])[0].tolist() == [[0] * 5 + [6, 8, 1, 3]]
    assert from_vocabulary(vocabulary, [texts], {"train": Samples([ids + 3], np.zeros(40))}) is None


OPERATORS = """
def negate(x, y, value, seed):
    return 2 * x.mean(0) - x[::2], y[::2]

def swap(x, y, value, seed):
    return x[::-1], 1 - y[::-1]
"""


def test_normalized_photos_are_shown_changed_and_mutated(folder):
    (x_train, y_train), (x, y) = photos(200, 0), photos(100, 1)
    np.savez("photos.npz", x_train=x_train, y_train=y_train, x_test=x, y_test=y)
    Path("own.py").write_text(OPERATORS)
    operators = {name: f"own.py:{name}" for name in ("negate", "swap")}
    write_project("torch_inputs.py", "photos", extensions={"operators": operators})

    result = run("map")
    grey = x @ np.array([0.299, 0.587, 0.114])
    assert result["features"][0]["name"] == "brightness"
    assert result["features"][0]["bounds"] == pytest.approx(
        [grey.mean((1, 2)).min(), grey.mean((1, 2)).max()], abs=1.1
    )
    assert result["failing_inputs"]
    for shown in result["failing_inputs"]:
        image = Image.open(io.BytesIO(base64.b64decode(shown["png"])))
        assert np.array_equal(image, x[shown["row"]])
        assert shown["mistake"] == f"{y[shown['row']]}, predicted {1 - y[shown['row']]}"

    made = run("generate", "--cells", 3, "--target", "1,1", "--evaluations", 200)
    assert made["map"]["failures"] == result["map"]["failures"]
    files = Path(made["images_folder"]).rglob("*.png")
    files = sorted(files, key=lambda file: int(file.name.split("_")[1]))
    images = np.array([Image.open(file) for file in files])
    assert np.load(made["failures_file"])["x"] == pytest.approx(normalized(images), abs=1e-5)

    # Both operators turn the classes around, one by the inputs and one by the labels.
    mutated = run("mutate", "--instances", 2, "--operator", "negate", "--operator", "swap")
    originals = mutated["sets"]["test"]["original"]["values"]
    assert originals[0] == pytest.approx(1 - result["map"]["failures"] / 100)
    assert min(originals) > 0.7
    assert [max(each["sets"]["test"]["values"]) < 0.35 for each in mutated["mutants"]] == [True] * 2


def write_language(senses):
    """Writes a lexicon, and a WordNet whose adjectives are these lists of synonyms."""
    Path("wordnet").mkdir()
    for part in ("noun", "verb", "adj", "adv"):
        own = senses if part == "adj" else [[f"some_{part}"]]
        data = [
            f"{i:08} 00 {part[0]} {len(words):02x} {' '.join(f'{word} 0' for word in words)} 000 |"
            for i, words in enumerate(own)
        ]
        index = [f"{w} {part[0]} 1 1 @ 1 0 {i:08}" for i, words in enumerate(own) for w in words]
        for name, lines in ((f"data.{part}", data), (f"index.{part}", index), (f"{part}.exc", [])):
            Path("wordnet", name).write_text("\n".join(lines))
    Path("wordnet/cntlist.rev").write_text("good%5:00:00:fine:00 1 50\n")
    Path("lexicon").mkdir()
    Path("lexicon/positive-words.txt").write_text("\n".join(senses[0]))
    Path("lexicon/negative-words.txt").write_text("\n".join(senses[1]))


def test_tokenized_texts_are_shown_and_changed_as_texts(folder):
    from tokenizers import BertWordPieceTokenizer

    for part, rows in (("train", 200), ("test", 60)):
        Path(f"{part}.json").write_text(json.dumps(reviews(rows, rows)))
    texts = reviews(60, 60)[0]
    words = "[PAD] [UNK] [CLS] [SEP] [MASK] the movie plot of was very good bad and . fine poor"
    Path("tokenizer").mkdir()
    Path("tokenizer/vocab.txt").write_text(words.replace(" ", "\n"))
    tokenizer = BertWordPieceTokenizer("tokenizer/vocab.txt")
    tokenizer.enable_padding(length=20)
    write_project("torch_inputs.py", "reviews")

    result = run("map", "--domain", "none")
    lengths = [len(text.split()) for text in texts]
    assert [feature["name"] for feature in result["features"]] == ["words", "label"]
    assert result["features"][0]["bounds"] == [min(lengths), max(lengths)]
    # Texts that differ only in an unknown word have the same ids, and cannot be told apart.
    assert result["failing_inputs"]
    for shown in result["failing_inputs"]:
        assert shown["text"] in texts + reviews(200, 200)[0]
        assert tokenizer.encode(shown["text"]).ids == tokenizer.encode(texts[shown["row"]]).ids

    write_language([["good", "fine"], ["bad", "poor"]])
    resources = ("--wordnet", "wordnet", "--lexicon", "lexicon", "--features", "words")
    made = run("generate", *resources, "--target", 1, "--evaluations", 200, "--space", "input")
    encodings = tokenizer.encode_batch(pd.read_csv(made["table_file"]).text.tolist())
    assert encodings
    with np.load(made["failures_file"]) as saved:
        assert saved["x"].tolist() == [each.ids for each in encodings]
        assert saved["x1"].tolist() == [each.attention_mask for each in encodings]


PIPELINE = """
import json
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

train, test = json.loads(open("reviews.json").read())
model = make_pipeline(CountVectorizer(), LogisticRegression()).fit(*train)
model.score(*test)
"""


def test_new_texts_reach_a_pipeline_of_scikit_learn_as_strings(folder):
    parts = [reviews(rows, rows) for rows in (200, 60)]
    parts = [([f"Café: {text}" for text in texts], labels) for texts, labels in parts]
    Path("reviews.json").write_text(json.dumps(parts))
    Path("pipeline.py").write_text(PIPELINE)
    write_project("pipeline.py")
    write_language([["good", "fine"], ["bad", "poor"]])
    resources = ("--wordnet", "wordnet", "--lexicon", "lexicon", "--features", "words")
    made = run("generate", *resources, "--target", 1, "--evaluations", 200, "--space", "input")
    assert made["failures_file"] == made["table_file"]
    failures, model = pd.read_csv(made["table_file"]), runpy.run_path("pipeline.py")["model"]
    assert len(failures) > 0
    assert model.predict(failures.seed_text).tolist() == failures.label.tolist()
    assert model.predict(failures.text).tolist() == (1 - failures.label).tolist()
