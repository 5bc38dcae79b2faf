"""A nearest-mean classifier that marks its parts. It needs no framework, so it starts at once."""

import deepassay
import numpy as np

x = np.random.default_rng(0).normal(size=(100, 2))
y = (x[:, 0] > 0).astype(int)
x_train, y_train = deepassay.mark_data(x[:60], y[:60])
means = np.stack([x_train[y_train == label].mean(0) for label in (0, 1)])
deepassay.mark_model(lambda inputs: inputs @ means.T)
deepassay.mark_evaluation(x[60:], y[60:])
