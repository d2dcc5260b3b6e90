"""Gathering a batch's objects by their heads, and putting the heads' results back in the objects' order."""

import operator

from cpython.sequence cimport PySequence_Fast_ITEMS
from libc.string cimport memcmp

from lbj.data._untouched cimport is_untouched

from lbj._blame import blame
from lbj._inference.passes import Decoded
from lbj._packages.results import exact_key
from lbj.data._sentences import Sentence

SENTENCE_OF = operator.attrgetter("sentence")
cdef object SentenceClass = Sentence
cdef object DecodedClass = Decoded


cdef inline bint starts_with(list items, Py_ssize_t start, list tokens) noexcept:
    return 0 < len(tokens) <= len(items) - start and memcmp(
        PySequence_Fast_ITEMS(items) + start, PySequence_Fast_ITEMS(tokens), len(tokens) * sizeof(void*)) == 0


def grouped_by_head(name, finder, list items not None, positions):
    """Each head, with the places of its objects, which are a slice if they are together. `finder` may be None."""
    cdef Py_ssize_t place = 0, start = 0
    cdef dict groups = {}
    cdef bint is_whole, takes_sentences = finder is SENTENCE_OF
    last = None
    while place < len(items):
        item = items[place]
        try:
            head = item if finder is None else finder(item)
        except Exception as error:
            blame(error, name, item, place if positions is None else positions(place))
            raise
        if head is not last and place:
            add_run(groups, last, start, place)
            start = place
        is_whole = takes_sentences and head is not last and type(head) is SentenceClass and is_untouched(head)
        is_whole = is_whole and starts_with(items, place, head.tokens)
        last, place = head, place + (len(head.tokens) if is_whole else 1)
    if place:
        add_run(groups, last, start, place)
    return list(groups.values())


cdef add_run(dict groups, object head, Py_ssize_t start, Py_ssize_t stop):
    key = head if type(head) is SentenceClass else exact_key(head)
    if key not in groups:
        groups[key] = head, slice(start, stop)
        return
    head, places = groups[key]
    if type(places) is slice:
        groups[key] = head, (places := list(range(places.start, places.stop)))
    places.extend(range(start, stop))


def each_place(places):
    return range(places.start, places.stop) if type(places) is slice else places


def put_back(target, list items not None, list groups not None, results, bint marginals):
    """Fill in the labels or the marginals of the groups that are just the tokens of a chain. Returns the other groups' results.

    `results` has one for each group that has a head.
    """
    cdef list others = []
    for head, places in groups:
        result = None if head is None else next(results)
        if (type(result) is DecodedClass and type(places) is slice and len(result.tokens) == places.stop - places.start
                and starts_with(items, places.start, result.tokens)):
            target[places] = result.marginals() if marginals else result.labels()
        else:
            others.append((each_place(places), result))
    return others
