"""Gathering a batch's objects by their heads."""

import operator

from cpython.sequence cimport PySequence_Fast_ITEMS
from libc.string cimport memcmp

from lbj.data._untouched cimport is_untouched

from lbj._blame import blame
from lbj._packages.results import exact_key
from lbj.data._sentences import Sentence

SENTENCE_OF = operator.attrgetter("sentence")
cdef object SentenceClass = Sentence


cdef inline bint starts_with(list items, Py_ssize_t start, tuple tokens) noexcept:
    return 0 < len(tokens) <= len(items) - start and memcmp(
        PySequence_Fast_ITEMS(items) + start, PySequence_Fast_ITEMS(tokens), len(tokens) * sizeof(void*)) == 0


def grouped_by_head(name, finder, items, positions):
    """Each head, with the places of its objects. `finder` may be None."""
    cdef dict groups = {}
    cdef list places = None
    last = None
    for place, item in enumerate(items):
        try:
            head = item if finder is None else finder(item)
        except Exception as error:
            blame(error, name, item, place if positions is None else positions(place))
            raise
        if head is not last or places is None:
            last, places = head, groups.setdefault(exact_key(head), (head, []))[1]
        places.append(place)
    return list(groups.values())


def whole_sentences(list items not None):
    """Their sentences, if the objects are just the tokens of untouched sentences, in order. Otherwise None."""
    cdef Py_ssize_t place = 0
    cdef list found = []
    while place < len(items):
        head = getattr(items[place], "sentence", None)
        if type(head) is not SentenceClass or not is_untouched(head) or not starts_with(items, place, head._as_made):
            return None
        found.append(head)
        place += len(head._as_made)
    return found
