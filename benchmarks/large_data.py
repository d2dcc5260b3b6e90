"""Memory and time with data that is large, or in parts."""

import json
import shutil

from harness import LBJC, Result, build, copy_specs, ewt, main, run_watching_memory
from rounding import Down, Up

COPIES = 50
FROM = "tokens(read_conllu(TRAIN))"


def in_parts(data, scratch, count=COPIES):
    """A copy of the tagger that learns from so many copies of EWT."""
    folder = copy_specs(scratch)
    (folder / "data").mkdir()
    for number in range(count):
        shutil.copy(ewt(data, "train"), folder / "data" / f"{number:02}.conllu.gz")
    text = (folder / "tagger.lbj").read_text().replace("import Token,", "import Token, parts,")
    (folder / "tagger.lbj").write_text(text.replace(FROM, 'tokens(parts(read_conllu, "data/*"))'))
    return folder / "tagger.lbj"


def seconds(built, stage="extract"):
    return sum(each["seconds"] for each in json.loads(built.output)["steps"] if each["stage"] == stage)


def watched(measure, spec, **params):
    built = run_watching_memory(LBJC, "build", spec, "--json", *(f"-D{name}={each}" for name, each in params.items()))
    cache = sum(each.stat().st_size for each in spec.parent.glob(".lbjc/**/*")) / 2**20
    shown = f"{Up(built.megabytes):.0f} MB; {Up(built.seconds):.0f} s; {Up(cache):,.0f} MB of cache"
    return built, Result(f"{measure}: memory, but for mapped files", shown)


def tokens(data, scratch, repeats):
    (whole := scratch / "whole.conllu.gz").write_bytes(ewt(data, "train").read_bytes() * COPIES)
    test = ewt(data, "test")
    yield watched("Fifty copies of EWT, as one file", copy_specs(scratch) / "tagger.lbj", TRAIN=whole, TEST=test)[1]
    first, result = watched("The same, as fifty parts", spec := in_parts(data, scratch), TEST=test)
    yield result
    shutil.copy(ewt(data, "train"), spec.parent / "data" / "more.conllu.gz")
    again = build(spec, TEST=test)
    shown = (
        f"{Up(seconds(again)):.2f} s",
        f"all: {Down(seconds(first)):.1f} s",
        f"{Down(seconds(first) / seconds(again)):.0f}x",
    )
    yield Result("Extraction after one more part", *shown)
    yield Result("Then merging the shards, and training", f"{Up(seconds(again, 'train')):.1f} s")


def vectors(data, scratch, repeats):
    yield watched("A million vectors of 384 numbers", copy_specs(scratch) / "vectors.lbj", EXAMPLES=10**6)[1]


def workers(data, scratch, repeats):
    spec, test = in_parts(data, scratch, 20), ewt(data, "test")
    spec.write_text(spec.read_text().replace('"data/*"))', '"data/*")) 1 rounds'))
    one, two = (seconds(build(spec, "--force", f"-j{jobs}", TEST=test)) for jobs in (1, 2))
    yield Result(
        "Extracting twenty parts with -j2, against one core",
        f"{Up(two):.1f} s",
        f"{Down(one):.1f} s",
        f"{Down(one / two):.2f}x",
    )


BENCHMARKS = (tokens, vectors, workers)

if __name__ == "__main__":
    main(*BENCHMARKS)
