"""The parser of specs/parsing on UD English EWT, with gold tags.

Set PARSING_SPLIT=dev to score on the development split, as any change to its features or settings should be.
"""

import json
import os
import time

from harness import Result, build, copy_example, ewt, imported, main
from rounding import Down, Up

from lbj.data import read_conllu


def is_legal(arcs, length):
    """Whether these `(head, word)` pairs are a tree over the words 1 to `length`, with one word under the root, 0."""
    heads = {word: head for head, word in arcs}
    if sorted(word for _, word in arcs) != [*range(1, length + 1)] or [*heads.values()].count(0) != 1:
        return False
    reached = {0}
    while more := {word for word, head in heads.items() if head in reached} - reached:
        reached |= more
    return len(reached) == length + 1


def parsed(spec, sentences):
    return [[(int(p.first.id), int(p.second.id)) for p in spec.Parsing.solve(s).chosen(spec.Arc)] for s in sentences]


def attachment_score(sentences, trees):
    """Over all the words, punctuation too. It does not use the spec's own metric."""
    right = sum(int(s[word - 1].head) == head for s, arcs in zip(sentences, trees, strict=True) for head, word in arcs)
    return right / sum(map(len, sentences))


def parsing(data, scratch, repeats):
    split, folder = os.environ.get("PARSING_SPLIT", "test"), copy_example("parsing", scratch)
    built = build(folder / "parsing.lbj", TRAIN=ewt(data, "train"), TEST=ewt(data, split))
    spec, sentences = imported(folder, "parsing_lbj"), list(read_conllu(ewt(data, split)))
    # This loads the models.
    parsed(spec, read_conllu(folder / "data" / "test.conllu"))
    started = time.process_time()
    trees = parsed(spec, sentences)
    rate = sum(map(len, sentences)) / (time.process_time() - started)
    score, legal = attachment_score(sentences, trees), sum(map(is_legal, trees, map(len, sentences)))
    if abs(score - json.loads(built.output)["metrics"]["Parsing(Arc)"]["uas"]) > 1e-9:
        raise RuntimeError("the build's own test gave another UAS")
    yield Result(f"EWT {split}, gold tags: UAS", f"{Down(100 * score):.2f}")
    yield Result("Legal trees", f"{legal:,} of {len(sentences):,}")
    yield Result("One cold build, with its test", f"{Up(built.seconds):.0f} s, {Up(built.megabytes):,.0f} MB")
    yield Result("`solve`, with pruning and extraction", f"{Down(rate):,.0f} words/s")


BENCHMARKS = (parsing,)

if __name__ == "__main__":
    main(*BENCHMARKS)
