"""Reading the gold values of objects, as they pass on their way to training or to a test."""

from collections.abc import Mapping

cimport cython

from lbj._slots cimport Slot, get_attribute

from lbj._blame import blame
from lbj._features.soft_labels import SoftLabel, soft_label
from lbj._features.values import as_discrete
from lbj._packages.declaration import FOLD
from lbj.data import Pair, Sentence, Span, Token
from lbj.data._skipped import is_candidate
from lbj.data._survey import TokenizerSurvey


def as_gold(str owner, value, /):
    """`as_discrete` for a labeler, which may give each label's probability."""
    if type(value) is str or type(value) is bool or type(value) is int:
        return value
    return soft_label(owner, value) if isinstance(value, Mapping) else as_discrete(owner, value)


@cython.final
cdef class Likeliest:
    """A labeler as its callers see it: where it gives probabilities, they get the likeliest label."""

    cdef readonly object labeler
    cdef readonly bint gave_probabilities

    def __init__(self, labeler):
        self.labeler = labeler

    def __call__(self, item, /):
        gold = self.labeler(item)
        if type(gold) is not str and type(gold) is SoftLabel:
            self.gave_probabilities = True
            return gold.likeliest
        return gold


@cython.final
cdef class Labelled:
    """Yields the objects that have gold values. `convert` gives what to keep of one, and is asked once for each string."""

    cdef readonly list golds
    # Among those yielded: where the reader marked a new fold, and where each run of tokens or candidates from one sentence starts.
    cdef readonly list fold_starts, sentence_starts
    cdef readonly Py_ssize_t unlabelled
    # The most tokens in any object that is a span.
    cdef readonly Py_ssize_t longest
    cdef readonly object tokenizers
    # For each object that was skipped, how many had been yielded.
    cdef list skips
    cdef object name, items, gold_of, convert, sentence, kind
    cdef dict converted
    cdef bint is_token, may_be_candidate
    cdef Slot slot

    def __init__(self, name, items, gold_of, convert):
        self.name, self.items, self.gold_of, self.convert = name, iter(items), gold_of, convert
        self.golds, self.fold_starts, self.sentence_starts, self.skips, self.converted = [], [], [], [], {}
        self.tokenizers = TokenizerSurvey()

    def position(self, Py_ssize_t index):
        """Where the object that was yielded at this index is in the data."""
        return index + sum([each <= index for each in self.skips])

    def __iter__(self):
        return self

    def __next__(self):
        for item in self.items:
            if item is FOLD:
                self.fold_starts.append(len(self.golds))
            elif self.keep_gold(item):
                self.note_sentence(item)
                return item
            else:
                self.unlabelled += 1
            self.skips.append(len(self.golds))
        raise StopIteration

    cdef inline bint keep_gold(self, item) except -1:
        try:
            gold = self.gold_of(item)
            if gold is None:
                return False
            kept = self.converted.get(gold) if type(gold) is str else self.convert(gold)
            if kept is None:
                kept = self.converted[gold] = self.convert(gold)
        except StopIteration as error:
            raise RuntimeError(f"the labeler of {self.name} raised StopIteration") from error
        except Exception as error:
            blame(error, self.name, item, len(self.golds) + len(self.skips))
            raise
        self.golds.append(kept)
        return True

    cdef inline int note_sentence(self, item) except -1:
        if type(item) is not self.kind:
            self.kind, self.is_token = type(item), isinstance(item, Token)
            self.may_be_candidate = isinstance(item, (Span, Pair))
        if self.is_token:
            sentence = get_attribute(item, "sentence", &self.slot)
        elif self.may_be_candidate and is_candidate(item):
            sentence = item.sentence
            if type(item) is Span:
                self.longest = max(self.longest, len(item.tokens))
        else:
            return 0
        if sentence is not self.sentence:
            self.sentence = sentence
            self.sentence_starts.append(len(self.golds) - 1)
            if isinstance(sentence, Sentence):
                self.tokenizers.note(sentence)
        return 0
