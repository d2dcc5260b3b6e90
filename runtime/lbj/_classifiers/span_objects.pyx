"""Spans, and making them from their places. A corpus has nearly as many spans as tokens, so each is one small object."""

cimport cython
from cpython.mem cimport PyMem_Free
from libc.math cimport NAN, isnan

from lbj._memory cimport allocate
from lbj._slots cimport Slot, get_attribute

from lbj.data._sentences import Sentence, words_of

cdef object SentenceClass = Sentence
cdef Slot form_slot


@cython.final
cdef class Span:
    """`start` and `end` count characters. `confidence` is the probability of exactly this span."""

    def __init__(self, label, str text not None, tokens, Py_ssize_t start, Py_ssize_t end, confidence):
        self.label, self.whole_text, self.all_tokens, self.start, self.end = label, text, tuple(tokens), start, end
        self.first, self.stop, self.text_start = 0, len(self.all_tokens), start
        self.probability = NAN if confidence is None else confidence

    @property
    def text(self):
        return self.whole_text[self.start - self.text_start:self.end - self.text_start]

    @property
    def tokens(self):
        return self.all_tokens[self.first:self.stop]

    @property
    def confidence(self):
        return None if isnan(self.probability) else self.probability

    def __reduce__(self):
        return Span, (self.label, self.text, self.tokens, self.start, self.end, self.confidence)

    def __eq__(self, other):
        return self.__reduce__() == other.__reduce__() if type(other) is Span else NotImplemented

    def __hash__(self):
        return hash((self.label, self.text, self.start, self.end))

    def __repr__(self):
        return f"Span(label={self.label!r}, text={self.text!r}, start={self.start}, end={self.end}, confidence={self.confidence!r})"


cdef str own_text(object sentence, tuple tokens, Py_ssize_t* edges):
    """The text that the tokens say they are from, with each one's start and end in `edges`. None if they do not."""
    cdef Py_ssize_t at
    text = getattr(getattr(tokens[0], "sentence", sentence), "text", None)
    if not isinstance(text, str):
        return None
    for at in range(len(tokens)):
        start, end = getattr(tokens[at], "start", None), getattr(tokens[at], "end", None)
        if type(start) is not int or type(end) is not int:
            return None
        edges[2 * at], edges[2 * at + 1] = start, end
    return str.__str__(text)


cdef str joined_text(object sentence, tuple tokens, Py_ssize_t* edges):
    """With one space between the tokens."""
    cdef Py_ssize_t at, start = 0
    cdef list words
    if isinstance(sentence, SentenceClass) and "form" not in sentence._columns:
        words = words_of(sentence)
    elif isinstance(sentence, SentenceClass):
        words = [get_attribute(each, "form", &form_slot) for each in tokens]
    else:
        words = [getattr(each, "form", each) for each in tokens]
    for at in range(len(tokens)):
        if type(words[at]) is not str:
            words[at] = str(words[at])
        edges[2 * at], edges[2 * at + 1] = start, start + len(words[at])
        start = edges[2 * at + 1] + 1
    return " ".join(words)


@cython.final
cdef class Offsets:
    """Where a sentence's tokens are in its text."""

    def __cinit__(self, sentence, tuple tokens not None):
        self.tokens, self.edges = tokens, <Py_ssize_t*> allocate(2 * len(tokens), sizeof(Py_ssize_t))
        self.text = own_text(sentence, tokens, self.edges)
        if self.text is None:
            self.text = joined_text(sentence, tokens, self.edges)

    def __dealloc__(self):
        PyMem_Free(self.edges)

    cdef Span span(self, object label, Py_ssize_t first, Py_ssize_t stop, double probability):
        cdef Span span = Span.__new__(Span)
        span.label, span.whole_text, span.all_tokens, span.probability = label, self.text, self.tokens, probability
        span.first, span.stop, span.start, span.end = first, stop, self.edges[2 * first], self.edges[2 * stop - 1]
        return span


def spans_at(sentence, tuple tokens not None, list found not None):
    """Each of `found` has a first place, the place after its last, a label and a confidence."""
    if not found:
        return []
    cdef Offsets offsets = Offsets(sentence, tokens)
    return [offsets.span(label, first, stop, NAN if chance is None else chance) for first, stop, label, chance in found]


def only_sentences(given):
    """With None in the place of anything else."""
    return [each if type(each) is SentenceClass else None for each in given]
