"""Making the spans that a classifier marks, from their places among the tokens."""

cimport cython
from cpython.mem cimport PyMem_Free
from libc.math cimport NAN

from lbj._memory cimport allocate
from lbj._slots cimport Slot, get_attribute
from lbj.data._span cimport Span

from lbj.data._sentences import Sentence, words_of

cdef object SentenceClass = Sentence
cdef Slot form_slot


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
        span.begin, span.stop, span.start, span.end = first, stop, self.edges[2 * first], self.edges[2 * stop - 1]
        return span


def spans_at(sentence, tuple tokens not None, list found not None):
    """Each of `found` has a first place, the place after its last, a label and a confidence."""
    if not found:
        return []
    cdef Offsets offsets = Offsets(sentence, tokens)
    return [offsets.span(label, first, stop, NAN if chance is None else chance) for first, stop, label, chance in found]


def runs_of(sentence, Py_ssize_t longest, dict labels not None, other):
    """A span for each run of up to `longest` tokens. `labels` is by a run's extent, and the rest get `other`."""
    cdef tuple tokens = tuple(sentence.tokens)
    cdef Py_ssize_t first, stop
    if not tokens:
        return []
    cdef Offsets offsets = Offsets(sentence, tokens)
    return [
        offsets.span(labels.get((first, stop), other) if labels else other, first, stop, NAN)
        for first in range(len(tokens))
        for stop in range(first + 1, min(first + longest, len(tokens)) + 1)
    ]


def only_sentences(given):
    """The items, with None in place of each that is not a Sentence."""
    return [each if type(each) is SentenceClass else None for each in given]
