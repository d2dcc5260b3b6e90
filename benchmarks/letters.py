"""Long documents: personal details in the presidio letters beside CRFsuite, and news that is joined into long heads.

Spans are scored by their offsets, against all that was annotated. Features, patterns and settings were chosen by
cross-validation on the training letters.
"""

import sys
from functools import partial
from pathlib import Path

from harness import Result, build, copy_example, copy_specs, main, median_seconds, run, times
from rounding import Down, Up

import lbj
from lbj.data import Sentence, read_columns, read_spans
from lbj.text import spans

# CRFsuite's default, and the best in cross-validation.
PEER_C2 = (1, 0.05)


def presidio(data, split):
    return data / "presidio" / f"{split}.jsonl"


def f1(found, true):
    right = sum(len({*own} & {*given}) for own, given in zip(true, found, strict=True))
    return 200 * right / sum(map(len, [*true, *found]))


def offsets(each_spans):
    return [[(span.start, span.end, span.label) for span in own] for own in each_spans]


def own_f1(folder, test):
    found = lbj.load(folder / "letters_lbj").Detail.spans_all([letter.text for letter in test])
    return f1(offsets(found), offsets(letter.spans for letter in test))


def peer_f1(model, test):
    import crfsuite_names
    from crfsuite_tagger import open_tagger

    tagger, found = open_tagger(model), []
    for letter in test:
        marked = spans(tagger.tag(crfsuite_names.features([t.form for t in letter.tokens])))
        found.append([(letter[first].start, letter[stop - 1].end, kind) for first, stop, kind in marked])
    return f1(found, offsets(letter.spans for letter in test))


def details(data, scratch, repeats):
    train, test = presidio(data, "train"), list(read_spans(presidio(data, "test"), keep_empty=True))
    script, ours, peers = Path(__file__).with_name("crfsuite_letters.py"), [], {c2: [] for c2 in PEER_C2}
    for _ in range(repeats):
        ours.append(build((folder := copy_specs(scratch)) / "letters.lbj", TRAIN=train))
        for c2, runs in peers.items():
            runs.append(run(sys.executable, script, train, scratch / f"{c2}.crfsuite", c2))
    plain = own_f1(folder, test)
    for c2, runs in peers.items():
        peer = peer_f1(scratch / f"{c2}.crfsuite", test)
        yield Result(f"presidio, span F1, against c2={c2}", f"{Down(plain):.1f}", f"{Up(peer):.1f}")
        yield times("The same, a whole build", ours, runs)
    build((folder := copy_example("letters", scratch)) / "letters.lbj", TRAIN=train)
    yield Result(
        "specs/letters, with patterns and `Gap`", f"{Down(own_f1(folder, test)):.1f}", f"without {Up(plain):.1f}"
    )


def long_text(data, scratch, repeats):
    train = presidio(data, "train")
    text = "\n\n".join(letter.text for letter in read_spans(train, keep_empty=True)) * 6
    tokens = Sentence.from_text(text).tokens
    texts = [text[: tokens[count - 1].end] for count in (10_000, 100_000)]
    for name, folder in (("without", copy_specs(scratch)), ("with", copy_example("letters", scratch))):
        build(folder / "letters.lbj", TRAIN=train)
        (find := lbj.load(folder / "letters_lbj").Detail.spans)(texts[1])
        short, long = median_seconds([partial(find, each) for each in texts], 3 * repeats)
        measure = f"`spans` of 100,000 tokens {name} patterns"
        yield Result(measure, f"{Up(long):.2f} s", f"a tenth {Down(short):.3f} s", f"{Up(long / short):.1f}x")


def joined_news(data, scratch, repeats):
    """The last 1,936 training sentences of conll2000 are held out. The features have no parts of speech."""
    sentences = list(read_columns(data / "conll2000" / "train.txt.gz", "form _ tag"))
    train, held_out, scores = sentences[:7000], sentences[7000:], []
    true = [spans(t.tag for t in each) for each in held_out]
    for size in (50, 1):
        heads = (
            "".join(f"{t.form} {t.tag}\n" for s in train[at : at + size] for t in s) for at in range(0, 7000, size)
        )
        (scratch / "joined.txt").write_text("\n".join(heads), "utf-8")
        build((folder := copy_specs(scratch)) / "joined.lbj", TRAIN=scratch / "joined.txt")
        chunk = lbj.load(folder / "joined_lbj").Chunk
        scores.append(f1([spans(chunk.batch(each.tokens)) for each in held_out], true))
    yield Result("Chunk F1, trained on 140 long heads", f"{Down(scores[0]):.1f}", f"on sentences {Up(scores[1]):.1f}")


BENCHMARKS = (details, long_text, joined_news)

if __name__ == "__main__":
    main(*BENCHMARKS)
