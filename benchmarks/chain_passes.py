"""First passes of chain models, and of CRFsuite's. See first_pass.py."""

import crfsuite_chunker
import crfsuite_names
import crfsuite_tagger
from first_pass import print_rate
from harness import imported

from lbj.data import Sentence, read_columns, tokens

CORPORA = {"window": ("form pos chunk", "Chunking", "Chunk"), "entities": ("form tag", "Names", "Entity")}


def confidences(inference, sentences):
    """Each token's tag, with its probability."""
    found = []
    for marginals in inference.marginals_all(sentences):
        found += [(tag, marginals[variable][tag]) for variable, tag in marginals.solution.items()]
    return found


WAYS = {
    "batch": lambda _, tag, sentences, threads: tag.batch(list(tokens(sentences)), threads=threads),
    "solve_all": lambda inference, _, sentences, __: [
        [tag for _, tag in each.items()] for each in inference.solve_all(sentences)
    ],
    "marginals_all": lambda inference, _, sentences, threads: inference.marginals_all(sentences, threads=threads),
    "confidences": lambda inference, _, sentences, __: confidences(inference, sentences),
    "probabilities_all": lambda _, tag, sentences, threads: tag.probabilities_all(
        list(tokens(sentences)), threads=threads
    ),
    "spans_all": lambda _, tag, sentences, threads: tag.spans_all(sentences, threads=threads),
    "spans": lambda _, tag, sentences, __: [tag.spans(each) for each in sentences],
}


def own(folder, spec, test, way, threads=1):
    columns, *names = CORPORA[spec]
    inference, tag = (getattr(imported(folder, f"{spec}_lbj"), name) for name in names)
    sentences = list(read_columns(test, columns))
    WAYS[way](inference, tag, [Sentence(columns, [["."] * len(columns.split())] * 2)], 1)
    return sum(map(len, sentences)), lambda: WAYS[way](inference, tag, sentences, int(threads))


def crfsuite_chunks(model, test):
    tag, columns = crfsuite_tagger.open_tagger(model).tag, list(crfsuite_chunker.read(test))
    count = sum(len(forms) for forms, _, _ in columns)
    return count, lambda: [tag(crfsuite_chunker.features(forms, tags)) for forms, tags, _ in columns]


def crfsuite_confidences(tagger, columns):
    found = []
    for forms, tags, _ in columns:
        chunks = tagger.tag(crfsuite_chunker.features(forms, tags))
        found += [(chunk, tagger.marginal(chunk, place)) for place, chunk in enumerate(chunks)]
    return found


def crfsuite_marginals(model, test):
    tagger, columns = crfsuite_tagger.open_tagger(model), list(crfsuite_chunker.read(test))
    return sum(len(forms) for forms, _, _ in columns), lambda: crfsuite_confidences(tagger, columns)


def crfsuite_entities(model, test):
    tag = crfsuite_tagger.open_tagger(model).tag
    sentences = [[each.form for each in sentence] for sentence in read_columns(test, "form tag")]
    return sum(map(len, sentences)), lambda: [tag(crfsuite_names.features(words)) for words in sentences]


if __name__ == "__main__":
    print_rate(globals())
