"""Writes media.zip: data files, with what other libraries read from them and make of them.

expected.npz holds the arrays, under the names of the files or of the preprocessing steps.
"""

import io
import json
import wave
import zipfile
from pathlib import Path

import h5py
import keras
import numpy as np
import tensorflow as tf
import tf_keras
from PIL import Image

RANDOM = np.random.default_rng(11)
PIXELS = RANDOM.integers(0, 256, (9, 12, 3), dtype="uint8")
TEXTS = [
    "The film's plot -- well, it was GOOD; the cast was good too!",
    "Bad.<br />Not good, not even\tthe music. ÉLAN élan",
    "the THE The plot",
    "",
]


def written(write):
    buffer = io.BytesIO()
    write(buffer)
    return buffer.getvalue()


def images():
    color = Image.fromarray(PIXELS)
    kinds = {mode: color.convert(mode) for mode in ("RGB", "L", "RGBA", "LA", "P", "1")}
    for mode, image in kinds.items():
        seen = image.convert("RGB" if mode in ("RGB", "RGBA", "P") else "L")
        yield f"{mode}.png", written(lambda file, i=image: i.save(file, "PNG")), seen
    deep = PIXELS[..., 0].astype("uint16") * 256 + PIXELS[..., 1]
    for name, kind in (("16.png", "PNG"), ("16.tif", "TIFF")):
        yield name, written(lambda file, k=kind: Image.fromarray(deep).save(file, k)), deep
    for name in ("RGB.bmp", "P.bmp", "P.gif", "RGB.webp", "RGB.tif", "P.tif", "RGB.ppm"):
        mode, ending = name.split(".")
        kind = Image.registered_extensions()[f".{ending}"]
        content = written(lambda file, m=mode, k=kind: kinds[m].save(file, k))
        yield name, content, Image.open(io.BytesIO(content)).convert("RGB")
    for name, image, options in [
        ("RGB", color, {}),
        ("L", kinds["L"], {}),
        ("progressive", color, {"progressive": True, "subsampling": 0}),
    ]:
        content = written(lambda file, i=image, o=options: i.save(file, "JPEG", **o))
        yield f"{name}.jpg", content, Image.open(io.BytesIO(content))


def clips():
    for name, width, channels in (("16", 2, 1), ("8", 1, 1), ("24_stereo", 3, 2)):
        values = RANDOM.integers(-(2 ** (8 * width - 1)), 2 ** (8 * width - 1), (30, channels))
        stored = (values + 128 if width == 1 else values).astype("<i4").view("uint8")

        def write(file, width=width, channels=channels, stored=stored):
            with wave.open(file, "wb") as clip:
                clip.setparams((channels, width, 8000, 0, "NONE", ""))
                clip.writeframes(stored.reshape(-1, 4)[:, :width].tobytes())

        yield f"{name}.wav", written(write), values.mean(1) / 2 ** (8 * width - 1)


def write_hdf5(buffer):
    counting = np.arange(24).reshape(4, 2, 3)
    with h5py.File(buffer, "w", libver="latest") as file:
        file["plain"] = counting.astype("u1")
        file["group/big_endian"] = counting.astype(">i4")
        file["half"] = counting.astype("f2")
        file.create_dataset("packed", data=counting.astype("f8"), compression="gzip", shuffle=True)
        file["flags"] = counting % 2 == 1
        file["words"] = ["a", "b"]
        file.create_dataset("lzf", data=np.zeros(100), compression="lzf")
        file.create_dataset("outside", (4,), "u1", external=[("other.bin", 0, 4)])
        file.create_dataset("unwritten", (10**6, 10**6), "f4", chunks=(1, 1))
        file["link"] = h5py.ExternalLink("other.h5", "/x")


def write_zip64(buffer):
    with zipfile.ZipFile(buffer, "w") as archive:
        limit, zipfile.ZIP64_LIMIT = zipfile.ZIP64_LIMIT, 0
        with archive.open("counting.npy", "w", force_zip64=True) as member:
            np.save(member, np.arange(24).reshape(4, 2, 3))
        archive.close()
        zipfile.ZIP64_LIMIT = limit


def steps():
    image = PIXELS.astype("float32")
    pillow = [
        Image.fromarray(plane).resize((5, 4), Image.BILINEAR) for plane in image.transpose(2, 0, 1)
    ]
    yuv = tf.image.rgb_to_yuv(image).numpy() + np.float32([0, 128, 128])
    return {
        "pixels": PIXELS,
        "{resize: [14, 7]}": tf.image.resize(image, (14, 7)),
        "{resize: {size: [4, 17], method: nearest}}": tf.image.resize(image, (4, 17), "nearest"),
        "{resize: {size: [4, 5], method: antialias}}": np.stack(pillow, -1),
        "{crop: [5, 6]}": image[2:7, 3:9],
        "{crop: {top: 1, right: 2}}": image[1:, :-2],
        "{color: gray}": image @ np.float32([[0.299], [0.587], [0.114]]),
        "{color: bgr}": image[..., ::-1],
        "{color: yuv}": yuv,
        "channels_first, {subtract: [1, 2, 3]}": (image - [1, 2, 3]).transpose(2, 0, 1),
        "{standardize: image}": tf.image.per_image_standardization(image),
        "{standardize: set}": (image - image.mean()) / image.std(),
        "{standardize: channel}": (image - image.mean((0, 1))) / image.std((0, 1)),
        "{reshape: [324]}, fft_magnitude": np.abs(np.fft.rfft(image.ravel()))[:162],
    }


def tokenizers():
    """Each is (its options, the vocabulary file or None, the ids)."""
    vectorizer = keras.layers.TextVectorization(max_tokens=8, output_sequence_length=9)
    vectorizer.adapt(TEXTS)
    yield "words: 8", None, vectorizer(TEXTS)
    yield "vocabulary: lines.txt", "\n".join(vectorizer.get_vocabulary()), vectorizer(TEXTS)
    legacy = tf_keras.preprocessing.text.Tokenizer

    def ids(tokenizer):
        tokenizer.fit_on_texts(TEXTS)
        return tf_keras.utils.pad_sequences(tokenizer.texts_to_sequences(TEXTS), 9)

    yield "words: 8, style: tokenizer", None, ids(legacy(8))
    saved = legacy(12, oov_token="?")
    expected = ids(saved)
    yield "vocabulary: saved.json", saved.to_json(), expected
    plain = legacy()
    expected = ids(plain)
    yield "vocabulary: index.json", json.dumps(plain.word_index), expected


def main():
    files = {"arrays.h5": written(write_hdf5), "zip64.npz": written(write_zip64)}
    expected = steps()
    for name, content, values in [*images(), *clips()]:
        files[name], expected[name] = content, values
    for options, vocabulary, values in tokenizers():
        expected[f"tokenize {options}"] = values
        if vocabulary:
            files[options.split()[-1]] = vocabulary
    files["texts.csv"] = "text,label\n" + "".join(f'"{t}",{i % 2}\n' for i, t in enumerate(TEXTS))
    arrays = {name: np.asarray(values) for name, values in expected.items()}
    files["expected.npz"] = written(lambda file: np.savez(file, **arrays))
    with zipfile.ZipFile(Path(__file__).with_name("media.zip"), "w") as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(f"media/{name}"), content, zipfile.ZIP_DEFLATED)


if __name__ == "__main__":
    main()
