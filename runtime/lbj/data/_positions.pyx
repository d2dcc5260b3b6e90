"""Where tokens and spans lie in their sentence, and how the two ends of a pair lie to each other."""

cimport cython
from libc.math cimport NAN

from lbj.data._span cimport Span

from lbj._errors import FeatureError, brief

# Counts up to 6 are told apart. Each of the wider ranges ends at one of these.
_LIMITS = (8, 12, 16, 24, 32)
cdef tuple RANGES = (
    *map(str, range(7)),
    *[f"{low + 1}-{high}" for low, high in zip((6, *_LIMITS), _LIMITS) for _ in range(low, high)],
    f"{_LIMITS[len(_LIMITS) - 1] + 1}+",
)
cdef tuple FORWARD = tuple([f"forward {each}" for each in RANGES])
cdef tuple BACKWARD = tuple([f"backward {each}" for each in RANGES])


cdef struct Extent:
    Py_ssize_t first, stop


@cython.final
cdef class Derived:
    """An attribute that is computed. Unlike a property, it gives way to one of that name that a program sets."""

    cdef object compute

    def __init__(self, compute):
        self.compute = compute

    def __get__(self, item, owner):
        return self if item is None else self.compute(item)


cdef Extent extent_of(object item) except *:
    cdef Span span
    if type(item) is Span:
        span = <Span> item
        if span.begin < span.stop:
            first = span.all_tokens[span.begin].index
            if type(first) is int:
                return Extent(first, <Py_ssize_t> first + span.stop - span.begin)
    elif type(first := getattr(item, "index", None)) is int:
        return Extent(first, <Py_ssize_t> first + 1)
    elif (tokens := getattr(item, "tokens", None)) and type(first := getattr(tokens[0], "index", None)) is int:
        return Extent(first, <Py_ssize_t> first + len(tokens))
    raise AttributeError(f"{brief(item)} is neither a token of a sentence nor a span of such tokens.")


def token_range(item):
    """The index of its first token, and that after its last."""
    cdef Extent extent = extent_of(item)
    return extent.first, extent.stop


def sentence_of(pair):
    sentence = pair.first.sentence
    return pair.second.sentence if sentence is None else sentence


cdef tuple in_order(object pair):
    cdef Extent one = extent_of(pair.first), other = extent_of(pair.second)
    if (one.first, other.stop) <= (other.first, one.stop):
        return pair.first, pair.second
    return pair.second, pair.first


def earlier_of(pair):
    return in_order(pair)[0]


def later_of(pair):
    return in_order(pair)[1]


def between_of(pair):
    """A span with no label. It is empty if the ends touch or overlap."""
    cdef Extent one = extent_of(pair.first), other = extent_of(pair.second)
    cdef Span span = Span.__new__(Span)
    sentence = pair.first.sentence
    if sentence is not pair.second.sentence:
        raise AttributeError(f"The ends of {brief(pair)} are in different sentences, so no span is between them.")
    cdef Py_ssize_t first = min(one.stop, other.stop), stop = max(first, one.first, other.first)
    tokens = sentence.tokens
    span.all_tokens, span.stop, span.probability = tuple(tokens[first:stop]), stop - first, NAN
    text, end = getattr(sentence, "text", None), getattr(tokens[stop - 1], "end", None)
    if isinstance(text, str) and type(end) is int:
        span.whole_text, span.end = str.__str__(text), end
        span.start = tokens[first].start if first < stop else end
    else:
        span.whole_text = " ".join([each.form for each in span.all_tokens])
        span.start = span.text_start = sum([len(each.form) + 1 for each in tokens[:first]])
        span.end = span.start + len(span.whole_text)
    return span


def length_of(item):
    """The range that its number of tokens is in."""
    if item is None:
        return None
    if type(item) is Span:
        return RANGES[min((<Span> item).stop - (<Span> item).begin, len(RANGES) - 1)]
    if (tokens := getattr(item, "tokens", None)) is None:
        raise FeatureError(f"Length takes a span or a sentence, not the {type(item).__name__} {brief(item)}.")
    return RANGES[min(len(tokens), len(RANGES) - 1)]


cdef object placing(str name, object pair, bint with_distance):
    cdef Extent one, other
    if pair is None:
        return None
    try:
        first, second = pair if type(pair) is tuple and len(pair) == 2 else (pair.first, pair.second)
        one, other = extent_of(first), extent_of(second)
    except AttributeError:
        raise FeatureError(f"{name} takes a pair of tokens or of spans, not {brief(pair)}.") from None
    if getattr(first, "sentence", None) is not getattr(second, "sentence", None):
        return "apart"
    if one.stop <= other.first:
        return FORWARD[min(other.first - one.stop, len(RANGES) - 1)] if with_distance else "forward"
    if other.stop <= one.first:
        return BACKWARD[min(one.first - other.stop, len(RANGES) - 1)] if with_distance else "backward"
    if one.first <= other.first and other.stop <= one.stop:
        return "around"
    return "inside" if other.first <= one.first and one.stop <= other.stop else "crossing"


def order_of(pair):
    return placing("Order", pair, False)


def distance_of(pair):
    return placing("Distance", pair, True)
