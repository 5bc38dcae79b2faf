"""A loop with tf.GradientTape, whose arguments switch habits on. It prints its test accuracy."""

import importlib
import sys

import numpy as np
import tensorflow as tf
from blobs import blobs

habits = set(sys.argv[1:])
keras = importlib.import_module("tf_keras" if "keras2" in habits else "keras")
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

    def call(self, x):
        return self.head(self.body(x))


parts = [Net()]
if "parts" in habits:
    parts = [keras.Sequential([keras.layers.Dense(8, "relu")]), keras.layers.Dense(3)]
optimizer = keras.optimizers.SGD(0.2)
if "half" in habits:
    optimizer = keras.mixed_precision.LossScaleOptimizer(optimizer, initial_scale=128.0)
loss_function = keras.losses.SparseCategoricalCrossentropy(from_logits="logits" not in habits)
accuracy = keras.metrics.SparseCategoricalAccuracy()


def forward(x, training):
    for part in parts:
        x = part(x, training=training)
        x = tf.nn.tanh(x) if "between" in habits else x
    return x


def train_step(x, y):
    with tf.GradientTape() as tape:
        logits = forward(x, True)
        if "by_hand" in habits:
            loss = -tf.reduce_mean(tf.gather(tf.nn.log_softmax(logits), y, batch_dims=1))
        else:
            loss = loss_function(y, logits) + sum(parts[0].losses)
        loss = optimizer.scale_loss(loss) if "half" in habits else loss
    weights = [weight for part in parts for weight in part.trainable_weights]
    gradients = tape.gradient(loss, weights)
    if "apply" in habits:
        optimizer.apply(gradients, weights)
    elif "no_step" not in habits:
        optimizer.apply_gradients(zip(gradients, weights, strict=True))


def test_step(x, y):
    accuracy.update_state(y, forward(x, False))


if "graph" in habits:
    train_step, test_step = tf.function(train_step, jit_compile=True), tf.function(test_step)

batches = tf.data.Dataset.from_tensor_slices((x_train, y_train)).shuffle(240).batch(40)
for epoch in range(3):
    if "sliced" in habits:
        order = np.random.permutation(240).reshape(-1, 40)
        batches = [(x_train[rows], y_train[rows]) for rows in order]
    if epoch == 2:
        optimizer.learning_rate = 0.1
    for x, y in batches:
        train_step(x + tf.random.normal(x.shape, 0, 0.1) if "noisy" in habits else x, y)

if "sliced" in habits:
    logits = np.concatenate([forward(x_test[i : i + 40], False) for i in range(0, 200, 40)])
    print("score", (logits.argmax(1) == y_test).mean())
elif "untested" not in habits:
    for x, y in tf.data.Dataset.from_tensor_slices((x_test, y_test)).batch(64):
        test_step(x, y)
    print("score", float(accuracy.result()))
