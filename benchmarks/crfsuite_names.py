"""The peer for specs/names.lbj: the same features, as a python-crfsuite user would write them."""

import itertools

import pycrfsuite


def shape(word):
    kinds = ("X" if c.isupper() else "x" if c.isalpha() else "d" if c.isdigit() else c for c in word)
    return "".join(kind for kind, _ in itertools.groupby(kinds))


def features(words):
    lowers, shapes = (["", *map(function, words), ""] for function in (str.lower, shape))
    return [
        [f"w{offset}={lowers[i + offset]}" for offset in range(3)]
        + [f"s{offset}={shapes[i + offset]}" for offset in range(3)]
        + [each for n in range(1, min(len(word), 3) + 1) for each in (f"p={word[:n]}", f"e={word[-n:]}")]
        for i, word in enumerate(words)
    ]


def tags(train, test, model, settings):
    trainer = pycrfsuite.Trainer(params={"max_iterations": 100, **settings}, verbose=False)
    for sentence in train:
        trainer.append(features([t.form for t in sentence.tokens]), [t.tag for t in sentence.tokens])
    trainer.train(str(model))
    tagger = pycrfsuite.Tagger()
    tagger.open(str(model))
    return [tagger.tag(features([t.form for t in sentence.tokens])) for sentence in test]
