"""Writes models/PACKAGE-VERSION.zip: saved models, with what Keras computes from them.

    python keras_models.py keras | tf_keras

Each case is a folder with the model in each format, and arrays.npz: the inputs x0, x1, ..., the
output y, the gradients g0, g1, ... of sum(y * direction), and the output after two training steps
towards target. This file also runs on the Python 3.6 of old versions of Keras.
"""

import importlib
import io
import sys
import tempfile
import warnings
import zipfile
from pathlib import Path

import numpy as np
import tensorflow as tf
from keras_networks import all_cases

ROWS, BATCH = 6, 3
keras = importlib.import_module(sys.argv[1])
RELEASE = ".".join(keras.__version__.split(".")[:2])
# TensorFlow's own Keras 2 counts as 2.4, so that versions compare as numbers.
VERSION = 2.4 if keras.__name__ == "tf_keras" else min(float(RELEASE), 3)
RANDOM = np.random.RandomState(3)


def draw_inputs(shapes, marks):
    inputs = [RANDOM.normal(size=(ROWS, *shape)).astype("float32") for shape in shapes]
    if marks.get("ids"):
        inputs[0] = RANDOM.randint(1, 9, inputs[0].shape).astype("float32")
        inputs[0][0, :2] = inputs[0][1, 3] = 0
    if marks.get("ids") or marks.get("padded"):
        inputs[0][2:5, -2:] = 0
    return inputs


def randomise(model):
    """Variances must stay positive, and adapted statistics as they are."""
    for weight in model.weights:
        name = weight.name.split("/")[-1].split(":")[0]
        if name in ("mean", "variance", "count"):
            continue
        values = RANDOM.normal(0, 0.5, tuple(weight.shape)).round(2).astype("float32")
        values = np.abs(values) + 0.5 if "variance" in name else values
        if VERSION >= 2.4:
            weight.assign(values)
        else:
            keras.backend.set_value(weight, values)


def gradients(model, inputs, direction):
    if VERSION < 2.4:
        backend = keras.backend
        found = backend.gradients(backend.sum(model.output * direction), model.inputs)
        function = backend.function([*model.inputs, backend.learning_phase()], found)
        return function([*inputs, 0])
    tensors = [tf.constant(x) for x in inputs]
    with tf.GradientTape() as tape:
        tape.watch(tensors)
        output = model(tensors if len(tensors) > 1 else tensors[0], training=False)
        total = tf.reduce_sum(output * direction)
    return [g.numpy() for g in tape.gradient(total, tensors, unconnected_gradients="zero")]


def predict(model, inputs):
    if VERSION < 2.4:
        return model.predict(inputs)
    tensors = [tf.constant(x) for x in inputs]
    return model(tensors if len(tensors) > 1 else tensors[0], training=False).numpy()


def saved_files(model, with_json=False, h5_only=False):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if VERSION >= 2.4 and not h5_only:
            model.save(str(folder / "whole.keras"))
        # Second, because it makes Keras 3 forget the optimiser.
        model.save(str(folder / "whole.h5"))
        if with_json:
            (folder / "parts.json").write_text(model.to_json())
            model.save_weights(str(folder / ("parts.weights.h5" if VERSION >= 3 else "parts.h5")))
        return {path.name: path.read_bytes() for path in folder.iterdir()}


def packed(arrays):
    buffer = io.BytesIO()
    np.savez(buffer, **{name: np.asarray(array, "float32") for name, array in arrays.items()})
    return buffer.getvalue()


def record(model, inputs, marks, with_json):
    files = saved_files(model, with_json, marks.get("h5_only"))
    output = predict(model, inputs)
    arrays = {"y": output, **{f"x{i}": x for i, x in enumerate(inputs)}}
    direction = RANDOM.normal(size=output.shape).round(1).astype("float32")
    if not marks.get("forward_only") and not marks.get("ids"):
        arrays["direction"] = direction
        arrays.update({f"g{i}": g for i, g in enumerate(gradients(model, inputs, direction))})
    # TensorFlow 1 updates variables while it still reads them, so its steps are not exact.
    is_exact = VERSION >= 2.4 and not marks.get("random") and not marks.get("forward_only")
    if model.trainable_weights and is_exact:
        for first in range(0, ROWS, BATCH):
            rows = slice(first, first + BATCH)
            batch = [x[rows] for x in inputs]
            model.train_on_batch(batch if len(batch) > 1 else batch[0], direction[rows])
        arrays.update(target=direction, trained=predict(model, inputs))
    return {**files, "arrays.npz": packed(arrays)}


