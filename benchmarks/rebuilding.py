"""Builds after no change and after a small one, and the wait in watch mode."""

import statistics
import subprocess
import sys
import time

from harness import LBJC, Result, build, copy_example, copy_specs, ewt, main, run
from rounding import Down, Up


def rebuilding(data, scratch, repeats):
    params = {"TRAIN": ewt(data, "train"), "TEST": ewt(data, "test")}
    rows = []
    for _ in range(repeats):
        spec = copy_example("pos", scratch) / "pos.lbj"
        cold, unchanged, numpy = build(spec, **params), build(spec, **params), run(sys.executable, "-c", "import numpy")
        spec.write_text(
            spec.read_text().replace("    testFrom", "    with MulticlassPerceptron(margin=1.5)\n    testFrom")
        )
        rows.append([each.seconds for each in (cold, unchanged, numpy, build(spec, **params))])
    cold, unchanged, numpy, changed = map(statistics.median, zip(*rows, strict=True))
    yield Result(
        "EWT build, no change",
        f"{Up(unchanged):.2f} s",
        f"import numpy {Down(numpy):.2f} s",
        f"{Up(unchanged / numpy):.0%}",
    )
    yield Result(
        "EWT build, new margin", f"{Up(changed):.2f} s", f"cold build {Up(cold):.2f} s", f"{Up(changed / cold):.0%}"
    )


def starting(data, scratch, repeats):
    pairs = [
        (build(copy_specs(scratch) / "tiny.lbj"), run(sys.executable, "-c", "import numpy")) for _ in range(3 * repeats)
    ]
    tiny, numpy = (statistics.median(each.seconds for each in runs) for runs in zip(*pairs, strict=True))
    yield Result(
        "A tiny spec, cold build", f"{Up(tiny):.2f} s", f"import numpy {Down(numpy):.2f} s", f"{Up(tiny / numpy):.0%}"
    )


def watching(data, scratch, repeats):
    spec, waits = copy_example("intents", scratch) / "intents.lbj", []
    cold = build(spec).seconds
    with subprocess.Popen(
        [LBJC, "watch", spec], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    ) as watcher:
        next(line for line in watcher.stderr if line.startswith("Watching"))
        for _ in range(repeats):
            # About as long as a person takes between saves.
            time.sleep(2)
            started = time.perf_counter()
            spec.write_text(spec.read_text().replace('r["text"]', 'r["text"] + " x"'))
            next(line for line in watcher.stderr if line.startswith("Intent accuracy"))
            waits.append(time.perf_counter() - started)
        watcher.terminate()
    wait = statistics.median(waits)
    yield Result(
        "Intents, from a save to its metrics",
        f"{Up(wait):.2f} s",
        f"cold build {Up(cold):.2f} s",
        f"{Up(wait / cold):.0%}",
    )


BENCHMARKS = (rebuilding, starting, watching)

if __name__ == "__main__":
    main(*BENCHMARKS)
