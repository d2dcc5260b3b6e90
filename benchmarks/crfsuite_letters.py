"""The peer for specs/letters.lbj. It trains on one doccano export with L-BFGS, and saves the model.

It borrows lbjc's reader, so that both have the same tokens.
"""

import sys

import pycrfsuite
from crfsuite_names import features

from lbj.data import read_spans


def main(train, model, c2):
    trainer = pycrfsuite.Trainer(params={"c2": float(c2)}, verbose=False)
    for letter in read_spans(train, keep_empty=True):
        trainer.append(features([t.form for t in letter.tokens]), [t.tag for t in letter.tokens])
    trainer.train(model)


if __name__ == "__main__":
    main(*sys.argv[1:])
