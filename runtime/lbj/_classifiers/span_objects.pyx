"""Making spans from their places. A corpus has nearly as many spans as tokens, so this is compiled."""

from cpython.mem cimport PyMem_Free
from cpython.object cimport PyObject_GenericSetAttr

from lbj._memory cimport allocate

from lbj.data._sentences import Sentence, words_of

cdef object new = object.__new__
cdef object SentenceClass = Sentence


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
    else:
        words = [getattr(each, "form", each) for each in tokens]
    for at in range(len(tokens)):
        if type(words[at]) is not str:
            words[at] = str(words[at])
        edges[2 * at], edges[2 * at + 1] = start, start + len(words[at])
        start = edges[2 * at + 1] + 1
    return " ".join(words)


cpdef list spans_at(object kind, object sentence, tuple tokens, list found):
    """`kind` is the frozen class. Each of `found` has a first place, the place after its last, a label and a confidence."""
    cdef Py_ssize_t first, stop
    cdef list spans = []
    cdef str text
    cdef tuple arguments = (kind,)
    if not found:
        return spans
    cdef Py_ssize_t* edges = <Py_ssize_t*> allocate(2 * len(tokens), sizeof(Py_ssize_t))
    try:
        text = own_text(sentence, tokens, edges)
        text = joined_text(sentence, tokens, edges) if text is None else text
        for first, stop, label, confidence in found:
            span = new(*arguments)
            PyObject_GenericSetAttr(span, "label", label)
            PyObject_GenericSetAttr(span, "text", text[edges[2 * first]:edges[2 * stop - 1]])
            PyObject_GenericSetAttr(span, "tokens", tokens[first:stop])
            PyObject_GenericSetAttr(span, "start", edges[2 * first])
            PyObject_GenericSetAttr(span, "end", edges[2 * stop - 1])
            PyObject_GenericSetAttr(span, "confidence", confidence)
            spans.append(span)
    finally:
        PyMem_Free(edges)
    return spans


def only_sentences(given):
    """With None in the place of anything else."""
    return [each if type(each) is SentenceClass else None for each in given]


def spans_decoded(kind, sentences, results):
    """Those of each sentence whose result is not None."""
    return [None if each is None else spans_at(kind, sentence, each.tokens, each.spans())
            for sentence, each in zip(sentences, results, strict=True)]
