"""What a generated constraint calls as it runs, to build one head's formulas.

Generated packages call its methods by name, those of `Connectives` too: their signatures are part of the package format.
"""

cimport cython
from cpython.object cimport PyObject
from cpython.tuple cimport PyTuple_GET_ITEM, PyTuple_GET_SIZE
from libc.math cimport INFINITY
from libc.stdint cimport int32_t

from lbj._features.matrices cimport Row
from lbj._features.sink cimport Sink
from lbj._logic.clauses cimport Clauses
from lbj._logic.connectives cimport Connectives, count_operand, literal_of
from lbj._logic.factors cimport Factors, Potential
from lbj._logic.formulas cimport FALSE, TRUE, Formulas, Rules
from lbj._inference.variables cimport ABSENT, Source, Variable, are_boolean, find
from lbj._packages.calls cimport Function
from lbj._memory cimport reserve
from lbj._stack cimport check_stack

from lbj._packages.memo import key_for
from lbj._errors import ConstraintError, brief
from lbj._limits import FACTORS, STATEMENTS, TERMS, VARIABLES
from lbj._logic import operands

cdef enum:
    RECENT = 512
    CLAUSES_TO_A_STATEMENT = 4

cdef Py_ssize_t most_statements = 0, most_variables = 0, most_factors = 0, most_cells = 0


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


