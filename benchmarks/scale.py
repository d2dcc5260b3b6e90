"""lbjc beside itself, at the usual size and at ten times that. Linear time is a ratio of 10."""

import itertools
import statistics
import sys

from harness import Result, build, copy_example, copy_specs, ewt, imported, main, median_seconds, run

from lbj.data import Sentence, read_columns, tokens

COLUMNS = "form pos chunk"


def compared(measure, small, large):
    seconds = [statistics.median(each.seconds for each in runs) for runs in (large, small)]
    yield Result(measure, f"{seconds[0]:.2f} s", f"a tenth: {seconds[1]:.2f} s", f"{seconds[0] / seconds[1]:.1f}")
    megabytes = [max(each.megabytes for each in runs) for runs in (large, small)]
    yield Result("  peak memory", f"{megabytes[0]:.0f} MB", f"a tenth: {megabytes[1]:.0f} MB")


def in_turns(small, large, repeats):
    return zip(*((small(), large()) for _ in range(min(repeats, 3))), strict=True)


def many_examples(data, scratch, repeats):
    copies = scratch / "ten.conllu.gz"
    copies.write_bytes(ewt(data, "train").read_bytes() * 10)

    def building(train):
        return lambda: build(copy_example("pos", scratch) / "pos.lbj", TRAIN=train, TEST=ewt(data, "test"))

    yield from compared("Ten copies of EWT", *in_turns(building(ewt(data, "train")), building(copies), repeats))


def many_weights(data, scratch, repeats):
    def building(count):
        return lambda: build(copy_specs(scratch) / "wide.lbj", "-o", scratch / str(count), EXAMPLES=count)

    yield from compared("300 labels by a million features", *in_turns(building(25_000), building(250_000), repeats))
    large, small = (next(scratch.glob(f"{count}/*/models/*")).stat().st_size / 2**20 for count in (250_000, 25_000))
    dense = 300 * 10**6 * 4 / 2**20
    yield Result("  the model's file", f"{large:.0f} MB", f"a tenth: {small:.1f} MB; dense: {dense:,.0f} MB")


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
        figures = f"{long:.0f} ms", f"a tenth: {short / 10:.1f} ms", f"{10 * long / short:.1f}"
        yield Result(f"A sentence of 5,000 tokens, {kind}", *figures)


def many_heads(data, scratch, repeats):
    folder, test = chunkers(data, scratch)

    def streaming(count):
        return lambda: run(sys.executable, __file__, "--stream", folder, test, count)

    yield from compared("100,000 heads, streamed", *in_turns(streaming(10_000), streaming(100_000), 1))


def stream(folder, test, count):
    """As an application would: fresh sentences, whose tokens are asked for one by one."""
    chunk = imported(folder, "window_lbj").Chunk
    sentences = itertools.chain.from_iterable(read_columns(test, COLUMNS) for _ in itertools.count())
    for token in tokens(itertools.islice(sentences, int(count))):
        chunk(token)


BENCHMARKS = (many_examples, many_weights, many_declarations, long_sentence, many_heads)

if __name__ == "__main__":
    if sys.argv[1:2] == ["--stream"]:
        stream(*sys.argv[2:])
    else:
        main(*BENCHMARKS)
