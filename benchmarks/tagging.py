"""UPOS tagging on UD English EWT beside CRFsuite, scikit-learn and Vowpal Wabbit."""

import json
import statistics
import sys
from pathlib import Path

from harness import (
    Result,
    build,
    copy_specs,
    ewt,
    first_passes,
    imported,
    main,
    median_seconds,
    memory,
    rates,
    run,
    times,
)
from rounding import Down, Up

from lbj.data import read_conllu, tokens


def tagging(data, scratch, repeats, spec="tagger", title="EWT"):
    train, test, model = ewt(data, "train"), ewt(data, "test"), scratch / "pos.crfsuite"
    ours, peers = [], []
    for _ in range(repeats):
        folder = copy_specs(scratch)
        ours.append(build(folder / f"{spec}.lbj", TRAIN=train, TEST=test))
        peers.append(run(sys.executable, Path(__file__).with_name("crfsuite_tagger.py"), train, test, model, spec))
    accuracy = json.loads(ours[-1].output)["metrics"]["Tag"]["accuracy"]
    yield times(f"{title}, cold build", ours, peers)
    yield memory(ours, peers)
    yield Result("Test accuracy", f"{Down(100 * accuracy):.2f}", f"{Up(100 * float(peers[-1].output)):.2f}")
    own = [("tagger", how, folder, spec, test) for how in ("batch", "single")]
    peer, batch, single = first_passes(repeats, ("crfsuite", model, spec, test), *own)
    yield rates("`batch`", batch, peer, "tokens")
    yield rates("One call for each token", single, peer, "tokens")


def plain_python(data, scratch, repeats):
    return tagging(data, scratch, repeats, "plain_tagger", "EWT with plain Python features")


def two_threads(data, scratch, repeats):
    folder, test = copy_specs(scratch), ewt(data, "test")
    build(folder / "tagger.lbj", TRAIN=ewt(data, "train"), TEST=test)
    tag, objects = imported(folder, "tagger_lbj").Tag, list(tokens(read_conllu(test)))
    passes = [lambda: tag.batch(objects, threads=2), lambda: tag.batch(objects)]
    two, one = (len(objects) / seconds for seconds in median_seconds(passes, 5 * repeats))
    yield rates("EWT `batch`, repeated, with two threads beside one", two, one, "tokens")


def other_trainers(data, scratch, repeats):
    train, test, here = ewt(data, "train"), ewt(data, "test"), Path(__file__).parent
    peers = {"scikit-learn": here / "sklearn_tagger.py", "Vowpal Wabbit": here / "vw_tagger.py"}
    ours, runs = [], {name: [] for name in peers}
    for _ in range(min(repeats, 3)):
        ours.append(build(copy_specs(scratch) / "tagger.lbj", TRAIN=train, TEST=test).seconds)
        for name, script in peers.items():
            runs[name].append(run(sys.executable, script, train, test, scratch / "model"))
    for name, own in runs.items():
        seconds, peer = statistics.median(ours), statistics.median(each.seconds for each in own)
        right = Up(100 * float(own[-1].output))
        shown = f"{name} {Down(peer):.2f} s, {Down(own[-1].megabytes):.0f} MB, accuracy {right:.2f}"
        yield Result("EWT cold build", f"{Up(seconds):.2f} s", shown, f"{Down(peer / seconds):.1f}x")


BENCHMARKS = (tagging, plain_python, two_threads, other_trainers)

if __name__ == "__main__":
    main(*BENCHMARKS)
