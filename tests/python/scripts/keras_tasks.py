"""fit() for the task that the argument names. It prints its own score on the test set."""

import sys

import keras
import numpy as np
from keras import layers

task, random = sys.argv[1], np.random.default_rng(0)
metric, loss = "accuracy", "sparse_categorical_crossentropy"
if task == "multilabel":
    x = random.normal(size=(300, 6)).astype("f4")
    y, metric, loss = (x[:, :4] > 0.3).astype("f4"), "binary_accuracy", "binary_crossentropy"
    model = keras.Sequential([keras.Input((6,)), layers.Dense(4, "sigmoid")])
elif task == "segmentation":
    y = random.integers(0, 3, (300, 6, 6, 1))
    x = (np.eye(3)[y[..., 0]] + random.normal(0, 0.4, (300, 6, 6, 3))).astype("f4")
    model = keras.Sequential([keras.Input((6, 6, 3)), layers.Conv2D(3, 1, activation="softmax")])
elif task == "forecast":
    series = np.sin(np.arange(311) / 3) + random.normal(0, 0.05, 311)
    windows = np.lib.stride_tricks.sliding_window_view(series.astype("f4"), 12)[..., None]
    x, y, metric, loss = windows[:, :8], windows[:, 8:], "mae", "mse"
    steps = [layers.Flatten(), layers.Dense(4), layers.Reshape((4, 1))]
    model = keras.Sequential([keras.Input((8, 1)), *steps])
else:
    import tensorflow as tf

    y = random.integers(0, 2, 300)
    fillers = [
        " ".join(random.choice(["a", "The", "café,"], n)) for n in random.integers(1, 6, 300)
    ]
    x = tf.constant([f"{own} {['Bad', 'good!'][i]}" for own, i in zip(fillers, y, strict=True)])
    vectorizer = layers.TextVectorization(output_sequence_length=6)
    vectorizer.adapt(x[:200])
    words = [vectorizer, layers.Embedding(10, 4), layers.GlobalAveragePooling1D()]
    model = keras.Sequential([keras.Input((), dtype="string"), *words, layers.Dense(2, "softmax")])

model.compile(keras.optimizers.Adam(0.05), loss, metrics=[metric])
model.fit(x[:200], y[:200], epochs=5, verbose=0)
print("score", model.evaluate(x[200:], y[200:], verbose=0)[1])
