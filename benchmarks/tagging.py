"""UPOS tagging on UD English EWT beside CRFsuite, scikit-learn and Vowpal Wabbit, and intents on Banking77."""

import json
import statistics
import sys
from pathlib import Path

import crfsuite_tagger
from harness import Result, build, copy_example, ewt, imported, main, median_seconds, run

from lbj.data import read_conllu, tokens


def tagging(data, scratch, repeats):
    train, test, model = ewt(data, "train"), ewt(data, "test"), scratch / "pos.crfsuite"
    ours, peers = [], []
    for _ in range(repeats):
        folder = copy_example("pos", scratch)
        ours.append(build(folder / "pos.lbj", TRAIN=train, TEST=test))
        peers.append(run(sys.executable, crfsuite_tagger.__file__, train, test, model))
    seconds, peer_seconds = (statistics.median(each.seconds for each in runs) for runs in (ours, peers))
    memory, peer_memory = (max(each.megabytes for each in runs) for runs in (ours, peers))
    accuracy = json.loads(ours[-1].output)["metrics"]["Tag"]["accuracy"]
    yield Result("EWT cold build", f"{seconds:.2f} s", f"{peer_seconds:.2f} s", f"{peer_seconds / seconds:.1f}x")
    yield Result("EWT cold build, peak memory", f"{memory:.0f} MB", f"{peer_memory:.0f} MB")
    yield Result("EWT test accuracy", f"{100 * accuracy:.2f}", f"{100 * float(peers[-1].output):.2f}")

    tag, tagger = imported(folder, "pos_lbj").Tag, crfsuite_tagger.open_tagger(model)
    objects = list(tokens(read_conllu(test)))
    sentences = [words for words, _ in crfsuite_tagger.read(test)]
    tag(objects[0])
    peer, batch, single = median_seconds(
        [
            lambda: [tagger.tag(crfsuite_tagger.features(words)) for words in sentences],
            lambda: tag.batch(objects),
            lambda: [tag(token) for token in objects],
        ],
        3 * repeats,
    )
    for measure, seconds in (("EWT `batch`", batch), ("EWT, one call a token", single)):
        rates = (f"{len(objects) / taken / 1000:.0f}k tokens/s" for taken in (seconds, peer))
        yield Result(measure, *rates, f"{peer / seconds:.1f}x")


def other_trainers(data, scratch, repeats):
    train, test, here = ewt(data, "train"), ewt(data, "test"), Path(__file__).parent
    peers = {"scikit-learn": here / "sklearn_tagger.py", "Vowpal Wabbit": here / "vw_tagger.py"}
    ours, runs = [], {name: [] for name in peers}
    for _ in range(min(repeats, 3)):
        ours.append(build(copy_example("pos", scratch) / "pos.lbj", TRAIN=train, TEST=test).seconds)
        for name, script in peers.items():
            runs[name].append(run(sys.executable, script, train, test, scratch / "model"))
    for name, own in runs.items():
        seconds, peer = statistics.median(ours), statistics.median(each.seconds for each in own)
        shown = f"{name} {peer:.2f} s, {own[-1].megabytes:.0f} MB, accuracy {100 * float(own[-1].output):.2f}"
        yield Result("EWT cold build", f"{seconds:.2f} s", shown, f"{peer / seconds:.1f}x")


def intents(data, scratch, repeats):
    spec, corpus = copy_example("intents", scratch) / "intents.lbj", data / "banking77"
    built = build(spec, TRAIN=corpus / "train.csv", TEST=corpus / "test.csv")
    yield Result("Banking77 test accuracy", f"{100 * json.loads(built.output)['metrics']['Intent']['accuracy']:.2f}")


BENCHMARKS = (tagging, other_trainers, intents)

if __name__ == "__main__":
    main(*BENCHMARKS)
