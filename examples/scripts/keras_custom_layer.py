"""A network with a layer of its own, on mnist.npz."""

import keras
import numpy as np


class Gate(keras.layers.Layer):
    def __init__(self, units: int) -> None:
        super().__init__()
        self.values = keras.layers.Dense(units, activation="tanh")
        self.gates = keras.layers.Dense(units, activation="sigmoid")

    def call(self, x: np.ndarray) -> np.ndarray:
        return self.values(x) * self.gates(x)


def main() -> None:
    mnist = np.load("mnist.npz")
    model = keras.Sequential([keras.layers.Flatten(), Gate(32), keras.layers.Dense(10)])
    model.compile("rmsprop", keras.losses.SparseCategoricalCrossentropy(from_logits=True))
    model.fit(mnist["x_train"] / 255, mnist["y_train"], epochs=3)
    x_test, y_test = mnist["x_test"] / 255, mnist["y_test"]
    print("accuracy:", np.mean(model.predict(x_test).argmax(1) == y_test))


if __name__ == "__main__":
    main()
