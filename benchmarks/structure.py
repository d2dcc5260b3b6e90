"""Chain models: chunking beside CRFsuite, soft rules on citations, and three ways to train entities and relations."""

import json
import random
import statistics
import sys

import crfsuite_chunker
from harness import Result, build, copy_example, copy_specs, first_passes, imported, main, rates, run, times

import lbj
from lbj.data import read_columns, tokens


def metrics(built):
    return json.loads(built.output)["metrics"]


def conll2000(data):
    return {"TRAIN": data / "conll2000" / "train.txt.gz", "TEST": data / "conll2000" / "test.txt"}


def chain(data, scratch, repeats):
    files, model = conll2000(data), scratch / "chunks.crfsuite"
    ours, peers = [], []
    for _ in range(repeats):
        folder = copy_specs(scratch)
        ours.append(build(folder / "window.lbj", **files))
        peers.append(run(sys.executable, crfsuite_chunker.__file__, *files.values(), model))
    yield times("conll2000 cold build", ours, peers)
    yield Result("The same, peak memory", *(f"{max(each.megabytes for each in runs):.0f} MB" for runs in (ours, peers)))
    sentences = list(read_columns(files["TEST"], "form pos chunk"))
    words = list(tokens(sentences))
    peer_f1 = lbj.SpanF1()([each.chunk for each in words], peers[-1].output.split(), words)
    yield Result("Chunk F1", f"{100 * metrics(ours[-1])['Chunking(Tag)']['span_f1']:.2f}", f"{100 * peer_f1:.2f}")
    own, peer = first_passes(repeats, ("chunker", folder, files["TEST"]), ("crfsuite_chunks", model, files["TEST"]))
    yield rates("Tagging through `solve_all`", own, peer, "tokens")


def best_chunker(data, scratch, repeats):
    built = build(copy_example("chunking", scratch) / "chunking.lbj", **conll2000(data))
    yield Result("specs/chunking, chunk F1", f"{100 * metrics(built)['Chunking(Tag)']['span_f1']:.3f}")


def citations(data, scratch, repeats):
    lines = list(dict.fromkeys((data / "cora-citations" / "cora.tagged.txt").read_text("utf-8").splitlines()))
    random.Random(0).shuffle(lines)
    # The second hundred are the development set, on which the penalties were chosen.
    test, pool = lines[:100], lines[200:]
    folder = copy_example("citations", scratch)
    (folder / "test.txt").write_text("\n".join(test), "utf-8")
    for size, draws in ((20, 5), (len(pool), 1)):
        found = []
        for draw in range(draws):
            (folder / "train.txt").write_text("\n".join(random.Random(draw).sample(pool, size)), "utf-8")
            found.append(metrics(build(folder / "citations.lbj", TRAIN=folder / "train.txt", TEST=folder / "test.txt")))
        ruled, alone = (
            100 * statistics.mean(each[f"{name}(Field)"]["accuracy"] for each in found) for name in ("Ruled", "Chain")
        )
        yield Result(f"Citations, token accuracy from {size} references", f"{ruled:.1f}", f"{alone:.1f} without rules")


def regimes(data, scratch, repeats):
    train, dev, test = (data / "conll04" / "json" / f"conll04_{split}.json" for split in ("train", "dev", "test"))
    (scratch / "all.json").write_text(json.dumps([*json.loads(train.read_text()), *json.loads(dev.read_text())]))
    folder = copy_example("entity_relation", scratch)
    build(folder / "entity_relation.lbj", TRAIN=scratch / "all.json", TEST=test)
    spec = imported(folder, "entity_relation_lbj")
    metric, sentences = lbj.F1("macro", ignore={"Other", "none"}), list(spec.read_sentences(test))
    apart, together = (each.test(sentences, metric) for each in (spec.Joint, spec.TrainedJointly))
    for regime, reports in (("L", apart.local), ("L+I", apart.constrained), ("IBT", together.constrained)):
        figures = (f"{100 * reports[name].macro_f1_ignoring:.1f}" for name in ("Entity", "Relation"))
        yield Result(f"conll04 entity and relation F1, {regime}", ", ".join(figures))


BENCHMARKS = (chain, best_chunker, citations, regimes)

if __name__ == "__main__":
    main(*BENCHMARKS)
