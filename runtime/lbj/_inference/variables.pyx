"""The variables of a ground problem, and where their scores come from."""

from array import array

cimport cython
from cpython.object cimport Py_TYPE, PyTypeObject

from lbj._learners.linear.batches cimport LinearScores, Scores
from lbj._logic.formulas cimport Formulas

from lbj._packages.memo import key_for
from lbj._errors import brief
from lbj._logic import operands


@cython.final
cdef class ScoreSource:
    """Scores a classifier's variables with no Python object for a score. Without weights, they are all 0."""

    def __init__(self, labels, Extractor extractor=None, Lexicon lexicon=None, Weights weights=None, double scale=1, shifts=()):
        self.labels, self.extractor, self.lexicon, self.weights, self.scale = labels, extractor, lexicon, weights, scale
        self.shifts = array("d", shifts or [0] * len(labels))
        self.values, self.by_text, self.is_boolean = labels.values, labels.by_text, are_boolean(labels.by_text)
        self.is_normalized = scale != 1 or any(shifts)
        self.given = None

    @staticmethod
    def of_array(labels, const double[:, ::1] given not None, dict rows not None, look_up):
        """`rows` has the objects' rows by their keys. `look_up` is asked for any other's, and explains if there is none."""
        cdef ScoreSource self = ScoreSource(labels)
        if given.shape[1] != len(labels):
            raise ValueError("these scores are for other labels")
        self.given, self.rows, self.look_up = given, rows, look_up
        return self

    cdef Py_ssize_t row_of(self, object item) except -1:
        try:
            return self.rows[item]
        except (KeyError, TypeError):
            pass
        return self.look_up(item)

    def scores(self, list items not None, where):
        """A job that works out those of many objects. None if learning has just given the weights more labels."""
        cdef Scores job = LinearScores(
            self.extractor, self.lexicon, self.weights, items, where, self.scale, self.shifts if self.is_normalized else None)
        return job if job.labels == len(self.values) else None


@cython.final
cdef class Variable:
    """A classifier applied to an object. A multi-label one has a two-valued choice for each label."""

    @property
    def choices(self):
        return range(self.first_choice, self.first_choice + (len(self.labels) if self.is_multi else 1))

    def __repr__(self):
        return f"{self.scorer.name}({brief(self.item)})"

    def __eq__(self, other):
        if type(other) is not Variable:
            return NotImplemented
        return self.scorer is other.scorer and key_for(self.item) == key_for(other.item)

    def __hash__(self):
        return hash((self.scorer, key_for(self.item)))

    def index_of(self, label):
        """The label's index, or None."""
        cdef int32_t index = find(self, label)
        return None if index == ABSENT else index

    cpdef object value_in(self, assignment):
        if not self.is_multi:
            return self.labels[assignment[self.first_choice]]
        return frozenset([label for i, label in enumerate(self.labels) if assignment[self.first_choice + i] == 1])


def variables_for(scorer, labels, items):
    """One for each object, with one label each."""
    cdef Variable variable
    cdef list found = []
    for item in items:
        variable = Variable.__new__(Variable)
        variable.classifier, variable.scorer, variable.item, variable.first_choice = scorer.public, scorer, item, len(found)
        variable.label_set, variable.labels, variable.by_text = labels, labels.values, labels.by_text
        found.append(variable)
    return found


def values_of(list variables not None, assignment):
    cdef const int32_t[::1] values = assignment
    cdef Variable variable
    return [variable.value_in(assignment) if variable.is_multi else variable.labels[values[variable.first_choice]]
            for variable in variables]


@cython.final
cdef class Chances:
    """Reads variables' probabilities from an array that is laid out as the scores of `formulas` are."""

    cdef Formulas formulas
    cdef const double[::1] marginals
    # A dict of each tuple of labels, since to copy one is faster than to fill one.
    cdef tuple labels
    cdef dict blank
    # By their first choices.
    cdef list variables

    def __init__(self, Formulas formulas not None, const double[::1] marginals not None, list variables not None):
        cdef Variable variable
        if marginals.shape[0] != formulas.score_count:
            raise ValueError("these marginals are for other formulas")
        self.formulas, self.marginals = formulas, marginals
        self.variables = [None] * (formulas.choice_count + 1)
        for variable in variables:
            self.variables[variable.first_choice] = variable

    def of(self, given, /):
        """None for anything but one of its own variables."""
        if type(given) is not Variable:
            return None
        cdef Variable variable = given
        cdef Py_ssize_t i, first = variable.first_choice
        if first >= len(self.variables) or self.variables[first] is not variable:
            return None
        if variable.labels is not self.labels:
            self.labels, self.blank = variable.labels, dict.fromkeys(variable.labels)
        cdef dict found = self.blank.copy()
        for i, label in enumerate(variable.labels):
            if variable.is_multi:
                found[label] = self.marginals[self.formulas.choices[first + i].offset + 1]
            else:
                found[label] = self.marginals[self.formulas.choices[first].offset + i]
        return found


def items_of(list variables not None, assignment):
    cdef Variable variable
    cdef list values = values_of(variables, assignment)
    return [((variable.classifier, variable.item), values[i]) for i, variable in enumerate(variables)]


cpdef bint has_equality(object item) noexcept:
    """Whether it can be the same variable's object as another object is."""
    cdef PyTypeObject* kind = Py_TYPE(item)
    return kind.tp_richcompare != (<PyTypeObject*> object).tp_richcompare and (type(item) is tuple or type(item).__hash__ is not None)


cdef int32_t find(Variable variable, object label) except -2:
    if type(label) is not str:
        label = str(label) if type(label) is int else "true" if label is True else operands.label_text(label)
    index = variable.by_text.get(label)
    return ABSENT if index is None else index
