"""The peer for specs/search.lbj: the same features, epochs and folds' count, as a scikit-learn user would search.

As a program it takes the training file, the test file and a number of cores, and prints the test accuracy.
"""

import csv
import sys

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import SGDClassifier
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline


def read(path):
    with open(path, newline="", encoding="utf-8") as file:  # noqa: PTH123
        rows = list(csv.DictReader(file))
    return [row["text"] for row in rows], [row["category"] for row in rows]


def main(train, test, cores):
    model = make_pipeline(
        CountVectorizer(token_pattern=r"\w+", ngram_range=(1, 2)), SGDClassifier(max_iter=10, tol=None, random_state=0)
    )
    grid = {"sgdclassifier__alpha": np.logspace(-5, -2.5, 12)}
    search = GridSearchCV(model, grid, cv=KFold(5, shuffle=True, random_state=0), n_jobs=int(cores))
    print(search.fit(*read(train)).score(*read(test)))


if __name__ == "__main__":
    main(*sys.argv[1:])
