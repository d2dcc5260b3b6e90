"""The grounder's variables, and the smallest formulas and terms that read them."""

from cpython.tuple cimport PyTuple_GET_ITEM, PyTuple_GET_SIZE

from libc.string cimport memcpy

from lbj._features.matrices cimport Row
from lbj._inference.variables cimport ABSENT, are_boolean, find, has_equality
from lbj._logic.connectives cimport count_operand
from lbj._logic.formulas cimport FALSE, TRUE
from lbj._logic.sums cimport Sum
from lbj._memory cimport reserve
from lbj._packages.calls cimport Function
from lbj._stack cimport check_stack

from lbj._errors import ConstraintError, brief
from lbj._limits import VARIABLES
from lbj._logic import operands
from lbj._packages.memo import key_for

cdef enum:
    FEW = 32  # labels

cdef Py_ssize_t most_variables = 0


cdef inline size_t address_of(object item) noexcept:
    """A tuple is built afresh for each call, so it goes by what it holds."""
    cdef size_t address = 0
    cdef Py_ssize_t i
    if type(item) is not tuple:
        return <size_t> <PyObject*> item
    for i in range(PyTuple_GET_SIZE(item)):
        address = address * 1021 + <size_t> PyTuple_GET_ITEM(item, i)
    return address


cdef inline bint is_identical(object known, object item) noexcept:
    cdef Py_ssize_t i
    if type(known) is not tuple or type(item) is not tuple or PyTuple_GET_SIZE(known) != PyTuple_GET_SIZE(item):
        return known is item
    for i in range(PyTuple_GET_SIZE(item)):
        if PyTuple_GET_ITEM(known, i) != PyTuple_GET_ITEM(item, i):
            return False
    return True


cdef inline bint are_alike(Variable one, object other) noexcept:
    """Whether both have one label, from the same labels."""
    return type(other) is Variable and one.by_text is (<Variable> other).by_text and not one.is_multi


