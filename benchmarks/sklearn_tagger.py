"""A peer for specs/tagger.lbj, as a scikit-learn user would write it. Its arguments are two files and a model."""

import pickle
import sys
from pathlib import Path

import numpy as np
from crfsuite_tagger import features, read
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import SGDClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer


def examples(path):
    sentences = list(read(path))
    rows = [dict.fromkeys(row, 1) for words, _ in sentences for row in features(words)]
    return rows, [tag for _, tags in sentences for tag in tags]


def with_small_indexes(matrix):
    """SGDClassifier refuses the 64-bit indexes that DictVectorizer may give."""
    matrix.indices, matrix.indptr = matrix.indices.astype(np.int32), matrix.indptr.astype(np.int32)
    return matrix


def main(train, test, model):
    learner = SGDClassifier(alpha=1e-6, max_iter=10, tol=None, random_state=0)
    pipeline = make_pipeline(DictVectorizer(), FunctionTransformer(with_small_indexes), learner).fit(*examples(train))
    Path(model).write_bytes(pickle.dumps(pipeline))
    print(pipeline.score(*examples(test)))


if __name__ == "__main__":
    main(*sys.argv[1:])
