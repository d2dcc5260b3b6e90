"""The peer for specs/window.lbj: the same features, as a python-crfsuite user would write them.

As a program it trains on one file, saves the model, and prints its tags for another, one line for each sentence.
"""

import gzip
import sys

import pycrfsuite

SETTINGS = {"ap": {"max_iterations": 10}, "lbfgs": {"c2": 1, "max_iterations": 100}, "l2sgd": {"max_iterations": 20}}


def read(path):
    rows = []
    with (gzip.open if str(path).endswith(".gz") else open)(path, "rt", encoding="utf-8") as file:
        for line in file:
            if line.strip():
                rows.append(line.split())
            elif rows:
                yield tuple(zip(*rows, strict=True))
                rows = []


def features(words, tags):
    w, p = ["", "", *words, "", ""], ["", "", *tags, "", ""]
    return [
        [
            "w-2=" + w[i],
            "w-1=" + w[i + 1],
            "w=" + w[i + 2],
            "w1=" + w[i + 3],
            "w2=" + w[i + 4],
            f"w-1 w={w[i + 1]} {w[i + 2]}",
            f"w w1={w[i + 2]} {w[i + 3]}",
            "p-2=" + a,
            "p-1=" + b,
            "p=" + c,
            "p1=" + d,
            "p2=" + e,
            f"pp-2={a} {b}",
            f"pp-1={b} {c}",
            f"pp={c} {d}",
            f"pp1={d} {e}",
            f"ppp-2={a} {b} {c}",
            f"ppp-1={b} {c} {d}",
            f"ppp={c} {d} {e}",
        ]
        for i, (a, b, c, d, e) in enumerate(zip(p, p[1:], p[2:], p[3:], p[4:], strict=False))
    ]


def main(train, test, model, algorithm="ap"):
    trainer = pycrfsuite.Trainer(algorithm=algorithm, params=SETTINGS[algorithm], verbose=False)
    for words, tags, chunks in read(train):
        trainer.append(features(words, tags), chunks)
    trainer.train(model)
    tagger = pycrfsuite.Tagger()
    tagger.open(model)
    for words, tags, _ in read(test):
        print(*tagger.tag(features(words, tags)))


if __name__ == "__main__":
    main(*sys.argv[1:])
