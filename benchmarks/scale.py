"""lbjc beside itself, at the usual size and at ten times that. Linear time is a ratio of 10."""

import itertools
import re
import statistics
import sys
from dataclasses import replace

from harness import Result, build, copy_example, copy_specs, ewt, imported, main, median_seconds, run
from rounding import Up

from lbj.data import Sentence, read_columns, tokens

COLUMNS = "form pos chunk"


def compared(measure, small, large):
    seconds = [statistics.median(each.seconds for each in runs) for runs in (large, small)]
    yield Result(
        measure, f"{Up(seconds[0]):.2f} s", f"a tenth: {Up(seconds[1]):.2f} s", f"{Up(seconds[0] / seconds[1]):.1f}"
    )
    megabytes = [max(each.megabytes for each in runs) for runs in (large, small)]
    yield Result("  peak memory", f"{Up(megabytes[0]):.0f} MB", f"a tenth: {Up(megabytes[1]):.0f} MB")


def in_turns(small, large, repeats):
    return zip(*((small(), large()) for _ in range(min(repeats, 3))), strict=True)


def many_examples(data, scratch, repeats):
    copies = scratch / "ten.conllu.gz"
    copies.write_bytes(ewt(data, "train").read_bytes() * 10)

    def building(train):
        return lambda: build(copy_example("pos", scratch) / "pos.lbj", TRAIN=train, TEST=ewt(data, "test"))

    yield from compared("Ten copies of EWT", *in_turns(building(ewt(data, "train")), building(copies), repeats))


def many_weights(data, scratch, repeats):
    folders = {count: copy_specs(scratch) for count in (250_000, 25_000)}

    def building(count):
        return lambda: build(folders[count] / "wide.lbj", "--force", EXAMPLES=count)

    yield from compared("300 labels by a million features", *in_turns(building(25_000), building(250_000), repeats))
    large, small = (next(each.glob("*/models/*")).stat().st_size / 2**20 for each in folders.values())
    dense = 300 * 10**6 * 4 / 2**20
    yield Result("  the model's file", f"{Up(large):.0f} MB", f"a tenth: {Up(small):.1f} MB; dense: {dense:,.0f} MB")


def many_vectors(data, scratch, repeats):
    folders = []

    def building(count):
        folders.append(copy_specs(scratch))
        return build(folders[-1] / "vectors.lbj", EXAMPLES=count)

    yield from compared("100,000 vectors", *in_turns(lambda: building(10_000), lambda: building(100_000), repeats))
    large, small = (sum(each.stat().st_size for each in folders[at].glob(".lbjc/**/*")) / 2**20 for at in (-1, -2))
    yield Result("  the cache on disk", f"{Up(large):.0f} MB", f"a tenth: {Up(small):.0f} MB")


def large_crf(data, scratch, repeats):
    train, copies = data / "conll2000" / "train.txt.gz", scratch / "ten.txt.gz"
    copies.write_bytes(train.read_bytes() * 10)

    def building(file):
        settings = {"LEARNER": "crf", "TRAIN": file, "TEST": data / "conll2000" / "test.txt"}
        return lambda: build(copy_specs(scratch) / "window.lbj", **settings)

    yield from compared("A CRF on ten copies of conll2000", *in_turns(building(train), building(copies), 1))


def much_unlabelled(data, scratch, repeats):
    lines = (data / "cora-citations" / "cora.tagged.txt").read_text("utf-8").splitlines()
    (train := scratch / "train.txt").write_text("\n".join(lines[:20]), "utf-8")

    def building(copies):
        (plain := scratch / "plain.txt").write_text(re.sub(r"</?\w+>", "", "\n".join(lines[20:320] * copies)), "utf-8")
        return build(
            copy_example("citations", scratch) / "citations.lbj", TRAIN=train, TEST=train, UNLABELLED=plain, CYCLES=4
        )

    yield from compared("3,000 unlabelled references", *in_turns(lambda: building(1), lambda: building(10), 1))


