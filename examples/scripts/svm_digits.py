"""A support vector machine on scikit-learn's 8 x 8 digits."""

from sklearn import datasets, metrics, svm
from sklearn.model_selection import train_test_split

images, labels = datasets.load_digits(return_X_y=True)
x_train, x_test, y_train, y_test = train_test_split(images, labels, test_size=0.5)
classifier = svm.SVC(gamma=0.001).fit(x_train, y_train)
print(metrics.classification_report(y_test, classifier.predict(x_test)))
