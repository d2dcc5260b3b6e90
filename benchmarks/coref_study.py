"""Each way of clustering in specs/coref, on the test documents of LitBank's first fold, scored by scorch."""

import importlib
import multiprocessing
import resource
import statistics
import sys
import tarfile
import time
from dataclasses import dataclass

from harness import Result, build, copy_example, main
from rounding import Down, Up
from scorch.scores import b_cubed, ceaf_e, muc

OPENING = 100
# Each is an inference, the classifier that gives its links, a time limit, and how many of the mentions it takes.
VARIANTS = [
    ("BestLink", "Link", 60, None),
    ("Joint", "Link", 60, None),
    ("Clustering", "Same", 60, None),
    ("Informed", "Same", 60, None),
    ("BestLink", "Link", 60, OPENING),
    ("InformedLinks", "Link", 60, OPENING),
    ("InformedLinks", "Link", 60, None),
]


@dataclass
class Outcome:
    gold: list
    found: list
    is_exact: bool
    seconds: float
    megabytes: float


def numbered(document, clusters):
    """With a cluster for each mention that is in none."""
    found = [{mention.number for mention in cluster} for cluster in clusters]
    return found + [{number} for number in sorted({*range(len(document.mentions))}.difference(*found))]


def best_links(spec, document):
    """The procedural algorithm."""
    for mention in document.mentions[1:]:
        best = max(mention.candidates, key=lambda pair: spec.Link.scores(pair)[True])
        if spec.Link(best):
            yield best


def solved(path, name, linker, limit, count):
    """Runs in a process of its own, so that the peak of memory is this document's."""
    spec, document = importlib.import_module("coref_lbj"), importlib.import_module("corpus").read_document(path)
    spec.SECONDS, document.mentions = limit, document.mentions[:count]
    started = time.perf_counter()
    solution = getattr(spec, name).solve(document)
    seconds, peak = time.perf_counter() - started, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    links = solution.chosen(getattr(spec, linker))
    found = numbered(document, solution.clusters(getattr(spec, linker)))
    if name == "BestLink":
        gains = [sum(spec.Link.scores(pair)[True] for pair in each) for each in (links, best_links(spec, document))]
        if abs(gains[0] - gains[1]) > 1e-6:
            raise RuntimeError(f"best link differs from the procedural algorithm on {path.name}")
    if linker == "Same" and len(links) != sum(len(each) * (len(each) - 1) // 2 for each in found):
        raise RuntimeError(f"the links of {path.name} are not transitive")
    entities = dict.fromkeys(each.gold_entity for each in document.mentions)
    gold = numbered(document, ([m for m in document.mentions if m.gold_entity == each] for each in entities))
    return Outcome(gold, found, solution.optimal, seconds, peak / (2**20 if sys.platform == "darwin" else 1024))


def f1s(outcomes):
    gold, found = (
        [{(at, number) for number in cluster} for at, each in enumerate(outcomes) for cluster in getattr(each, side)]
        for side in ("gold", "found")
    )
    return ", ".join(f"{Down(100 * metric(gold, found)[2]):.1f}" for metric in (muc, b_cubed, ceaf_e))


def coreference(data, scratch, repeats):
    for name in ("coref", "tenfold_splits"):
        with tarfile.open(data / "litbank" / f"{name}.tar.gz") as archive:
            archive.extractall(scratch, filter="data")
    texts, fold, folder = scratch / "coref/tsv", scratch / "litbank_tenfold_splits/0", copy_example("coref", scratch)
    built = build(folder / "coref.lbj", FOLDER=texts, TRAIN=fold / "train.ids", THRESHOLD=-2.5)
    yield Result("Cold build", f"{Up(built.seconds):.0f} s")
    sys.path.insert(0, str(folder))
    for name, linker, limit, count in VARIANTS:
        tasks = [(texts / each, name, linker, limit, count) for each in (fold / "test.ids").read_text().split()]
        with multiprocessing.get_context("fork").Pool(1, maxtasksperchild=1) as pool:
            outcomes = pool.starmap(solved, tasks, chunksize=1)
        variant, times = f"{name}, {count or 'all'} mentions, {limit} s", [each.seconds for each in outcomes]
        yield Result(f"{variant}: MUC, B-cubed, CEAF-e", f1s(outcomes))
        exact = sum(each.is_exact and each.megabytes <= 2048 for each in outcomes)
        cost = f"median {Up(statistics.median(times)):.2f} s, at most {Up(max(times)):.2f} s"
        peak = max(each.megabytes for each in outcomes)
        yield Result(f"{variant}: exact in 2 GB", f"{exact} of {len(outcomes)}; {cost} and {Up(peak):,.0f} MB")


BENCHMARKS = (coreference,)

if __name__ == "__main__":
    main(*BENCHMARKS)
