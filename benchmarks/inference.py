"""Exact inference beside the ILP that a user would write, and beside CPMpy."""

import json
import math
import pickle
import random
import shutil
import statistics
import sys
from itertools import combinations

import ilp_peers
import numpy as np
from harness import ROOT, Result, build, copy_example, imported, main, median_seconds, run
from rounding import Down, Up

import lbj

# CPMpy is timed on a part of each workload, since it would take minutes.
CPMPY_PROBLEMS = 40


def built(spec, **params):
    build(spec, **params)
    return imported(spec.parent, f"{spec.stem}_lbj")


def compare(measure, inference, heads, problems, scratch, repeats):
    """Times both on all the heads, having checked that their optima are equal."""
    optima, peer_optima = [], []

    def ours():
        lbj.clear_caches()
        optima[:] = [solution.objective for solution in inference.solve_all(heads)]

    def peer():
        peer_optima[:] = map(ilp_peers.with_highspy, problems)

    ours()
    seconds, peer_seconds = median_seconds([ours, peer], min(repeats, 3))
    np.testing.assert_allclose(optima, peer_optima, rtol=1e-7, atol=1e-6)
    each, peer_each = 1000 * seconds / len(heads), 1000 * peer_seconds / len(heads)
    yield Result(
        measure, f"{Up(each):.2f} ms", f"highspy {Down(peer_each):.1f} ms", f"{Down(peer_seconds / seconds):.1f}x"
    )

    step = max(1, len(problems) // CPMPY_PROBLEMS) if len(problems) > CPMPY_PROBLEMS else len(problems) // 2
    (scratch / "problems").write_bytes(pickle.dumps(problems[::step]))
    taken, *cpmpy_optima = map(float, run(sys.executable, ilp_peers.__file__, scratch / "problems").output.split())
    finished = ~np.isnan(cpmpy_optima)
    np.testing.assert_allclose(np.array(optima[::step])[finished], np.array(cpmpy_optima)[finished], atol=1e-3)
    (seconds,) = median_seconds([lambda: (lbj.clear_caches(), inference.solve_all(heads[::step]))], repeats)
    count = len(cpmpy_optima)
    times = f"{Up(1000 * seconds / count):.2f} ms", f"CPMpy {Down(1000 * taken / count):.0f} ms"
    yield Result(f"  {count} of them", *times, f"{'' if finished.all() else 'over '}{Down(taken / seconds):.0f}x")


class Program:
    def __init__(self):
        self.scores, self.rows = [], []

    def choose_one(self, scores):
        columns = {label: len(self.scores) + number for number, label in enumerate(scores)}
        self.scores += scores.values()
        self.rows.append((1, 1, list(columns.values()), [1] * len(columns)))
        return columns

    def implies(self, column, others):
        self.rows.append((-math.inf, 0, [column, *others], [1] + [-1] * len(others)))


def macro_f1(report, ignored):
    return 100 * statistics.mean(score.f1 for label, score in report.labels.items() if label != ignored)


def entities_and_relations(data, scratch, repeats):
    train, dev, test = (data / "conll04" / "json" / f"conll04_{split}.json" for split in ("train", "dev", "test"))
    (scratch / "all.json").write_text(json.dumps([*json.loads(train.read_text()), *json.loads(dev.read_text())]))
    spec = built(
        copy_example("entity_relation", scratch) / "entity_relation.lbj", TRAIN=scratch / "all.json", TEST=test
    )
    sentences = list(spec.read_sentences(test))
    report = spec.Joint.test(sentences)
    for name, ignored in (("Entity", "Other"), ("Relation", "none")):
        without, with_rules = (macro_f1(reports[name], ignored) for reports in (report.local, report.constrained))
        yield Result(f"conll04 {name.lower()} F1", f"{Down(with_rules):.1f}", f"{Down(without):.1f} without inference")
    types = [
        (spec.RelationType(p), spec.EntityType(p.first), spec.EntityType(p.second)) for s in sentences for p in s.pairs
    ]
    broken = sum(
        relation != "none" and spec.SIGNATURES[relation] != (first, second) for relation, first, second in types
    )
    yield Result("conll04 violated signatures", str(broken), f"{report.statements[0].violated} without inference")

    def problem(sentence):
        program = Program()
        weighted = (
            {label: spec.ENTITY_WEIGHT * x for label, x in spec.Entity.scores(m).items()} for m in sentence.mentions
        )
        entities = dict(zip(sentence.mentions, map(program.choose_one, weighted), strict=True))
        for pair in sentence.pairs:
            scores = spec.Relation.scores(pair)
            relations = program.choose_one({**scores, "none": scores["none"] - spec.RECALL})
            for relation, (first, second) in spec.SIGNATURES.items():
                program.implies(relations[relation], [entities[pair.first][first]])
                program.implies(relations[relation], [entities[pair.second][second]])
        return program.scores, program.rows

    yield from compare("conll04, a sentence", spec.Joint, sentences, list(map(problem, sentences)), scratch, repeats)

    def score_only():
        lbj.clear_caches()
        for sentence in sentences:
            spec.Entity.batch(sentence.mentions), spec.Relation.batch(sentence.pairs)

    (seconds,) = median_seconds([score_only], repeats)
    yield Result("  the classifiers alone", f"{Up(1000 * seconds / len(sentences)):.2f} ms")


def chunks(data, scratch, repeats):
    copied = shutil.copy(ROOT / "benchmarks" / "specs" / "chunks.lbj", scratch / "chunks.lbj")
    spec = built(copied, TRAIN=data / "conll2000" / "train.txt.gz")
    sentences = list(spec.read(data / "conll2000" / "test.txt"))

    def problem(sentence):
        program = Program()
        tags = [program.choose_one(spec.Tag.scores(token)) for token in sentence]
        for previous, tag in zip([{}, *tags], tags, strict=False):
            for inside in (label for label in tag if label.startswith("I-")):
                program.implies(
                    tag[inside], [previous[each] for each in ("B" + inside[1:], inside) if each in previous]
                )
        return program.scores, program.rows

    yield from compare(
        "conll2000, a sentence", spec.Chunking, sentences, list(map(problem, sentences)), scratch, repeats
    )


def transitivity(data, scratch, repeats):
    spec = built(shutil.copy(ROOT / "benchmarks" / "specs" / "clusters.lbj", scratch / "clusters.lbj"))
    chance, first = random.Random(0), 0
    for size, flipped in ((40, 0.02), (20, 0.2)):
        heads, problems = [], []
        for _ in range(10):
            mentions, first = range(first, first + size), first + size
            cluster = {mention: chance.randrange(size // 5) for mention in mentions}
            column = {pair: number for number, pair in enumerate(combinations(mentions, 2))}
            for a, b in column:
                is_link = (cluster[a] == cluster[b]) != (chance.random() < flipped)
                spec.GAINS[a, b] = chance.uniform(0.1, 1) * (1 if is_link else -1)
            triangles = [[column[a, b], column[b, c], column[a, c]] for a, b, c in combinations(mentions, 3)]
            rows = [
                (-math.inf, 1, sides, signs) for sides in triangles for signs in ([1, 1, -1], [1, -1, 1], [-1, 1, 1])
            ]
            heads.append(mentions)
            problems.append(([spec.GAINS[pair] for pair in column], rows))
        measure = f"Transitivity, {size} mentions, {flipped:.0%} flipped"
        yield from compare(measure, spec.Clustering, heads, problems, scratch, repeats)


BENCHMARKS = (entities_and_relations, chunks, transitivity)

if __name__ == "__main__":
    main(*BENCHMARKS)
