"""A labelled stretch of text. A corpus has nearly as many spans as tokens, so each is one small object."""

cimport cython
from libc.math cimport NAN, isnan

cdef object by_identity = object.__hash__


@cython.final
cdef class Span:
    """`start` and `end` count characters. `confidence` is the probability of exactly this span, if a model gave it."""

    def __init__(self, label, str text not None, tokens, Py_ssize_t start, Py_ssize_t end, confidence):
        self.label, self.whole_text, self.all_tokens, self.start, self.end = label, text, tuple(tokens), start, end
        self.begin, self.stop, self.text_start = 0, len(self.all_tokens), start
        self.probability = NAN if confidence is None else confidence

    @property
    def text(self):
        return self.whole_text[self.start - self.text_start:self.end - self.text_start]

    @property
    def tokens(self):
        return self.all_tokens[self.begin:self.stop]

    @property
    def first(self):
        return self.all_tokens[self.begin] if self.begin < self.stop else None

    @property
    def last(self):
        return self.all_tokens[self.stop - 1] if self.begin < self.stop else None

    @property
    def sentence(self):
        return getattr(self.all_tokens[self.begin], "sentence", None) if self.begin < self.stop else None

    @property
    def confidence(self):
        return None if isnan(self.probability) else self.probability

    def __reduce__(self):
        return Span, (self.label, self.text, self.tokens, self.start, self.end, self.confidence)

    def __eq__(self, other):
        if type(other) is not Span:
            return NotImplemented
        return self is other or (self.start == (<Span> other).start and self.__reduce__() == other.__reduce__())

    def __hash__(self):
        # A candidate is hashed at each lookup of its variable, and a token of a sentence is quicker to hash than a text.
        first = self.first
        code = hash(first) if type(first).__hash__ is by_identity else hash(self.text)
        return <Py_hash_t> ((<size_t> <Py_hash_t> code * 1000003 + <size_t> self.end * 8191 + <size_t> self.start) >> 1)

    def __repr__(self):
        return f"Span(label={self.label!r}, text={self.text!r}, start={self.start}, end={self.end}, confidence={self.confidence!r})"
