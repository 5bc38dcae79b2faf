"""A convnet on mnist.npz, the file that keras.datasets.mnist downloads."""

import keras
import numpy as np
from keras import layers

keras.utils.set_random_seed(1)

with np.load("mnist.npz") as mnist:
    x_train = mnist["x_train"][..., None].astype("float32") / 255
    x_test = mnist["x_test"][..., None].astype("float32") / 255
    y_train = keras.utils.to_categorical(mnist["y_train"], 10)
    y_test = keras.utils.to_categorical(mnist["y_test"], 10)

model = keras.Sequential(
    [
        keras.Input((28, 28, 1)),
        layers.Conv2D(8, 3, activation="relu"),
        layers.MaxPooling2D(),
        layers.Conv2D(16, 3, activation="relu"),
        layers.MaxPooling2D(),
        layers.Flatten(),
        layers.Dropout(0.5),
        layers.Dense(10, activation="softmax"),
    ]
)
model.compile(optimizer="adam", loss="categorical_crossentropy", metrics=["accuracy"])
model.fit(x_train, y_train, batch_size=64, epochs=3, validation_split=0.1)
print("accuracy:", model.evaluate(x_test, y_test, verbose=0)[1])
model.save("mnist.keras")
