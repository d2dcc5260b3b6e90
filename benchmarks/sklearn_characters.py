"""The peer for specs/characters.lbj: tf-idf and LinearSVC. It takes two files, and prints the test accuracy."""

import sys

from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline, make_union
from sklearn.svm import LinearSVC
from sklearn_search import read


def main(train, test):
    words = TfidfVectorizer(token_pattern=r"\w+", ngram_range=(1, 2), sublinear_tf=True)
    characters = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 5), sublinear_tf=True)
    print(make_pipeline(make_union(words, characters), LinearSVC()).fit(*read(train)).score(*read(test)))


if __name__ == "__main__":
    main(*sys.argv[1:])