def spec_of(groups):
    """Five declarations for each group: two features, a learner, an inference and its answer."""
    lines = []
    for n in range(groups):
        lines += [
            f"discrete Rest{n}(int x) <- {{ return x % {n + 2} }}",
            f"discrete% Digits{n}(int x) <- {{ senseall list(str(x + {n})) }}",
            f"discrete Tag{n}(int x) <- learn {{ return x % 2 == 0 }} using Rest{n}, Digits{n} from range(50) end",
            f"inference Rule{n} head int x {{ subjectto {{ Tag{n}(x) => !Tag{n}(x + 1); }} testFrom range(9) }}",
            f"discrete Final{n}(int x) <- Rule{n}(Tag{n})",
        ]
    return "\n".join(lines)


def many_declarations(data, scratch, repeats):
    def building(groups):
        (spec := copy_specs(scratch) / "many.lbj").write_text(spec_of(groups))
        return build(spec)

    yield from compared("500 declarations", *in_turns(lambda: building(10), lambda: building(100), repeats))


def chunkers(data, scratch):
    folder, corpus = copy_specs(scratch), data / "conll2000"
    build(folder / "chunks.lbj", TRAIN=corpus / "train.txt.gz")
    build(folder / "window.lbj", TRAIN=corpus / "train.txt.gz", TEST=corpus / "test.txt")
    return folder, corpus / "test.txt"


def long_sentence(data, scratch, repeats):
    folder, test = chunkers(data, scratch)
    rows = [(t.form, t.pos, t.chunk) for t in itertools.islice(tokens(read_columns(test, COLUMNS)), 5000)]
    tenths = [Sentence(COLUMNS, rows[start : start + 500]) for start in range(0, 5000, 500)]
    for package, kind in (("chunks_lbj", "with rules"), ("window_lbj", "with factors")):
        solve_all, whole = imported(folder, package).Chunking.solve_all, [Sentence(COLUMNS, rows)]
        solve_all(whole)
        tasks = [lambda heads=heads, solve_all=solve_all: solve_all(heads) for heads in (whole, tenths)]
        long, short = (1000 * each for each in median_seconds(tasks, 3 * repeats))
        figures = f"{Up(long):.0f} ms", f"a tenth: {Up(short / 10):.1f} ms", f"{Up(10 * long / short):.1f}"
        yield Result(f"A sentence of 5,000 tokens, {kind}", *figures)


def many_heads(data, scratch, repeats):
    folder, test = chunkers(data, scratch)

    def streaming(count):
        return lambda: run(sys.executable, __file__, "--stream", folder, test, count)

    yield from compared("100,000 heads, streamed", *in_turns(streaming(10_000), streaming(100_000), 1))


def long_marginals(data, scratch, repeats):
    folder, test = chunkers(data, scratch)

    def summing(count):
        done = run(sys.executable, __file__, "--marginals", folder, test, count)
        return replace(done, seconds=float(done.output))

    yield from compared(
        "Marginals of 100,000 tokens", *in_turns(lambda: summing(10_000), lambda: summing(100_000), repeats)
    )


def marginals(folder, test, count):
    """Prints the seconds for one long head."""
    rows = itertools.cycle((t.form, t.pos, t.chunk) for t in tokens(read_columns(test, COLUMNS)))
    spec, sentence = imported(folder, "window_lbj"), Sentence(COLUMNS, itertools.islice(rows, int(count)))
    spec.Chunking.marginals(Sentence(COLUMNS, [next(rows)]))

    def work():
        found = spec.Chunking.marginals(sentence)
        for token in sentence:
            found[spec.Tag, token]

    print(*median_seconds([work], 1))


def stream(folder, test, count):
    """As an application would: fresh sentences, whose tokens are asked for one by one."""
    chunk = imported(folder, "window_lbj").Chunk
    sentences = itertools.chain.from_iterable(read_columns(test, COLUMNS) for _ in itertools.count())
    for token in tokens(itertools.islice(sentences, int(count))):
        chunk(token)


BENCHMARKS = (
    many_examples,
    many_weights,
    many_vectors,
    large_crf,
    much_unlabelled,
    many_declarations,
    long_sentence,
    many_heads,
    long_marginals,
)

if __name__ == "__main__":
    if child := {"--stream": stream, "--marginals": marginals}.get("".join(sys.argv[1:2])):
        child(*sys.argv[2:])
    else:
        main(*BENCHMARKS)
