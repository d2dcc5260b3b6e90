"""Intents on Banking77 from raw text, beside fastText and scikit-learn."""

import json
import sys
from pathlib import Path

from first_pass import preprocessed, read_queries
from harness import Result, build, copy_specs, first_passes, main, rates, run, times
from rounding import Down, Up


def banking(data):
    return {"TRAIN": data / "banking77" / "train.csv", "TEST": data / "banking77" / "test.csv"}


def accuracy(built):
    return f"{Down(100 * json.loads(built.output)['metrics']['Intent']['accuracy']):.2f}"


def trained_fasttext(files, model):
    """Its test accuracy."""
    import fasttext

    for name, path in files.items():
        lines = (f"__label__{row['category']} {preprocessed(row['text'])}\n" for row in read_queries(path))
        model.with_name(name).write_text("".join(lines), "utf-8")
    train, test = (str(model.with_name(name)) for name in ("TRAIN", "TEST"))
    peer = fasttext.train_supervised(train, dim=32, wordNgrams=2, epoch=50, lr=1, thread=1, verbose=0)
    peer.save_model(str(model))
    return 100 * peer.test(test)[1]


def words(data, scratch, repeats):
    files, folder, model = banking(data), copy_specs(scratch), scratch / "model.bin"
    built, right = build(folder / "words.lbj", **files), trained_fasttext(files, model)
    own, theirs = first_passes(repeats, ("classifier", folder, files["TEST"]), ("fasttext", model, files["TEST"]))
    yield rates("Banking77 with words and bigrams, `batch`", own, theirs, "texts")
    yield Result("Test accuracy", accuracy(built), f"{Up(right):.2f}")


def characters(data, scratch, repeats):
    files, ours, peers = banking(data), [], []
    for _ in range(min(repeats, 3)):
        ours.append(build(copy_specs(scratch) / "characters.lbj", **files))
        peers.append(run(sys.executable, Path(__file__).with_name("sklearn_characters.py"), *files.values()))
    yield times("Banking77 with characters too, cold build", ours, peers)
    yield Result("Test accuracy", accuracy(ours[-1]), f"{Up(100 * float(peers[-1].output)):.2f}")


BENCHMARKS = (words, characters)

if __name__ == "__main__":
    main(*BENCHMARKS)
