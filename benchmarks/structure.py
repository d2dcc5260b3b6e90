"""Chain models: chunking beside CRFsuite, soft rules on citations, and three ways to train entities and relations."""

import json
import random
import re
import statistics
import sys
from functools import partial

import crfsuite_chunker
import crfsuite_names
from harness import (
    Result,
    build,
    copy_example,
    copy_specs,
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

import lbj
from lbj.data import read_columns, tokens

PASSES = "chain_passes.py"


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
    yield memory(ours, peers)
    sentences = list(read_columns(files["TEST"], "form pos chunk"))
    words = list(tokens(sentences))
    peer_f1 = lbj.SpanF1()([each.chunk for each in words], peers[-1].output.split(), words)
    yield Result(
        "Chunk F1", f"{Down(100 * metrics(ours[-1])['Chunking(Tag)']['span_f1']):.2f}", f"{Up(100 * peer_f1):.2f}"
    )
    ways = ("batch", "solve_all", "marginals_all", "probabilities_all", "confidences", "spans_all")
    calls = [("own", folder, "window", files["TEST"], way) for way in ways]
    calls += [("own", folder, "window", files["TEST"], "probabilities_all", 2)]
    calls += [(name, model, files["TEST"]) for name in ("crfsuite_chunks", "crfsuite_marginals")]
    # A pass takes so little time that one disturbance can double it.
    passes = first_passes(3 * repeats, *calls, script=PASSES)
    batch, solved, both, matrix, confident, spans, threaded, tags, marginals = passes
    yield rates("Tags, through `batch`", batch, tags, "tokens")
    yield rates("Tags, through `solve_all` and `items`", solved, tags, "tokens")
    yield rates("Tags and marginals, through `marginals_all`", both, marginals, "tokens")
    yield rates("Marginals, through `probabilities_all`", matrix, marginals, "tokens")
    yield rates("Each tag with its probability, through `marginals_all`", confident, marginals, "tokens")
    yield rates("`spans_all` with confidences, against bare tags", spans, tags, "tokens")
    yield rates("`probabilities_all` on two threads, against one", threaded, matrix, "tokens")


def entities(data, scratch, repeats):
    train, test = (data / "wnut17" / each for each in ("wnut17train.conll", "emerging.test.annotated"))
    build((folder := copy_specs(scratch)) / "entities.lbj", TRAIN=train)
    crfsuite_names.tags(list(read_columns(train, "form tag")), [], model := scratch / "names.crfsuite", {})
    calls = [("own", folder, "entities", test, way) for way in ("batch", "spans")]
    batch, spans, tags = first_passes(repeats, *calls, ("crfsuite_entities", model, test), script=PASSES)
    yield rates("wnut17 with `Chain` and `BIO`: tags, through `batch`", batch, tags, "tokens")
    yield rates("One call of `spans` for each sentence, against bare tags", spans, tags, "tokens")


def builtin(data, scratch, repeats):
    files, names, training = conll2000(data), ("Builtin", "ByHand"), []
    for _ in range(repeats):
        steps = json.loads(build((folder := copy_specs(scratch)) / "builtin.lbj", TRAIN=files["TRAIN"]).output)["steps"]
        training.append([sum(step["seconds"] for step in steps if step["name"] == name) for name in names])
    spec, sentences = imported(folder, "builtin_lbj"), list(read_columns(files["TEST"], "form pos chunk"))
    tagging = median_seconds([partial(getattr(spec, name).solve_all, sentences) for name in names], repeats)
    for task, (own, hand) in (("training", map(statistics.median, zip(*training, strict=True))), ("tagging", tagging)):
        yield Result(
            f"`Chain` and `BIO`, {task}", f"{Up(own):.2f} s", f"by hand {Up(hand):.2f} s", f"{Down(hand / own):.2f}x"
        )


def best_chunker(data, scratch, repeats):
    built = build(copy_example("chunking", scratch) / "chunking.lbj", **conll2000(data))
    yield Result("specs/chunking, chunk F1", f"{Down(100 * metrics(built)['Chunking(Tag)']['span_f1']):.3f}")


def citations(data, scratch, repeats, held_out=slice(100)):
    lines = list(dict.fromkeys((data / "cora-citations" / "cora.tagged.txt").read_text("utf-8").splitlines()))
    random.Random(0).shuffle(lines)
    # The second hundred are the development set, on which the penalties and the way of learning were chosen.
    folder, pool = copy_example("citations", scratch), lines[200:]
    files = {name: folder / f"{name}.txt" for name in ("TRAIN", "UNLABELLED", "TEST")}
    files["TEST"].write_text("\n".join(lines[held_out]), "utf-8")
    spec = (folder / "citations.lbj").read_text("utf-8")
    (folder / "unruled.lbj").write_text(spec.replace("guidedby Ruled", "guidedby Chain"), "utf-8")
    regimes = {"labelled only": ("citations", 0), "self-training": ("unruled", 4), "guided by rules": ("citations", 4)}
    for size in (5, 10, 20, len(pool)):
        for regime, (name, cycles) in list(regimes.items())[: 3 if size < len(pool) else 1]:
            found = []
            for draw in range(5 if size < len(pool) else 1):
                files["TRAIN"].write_text("\n".join(train := random.Random(draw).sample(pool, size)), "utf-8")
                plain = "\n".join(re.sub(r"</?\w+>", "", line) for line in pool if line not in train)
                files["UNLABELLED"].write_text(plain, "utf-8")
                found.append(metrics(build(folder / f"{name}.lbj", CYCLES=cycles, **files)))
            ruled, alone = (
                100 * statistics.mean(each[f"{own}(Field)"]["accuracy"] for each in found) for own in ("Ruled", "Chain")
            )
            yield Result(
                f"Citations from {size} references, {regime}", f"{Down(ruled):.1f}", f"{Down(alone):.1f} without rules"
            )


def regimes(data, scratch, repeats):
    train, dev, test = (data / "conll04" / "json" / f"conll04_{split}.json" for split in ("train", "dev", "test"))
    (scratch / "all.json").write_text(json.dumps([*json.loads(train.read_text()), *json.loads(dev.read_text())]))
    folder = copy_example("entity_relation", scratch)
    build(folder / "entity_relation.lbj", TRAIN=scratch / "all.json", TEST=test)
    spec = imported(folder, "entity_relation_lbj")
    metric, sentences = lbj.F1("macro", ignore={"Other", "none"}), list(spec.read_sentences(test))
    apart, together = (each.test(sentences, metric) for each in (spec.Joint, spec.TrainedJointly))
    for regime, reports in (("L", apart.local), ("L+I", apart.constrained), ("IBT", together.constrained)):
        figures = (f"{Down(100 * reports[name].macro_f1_ignoring):.1f}" for name in ("Entity", "Relation"))
        yield Result(f"conll04 entity and relation F1, {regime}", ", ".join(figures))


BENCHMARKS = (chain, entities, builtin, best_chunker, citations, regimes)

if __name__ == "__main__":
    main(*BENCHMARKS)
