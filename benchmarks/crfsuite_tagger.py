"""The peer for specs/tagger.lbj and specs/plain_tagger.lbj: their features, as a python-crfsuite user would write them.

As a program it trains on one CoNLL-U file, saves the model, and prints its accuracy on another.
"""

import functools
import gzip
import itertools
import sys

import pycrfsuite


def read(path):
    words, tags = [], []
    with gzip.open(path, "rt", encoding="utf-8") as file:
        for line in file:
            cells = line.split("\t")
            if cells[0].isdigit():
                words.append(cells[1])
                tags.append(cells[3])
            elif line == "\n" and words:
                yield words, tags
                words, tags = [], []


@functools.cache
def shape(word):
    marks = ("X" if c.isupper() else "x" if c.isalpha() else "d" if c.isdigit() else c for c in word)
    return "".join(mark for mark, _ in itertools.groupby(marks))


def features(words):
    lowered = ["", "", *(word.lower() for word in words), "", ""]
    return [
        [
            "word=" + word,
            "shape=" + shape(word),
            "-2=" + lowered[i],
            "-1=" + lowered[i + 1],
            "0=" + lowered[i + 2],
            "+1=" + lowered[i + 3],
            "+2=" + lowered[i + 4],
            "prefix=" + word[:1],
            "suffix=" + word[-1:],
            "prefix=" + word[:2],
            "suffix=" + word[-2:],
            "prefix=" + word[:3],
            "suffix=" + word[-3:],
        ][: 7 + 2 * len(word)]
        for i, word in enumerate(words)
    ]


def plain_features(words):
    lowered = ["", "", *(word.lower() for word in words), "", ""]
    return [
        [
            "word=" + word,
            "lower=" + lowered[i + 2],
            "suffix1=" + word[-1:],
            "suffix2=" + word[-2:],
            "suffix3=" + word[-3:],
            "first=" + word[:1],
            "title=true" if word.istitle() else "title=false",
            "digit=true" if any(map(str.isdigit, word)) else "digit=false",
            "hyphen=true" if "-" in word else "hyphen=false",
            "-2=" + lowered[i],
            "-1=" + lowered[i + 1],
            "+1=" + lowered[i + 3],
            "+2=" + lowered[i + 4],
        ]
        for i, word in enumerate(words)
    ]


def open_tagger(model):
    tagger = pycrfsuite.Tagger()
    tagger.open(str(model))
    return tagger


FEATURES = {"tagger": features, "plain_tagger": plain_features}


def main(train, test, model, spec):
    features = FEATURES[spec]
    trainer = pycrfsuite.Trainer(algorithm="ap", params={"max_iterations": 10}, verbose=False)
    for words, tags in read(train):
        trainer.append(features(words), tags)
    trainer.train(model)
    tagger = open_tagger(model)
    hits = [
        gold == predicted
        for words, tags in read(test)
        for gold, predicted in zip(tags, tagger.tag(features(words)), strict=True)
    ]
    print(sum(hits) / len(hits))


if __name__ == "__main__":
    main(*sys.argv[1:])
