"""What a generated constraint calls as it runs, to build one head's formulas.

Generated packages call its methods by name, those of its bases too: their signatures are part of the package format.
"""

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport int32_t

from lbj._features.sink cimport Sink
from lbj._inference.atoms cimport Atoms
from lbj._inference.blanks cimport Filling
from lbj._inference.variables cimport Variable
from lbj._logic.clauses cimport Clauses
from lbj._logic.connectives cimport literal_of
from lbj._logic.factors cimport Factors, Potential
from lbj._logic.formulas cimport FALSE, TRUE, Formulas
from lbj._logic.rules cimport Rules
from lbj._logic.sums cimport Sum
from lbj._memory cimport reserve
from lbj._stack cimport check_stack

from lbj._errors import ConstraintError, brief
from lbj._inference.blanks import NotShaped
from lbj._inference.lookups import Lookups
from lbj._limits import FACTORS, STATEMENTS, TERMS
from lbj._logic import operands
from lbj._packages.memo import key_for
from lbj._solving import patience

cdef enum:
    CLAUSES_TO_A_STATEMENT = 4
    STEPS_BETWEEN_CLOCKS = 256

cdef Py_ssize_t most_statements = 0, most_factors = 0, most_cells = 0
cdef Potential unscored = Potential([0])


@cython.final
cdef class Grounder(Atoms):
    cdef readonly Rules rules
    # Once there are `in_full` rules, hard ones go here if they can. Older nodes than `unclaimed` may be some rule's.
    cdef readonly Clauses clauses
    cdef Py_ssize_t in_full, unclaimed
    # For the limits: all the statements that were reached, and the scores that factors do not share.
    cdef Py_ssize_t passed, cells
    # For each rule its statement; and end to end, the objects that each statement names.
    cdef readonly list statements, objects
    # In a test, the rules that are only parts of an instance, by their indexes.
    cdef readonly list uncounted
    # In a test, the indexes of the rules that came with an invoked inference's model.
    cdef readonly list invoked_rules
    cdef readonly Factors factors
    # For each factor, its template and its arguments.
    cdef readonly list templates, arguments
    # The rules whose weights are the outermost inference's to learn, each as its index and its statement.
    cdef readonly list keyed
    # For each `@Patterns`, its classifier, its matcher and its tokens. Their rules come after all the others.
    cdef readonly list patterns
    # The same for those whose weights come from features, each with its object too.
    cdef readonly list featured
    # The objective of the inference whose statements are running.
    cdef object owner
    cdef readonly set entered
    # Most factors are laid out like the one before.
    cdef tuple last_key
    cdef object last_template
    cdef Potential last_shared
    # Whether a blank grounder has met a factor with features.
    cdef bint has_unscored
    # While a constraint is run for its truth inside a connective, its statements' formulas.
    cdef list collected
    # On the monotonic clock. Past it, grounding raises `patience.OutOfTime`, and a solver settles for what it has.
    cdef public double deadline
    cdef Py_ssize_t steps

    def __init__(self, score, objective, bint is_test, Py_ssize_t in_full, double deadline=INFINITY, bint is_blank=False):
        """`score(classifier, item)` gives labels and scores, for the classifiers that the objective has no ScoreSource for."""
        self.formulas, self.rules, self.factors = Formulas(), Rules(), Factors()
        self.clauses, self.in_full = Clauses(), in_full
        self.templates, self.arguments, self.keyed, self.invoked_rules, self.patterns = [], [], [], [], []
        self.variables, self.tables, self.statements, self.objects, self.featured = [], {}, [], [], []
        self.premises = Rules() if is_test else None
        self.unknown_labels, self.uncounted, self.listings = {}, [] if is_test else None, []
        self.premise = TRUE
        self.score, self.objective, self.owner, self.sources = score, objective, objective, objective.sources
        self.sink, self.last_key, self.deadline, self.is_blank = Sink(), (), deadline, is_blank

    def adopt(self, Grounder model not None, Filling filling not None):
        """Take the statements that `model` grounded on a blank head, as if they had run here. It must have none yet.

        It makes and scores the variables first. If any has other labels, or one that is impossible, it stops there.
        """
        cdef Variable own, like
        cdef Formulas formulas = self.formulas
        cdef Py_ssize_t i
        for like in model.variables:
            own = self.variable(like.classifier, filling.filled(like.item))
            self.watch_clock()
            self.operand_count = 0
            if own.by_text is not like.by_text and own.by_text != like.by_text:
                return False
        for i in range(formulas.choice_count):
            if formulas.choices[i].possible != formulas.choices[i].size:
                return False
        formulas.take_nodes(model.formulas)
        for own, like in zip(self.variables, model.variables):
            own.truth, own.is_out = like.truth, like.is_out
        self.rules, self.statements, self.keyed = model.rules.copy(), list(model.statements), list(model.keyed)
        self.objects, self.arguments = filling.each_filled(model.objects), filling.each_filled(model.arguments)
        self.templates, self.invoked_rules = list(model.templates), list(model.invoked_rules)
        self.patterns = [(scorer, matcher, filling.each_filled(tokens)) for scorer, matcher, tokens in model.patterns]
        self.factors = Factors.from_pieces(*model.factors.pieces(), list(model.factors.potentials))
        self.unknown_labels = {key: set(rules) for key, rules in model.unknown_labels.items()}
        self.passed, self.unclaimed, self.rule_count = model.passed, model.unclaimed, model.rule_count
        if self.premises is not None:
            self.premises, self.uncounted = model.premises.copy(), list(model.uncounted)
        for i in range(len(self.templates) if model.has_unscored else 0):
            if self.templates[i].shared is None:
                self.factors.potentials[i] = self.potential_of(self.templates[i], self.arguments[i])
        return True

    cdef inline int watch_clock(self) except -1:
        self.steps += 1 + self.operand_count
        if self.steps > STEPS_BETWEEN_CLOCKS and self.deadline < INFINITY:
            self.steps = 0
            patience.check(self.deadline)
        return 0

    cdef int check_operands(self) except -1:
        """One statement may have millions of operands, so under a deadline it is interrupted to read the clock."""
        Atoms.check_operands(self)
        if self.deadline < INFINITY:
            if self.operand_count > STEPS_BETWEEN_CLOCKS:
                patience.check(self.deadline)
            self.most_operands = min(self.most_operands, self.operand_count + STEPS_BETWEEN_CLOCKS)
        return 0

    @property
    def is_nested(self):
        return self.collected is not None

    @property
    def lookups(self):
        """What makes the formulas and terms of a mapping that a variable indexes."""
        return Lookups(self)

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
        self.watch_clock()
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
        if self.rules.count >= self.in_full and self.is_blank:
            raise NotShaped
        if self.rules.count >= self.in_full and weight == INFINITY and literal >= self.unclaimed:
            if self.clauses.take(self.formulas, literal):
                return 0
        self.unclaimed = self.formulas.node_count
        self.rules.add(literal, weight)
        self.rule_count = self.rules.count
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
        """For `per unit`, the formula is the list that `misses` gives."""
        is_plain = type(weight) is float and <double> weight > -INFINITY
        self.record_soft(statement, formula, weight if is_plain else operands.weight(weight), objects)
        return True

    def auto(self, statement, formula, /, *objects):
        """A penalty whose weight is in the inference's model."""
        cdef Py_ssize_t index, first = self.record_soft(statement, formula, self.owner.weight(statement), objects)
        for index in range(first, self.rules.count if self.owner is self.objective else 0):
            self.keyed.append((index, statement))
        return True

    def penalty_using(self, statement, item, formula, /, *objects):
        """A penalty whose weight comes from the item's features. They are not run if the formula always holds."""
        cdef Py_ssize_t index, first
        if self.objective.is_listing or (type(formula) is not list and literal_of(formula) == TRUE):
            self.record_soft(statement, formula, 0, objects)
            return True
        self.is_scoring = True
        weight = self.owner.weight_for(statement, item)
        self.is_scoring = False
        first = self.record_soft(statement, formula, weight, objects)
        for index in range(first, self.rules.count if self.owner is self.objective else 0):
            self.featured.append((index, statement, item))
        return True

    cdef inline Py_ssize_t record_soft(self, object statement, object formula, double weight, tuple objects) except -1:
        """Returns the index of the first rule that has the weight."""
        cdef Py_ssize_t first = self.rules.count
        self.check_not_nested("A constraint with `penalty`")
        if type(formula) is not list:
            self.record(statement, formula, weight, objects)
            return first
        if self.premises is not None:
            # A test counts the whole as one instance.
            self.record(statement, self.junction(formula, False, -1), 0, objects)
            first = self.rules.count
            self.uncounted.extend(range(first, first + len(formula)))
        self.count_statement(statement)
        for part in <list> formula:
            self.record(statement, part, weight, objects)
        return first

    def maximize(self, statement, term, /, *objects):
        """Each addend becomes a reward for its literal."""
        cdef Sum gains = Sum()
        cdef Py_ssize_t i
        self.check_not_nested("A constraint with `maximize` or `minimize`")
        gains.add_term(term, 1)
        gains.merge()
        self.count_statement(statement)
        for i in range(gains.count):
            self.record(statement, -gains.addends[i].literal, -gains.addends[i].coefficient, objects)
        return True

    def minimize(self, statement, term, /, *objects):
        return self.maximize(statement, Sum() - term, *objects)

    def factor(self, factor, tuple arguments not None, /, *calls):
        """`calls` are each variable's classifier and object, in turn."""
        global most_factors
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
            self.has_unscored = self.is_blank
            potential = unscored if self.is_blank else self.potential_of(template, arguments)
        self.factors.add(self.literals, arity, potential)
        self.templates.append(template)
        self.arguments.append(arguments)

    cdef Potential potential_of(self, object template, tuple arguments):
        """That of a factor with features."""
        global most_cells
        self.is_scoring = True
        cdef Potential potential = template.potential(arguments)
        self.is_scoring = False
        self.cells += potential.size
        if self.cells > most_cells:
            most_cells = TERMS.check(self.cells, what="factors' tables")
        return potential

    def compose(self, objective, body, head, /):
        """Run another inference's statements under its own weights, once for each head."""
        self.check_not_nested("An inference")
        self.entered = self.entered or set()
        if (key := (objective, key_for(head))) not in self.entered:
            self.entered.add(key)
            outer, self.owner, self.last_key = self.owner, objective, ()
            first = self.rules.count
            try:
                body(self, head)
                if outer is self.objective and self.premises is not None:
                    self.invoked_rules.extend(range(first, self.rules.count))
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
