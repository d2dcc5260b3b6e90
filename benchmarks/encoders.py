"""Pretrained encoders as features, beside scikit-learn on the same vectors. It needs the `embeddings` extra."""

import gzip
import json
import random
from collections import defaultdict

import numpy as np
from command_corpora import hwu64
from harness import Result, build, copy_specs, imported, main, median_seconds
from rounding import Down, Up

from lbj.data import read_csv

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
DRAWS = 3


def banking(data, split):
    return [(row["text"], row["category"]) for row in read_csv(data / "banking77" / f"{split}.csv")]


def clinc(data, *splits):
    corpus = json.loads(gzip.decompress((data / "clinc150" / "data_full.json.gz").read_bytes()))
    return [tuple(pair) for split in splits for pair in corpus[split]]


def written(path, pairs):
    path.write_text("".join(json.dumps({"text": text, "label": label}) + "\n" for text, label in pairs))
    return path


def of_each_label(pairs, count, seed):
    by_label, chance = defaultdict(list), random.Random(seed)
    for pair in pairs:
        by_label[pair[1]].append(pair)
    return [pair for own in by_label.values() for pair in chance.sample(own, count)]


def accuracies(folder, train, test):
    """With the default learner, and with `LogisticRegression`."""
    files = {"TRAIN": written(folder / "train.jsonl", train), "TEST": written(folder / "test.jsonl", test)}
    metrics = json.loads(build(folder / "encoded.lbj", **files).output)["metrics"]
    return [100 * metrics[name]["accuracy"] for name in ("Intent", "Logistic")]


def peer_accuracy(train, test, vector):
    """scikit-learn's logistic regression, over the same vectors and tf-idf."""
    from scipy.sparse import hstack
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import LogisticRegression

    words = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True).fit(text for text, _ in train)

    def matrix_and_labels(pairs):
        texts, labels = zip(*pairs, strict=True)
        return hstack([words.transform(texts), np.array([vector[text] for text in texts])]).tocsr(), labels

    return 100 * LogisticRegression(C=30, max_iter=1000).fit(*matrix_and_labels(train)).score(*matrix_and_labels(test))


def intents(data, scratch, repeats):
    from sentence_transformers import SentenceTransformer

    folder, encoder = copy_specs(scratch), SentenceTransformer(MODEL)
    for name, train, test in (
        ("Banking77", banking(data, "train"), banking(data, "test")),
        ("CLINC150", clinc(data, "train"), clinc(data, "test")),
        ("HWU64", hwu64(data, "trainset"), hwu64(data, "testset")),
    ):
        texts = sorted({text for text, _ in train + test})
        vector = dict(zip(texts, encoder.encode(texts), strict=True))
        for size, draws in (("all", [train]), ("ten", [of_each_label(train, 10, seed) for seed in range(DRAWS)])):
            own = np.mean([accuracies(folder, each, test) for each in draws], axis=0)
            peer = np.mean([peer_accuracy(each, test, vector) for each in draws])
            shown = f"{Down(own[0]):.2f}; logistic {Down(own[1]):.2f}"
            yield Result(f"{name} with an encoder, from {size} of each label's examples", shown, f"{Up(peer):.2f}")


def out_of_scope(data, scratch, repeats):
    folder = copy_specs(scratch)
    # Only 3% of the validation split is out of scope. It is counted three times, as for an application that meets 9%.
    train, dev = clinc(data, "train", "oos_train"), clinc(data, "val", *["oos_val"] * 3)
    build(folder / "scoped.lbj", TRAIN=written(folder / "train.jsonl", train), DEV=written(folder / "dev.jsonl", dev))
    intent = imported(folder, "scoped_lbj").Intent
    for measure, split in (("in-scope accuracy", "test"), ("out-of-scope recall", "oos_test")):
        report = intent.test([{"text": text, "label": label} for text, label in clinc(data, split)])
        yield Result(f"CLINC150 with `abstain`, {measure}", f"{Down(100 * report.accuracy):.1f}")


def dense(data, scratch, repeats):
    from sentence_transformers import SentenceTransformer
    from sklearn.linear_model import LogisticRegression

    pairs, size = banking(data, "train") + banking(data, "test"), len(banking(data, "train"))
    vectors, labels = SentenceTransformer(MODEL).encode([text for text, _ in pairs]), [label for _, label in pairs]
    build((folder := copy_specs(scratch)) / "given.lbj")
    spec, peer = imported(folder, "given_lbj"), LogisticRegression(C=30, max_iter=1000)
    spec.VECTORS.append(vectors)
    train, test = list(enumerate(labels))[:size], list(enumerate(labels))[size:]

    def train_afresh():
        spec.Intent.forget()
        spec.Intent.train(train)

    own, theirs = median_seconds([train_afresh, lambda: peer.fit(vectors[:size], labels[:size])], repeats)
    yield Result(
        "Training on Banking77's vectors", f"{Up(own):.2f} s", f"{Down(theirs):.2f} s", f"{Down(theirs / own):.1f}x"
    )
    right = spec.Intent.test(test).accuracy, peer.score(vectors[size:], labels[size:])
    yield Result("Test accuracy", f"{Down(100 * right[0]):.2f}", f"{Up(100 * right[1]):.2f}")
    own, theirs = median_seconds([lambda: spec.Intent.batch(test), lambda: peer.predict(vectors[size:])], 5 * repeats)
    yield Result(
        "Dense `batch`", f"{Up(1000 * own):.1f} ms", f"{Down(1000 * theirs):.1f} ms", f"{Up(own / theirs):.1f} times"
    )


def names(data, scratch, repeats):
    splits = {"TRAIN": "wnut17train.conll", "DEV": "emerging.dev.conll", "TEST": "emerging.test.annotated"}
    files = {name: data / "wnut17" / file for name, file in splits.items()}
    metrics = json.loads(build(copy_specs(scratch) / "encoded_names.lbj", **files).output)["metrics"]
    for name, measure in (("Names", "a CRF over bert-base-cased"), ("Bolder", "with a price on O")):
        yield Result(f"wnut17 span F1, {measure}", f"{Down(100 * metrics[f'{name}(Tag)']['span_f1']):.2f}")


BENCHMARKS = (intents, out_of_scope, dense, names)

if __name__ == "__main__":
    main(*BENCHMARKS)
