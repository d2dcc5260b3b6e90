"""The taggers of specs/pos on UD English EWT: a baseline, the thesis's greedy tagger and a chain model.

Set POS_SPLIT=dev to score on the development split, as any change to their features or settings should be.
"""

import importlib
import json
import os
import statistics
import sys

from harness import Result, build, copy_example, ewt, main, median_seconds, run
from rounding import Down, Up

import lbj
from lbj.data import read_conllu, tokens

TAGGERS = {"baseline": ("lexicon", "Baseline"), "greedy": ("greedy", "Tagger"), "chain": ("chain", "Tagger")}


def measure(folder, spec, name, repeats):
    """A built tagger's accuracy and speed on the file that it was built to test on."""
    sys.path.insert(0, folder)
    lexicon, tagger = importlib.import_module("lexicon_lbj"), getattr(importlib.import_module(f"{spec}_lbj"), name)
    objects = list(tokens(read_conllu(lexicon.TEST)))
    right = {"known": [], "unknown": []}
    for token, tag in zip(objects, tagger.batch(objects), strict=True):
        known = lexicon.Baseline.learner.seen("Word", token.form)
        right["known" if known else "unknown"].append(tag == lexicon.Gold(token))
    right["overall"] = right["known"] + right["unknown"]

    def tag_afresh():
        lbj.clear_caches()
        tagger.batch(objects)

    (seconds,) = median_seconds([tag_afresh], int(repeats))
    return {
        "accuracy": {words: statistics.fmean(each) for words, each in right.items()},
        "rate": len(objects) / seconds,
    }


def study(tags, data, scratch, repeats):
    split = os.environ.get("POS_SPLIT", "test")
    train, test = ewt(data, "train"), ewt(data, split)
    for title, (spec, name) in TAGGERS.items():
        folder, label = copy_example("pos", scratch), f"EWT {split} {tags.upper()}, {title}"
        built = build(folder / f"{spec}.lbj", TRAIN=train, TEST=test, TAGS=tags)
        # Each build's packages have the same names, so each is imported in a process of its own.
        measured = json.loads(run(sys.executable, __file__, "--measure", folder, spec, name, repeats).output)
        for words, accuracy in measured["accuracy"].items():
            yield Result(f"{label}: accuracy, {words}", f"{Down(100 * accuracy):.2f}")
        yield Result(f"{label}: one cold build, with the specs that it imports", f"{Up(built.seconds):.1f} s")
        yield Result(f"{label}: `batch`", f"{Down(measured['rate'] / 1000):.0f}k tokens/s")


def upos(data, scratch, repeats):
    return study("upos", data, scratch, repeats)


def xpos(data, scratch, repeats):
    return study("xpos", data, scratch, repeats)


BENCHMARKS = (upos, xpos)

if __name__ == "__main__":
    if sys.argv[1:2] == ["--measure"]:
        print(json.dumps(measure(*sys.argv[2:])))
    else:
        main(*BENCHMARKS)
