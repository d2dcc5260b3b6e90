"""The CRF beside CRFsuite's, calibration, abstaining, and the error of estimated marginals."""

import gzip
import itertools
import json
import os
import random
import statistics
import sys

import chain_passes
import crfsuite_chunker
import crfsuite_names
import crfsuite_tagger
import numpy as np
import pilot_cost
from harness import Result, build, copy_specs, ewt, imported, main, memory, run, times
from rounding import Down, Up
from structure import conll2000, metrics

import lbj
from lbj.data import read_columns, read_conllu, read_csv, tokens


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
    files, ours, peers = conll2000(data), [], {}
    sentences = list(read_columns(files["TEST"], "form pos chunk"))
    words = list(tokens(sentences))
    golds = [each.chunk for each in words]
    # A peer's run takes over a minute, so each runs once, between ours.
    for algorithm in ("l2sgd", "lbfgs"):
        for _ in range(repeats):
            folder = copy_specs(scratch)
            ours.append(build(folder / "window.lbj", LEARNER="crf", **files))
        model = scratch / algorithm
        peers[algorithm] = run(sys.executable, crfsuite_chunker.__file__, *files.values(), model, algorithm)
    for algorithm, peer in peers.items():
        yield times(f"conll2000 CRF cold build, against {algorithm}", ours, [peer])
        yield memory(ours, [peer])
        yield Result("Chunk F1", chunk_f1(ours[-1]), f"{Up(100 * lbj.SpanF1()(golds, peer.output.split(), words)):.2f}")
    spec, tagger = imported(folder, "window_lbj"), crfsuite_tagger.open_tagger(str(model))
    own = chain_passes.confidences(spec.Chunking, sentences)
    theirs = chain_passes.crfsuite_confidences(tagger, crfsuite_chunker.read(files["TEST"]))
    yield Result("Calibration error", calibration_error(own, golds), calibration_error(theirs, golds, Down))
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


def default_row(title, spec, params, name, objects, golds, scratch, repeats):
    """The calibration error of a classifier or an inference, and what its pilots cost in time and in accuracy."""
    is_joint = "LEARNER" in params
    module = "lbj._training.joint_pilots" if is_joint else "lbj._classifiers.pilots"

    def built(mode):
        folder, options = copy_specs(scratch), [f"-D{key}={value}" for key, value in params.items()]
        output = run(sys.executable, pilot_cost.__file__, mode, module, folder / f"{spec}.lbj", *options).output
        summary, seconds = output.splitlines()
        pilots, whole = map(float, seconds.split())
        return folder, json.loads(summary)["metrics"], pilots / whole

    folders, scores, shares = zip(*(built("with") for _ in range(repeats)), strict=True)
    # A CRF has no pilots to leave out.
    if any(shares) and built("without")[1] != scores[0]:
        raise SystemExit(f"{title}: the pilots changed the test scores")
    model = getattr(lbj.load(folders[0] / f"{spec}_lbj"), name)
    if is_joint:
        answers = chain_passes.confidences(model, objects)
    else:
        answers = [(model(x), max(model.probabilities(x).values())) for x in objects]
    accuracy = np.mean([label == gold for (label, _), gold in zip(answers, golds, strict=True)])
    return Result(
        f"{title}: calibration error by default, accuracy, and the pilots' share of the build",
        f"{calibration_error(answers, golds)}, {Down(100 * accuracy):.2f}, {Up(statistics.median(shares)):.1%}",
    )


def default_texts(data, scratch, repeats):
    files = {"TRAIN": data / "banking77" / "train.csv", "TEST": data / "banking77" / "test.csv"}
    test = [(row["text"], row["category"]) for row in read_csv(files["TEST"])]
    yield default_row("Banking77", "banking", files, "Intent", test, [gold for _, gold in test], scratch, repeats)
    files = {"DATA": data / "clinc150" / "data_full.json.gz"}
    test = [tuple(pair) for pair in json.loads(gzip.decompress(files["DATA"].read_bytes()))["test"]]
    yield default_row("CLINC150", "clinc", files, "Intent", test, [gold for _, gold in test], scratch, repeats)


def default_tags(data, scratch, repeats):
    def rows(title, files, sentences, field, local, chain, inference):
        words = list(tokens(sentences))
        golds = [getattr(each, field) for each in words]
        yield default_row(title, local, files, "Tag", words, golds, scratch, repeats)
        for learner in ("perceptron", "crf"):
            params = {**files, "LEARNER": learner}
            yield default_row(
                f"{title}, a {learner} chain", chain, params, inference, sentences, golds, scratch, repeats
            )

    files = {"TRAIN": ewt(data, "train"), "TEST": ewt(data, "test")}
    yield from rows("EWT", files, list(read_conllu(files["TEST"])), "upos", "tagger", "chain_tagger", "Tagging")
    files = conll2000(data)
    sentences = list(read_columns(files["TEST"], "form pos chunk"))
    yield from rows("conll2000", files, sentences, "chunk", "local_window", "window", "Chunking")


def calibration(data, scratch, repeats):
    corpora = {"BANKING": data / "banking77", "CLINC": data / "clinc150" / "data_full.json.gz"}
    build((folder := copy_specs(scratch)) / "confident.lbj", **corpora)
    spec = imported(folder, "confident_lbj")
    test = spec.clinc(corpora["CLINC"], "test")
    answers = [(spec.Clinc(x), max(spec.Clinc.probabilities(x).values())) for x in test]
    yield Result("CLINC150 calibration error with calibrateOn", calibration_error(answers, [gold for _, gold in test]))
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


BENCHMARKS = (crf, names, default_texts, default_tags, calibration, estimates)

if __name__ == "__main__":
    main(*BENCHMARKS)
