"""The variables of a ground problem, and where their scores come from."""

from array import array

cimport cython

from lbj._packages.memo import key_for
from lbj._errors import brief
from lbj._logic import operands


@cython.final
cdef class Source:
    """Scores a classifier's variables with no Python object for a score. Without weights, they are all 0."""

    def __init__(self, labels, extract=None, Lexicon lexicon=None, Weights weights=None, double scale=1, shifts=()):
        self.labels, self.extract, self.lexicon, self.weights, self.scale = labels, extract, lexicon, weights, scale
        self.shifts = array("d", shifts or [0] * len(labels))
        self.values, self.by_text, self.is_boolean = labels.values, labels.by_text, are_boolean(labels.by_text)


@cython.final
cdef class Variable:
    """A classifier applied to an object. A multi-label one has a two-valued choice for each label."""

    def __repr__(self):
        return f"{self.classifier.name}({brief(self.item)})"

    def __eq__(self, other):
        if type(other) is not Variable:
            return NotImplemented
        return self.classifier is other.classifier and key_for(self.item) == key_for(other.item)

    def __hash__(self):
        return hash((self.classifier, key_for(self.item)))

    def _find(self, label):
        """The label's index, or None."""
        cdef int32_t index = find(self, label)
        return None if index == ABSENT else index

    cpdef object _read(self, assignment):
        if not self._is_multi:
            return self.labels[assignment[self._choice]]
        return frozenset([label for i, label in enumerate(self.labels) if assignment[self._choice + i] == 1])


def values_of(list variables not None, assignment):
    cdef const int32_t[::1] values = assignment
    cdef Variable variable
    return [variable._read(assignment) if variable._is_multi else variable.labels[values[variable._choice]]
            for variable in variables]


cdef int32_t find(Variable variable, object label) except -2:
    index = variable.by_text.get(label if type(label) is str else operands.label_text(label))
    return ABSENT if index is None else index
