"""A labelled stretch of text. A corpus has nearly as many spans as tokens, so each is one small object."""

cimport cython
from libc.math cimport NAN, isnan


@cython.final
cdef class Span:
    """`start` and `end` count characters. `confidence` is the probability of exactly this span, if a model gave it."""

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
