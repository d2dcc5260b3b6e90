"""Nested spans and relations: their accuracy against all that was annotated, and the speed of their features."""

import json
import statistics
import tarfile
import time

from harness import Result, build, copy_example, copy_specs, main, rates
from rounding import Down

import lbj


def conll04(data, split):
    return data / "conll04" / "json" / f"conll04_{split}.json"


def relations(data, scratch, repeats):
    spec = copy_example("relations", scratch) / "relations.lbj"
    metrics = json.loads(build(spec, TRAIN=conll04(data, "train"), TEST=conll04(data, "test")).output)["metrics"]
    for measure, joint, pipeline in [
        ("entity", metrics["Facts(Kind)"]["span_f1"], metrics["Facts(Kind)"]["without_span_f1"]),
        ("relation", metrics["Facts(Relation)"]["relation_f1"], metrics["Pipeline(Relation)"]["relation_f1"]),
    ]:
        figures = (f"{Down(100 * each):.1f}" for each in (joint, pipeline))
        yield Result(f"conll04 from raw tokens, {measure} F1: as one problem, beside a pipeline", *figures)


def nested(data, scratch, repeats):
    for name in ("coref", "tenfold_splits"):
        with tarfile.open(data / "litbank" / f"{name}.tar.gz") as archive:
            archive.extractall(scratch, filter="data")
    fold, spec = scratch / "litbank_tenfold_splits" / "0", copy_specs(scratch) / "mentions.lbj"
    built = build(spec, FOLDER=scratch / "coref" / "tsv", TRAIN=fold / "train.ids", TEST=fold / "test.ids")
    metrics = json.loads(built.output)["metrics"]
    figures = (f"{Down(100 * metrics[name]['span_f1']):.1f}" for name in ("Spans(Kind)", "Tags(Tag)"))
    yield Result("LitBank's mentions, F1: nested spans, beside flat tags", *figures)


def features(data, scratch, repeats):
    """Each pass is a first one, by a package that has just been loaded."""
    folder = copy_specs(scratch)
    build(folder / "candidates.lbj", TRAIN=conll04(data, "dev"))

    def rate(name, reader):
        spec = lbj.load(folder / "candidates_lbj")
        classifier, items = getattr(spec, name), getattr(spec, reader)(conll04(data, "train"))
        classifier(items[0])
        started = time.process_time()
        classifier.batch(items)
        return len(items) / (time.process_time() - started)

    for unit, name, reader in [("spans", "Kind", "runs"), ("pairs", "Relation", "links")]:
        passes = [(rate(name, reader), rate(f"Plain{name}", reader)) for _ in range(repeats)]
        medians = map(statistics.median, zip(*passes, strict=True))
        yield rates(f"Classifying {unit}: compiled features, beside a Python body", *medians, unit)


BENCHMARKS = (relations, nested, features)

if __name__ == "__main__":
    main(*BENCHMARKS)
