"""What the benchmarks share: the corpora, timing of whole processes, and the table of results."""

import argparse
import importlib
import os
import platform
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from rounding import Down, Up

ROOT = Path(__file__).resolve().parent.parent
LBJC = str(Path(sys.executable).with_name("lbjc"))


@dataclass(frozen=True)
class Run:
    seconds: float
    megabytes: float
    output: str


@dataclass(frozen=True)
class Result:
    measure: str
    lbjc: str
    peer: str = ""
    ratio: str = ""


def run(*command):
    """Runs a process to its end, and measures its wall time and peak memory."""
    started = time.perf_counter()
    with subprocess.Popen([str(part) for part in command], stdout=subprocess.PIPE, text=True) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise SystemExit(f"{' '.join(map(str, command))} failed")
    kilobytes = usage.ru_maxrss / (1024 if sys.platform == "darwin" else 1)
    return Run(time.perf_counter() - started, kilobytes / 1024, output)


def run_watching_memory(*command):
    """Like `run`, but the memory is the peak of what is not a mapped file. It needs Linux."""
    started, kilobytes = time.perf_counter(), 0
    with tempfile.TemporaryFile("w+") as output, subprocess.Popen([*map(str, command)], stdout=output) as process:
        while process.poll() is None:
            lines = Path(f"/proc/{process.pid}/status").read_text().splitlines()
            kilobytes = max(
                kilobytes, sum(int(each.split()[1]) for each in lines if each.startswith(("RssAnon", "RssShmem")))
            )
            time.sleep(0.005)
        if process.returncode:
            raise SystemExit(f"{' '.join(map(str, command))} failed")
        output.seek(0)
        return Run(time.perf_counter() - started, kilobytes / 1024, output.read())


def ewt(data, split):
    return data / "ud-ewt" / f"en_ewt-ud-{split}.conllu.gz"


def copy_example(name, scratch):
    """A fresh copy of an example, with nothing built or cached."""
    return _fresh_copy(ROOT / "specs" / name, scratch)


def copy_specs(scratch):
    """The same for the benchmarks' own specs."""
    return _fresh_copy(ROOT / "benchmarks" / "specs", scratch)


def _fresh_copy(source, scratch):
    folder = Path(tempfile.mkdtemp(dir=scratch)) / source.name
    return shutil.copytree(source, folder, ignore=shutil.ignore_patterns("*_lbj", ".lbjc"))


def build(spec, *options, **params):
    return run(LBJC, "build", spec, "--json", *options, *(f"-D{name}={value}" for name, value in params.items()))


def imported(folder, package):
    sys.path.insert(0, str(folder))
    return importlib.import_module(package)


def median_seconds(tasks, repeats):
    """Each task's median time. They take turns, so that a busy moment slows them all."""
    times = [[] for _ in tasks]
    for _ in range(repeats):
        for task, taken in zip(tasks, times, strict=True):
            started = time.perf_counter()
            task()
            taken.append(time.perf_counter() - started)
    return [statistics.median(taken) for taken in times]


def first_passes(repeats, *calls, script="first_pass.py"):
    """The median rate of each call of the script. They take turns, each time in a new process."""
    script = Path(__file__).with_name(script)
    rates = [[float(run(sys.executable, script, *call).output) for call in calls] for _ in range(repeats)]
    return [statistics.median(own) for own in zip(*rates, strict=True)]


def rates(measure, own, peer, unit):
    return Result(
        measure, *(f"{rate:,.0f}k {unit}/s" for rate in (Down(own / 1000), Up(peer / 1000))), f"{Down(own / peer):.1f}x"
    )


def times(measure, ours, peers):
    """The medians of two lists of runs."""
    own, peer = (statistics.median(each.seconds for each in runs) for runs in (ours, peers))
    return Result(measure, f"{Up(own):.2f} s", f"{Down(peer):.2f} s", f"{Down(peer / own):.1f}x")


def memory(ours, peers):
    own, peer = (max(each.megabytes for each in runs) for runs in (ours, peers))
    return Result("The same, peak memory", f"{Up(own):.0f} MB", f"{Down(peer):.0f} MB")


def add_options(parser):
    parser.add_argument("data", type=Path, help="the folder of corpora, laid out as benchmarks/README.md says")
    parser.add_argument("--repeats", type=int, default=5)


def print_heading():
    print(f"Python {platform.python_version()}, {platform.machine()}, {os.cpu_count()} cores\n")
    print("| Measure | lbjc | Peer | Ratio |\n|---|---|---|---|", flush=True)


def main(*benchmarks):
    """Each benchmark takes the corpora's folder, a scratch folder and a number of repeats, and yields results."""
    parser = argparse.ArgumentParser()
    add_options(parser)
    parser.add_argument("--only", choices=[benchmark.__name__ for benchmark in benchmarks])
    parser.add_argument("--no-heading", action="store_true")
    options = parser.parse_args()
    if not options.no_heading:
        print_heading()
    for benchmark in (each for each in benchmarks if options.only in (None, each.__name__)):
        with tempfile.TemporaryDirectory() as scratch:
            for result in benchmark(options.data.resolve(), Path(scratch), options.repeats):
                print(f"| {result.measure} | {result.lbjc} | {result.peer} | {result.ratio} |", flush=True)
