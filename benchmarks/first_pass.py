"""One timed pass over test data that is already in memory, in a process that has predicted nothing else.

As a program it takes a function's name and its arguments, and prints objects a second. Each model is loaded first.
"""

import csv
import re
import sys
import time

import crfsuite_tagger
from harness import imported

from lbj.data import Sentence, read_conllu, read_csv, read_jsonl, tokens


def tagger(how, folder, spec, test):
    tag, objects = imported(folder, f"{spec}_lbj").Tag, list(tokens(read_conllu(test)))
    tag(Sentence.of(["."])[0])
    return len(objects), (lambda: tag.batch(objects)) if how == "batch" else lambda: [tag(each) for each in objects]


def crfsuite(model, spec, test):
    tag, features = crfsuite_tagger.open_tagger(model).tag, crfsuite_tagger.FEATURES[spec]
    sentences = [words for words, _ in crfsuite_tagger.read(test)]
    return sum(map(len, sentences)), lambda: [tag(features(words)) for words in sentences]


def classifier(folder, test):
    intent, rows = imported(folder, "words_lbj").Intent, list(read_csv(test))
    intent({"text": "."})
    return len(rows), lambda: intent.batch(rows)


def of_texts(folder, package, test):
    intent, rows = imported(folder, package).Intent, list(read_jsonl(test))
    # These are of no label, so that a classifier that defers loads the other one too.
    intent.batch([{"text": text} for text in (".", "zebra", "purple")])
    return len(rows), lambda: intent.batch(rows)


def sentence_transformers(model, test):
    """Only the encoding, on one thread as lbjc's is."""
    import torch
    from sentence_transformers import SentenceTransformer

    torch.set_num_threads(1)
    encoder, texts = SentenceTransformer(model, device="cpu"), [row["text"] for row in read_jsonl(test)]
    encoder.encode(["."])
    return len(texts), lambda: encoder.encode(texts)


def preprocessed(text):
    return " ".join(re.findall(r"\w+", text.lower()))


def read_queries(path):
    with open(path, newline="", encoding="utf-8") as file:  # noqa: PTH123
        return list(csv.DictReader(file))


def fasttext(model, test):
    import fasttext

    loaded, rows = fasttext.load_model(model), read_queries(test)
    loaded.predict(["."])
    return len(rows), lambda: loaded.predict([preprocessed(row["text"]) for row in rows])


def print_rate(passes):
    count, work = passes[sys.argv[1]](*sys.argv[2:])
    started = time.perf_counter()
    work()
    print(count / (time.perf_counter() - started))


if __name__ == "__main__":
    print_rate(globals())
