import numpy as np


def blobs(rows, seed):
    """Three unequal classes that six noisy columns tell apart."""
    random = np.random.default_rng(seed)
    y = random.choice(3, rows, p=[0.6, 0.3, 0.1])
    return (random.normal(size=(rows, 6)) + 2 * np.eye(3, 6)[y]).astype("float32"), y
