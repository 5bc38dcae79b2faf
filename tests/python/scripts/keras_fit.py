"""A Keras script whose arguments switch habits on."""

import importlib
import sys

import numpy as np
from blobs import blobs

habits = set(sys.argv[1:])
keras = importlib.import_module("tf_keras" if "keras2" in habits else "keras")
x, y = blobs(300, 0)
x_test, y_test = blobs(200, 1)

inputs = keras.Input((6,))
hidden = keras.layers.Dense(16, name="body")(inputs)
hidden = keras.layers.ReLU(name="relu")(keras.layers.BatchNormalization(momentum=0.8)(hidden))
hidden = keras.layers.Dropout(0.1, name="drop")(hidden)
model = keras.Model(inputs, keras.layers.Dense(3, "softmax", name="head")(hidden))
if "tune" in habits:
    model.get_layer("body").set_weights([np.sin(np.arange(96) ** 2).reshape(6, 16), np.ones(16)])

callbacks = [keras.callbacks.EarlyStopping(patience=3)]
if "warm_up" in habits:
    rate = keras.optimizers.schedules.CosineDecay(0.002, 50, warmup_target=0.03, warmup_steps=10)
    optimizer = keras.optimizers.AdamW(rate, weight_decay=0.1, global_clipnorm=1.0)
else:
    optimizer = keras.optimizers.SGD(0.1, momentum=0.5)
    callbacks.append(keras.callbacks.LearningRateScheduler(lambda epoch, rate: rate * 0.8))
    callbacks.append(keras.callbacks.ModelCheckpoint("best.h5", save_best_only=True))
model.compile(optimizer, "sparse_categorical_crossentropy", metrics=["accuracy"])

given = {"x": x, "y": y, "validation_split": 0.2, "class_weight": {0: 1, 1: 2, 2: 4}}
if "lazy" in habits:
    rows = importlib.import_module("tensorflow").data.Dataset.from_tensor_slices((x, y))
    given = {"x": rows.shuffle(300).batch(25), "validation_data": blobs(50, 2)}
model.fit(**given, epochs=6, callbacks=callbacks, verbose=0)
if "warm_up" not in habits:
    model.load_weights("best.h5")
model.evaluate(x_test, y_test, verbose=0)