cdef class Atoms(Connectives):
    cdef Variable variable(self, object callee, object item):
        """The variable for this call, or None if the callee is not a classifier that has any."""
        cdef size_t slot = (<size_t> <PyObject*> callee + address_of(item)) * 2654435761U >> 20 & (RECENT - 1)
        cdef Variable variable
        count_operand(self)
        if self.recent[slot] != NULL:
            variable = <Variable> self.recent[slot]
            if variable.classifier is callee and is_identical(variable.item, item):
                return variable
        variable = self.look_up(callee, item)
        if variable is not None:
            self.recent[slot] = <PyObject*> variable
        return variable

    cdef Variable look_up(self, object callee, object item):
        if not isinstance(callee, Function):
            return None
        scorer = (<Function> callee)._core
        cdef dict table = self.tables.get(scorer)
        if table is None:
            if not scorer.has_variables:
                return None
            table = self.tables[scorer] = {}
        key = item
        try:
            found = table.get(key)
        except TypeError:
            key = key_for(item)
            found = table.get(key)
        return self.new_variable(callee, scorer, item, table, key) if found is None else <Variable> found

    cdef Variable new_variable(self, object callee, object classifier, object item, dict table, object key):
        global most_variables
        if len(self.variables) >= most_variables:
            most_variables = VARIABLES.check(len(self.variables) + 1, last=classifier.name)
        cdef Variable variable = Variable.__new__(Variable)
        variable.classifier, variable.scorer, variable.item = callee, classifier, item
        self.has_values = self.has_values or has_equality(item)
        source = None if self.is_blank else self.sources.get(classifier, self)
        source = self.objective.source(classifier) if source is self else source
        check_stack()
        self.is_scoring = True
        if source is None:
            self.add_from_row(variable)
            variable.labels, variable.by_text = variable.label_set.values, variable.label_set.by_text
        else:
            self.add_from_source(variable, <ScoreSource> source)
        self.is_scoring = False
        if (<ScoreSource> source).is_boolean if source is not None else not variable.is_multi and are_boolean(variable.by_text):
            true_value = variable.by_text.get("true")
            variable.truth = FALSE if true_value is None else self.formulas.atom(variable.first_choice, true_value)
        table[key] = variable
        self.variables.append(variable)
        return variable

    cdef int add_from_row(self, Variable variable) except -1:
        cdef Py_ssize_t choice, value
        cdef list scores
        cdef double* own
        variable.label_set, scores = variable.row = self.score(variable.scorer, variable.item)
        variable.is_multi, variable.first_choice = variable.scorer.is_multi, <int32_t> self.formulas.choice_count
        cdef Py_ssize_t size = 2 if variable.is_multi else len(scores)
        for choice in range(len(scores) // 2 if variable.is_multi else 1):
            own = self.formulas.add_choice(size)
            for value in range(size):
                own[value] = scores[choice * size + value]
            self.formulas.rescored(variable.first_choice + choice)
        return 0

    cdef int add_from_source(self, Variable variable, ScoreSource source) except -1:
        cdef Py_ssize_t value, size = len(source.values)
        cdef const float* scores = NULL
        cdef Sink sink = self.sink
        if source.given is not None:
            return self.add_from_given(variable, source)
        if source.weights is not None:
            source.extractor.fill_blaming(variable.item, sink, source.lexicon, False, None, 0)
            source.lexicon.encode(sink, False)
            scores = source.weights.score(Row(sink.ids, sink.strengths, sink.row_size))
        variable.label_set, variable.first_choice = source.labels, <int32_t> self.formulas.choice_count
        variable.labels, variable.by_text = source.values, source.by_text
        cdef double* own = self.formulas.add_choice(size)
        for value in range(size):
            own[value] = 0 if scores == NULL else source.scale * scores[value] + source.shifts[value]
        self.formulas.rescored(variable.first_choice)
        return 0

    cdef int add_from_given(self, Variable variable, ScoreSource source) except -1:
        cdef Py_ssize_t size = len(source.values), row = source.row_of(variable.item)
        variable.label_set, variable.first_choice = source.labels, <int32_t> self.formulas.choice_count
        variable.labels, variable.by_text = source.values, source.by_text
        memcpy(self.formulas.add_choice(size), &source.given[row, 0], size * sizeof(double))
        self.formulas.rescored(variable.first_choice)
        return 0

    cdef int32_t index_of(self, Variable variable, object label) except -2:
        cdef int32_t index = find(variable, label)
        if index == ABSENT and label is not None and len(variable.labels):
            self.unknown_labels.setdefault((variable.scorer, operands.label_text(label)), set()).add(self.rule_count)
        return index

    def term(self, callee, item, /):
        """The variable `callee(item)`, or the constant that the call returns."""
        cdef Variable variable = self.variable(callee, item)
        return callee(item) if variable is None else variable

    def truth(self, value, /):
        count_operand(self)
        return value if value is True or value is False else operands.truth(value)

    def holds(self, callee, item, /):
        """`callee(item)`, standing alone as a formula."""
        return self.standing_alone(callee, item)

    cdef object standing_alone(self, object callee, object item):
        cdef Variable variable = self.variable(callee, item)
        if variable is None:
            return operands.truth(callee(item))
        if variable.truth is None:
            raise ConstraintError(
                f"{variable!r} is not Boolean: its labels are {brief(list(variable.labels))}. Compare it with `::`."
            )
        return variable.truth

    def says(self, callee, item, value, /):
        """`callee(item) :: value`."""
        cdef Variable variable = self.variable(callee, item)
        return self.equal(callee(item), value) if variable is None else self.compare(variable, value)

    def each_holds(self, callee, items, /):
        formulas = [self.standing_alone(callee, item) for item in items]
        self.note_listing(items)
        return formulas

    cpdef note_listing(self, items):
        """A list of numbers is left alone, since a rule may well name one object twice by its number."""
        if self.has_values and type(items) is list and items and type(items[0]) is not int:
            self.listings.append(items)

    def each_says(self, callee, items, evaluate, /):
        """`callee(item) :: evaluate()` for each item, of a classifier. With no items, nothing is evaluated."""
        cdef list formulas = []
        cdef Variable variable
        cdef dict known = None
        cdef int32_t indexes[FEW]
        cdef Py_ssize_t count = 0
        cdef bint is_one = False, is_few = False
        value = None
        for item in items:
            variable = self.variable(callee, item)
            if not formulas:
                value = evaluate()
                is_one, is_few = type(value) in (str, int), type(value) in (tuple, set, list) and len(value) <= FEW
            if variable.is_multi or not (is_one or is_few):
                formulas.append(self.compare(variable, value))
                continue
            if variable.by_text is not known:
                known, count = variable.by_text, 0
                for label in (value,) if is_one else value:
                    indexes[count] = self.index_of(variable, label)
                    count += indexes[count] != ABSENT
            formulas.append(self.formulas.among(variable.first_choice, indexes, count))
        self.note_listing(items)
        return formulas

    def each_other_than(self, callee, list items not None, tuple texts not None, /):
        """For each item, that its label is none of these. A label that the classifier lacks is no fault."""
        cdef list formulas = []
        cdef Variable variable
        cdef dict known = None
        cdef int32_t indexes[FEW]
        cdef Py_ssize_t count = 0
        for item in items:
            variable = self.variable(callee, item)
            if variable.by_text is not known:
                known, count = variable.by_text, 0
                for text in texts[:FEW]:
                    indexes[count] = known.get(text, ABSENT)
                    count += indexes[count] != ABSENT
            formulas.append(-self.formulas.among(variable.first_choice, indexes, count) if known else FALSE)
        return formulas

    def equal(self, left, right, /):
        if type(left) is Variable:
            return self.compare(<Variable> left, right)
        if type(right) is Variable:
            return self.compare(<Variable> right, left)
        count_operand(self)
        return operands.constants_equal(left, right)

    cdef int32_t compare(self, Variable variable, object other) except 0:
        cdef int32_t value
        if variable.is_multi:
            raise ConstraintError(f"{variable!r} is a set of labels. Write `has` to ask for one of them.")
        if type(other) is not str:
            if type(other) is Variable:
                return self.agree(variable, <Variable> other)
            if type(other) is set or type(other) is tuple or type(other) is list or operands.is_listing(other):
                return self.one_of(variable, other)
        value = self.index_of(variable, other)
        return FALSE if value == ABSENT else self.formulas.atom(variable.first_choice, value)

    cdef int32_t one_of(self, Variable variable, object labels) except 0:
        cdef int32_t value
        cdef Py_ssize_t count = 0
        for label in labels:
            value = self.index_of(variable, label)
            reserve(&self.literals, &self.literal_room, count + 1, sizeof(int32_t))
            self.literals[count] = value
            count += value != ABSENT
        return self.formulas.among(variable.first_choice, self.literals, count)

    cdef int32_t agree(self, Variable left, Variable right) except 0:
        # "Each value of one implies the same of the other" is tighter than "they share some value".
        cdef int32_t pair[2]
        cdef list implications = []
        if right.is_multi:
            return self.compare(right, left)
        for text, value in left.by_text.items():
            pair[0] = -self.formulas.atom(left.first_choice, value)
            pair[1] = self.compare(right, text) if text in right.by_text else FALSE
            implications.append(self.formulas.any_of(pair, 2, 1))
        self.gather(implications)
        return -self.formulas.any_of(self.literals, len(implications), -1)

    def has(self, labels, label, /):
        cdef Variable variable
        if type(labels) is not Variable:
            count_operand(self)
            return operands.constant_has(labels, label)
        variable = labels
        if not variable.is_multi:
            raise ConstraintError(f"{variable!r} has one label. Compare it with `::`.")
        cdef int32_t index = self.index_of(variable, label)
        return FALSE if index == ABSENT else self.formulas.atom(variable.first_choice + index, 1)

    def number(self, callee, item, /):
        """`callee(item)`, as a term."""
        cdef Variable variable = self.variable(callee, item)
        cdef Py_ssize_t value
        cdef Sum term = Sum()
        if variable is None:
            return callee(item)
        if variable.is_multi:
            raise ConstraintError(f"{variable!r} is a set of labels. Write `has` to ask for one of them.")
        if variable.truth is not None:
            term.add(1, variable.truth)
            return term
        if variable.labels is not self.numbered:
            self.numbers, self.numbered = operands.numbers_of(variable, variable.by_text), variable.labels
        for value in range(len(self.numbers)):
            term.add(self.numbers[value], self.formulas.atom(variable.first_choice, <int32_t> value))
        return term

    def distinct(self, list given not None, /):
        """That no two of these variables or constants have the same label."""
        cdef Py_ssize_t i, value, count = len(given)
        if count < 2 or not all([type(each) is Variable and are_alike(each, given[0]) for each in given]):
            return self.junction([self.atmost(1, each) for each in self.sharing(given)], False, -1)
        cdef list groups = []
        cdef int32_t choice
        cdef bint are_consecutive = True
        reserve(&self.literals, &self.literal_room, count, sizeof(int32_t))
        for i in range(count):
            choice = (<Variable> given[i]).first_choice
            are_consecutive &= 2 < self.formulas.choices[choice].possible == self.formulas.choices[choice].size
        for value in range(len((<Variable> given[0]).labels)):
            if value and are_consecutive:
                # The atoms of a choice that can have any value are numbered one after another.
                for i in range(count):
                    self.literals[i] += 1
            else:
                for i in range(count):
                    self.literals[i] = self.formulas.atom((<Variable> given[i]).first_choice, <int32_t> value)
            groups.append(self.formulas.at_least(count - 1, self.literals, count, -1))
        return self.junction(groups, False, -1)

    def repeats(self, list given not None, /):
        """The same for `per unit`."""
        return [miss for each in self.sharing(given) for miss in self.count_misses(each, "<=", 1)]

    cdef list sharing(self, list given):
        """For each label that several might have, the formula that each has it."""
        cdef dict by_text = {}
        cdef Variable variable
        for operand in given:
            if type(operand) is not Variable:
                by_text.setdefault(operands.label_text(operand), []).append(True)
                continue
            variable = operand
            if variable.is_multi:
                raise ConstraintError(f"{variable!r} is a set of labels, and `distinct` takes single ones.")
            for text, value in variable.by_text.items():
                by_text.setdefault(text, []).append(self.formulas.atom(variable.first_choice, value))
        return [each for text, each in by_text.items() if len(each) > 1 and text is not None]
