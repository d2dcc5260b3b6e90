"""An assignment beside SciPy's, Cora's duplicates, and a linker at two sizes."""

import itertools
import statistics
import sys
from functools import partial
from pathlib import Path

import numpy as np
from harness import Result, build, copy_specs, imported, main, median_seconds, run
from rounding import Down, Up
from scipy.optimize import linear_sum_assignment

RUNS = Path(__file__).with_name("structure_runs.py")


def assignment(data, scratch, repeats):
    build((folder := copy_specs(scratch)) / "assignment.lbj")
    spec, seconds = imported(folder, "assignment_lbj"), []
    workers = list(range(spec.SIZE))
    pairs = list(itertools.product(workers, workers))
    for seed in range(5):
        # Every pair gains, so the best matching leaves nobody out.
        gains = np.random.RandomState(seed).uniform(1, 2, (spec.SIZE, spec.SIZE))
        tasks = [
            partial(linear_sum_assignment, gains, maximize=True),
            partial(spec.ByLabel.solve, workers, scores={spec.Job: (workers, gains)}),
            partial(spec.ByPair.solve, pairs, scores={spec.Takes: (pairs, np.outer(gains, [0, 1]))}),
        ]
        if not np.allclose([each().objective for each in tasks[1:]], gains[tasks[0]()].sum(), rtol=1e-12):
            raise RuntimeError("the optima differ")
        seconds.append(median_seconds(tasks, repeats))
    peer, *own = 1000 * np.mean(seconds, axis=0)
    for spelling, each in zip(("`distinct`", "`Matching` over all the pairs"), own, strict=True):
        measure = f"300 by 300 with {spelling}, times as long as SciPy"
        yield Result(measure, f"{Up(each):.1f} ms", f"{Down(peer):.1f} ms", f"{Up(each / peer):.1f}")


def whole_runs(repeats, *arguments):
    """The median seconds, the F1, and the peak of memory."""
    runs = [run(sys.executable, RUNS, *arguments) for _ in range(repeats)]
    seconds, scores = zip(*(map(float, each.output.split()) for each in runs), strict=True)
    return statistics.median(seconds), scores[0], max(each.megabytes for each in runs)


def cora(data, scratch, repeats):
    built = build((folder := copy_specs(scratch)) / "cora.lbj", FOLDER=data / "linkage" / "cora")
    seconds, score, megabytes = whole_runs(repeats, "cora", folder)
    yield Result("Cora: cold build", f"{Up(built.seconds):.1f} s")
    yield Result("Cora: pair F1; time; memory", f"{Down(100 * score):.1f}; {Up(seconds):.2f} s; {Up(megabytes):.0f} MB")


def many_records(data, scratch, repeats):
    build((folder := copy_specs(scratch)) / "made_up.lbj")
    small, large = whole_runs(3, "made_up", folder, 10_000), whole_runs(1, "made_up", folder, 100_000)
    for measure, unit, at in (("Linking 100,000 records to 100,000", "s", 0), ("The same, peak memory", "MB", 2)):
        figures = f"{Up(large[at]):.1f} {unit}", f"a tenth: {Down(small[at]):.1f} {unit}"
        yield Result(measure, *figures, f"{Up(large[at] / small[at]):.1f}")
    yield Result("The same, pair F1", f"{Down(100 * large[1]):.1f}", f"a tenth: {Down(100 * small[1]):.1f}")


BENCHMARKS = (assignment, cora, many_records)

if __name__ == "__main__":
    main(*BENCHMARKS)
