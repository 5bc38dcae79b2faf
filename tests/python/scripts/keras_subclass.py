"""fit() on a model of the script's own class. It prints its test accuracy."""

import sys

import keras
from blobs import blobs

habits = set(sys.argv[1:])
x_train, y_train = blobs(240, 0)
x_test, y_test = blobs(200, 1)
if "half" in habits:
    keras.mixed_precision.set_global_policy("mixed_float16")


class Net(keras.Model):
    def __init__(self):
        super().__init__()
        self.head = keras.layers.Dense(3, dtype="float32", name="head")
        penalty = keras.regularizers.L2(0.001)
        self.body = keras.layers.Dense(8, "relu", kernel_regularizer=penalty, name="body")
        self.drop = keras.layers.Dropout(0.1, name="drop")

    def call(self, x, training=False):
        return keras.ops.softmax(self.head(self.drop(self.body(x), training=training)))


class Stepping(Net):
    def compile(self, optimizer, criterion):
        super().compile(optimizer)
        self.criterion = criterion

    def train_step(self, data):
        import tensorflow as tf

        x, y = data
        with tf.GradientTape() as tape:
            loss = self.criterion(y, self(x, training=True)) + sum(self.losses)
        self.optimizer.apply(tape.gradient(loss, self.trainable_weights), self.trainable_weights)
        return {"own_loss": loss}


model = Stepping() if "own_step" in habits else Net()
optimizer = keras.optimizers.SGD(0.3, gradient_accumulation_steps=2 if "half" in habits else None)
model.compile(optimizer, keras.losses.SparseCategoricalCrossentropy())
model.fit(x_train, y_train, batch_size=20, epochs=3, verbose=0)
outputs = model(x_test).numpy() if "own_step" in habits else model.predict(x_test, verbose=0)
print("score", (outputs.argmax(1) == y_test).mean())
