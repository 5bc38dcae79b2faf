"""The support vector machine of Dwarakanath et al., on train.csv and test.csv.

A row has 64 pixels and then the digit. With --write, it first makes them from scikit-learn's.
"""

import argparse

import numpy as np
from sklearn import datasets, svm

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--kernel", choices=["linear", "rbf"], default="rbf")
parser.add_argument("--write", action="store_true")
args = parser.parse_args()
if args.write:
    digits = np.column_stack(datasets.load_digits(return_X_y=True))
    np.savetxt("test.csv", digits[:360], "%d", ",")
    np.savetxt("train.csv", digits[360:], "%d", ",")

train = np.loadtxt("train.csv", delimiter=",")
test = np.loadtxt("test.csv", delimiter=",")
classifier = svm.SVC(C=1, kernel=args.kernel, gamma=0.001).fit(train[:, :64], train[:, 64])
print(f"accuracy {classifier.score(test[:, :64], test[:, 64]):.4f}")
