"""The CRF beside CRFsuite's, calibration, abstaining, and the error of estimated marginals."""

import itertools
import os
import random
import sys

import crfsuite_chunker
import crfsuite_names
import crfsuite_tagger
import first_pass
import numpy as np
from harness import Result, build, copy_specs, first_passes, imported, main, memory, rates, run, times
from rounding import Down, Up
from structure import conll2000, metrics

import lbj
from lbj.data import read_columns, tokens


def calibration_error(answers, golds, rounded=Up):
    """Over ten bins. Each answer is a label and its probability."""
    confidence = np.array([probability for _, probability in answers])
    excess = confidence - [label == gold for (label, _), gold in zip(answers, golds, strict=True)]
    return (
        f"{rounded(np.abs(np.bincount(np.minimum(10 * confidence, 9).astype(int), excess)).sum() / len(answers)):.3f}"
    )


def chunk_f1(built):
    return f"{Down(100 * metrics(built)['Chunking(Tag)']['span_f1']):.2f}"


def crf(data, scratch, repeats):
    files, ours = conll2000(data), []
    sentences = list(read_columns(files["TEST"], "form pos chunk"))
    words = list(tokens(sentences))
    golds = [each.chunk for each in words]
    # A peer's run takes over a minute, so each runs once, between ours.
    for algorithm in ("l2sgd", "lbfgs"):
        for _ in range(repeats):
            folder = copy_specs(scratch)
            ours.append(build(folder / "window.lbj", LEARNER="crf", **files))
        peer = run(sys.executable, crfsuite_chunker.__file__, *files.values(), model := scratch / algorithm, algorithm)
        yield times(f"conll2000 CRF cold build, against {algorithm}", ours[-repeats:], [peer])
        yield memory(ours, [peer])
        yield Result("Chunk F1", chunk_f1(ours[-1]), f"{Up(100 * lbj.SpanF1()(golds, peer.output.split(), words)):.2f}")
    spec, tagger = imported(folder, "window_lbj"), crfsuite_tagger.open_tagger(str(model))
    own = first_pass.confidences(spec, sentences)
    theirs = first_pass.crfsuite_confidences(tagger, crfsuite_chunker.read(files["TEST"]))
    yield Result("Calibration error", calibration_error(own, golds), calibration_error(theirs, golds, Down))
    calls = ("marginals", folder, files["TEST"]), ("crfsuite_marginals", model, files["TEST"])
    yield rates("Tags with their marginals", *first_passes(repeats, *calls), "tokens")
    dense = sum(map(bool, spec.Chunking.weights.values()))
    built = build((folder := copy_specs(scratch)) / "window.lbj", LEARNER="sparse", **files)
    sparse = sum(map(bool, lbj.load(folder / "window_lbj").Chunking.weights.values()))
    yield Result("With L1, weights", f"{sparse:,}", f"{dense:,} without", f"{Down(dense / sparse):.0f}x")
    yield Result("With L1, chunk F1", chunk_f1(built), f"{chunk_f1(ours[-1])} without")


def names(data, scratch, repeats):
    paths = [data / "wnut17" / each for each in ("wnut17train.conll", "emerging.dev.conll", "emerging.test.annotated")]
    train, dev, test = (list(read_columns(path, "form tag")) for path in paths)

    def span_f1(sentences, tags):
        words = list(tokens(sentences))
        return 100 * lbj.SpanF1()([each.tag for each in words], list(itertools.chain(*tags)), words)

    def peer(sentences, settings):
        return crfsuite_names.tags(train, sentences, scratch / "names", settings)

    def invalid(tags):
        pairs = (pair for own in tags for pair in itertools.pairwise(["O", *own]))
        return str(sum(tag.startswith("I-") and before[1:] != tag[1:] for before, tag in pairs))

    build((folder := copy_specs(scratch)) / "names.lbj", TRAIN=paths[0], DEV=paths[1], TEST=paths[2])
    own = [[tag for _, tag in each.items()] for each in imported(folder, "names_lbj").Names.solve_all(test)]
    grid = [{"c2": 1}, {"c2": 0.1}, {"c2": 0.01}, {"c1": 0.1, "c2": 0.1}]
    theirs = peer(test, best := max(grid, key=lambda settings: span_f1(dev, peer(dev, settings))))
    yield Result("wnut17 span F1", f"{Down(span_f1(test, own)):.2f}", f"{Up(span_f1(test, theirs)):.2f} with {best}")
    yield Result("Invalid tags", invalid(own), invalid(theirs))


def calibration(data, scratch, repeats):
    corpora = {"BANKING": data / "banking77", "CLINC": data / "clinc150" / "data_full.json.gz"}
    build((folder := copy_specs(scratch)) / "confident.lbj", **corpora)
    spec = imported(folder, "confident_lbj")
    test = spec.clinc(corpora["CLINC"], "test")
    after, before = (
        calibration_error([(each(x), max(each.probabilities(x).values())) for x in test], [gold for _, gold in test])
        for each in (spec.Clinc, spec.Plain)
    )
    yield Result("CLINC150 calibration error", after, f"{before} without calibrateOn")
    test = spec.banking(corpora["BANKING"] / "test.csv")
    rights = [answer == x[1] for x, answer in zip(test, spec.Banking.batch(test), strict=True) if answer is not None]
    yield Result("Banking77 abstaining for 0.95", f"{Down(np.mean(rights)):.1%} on {Down(len(rights) / len(test)):.1%}")


def estimates(data, scratch, repeats):
    build((folder := copy_specs(scratch)) / "sums.lbj")
    spec, size, errors = imported(folder, "sums_lbj"), 13, []
    labels, places = np.indices([3] * size, np.int8).reshape(size, -1).T, np.arange(size)
    labels = labels[(labels == 0) @ np.sqrt(places + 2) <= 0.6 * size]
    labels = labels[(labels == 1) @ np.log(places + 2) >= 0.7 * size]
    # Enumeration must be able to follow, so the limit is lowered until these problems are past it.
    os.environ["LBJ_MAX_COUNTING"] = "50000"
    for chance in map(random.Random, range(20)):
        scores = np.array([[chance.gauss(0, 1) for _ in range(3)] for _ in places])
        spec.SCORES.update({place: dict(enumerate(row.tolist())) for place, row in enumerate(scores)})
        weights, found = np.exp(scores[places, labels].sum(axis=1)), spec.Budget.marginals(size, approximate=True)
        assert not found.exact
        exact = [np.bincount(column, weights, 3) / weights.sum() for column in labels.T]
        misses = np.abs(np.subtract(exact, [[*found[spec.Tag, place].values()] for place in range(size)]))
        errors.append((misses.mean(), misses.max(), abs(found.log_partition - np.log(weights.sum()))))
    mean, largest = np.mean(errors, axis=0), np.max(errors, axis=0)
    yield Result("Estimated marginals: mean and largest error", f"{Up(mean[0]):.4f}, {Up(largest[1]):.4f}")
    yield Result("Estimated log partition: the same", f"{Up(mean[2]):.4f}, {Up(largest[2]):.4f}")


BENCHMARKS = (crf, names, calibration, estimates)

if __name__ == "__main__":
    main(*BENCHMARKS)
