"""Intents and slots of xSID in Chinese, Japanese and Arabic, from raw text, beside fastText and CRFsuite.

All train on the `valid` files. Settings are chosen by cross-validation on those.
"""

import itertools
import json

from harness import Result, build, copy_specs, main
from rounding import Down, Up

import lbj
from lbj.data import read_columns
from lbj.text import spans

LANGUAGES = {"zh": "Chinese", "ja": "Japanese", "ar": "Arabic"}
FOLDS = 5


def utterances(data, language, split):
    """Each has its text as it would be typed, its intent, its slots by their offsets, and the corpus's words."""
    path, found = data / "xsid" / f"{language}.{split}.conll", []
    for sentence in read_columns(path, "_ form _ tag", delimiter="\t", comments="#"):
        # A few of the corpus's tokens are blank.
        tokens = [token for token in sentence if token.form.strip()]
        words, text, starts = [token.form.strip() for token in tokens], "", []
        for word in words:
            is_spaced = language == "ar" or (text[-1:] + word[0]).encode().isalnum()
            text += " " * bool(text and is_spaced)
            starts.append(len(text))
            text += word
        marked = spans(token.tag for token in tokens)
        slots = [(starts[first], starts[stop - 1] + len(words[stop - 1]), kind) for first, stop, kind in marked]
        found.append({"text": text, "intent": sentence.metadata["intent"], "label": slots, "words": words})
    return found


def saved(path, records):
    path.write_text("".join(json.dumps(each) + "\n" for each in records), "utf-8")
    return path


def folds(records):
    """Equal texts share a fold."""
    fold_of = {text: place % FOLDS for place, text in enumerate(dict.fromkeys(each["text"] for each in records))}
    for fold in range(FOLDS):
        yield [[each for each in records if (fold_of[each["text"]] == fold) == is_held] for is_held in (False, True)]


def tuned_score(peer, grid, train, test):
    best = max(grid, key=lambda settings: sum(peer(*fold, *settings) for fold in folds(train)))
    return peer(train, test, *best)


def own_accuracy(train, test, scratch):
    files = {"TRAIN": saved(scratch / "train.jsonl", train), "TEST": saved(scratch / "test.jsonl", test)}
    return json.loads(build(copy_specs(scratch) / "xsid_intents.lbj", **files).output)["metrics"]["Intent"]["accuracy"]


def fasttext_accuracy(train, test, scratch, by_characters, ngrams):
    import fasttext

    for name, records in (("train.txt", train), ("test.txt", test)):
        texts = (" ".join(each["text"] if by_characters else each["words"]).lower() for each in records)
        lines = (f"__label__{each['intent']} {text}\n" for each, text in zip(records, texts, strict=True))
        (scratch / name).write_text("".join(lines), "utf-8")
    settings = {"wordNgrams": ngrams, "bucket": 100_000, "dim": 32, "epoch": 100, "lr": 1}
    # With fewer threads it leaves part of a small model uninitialised, and may stop on a NaN.
    model = fasttext.train_supervised(str(scratch / "train.txt"), thread=11, verbose=0, **settings)
    # fastText leaves out of its count the texts whose label it never met.
    count, precision, _ = model.test(str(scratch / "test.txt"))
    return count * precision / len(test)


def intents(data, scratch, repeats):
    for language, name in LANGUAGES.items():
        train, test = (utterances(data, language, split) for split in ("valid", "test"))
        # The peer is given the corpus's words, or characters in a script with no spaces.
        grid = itertools.product([scratch], {False, language != "ar"}, (1, 2))
        own, peer = own_accuracy(train, test, scratch), tuned_score(fasttext_accuracy, grid, train, test)
        yield Result(f"xSID intents in {name}, accuracy", f"{Down(100 * own):.1f}", f"{Up(100 * peer):.1f}")
        alike = fasttext_accuracy(train, test, scratch, False, 2)
        yield Result(
            "The same, with the corpus's words and bigrams", f"{Down(100 * own):.1f}", f"{Up(100 * alike):.1f}"
        )


def f1(found, test):
    true = [{*each["label"]} for each in test]
    right = sum(len(own & {*given}) for own, given in zip(true, found, strict=True))
    return 2 * right / sum(map(len, [*true, *found]))


def own_f1(train, test, scratch):
    folder = copy_specs(scratch)
    build(folder / "xsid_slots.lbj", TRAIN=saved(scratch / "train.jsonl", train))
    found = lbj.load(folder / "xsid_slots_lbj").Slot.spans_all([each["text"] for each in test])
    return f1([[(span.start, span.end, span.label) for span in own] for own in found], test)


def character_features(text):
    """Runs of one to three characters, within two of each."""
    padded = f"\1\1{text.lower()}\1\1"
    runs = [(start, size) for size in (1, 2, 3) for start in range(6 - size)]
    return [
        [f"{start},{size}={padded[at + start : at + start + size]}" for start, size in runs]
        + [f"digit={text[at].isdigit()}", f"letter={text[at].isalpha()}"]
        for at in range(len(text))
    ]


def crfsuite_f1(train, test, scratch, settings):
    import pycrfsuite

    trainer = pycrfsuite.Trainer(params={"max_iterations": 60, **settings}, verbose=False)
    for each in train:
        tags = ["O"] * len(each["text"])
        for start, end, kind in each["label"]:
            tags[start:end] = [f"B-{kind}"] + [f"I-{kind}"] * (end - start - 1)
        trainer.append(character_features(each["text"]), tags)
    trainer.train(str(scratch / "model"))
    tagger = pycrfsuite.Tagger()
    tagger.open(str(scratch / "model"))
    return f1([spans(tagger.tag(character_features(each["text"]))) for each in test], test)


def slots(data, scratch, repeats):
    for language, name in LANGUAGES.items():
        train, test = (utterances(data, language, split) for split in ("valid", "test"))
        grid = [(scratch, each) for each in ({"c2": 0.01}, {"c2": 0.3}, {"c1": 0.05, "c2": 0.01})]
        own, peer = own_f1(train, test, scratch), tuned_score(crfsuite_f1, grid, train, test)
        yield Result(f"xSID slots in {name}, F1 by offsets", f"{Down(100 * own):.1f}", f"{Up(100 * peer):.1f}")


BENCHMARKS = (intents, slots)

if __name__ == "__main__":
    main(*BENCHMARKS)
