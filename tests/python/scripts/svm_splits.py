"""Splits one table by position, and numbers its classes as they come."""

import sys

import numpy as np
from sklearn import svm

table = np.loadtxt("train.csv", delimiter=",")
numbers = {}
x, y = table[:, :64], np.array([numbers.setdefault(kind, len(numbers)) for kind in table[:, 64]])
classifier = svm.SVC(gamma=0.001).fit(x[300:1137], y[300:1137])
parts = [slice(1137, None), slice(300)]
for rows in reversed(parts) if "validates_last" in sys.argv else parts:
    print(classifier.score(x[rows], y[rows]))
