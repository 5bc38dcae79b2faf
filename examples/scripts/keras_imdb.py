"""A bidirectional LSTM on IMDB reviews, in train.csv.gz and test.csv.gz with `text` and `label`."""

import keras
import pandas as pd
from keras import layers

WORDS = 10_000

train = pd.read_csv("train.csv.gz").sample(frac=1)
test = pd.read_csv("test.csv.gz")
to_ids = layers.TextVectorization(WORDS, output_sequence_length=100)
to_ids.adapt(train["text"].to_numpy())
x_train = to_ids(train["text"].to_numpy()).numpy()
x_test = to_ids(test["text"].to_numpy()).numpy()

ids = keras.Input((None,), dtype="int32")
states = layers.Bidirectional(layers.LSTM(16))(layers.Embedding(WORDS, 32)(ids))
model = keras.Model(ids, layers.Dense(1, activation="sigmoid")(states))
model.compile("adam", "binary_crossentropy", metrics=["accuracy"])
model.fit(x_train, train["label"], batch_size=64, epochs=2, validation_data=(x_test, test["label"]))
