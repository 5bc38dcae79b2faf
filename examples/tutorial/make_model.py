"""Saves what the tutorial on model files starts from: model.keras, train.npz and test.npz."""

import keras
import numpy as np
from sklearn.datasets import load_digits

digits = load_digits()
x, y = digits.images.astype("float32"), digits.target
np.savez("train.npz", x=x[:1300], y=y[:1300])
np.savez("test.npz", x=x[1300:], y=y[1300:])

keras.utils.set_random_seed(0)
model = keras.Sequential(
    [
        keras.Input((8, 8)),
        keras.layers.Flatten(name="pixels"),
        keras.layers.Dense(32, activation="relu", name="hidden"),
        keras.layers.Dense(10, activation="softmax", name="digit"),
    ]
)
model.compile(keras.optimizers.Adam(0.01), "sparse_categorical_crossentropy")
model.fit(x[:1300] / 16, y[:1300], batch_size=32, epochs=8, verbose=0)
model.save("model.keras")