@cython.final
cdef class Grounder(Connectives):
    cdef readonly Rules rules
    # Once there are `in_full` rules, hard ones go here if they can. Older nodes than `unclaimed` may be some rule's.
    cdef readonly Clauses clauses
    cdef Py_ssize_t in_full, unclaimed
    # For the limits: all the statements that were reached, and the scores that factors do not share.
    cdef Py_ssize_t passed, cells
    # The variables in order of first mention, and for each classifier by their objects.
    cdef readonly list variables
    cdef readonly dict tables
    # For each rule its statement; and end to end, the objects that each statement names.
    cdef readonly list statements, objects
    # When auditing, each classifier with the text of a label that it was compared with and did not have.
    cdef readonly set unknown_labels
    cdef readonly Factors factors
    # For each factor, its template and its arguments.
    cdef readonly list templates, arguments
    # The rules whose weights are the outermost inference's to learn, each as its index and its statement.
    cdef readonly list keyed
    # The objective of the outermost inference, and that of the one whose statements are running.
    cdef readonly object objective
    # Whether a variable's features are running, and not the rules themselves.
    cdef readonly bint is_scoring
    cdef object owner, score
    cdef dict sources
    cdef set entered
    # Most factors are laid out like the one before.
    cdef tuple last_key
    cdef object last_template
    cdef Potential last_shared
    cdef Sink sink
    # While a constraint is run for its truth inside a connective, its statements' formulas.
    cdef list collected
    # Variables by their objects' addresses, which saves hashing most of them. `variables` keeps them alive.
    cdef PyObject* recent[RECENT]

    def __init__(self, score, objective, bint auditing, Py_ssize_t in_full):
        """`score(classifier, item)` gives labels and scores, for the classifiers that the objective has no Source for."""
        self.formulas, self.rules, self.factors = Formulas(), Rules(), Factors()
        self.clauses, self.in_full = Clauses(), in_full
        self.templates, self.arguments, self.keyed = [], [], []
        self.variables, self.tables, self.statements, self.objects = [], {}, [], []
        self.premises = Rules() if auditing else None
        self.unknown_labels = set() if auditing else None
        self.premise = TRUE
        self.score, self.objective, self.owner, self.sources = score, objective, objective, objective.sources
        self.sink, self.last_key = Sink(), ()

    # Operands

    cdef inline Variable variable(self, object callee, object item):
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
        source = self.sources.get(classifier, self)
        source = self.objective.source(classifier) if source is self else source
        check_stack()
        self.is_scoring = True
        if source is None:
            self.add_from_row(variable)
            variable.labels, variable.by_text = variable.label_set.values, variable.label_set.by_text
        else:
            self.add_from_source(variable, <Source> source)
        self.is_scoring = False
        if (<Source> source).is_boolean if source is not None else not variable.is_multi and are_boolean(variable.by_text):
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

    cdef int add_from_source(self, Variable variable, Source source) except -1:
        cdef Py_ssize_t value, size = len(source.values)
        cdef const float* scores = NULL
        cdef Sink sink = self.sink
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

    cdef inline int32_t index_of(self, Variable variable, object label) except -2:
        cdef int32_t index = find(variable, label)
        if index == ABSENT and self.unknown_labels is not None and label is not None:
            self.unknown_labels.add((variable.scorer, operands.label_text(label)))
        return index

    def term(self, callee, item, /):
        """The variable `callee(item)`, or the constant that the call returns."""
        cdef Variable variable = self.variable(callee, item)
        return callee(item) if variable is None else variable

    def truth(self, value, /):
        count_operand(self)
        return value if value is True or value is False else operands.truth(value)

    cpdef holds(self, callee, item):
        """`callee(item)`, standing alone as a formula."""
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
        return [self.holds(callee, item) for item in items]

    def each_says(self, callee, items, evaluate, /):
        """`callee(item) :: evaluate()` for each item, of a classifier. With no items, nothing is evaluated."""
        cdef list formulas = []
        cdef Variable variable
        cdef dict known = None
        cdef int32_t index = ABSENT
        value = None
        for item in items:
            variable = self.variable(callee, item)
            if not formulas:
                value = evaluate()
            if type(value) is not str or variable.is_multi:
                formulas.append(self.compare(variable, value))
                continue
            if variable.by_text is not known:
                known, index = variable.by_text, self.index_of(variable, value)
            formulas.append(FALSE if index == ABSENT else self.formulas.atom(variable.first_choice, index))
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
        cdef char* marks = self.formulas.blank_marks(variable.first_choice)
        for label in labels:
            value = self.index_of(variable, label)
            if value != ABSENT:
                marks[value] = True
        return self.formulas.marked(variable.first_choice)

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

    def nested(self, constraint, /, *arguments):
        """`@constraint(...)` inside a connective: the conjunction of its statements."""
        outer, self.collected = self.collected, []
        try:
            self.invoke(constraint, *arguments)
            return self.junction(self.collected, False, -1)
        finally:
            self.collected = outer

    # Statements. The objects are the values of the statement's names.

    cdef inline int count_statement(self, object statement) except -1:
        """Each is counted as a clause is, and a rule that is kept in full makes up the difference."""
        global most_statements
        self.operand_count = 0
        self.passed += 1
        cdef Py_ssize_t size = self.rules.count + (self.passed - self.rules.count - 1) // CLAUSES_TO_A_STATEMENT + 1
        if size > most_statements:
            most_statements = STATEMENTS.check(size, last=statement)
        return 0

    cdef inline int record(self, object statement, object formula, double weight, tuple objects) except -1:
        cdef int32_t literal = literal_of(formula)
        self.count_statement(statement)
        if self.premises is not None:
            self.premises.add(FALSE if formula is True and self.premise == TRUE else self.premise, 0)
            self.premise = TRUE
        elif literal == TRUE:
            return 0
        if self.rules.count >= self.in_full and weight == INFINITY and literal >= self.unclaimed:
            if self.clauses.take(self.formulas, literal):
                return 0
        self.unclaimed = self.formulas.node_count
        self.rules.add(literal, weight)
        self.statements.append(statement)
        for each in objects:
            self.objects.append(each)
        return 0

    cdef int check_not_nested(self, str what) except -1:
        if self.collected is not None:
            raise ConstraintError(f"{what} cannot be invoked inside a connective.")
        return 0

    def invoke(self, constraint, /, *arguments):
        """`@constraint(...)` as a statement."""
        ground = getattr(constraint, "_ground", None)
        if ground is None:
            raise ConstraintError(f"Only a constraint, a factor or an inference follows `@`, not {brief(constraint)}.")
        cdef Py_ssize_t before = self.passed
        check_stack()
        if len(arguments) == 1:
            ground(self, arguments[0])
        else:
            ground(self, *arguments)
        if self.passed == before and self.collected is None:
            self.count_statement("`@`")
        return True

    def require(self, statement, formula, /, *objects):
        """Returns whether a conjunction should go on."""
        if self.collected is None:
            self.record(statement, formula, INFINITY, objects)
        else:
            self.collected.append(formula)
            self.premise = TRUE
        return formula is not False

    def penalty(self, statement, weight, formula, /, *objects):
        self.check_not_nested("A constraint with `penalty`")
        is_plain = type(weight) is float and <double> weight > -INFINITY
        self.record(statement, formula, weight if is_plain else operands.weight(weight), objects)
        return True

    def auto(self, statement, formula, /, *objects):
        """A penalty whose weight is in the inference's model."""
        self.check_not_nested("A constraint with `penalty`")
        cdef Py_ssize_t index = self.rules.count
        self.record(statement, formula, self.owner.weight(statement), objects)
        if self.rules.count > index and self.owner is self.objective:
            self.keyed.append((index, statement))
        return True

    def factor(self, factor, tuple arguments not None, /, *calls):
        """`calls` are each variable's classifier and object, in turn."""
        global most_factors, most_cells
        cdef Py_ssize_t i, arity = len(calls) // 2
        cdef Variable variable
        cdef bint is_like_last = len(self.last_key) == len(calls) + 1 and self.last_key[0] is factor
        cdef Potential potential
        self.check_not_nested("A factor")
        if self.factors.count >= most_factors:
            most_factors = FACTORS.check(self.factors.count + 1, last=factor.name)
        reserve(&self.literals, &self.literal_room, arity, sizeof(int32_t))
        for i in range(arity):
            variable = self.variable(calls[2 * i], calls[2 * i + 1])
            if variable is None or variable.is_multi:
                raise ConstraintError(
                    f"{factor.name} takes learned or `scores` classifiers of one label, not {brief(calls[2 * i])}."
                )
            self.literals[i] = variable.first_choice
            if not (is_like_last and self.last_key[2 * i + 1] is calls[2 * i] and self.last_key[2 * i + 2] is variable.label_set):
                is_like_last = False
        if not is_like_last:
            labels = [self.variable(calls[2 * i], calls[2 * i + 1]).label_set for i in range(arity)]
            self.last_key = (factor, *[part for pair in zip(calls[::2], labels) for part in pair])
            self.last_template = self.owner.templates[self.last_key]
            self.last_shared = self.last_template.shared
        template, potential = self.last_template, self.last_shared
        if potential is None:
            potential = template.potential(arguments)
            self.cells += potential.size
            if self.cells > most_cells:
                most_cells = TERMS.check(self.cells, what="factors' tables")
        self.factors.add(self.literals, arity, potential)
        self.templates.append(template)
        self.arguments.append(arguments)

    def compose(self, objective, body, head, /):
        """Run another inference's statements under its own weights, once for each head."""
        self.check_not_nested("An inference")
        self.entered = self.entered or set()
        if (key := (objective, key_for(head))) not in self.entered:
            self.entered.add(key)
            outer, self.owner, self.last_key = self.owner, objective, ()
            try:
                body(self, head)
            finally:
                self.owner, self.last_key = outer, ()

    def out(self, callee, item, /):
        self.check_not_nested("A constraint with `out`")
        cdef Variable variable = self.variable(callee, item)
        if variable is None:
            raise ConstraintError(f"`out` takes a learned or `scores` classifier of labels, not {brief(callee)}.")
        variable.is_out = True
        self.count_statement("`out`")
        return True
