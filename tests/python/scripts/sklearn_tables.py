"""Pipelines on a table of customers and on their reviews. The argument chooses the way."""

import sys

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_score, train_test_split
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler


def customers(rows=400):
    draws = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "age": draws.normal(40, 10, rows),
            "plan": draws.choice(["basic", "plus", "pro"], rows),
            "branch": draws.choice([10, 20, 30], rows),
            "joined": pd.Timestamp("2020-01-01")
            + pd.to_timedelta(draws.integers(0, 999, rows), "D"),
        }
    )
    table["size"] = pd.cut(draws.random(rows), [0, 0.5, 1])
    stays = (table.age - 40) / 10 + (table.plan == "pro") * 2 + draws.normal(0, 0.7, rows) > 0.6
    table.loc[::9, "age"] = np.nan
    table.loc[::13, "plan"] = None
    return table, stays.map({True: "stays", False: "leaves"})


def reviews(rows=300):
    draws = np.random.default_rng(0)
    words = ["good", "fine", "très bon", "late", "poor", "broken", "the", "it", "was"]
    chosen = draws.integers(0, len(words), (rows, 7))
    mood = (chosen < 3).sum(1) - ((chosen >= 3) & (chosen < 6)).sum(1) + draws.normal(0, 1, rows)
    texts = [" ".join(words[word] for word in row) for row in chosen]
    return texts, ["happy" if value > 0 else "unhappy" for value in mood]


def month_of(table):
    return table.apply(lambda column: column.dt.month)


def pipeline(last):
    prepare = make_column_transformer(
        (make_pipeline(SimpleImputer(), StandardScaler()), ["age"]),
        (OneHotEncoder(), ["plan", "branch", "size"]),
        (FunctionTransformer(month_of), ["joined"]),
    )
    return make_pipeline(prepare, last)


def main(way):
    x, y = reviews() if way == "texts" else customers()
    model = pipeline(LogisticRegression(max_iter=500))
    if way == "cross_validated":
        return cross_val_score(model, x, y, cv=3).mean()
    if way == "texts":
        model = make_pipeline(TfidfVectorizer(), LogisticRegression())
    elif way == "search":
        model = GridSearchCV(model, {"logisticregression__C": [0.01, 1]}, cv=2)
    elif way == "several_labels":
        y = np.column_stack([y == "stays", x.branch == 10, x.age > 45]).astype(int)
        model = pipeline(OneVsRestClassifier(LogisticRegression(max_iter=500)))
    x_train, x_test, y_train, y_test = train_test_split(x, y, random_state=0)
    model.fit(x_train, y_train)
    return y_test, model.predict(x_test)


if __name__ == "__main__":
    main(sys.argv[1])
