"""A program that keeps the contract of `program: {command: [python, nearest_mean.py, "{job}"]}`."""

import json
import sys
from pathlib import Path

import numpy as np

job = json.loads(Path(sys.argv[1]).read_text())
x, y = np.load(job["train"]["x"][0]), np.load(job["train"]["y"])
classes = np.unique(y)
means = np.stack([x[y == label].mean(0).ravel() for label in classes])
for wanted in job["sets"]:
    rows = np.load(wanted["x"][0]).reshape(-1, means.shape[1])
    distances = (means**2).sum(1) - 2 * rows @ means.T
    np.save(wanted["predictions"], classes[distances.argmin(1)])
