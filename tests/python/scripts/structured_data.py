"""Small data for tasks whose targets are several labels, a mask or the steps of a series."""

import numpy as np


def tagged(rows, seed):
    """Four labels, from common to rare, each of which depends on one column."""
    x = np.random.default_rng(seed).normal(size=(rows, 6)).astype("float32")
    return x, (x[:, :4] > [-0.3, 0, 0.6, 1]).astype("float32")


def squares(rows, seed):
    """Images of 8 by 6 pixels with a bright square, and in every third a dark bar. The masks have
    the classes 0 to 2, and a varying number of rows that are to be ignored.
    """
    random = np.random.default_rng(seed)
    masks = np.zeros((rows, 8, 6), "int64")
    for index, mask in enumerate(masks):
        top, left = random.integers(2, 5), random.integers(0, 3)
        mask[top : top + 3, left : left + 3] = 1
        mask[7, :4] = 2 * (index % 3 == 0)
    x = np.array([0, 1, -1])[masks] + random.normal(0, 0.25, masks.shape)
    masks[:, 0] = masks[::2, 1] = 255
    return x[..., None].astype("float32"), masks


def windows(rows, seed):
    """Eight steps of two waves, and the three steps that follow."""
    time = np.arange(rows + 11)[:, None]
    series = np.sin(time * [0.5, 0.3]) + np.random.default_rng(seed).normal(0, 0.05, (len(time), 2))
    both = np.stack([series[start : start + 11] for start in range(rows)]).astype("float32")
    return both[:, :8], both[:, 8:]
