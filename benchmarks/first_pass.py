"""One timed pass over test data that is already in memory, in a process that has predicted nothing else.

As a program it takes a function's name and its arguments, and prints objects a second. Each model is loaded first.
"""

import csv
import re
import sys
import time

import crfsuite_chunker
import crfsuite_tagger
from harness import imported

from lbj.data import Sentence, read_columns, read_conllu, read_csv, tokens


def tagger(how, folder, spec, test):
    tag, objects = imported(folder, f"{spec}_lbj").Tag, list(tokens(read_conllu(test)))
    tag(Sentence.of(["."])[0])
    return len(objects), (lambda: tag.batch(objects)) if how == "batch" else lambda: [tag(each) for each in objects]


def crfsuite(model, spec, test):
    tag, features = crfsuite_tagger.open_tagger(model).tag, crfsuite_tagger.FEATURES[spec]
    sentences = [words for words, _ in crfsuite_tagger.read(test)]
    return sum(map(len, sentences)), lambda: [tag(features(words)) for words in sentences]


def chunker(folder, test):
    chunking, sentences = imported(folder, "window_lbj").Chunking, list(read_columns(test, "form pos chunk"))
    chunking.solve(Sentence("form pos", [(".", ".")] * 2))
    return sum(map(len, sentences)), lambda: [
        [tag for _, tag in each.items()] for each in chunking.solve_all(sentences)
    ]


def crfsuite_chunks(model, test):
    tag, columns = crfsuite_tagger.open_tagger(model).tag, list(crfsuite_chunker.read(test))
    count = sum(len(forms) for forms, _, _ in columns)
    return count, lambda: [tag(crfsuite_chunker.features(forms, tags)) for forms, tags, _ in columns]


def confidences(inference, sentences):
    """Each token's tag, with its probability."""
    found = []
    for marginals in map(inference.marginals, sentences):
        pairs = zip(marginals.solution, marginals.solution.items(), strict=True)
        found += [(tag, marginals[variable][tag]) for variable, (_, tag) in pairs]
    return found


def crfsuite_confidences(tagger, columns):
    found = []
    for forms, tags, _ in columns:
        chunks = tagger.tag(crfsuite_chunker.features(forms, tags))
        found += [(chunk, tagger.marginal(chunk, place)) for place, chunk in enumerate(chunks)]
    return found


def marginals(folder, test):
    spec, sentences = imported(folder, "window_lbj"), list(read_columns(test, "form pos chunk"))
    confidences(spec.Chunking, [Sentence("form pos", [(".", ".")] * 2)])
    return sum(map(len, sentences)), lambda: confidences(spec.Chunking, sentences)


def crfsuite_marginals(model, test):
    tagger, columns = crfsuite_tagger.open_tagger(model), list(crfsuite_chunker.read(test))
    return sum(len(forms) for forms, _, _ in columns), lambda: crfsuite_confidences(tagger, columns)


def classifier(folder, test):
    intent, rows = imported(folder, "words_lbj").Intent, list(read_csv(test))
    intent({"text": "."})
    return len(rows), lambda: intent.batch(rows)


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


if __name__ == "__main__":
    count, work = globals()[sys.argv[1]](*sys.argv[2:])
    started = time.perf_counter()
    work()
    print(count / (time.perf_counter() - started))