def compile_model(model, optimizer=None, loss="mse"):
    eager = {"run_eagerly": True} if VERSION >= 2.4 else {}
    model.compile(optimizer or keras.optimizers.SGD(0.05), loss, **eager)


def layer_cases():
    for name, shapes, function, marks in all_cases(keras, VERSION):
        keras.backend.clear_session()
        inputs = [keras.layers.Input(shape) for shape in shapes]
        output = function(*inputs)
        # deepassay trains models whose output is one row.
        if len(output.shape) > 2 and VERSION >= 2.4:
            output = keras.layers.Reshape((-1,))(output)
        model = keras.models.Model(inputs if len(inputs) > 1 else inputs[0], output)
        randomise(model)
        compile_model(model)
        yield name, record(model, draw_inputs(shapes, marks), marks, name.startswith("nested"))


def optimizers():
    family = keras.optimizers
    for name in ("RMSprop", "Adagrad", "Adadelta", "Adam", "Adamax", "Nadam"):
        yield name, lambda name=name: getattr(family, name)(1.0 if name == "Adadelta" else 0.02)
    yield "nesterov", lambda: family.SGD(0.05, momentum=0.9, nesterov=True)
    yield "clipnorm", lambda: family.SGD(0.5, clipnorm=0.1)
    if VERSION >= 2.4:
        yield "AdamW", lambda: family.AdamW(0.02, weight_decay=0.5)
    if VERSION < 3:
        older = getattr(family, "legacy", family)
        yield "decay", lambda: older.RMSprop(0.02, decay=0.5)


def optimizer_cases():
    for name, make in optimizers():
        keras.backend.clear_session()
        first = keras.layers.Dense(4, activation="tanh", input_shape=(5,))
        model = keras.models.Sequential([first, keras.layers.Dense(2)])
        randomise(model)
        compile_model(model, make(), "logcosh" if VERSION < 2.4 else keras.losses.LogCosh())
        yield f"optimizer_{name}", record(model, draw_inputs([(5,)], {}), {}, name == "Adam")


def shrink(x):
    return x / 255


def quartic(target, output):
    return (target - output) ** 4


def special_cases():
    """Models that tests take one by one."""
    layers = keras.layers
    x = layers.Input((4,), name="x")
    hidden = layers.Dense(8, activation="relu", name="hidden")(x)
    kind = layers.Dense(3, activation="softmax", name="kind")(hidden)
    two_heads = keras.models.Model(x, [layers.Dense(1, name="size")(hidden), kind])
    compile_model(two_heads, loss={"size": "mae", "kind": "sparse_categorical_crossentropy"})
    yield "two_heads", two_heads
    yield "lambda", keras.models.Model(x, layers.Lambda(shrink, name="scale")(x))
    volume = layers.Input((2, 2, 2, 1))
    yield "unsupported", keras.models.Model(volume, layers.Conv3D(1, 1, name="deep")(volume))
    words = layers.Input((None,))
    embedded = layers.Embedding(9, 2, mask_zero=True)(words)
    yield "any_length", keras.models.Model(words, layers.Dense(1)(layers.GRU(2)(embedded)))
    custom = keras.models.Model(x, layers.Dense(1, kernel_constraint="non_neg")(x))
    compile_model(custom, loss=quartic)
    yield "custom_loss", custom


def main():
    warnings.simplefilter("ignore")
    target = Path(__file__).parent / "models" / f"{keras.__name__}-{RELEASE}.zip"
    cases = [*layer_cases(), *optimizer_cases()]
    if VERSION >= 3:
        cases += [(f"special_{name}", saved_files(model)) for name, model in special_cases()]
    with zipfile.ZipFile(str(target), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, files in cases:
            for file, content in sorted(files.items()):
                archive.writestr(zipfile.ZipInfo(f"{name}/{file}"), content, zipfile.ZIP_DEFLATED)
    print(f"{target.name}: {len(cases)} cases")


if __name__ == "__main__":
    main()
