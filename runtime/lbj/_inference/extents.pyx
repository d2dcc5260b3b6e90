"""Numbering the boundaries of users' spans."""

from operator import index

import numpy as np

from libc.stdint cimport int64_t

from lbj.data._span cimport Span

from lbj._errors import ConstraintError, brief

cdef int64_t FARTHEST = 1 << 31


cdef tuple extent_of(object span):
    """Its sentence, or None; its start; and its stop."""
    if isinstance(span, Span) and (<Span> span).begin < (<Span> span).stop:
        tokens = (<Span> span).all_tokens[(<Span> span).begin], (<Span> span).all_tokens[(<Span> span).stop - 1]
    else:
        tokens = getattr(span, "tokens", span)
    try:
        if type(tokens[0]) is int or hasattr(tokens[0], "__index__"):
            return None, index(span[0]), index(span[1])
        return getattr(tokens[0], "sentence", None), index(tokens[0].index), index(tokens[len(tokens) - 1].index) + 1
    except (AttributeError, LookupError, TypeError):
        raise ConstraintError(
            f"{brief(span)} is not a span. A span has the tokens of a sentence as its .tokens, or is a tuple of such "
            "tokens, or is a tuple that begins with two numbers: that of its first token, and that after its last."
        ) from None


def numbered_boundaries(list spans not None):
    """The count of the boundaries, and the numbers of the spans' starts and stops. Sentences share no boundary."""
    cdef int64_t[:, ::1] found = np.empty((2, len(spans)), np.int64)
    cdef dict sentences = {}
    cdef Py_ssize_t i
    cdef int64_t base
    for i in range(len(spans)):
        sentence, start, stop = extent_of(spans[i])
        if not 0 <= start < stop < FARTHEST:
            raise ConstraintError(f"The span {brief(spans[i])} has no token: it starts at {start}, and stops at {stop}.")
        base = FARTHEST * <int64_t> sentences.setdefault(id(sentence), len(sentences))
        found[0, i], found[1, i] = base + <int64_t> start, base + <int64_t> stop
    boundaries, numbers = np.unique(np.asarray(found).ravel(), return_inverse=True)
    return len(boundaries), *np.split(numbers.astype(np.int32), 2)
