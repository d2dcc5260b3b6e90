"""A peer for specs/tagger.lbj, as a Vowpal Wabbit user would write it. Its arguments are two files and a model.

The examples go to text files, which it reads itself. Later passes come from its cache.
"""

import sys
import tempfile
from pathlib import Path

from crfsuite_tagger import features, read
from vowpalwabbit import Workspace

ESCAPES = str.maketrans({":": "<colon>", "|": "<bar>"})


def convert(source, target, numbers):
    golds = []
    with target.open("w", encoding="utf-8") as file:
        for words, tags in read(source):
            for row, tag in zip(features([word.translate(ESCAPES) for word in words]), tags, strict=True):
                golds.append(numbers.setdefault(tag, len(numbers) + 1))
                file.write(f"{golds[-1]} | {' '.join(row)}\n")
    return golds


def main(train, test, model):
    numbers = {}
    with tempfile.TemporaryDirectory() as scratch:
        training, testing, answers = (Path(scratch, name) for name in ("train", "test", "answers"))
        convert(train, training, numbers)
        options = ["--oaa", len(numbers), "-b", 22, "--loss_function", "logistic", "--passes", 10, "--holdout_off"]
        run(*options, "--cache", "-d", training, "-f", model)
        golds = convert(test, testing, numbers)
        run("-t", "-i", model, "-d", testing, "-p", answers)
        hits = [int(line) == gold for line, gold in zip(answers.read_text().split(), golds, strict=True)]
        print(sum(hits) / len(hits))


def run(*options):
    Workspace(arg_list=["--quiet", *map(str, options)]).finish()


if __name__ == "__main__":
    main(*sys.argv[1:])
