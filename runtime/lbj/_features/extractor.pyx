"""From objects to their features. Training, prediction and inference all extract through this."""

cimport cython
from cpython.contextvars cimport get_value

from lbj._features.matrices cimport Row, matrix_of, row_at, strength_at
from lbj._features.row_buffer cimport RowBuffer
from lbj._features.sink cimport NOTHING, finish, write_bytes
from lbj._stack cimport check_stack

from lbj._blame import blame
from lbj._features.examples import Rows
from lbj.data._word_rules import CHOSEN

cdef object chosen_rule = CHOSEN
# Most processes have no earlier model, and so need not ask which rule is chosen.
cdef bint may_be_chosen = False


cdef class Compiled:
    """A function that senses, and can go straight to ids if it knows the lexicon."""

    cdef int gather(self, object item, Sink sink, Lexicon lexicon, bint grow) except -1:
        raise NotImplementedError

    cdef Py_ssize_t gather_run(self, list items, Py_ssize_t start, RowBatch batch, Lexicon lexicon, object blaming) except -1:
        """Add the rows of some objects from `start` on, if it has a faster way than one by one. Returns how many.

        `blaming(error, index)` is told of an error that it raises.
        """
        return 0


@cython.final
cdef class WithWordRule(Compiled):
    """Another function or plan, run with this rule chosen. If it `gives_way`, a rule that its caller chose stands."""

    cdef object inner, rule
    cdef Compiled compiled
    cdef bint gives_way

    def __init__(self, inner, rule, *, bint gives_way=False):
        global may_be_chosen
        may_be_chosen = True
        self.inner, self.rule, self.gives_way = inner, rule, gives_way
        self.compiled = inner if isinstance(inner, Compiled) else None

    cdef inline object choose(self):
        return chosen_rule.set((get_value(chosen_rule) or self.rule) if self.gives_way else self.rule)

    def __call__(self, *arguments, **named):
        before = self.choose()
        try:
            return self.inner(*arguments, **named)
        finally:
            chosen_rule.reset(before)

    cdef int gather(self, object item, Sink sink, Lexicon lexicon, bint grow) except -1:
        before = self.choose()
        try:
            if self.compiled is not None:
                return self.compiled.gather(item, sink, lexicon, grow)
            self.inner(item, sink)
            return 0
        finally:
            chosen_rule.reset(before)

    cdef Py_ssize_t gather_run(self, list items, Py_ssize_t start, RowBatch batch, Lexicon lexicon, object blaming) except -1:
        if self.compiled is None:
            return 0
        before = self.choose()
        try:
            return self.compiled.gather_run(items, start, batch, lexicon, blaming)
        finally:
            chosen_rule.reset(before)

    @property
    def expression(self):
        return None if self.compiled is None else self.compiled.expression

    @property
    def batch_size(self):
        return None if self.compiled is None else self.compiled.batch_size

    def ahead(self, items, name):
        take = WithWordRule(iter(self.compiled.ahead(items, name)).__next__, self.rule, gives_way=self.gives_way)
        return iter(take, object())


cdef inline Compiled compiled_of(Extractor extractor):
    """A model that another model's features call does not take on that one's word rule."""
    if may_be_chosen and get_value(chosen_rule) is not None:
        return WithWordRule(extractor.sense, None)
    return extractor.compiled


@cython.final
cdef class _Blaming:
    cdef object name, items, where

    def __cinit__(self, name, items, where):
        self.name, self.items, self.where = name, items, where

    def __call__(self, error, index):
        blame(error, self.name, self.items[index], self.where and self.where(index))


@cython.final
cdef class Remembered:
    """Rows that stand in for sensing their objects again. `place_of(item)` gives the index of its row, or None."""

    def __init__(self, Lexicon lexicon not None, rows, place_of):
        # Rows hold numbers as their own lexicon took them, and another may take them otherwise.
        if lexicon.kinds or lexicon.base_count:
            place_of = lambda item: None
        self.lexicon, self.rows, self.place_of, self.matrix = lexicon, rows, place_of, matrix_of(rows)

    cdef bint fill(self, object item, Sink sink) except -1:
        cdef Py_ssize_t i, start
        place = self.place_of(item)
        if place is None:
            return False
        cdef Row row = row_at(self.matrix, place)
        for i in range(row.size):
            start = sink.text_size
            write_bytes(sink, NOTHING, self.lexicon.text + self.lexicon.bounds[row.ids[i]],
                        self.lexicon.bounds[row.ids[i] + 1] - self.lexicon.bounds[row.ids[i]])
            finish(sink, start, strength_at(row, i))
        return True


@cython.final
cdef class Extractor:
    """`sense(item, sink)` is a generated function. An error in it blames the classifier or the factor `name`.

    `where` takes an object's index among those given, and returns its position in the user's data.
    """

    def __init__(self, str name not None, sense):
        self.name, self.sense, self.compiled = name, sense, sense if isinstance(sense, Compiled) else None

    cdef int fill(self, object item, Sink sink, Lexicon lexicon, bint grow) except -1:
        """Given a lexicon, the sink is good only for that one's `encode`."""
        check_stack()
        if self.remembered is not None and self.remembered.fill(item, sink):
            return 0
        cdef Compiled compiled = compiled_of(self)
        if compiled is not None and lexicon is not None:
            return compiled.gather(item, sink, lexicon, grow)
        (self.sense if compiled is None else compiled)(item, sink)
        return 0

    cdef int fill_blaming(self, object item, Sink sink, Lexicon lexicon, bint grow, object where, Py_ssize_t index) except -1:
        try:
            self.fill(item, sink, lexicon, grow)
        except Exception as error:
            sink.count = sink.text_size = sink.entry_count = 0
            sink.vectors = sink.blocks = None
            blame(error, self.name, item, None if where is None else where(index))
            raise
        return 0

    cdef list fill_all(self, object objects, RowBatch batch, Lexicon lexicon, object where):
        """Give an empty batch a row for each object, with only the features that the lexicon has. Returns the objects."""
        cdef Sink sink = Sink()
        cdef Py_ssize_t done, index = 0
        cdef Compiled compiled = compiled_of(self)
        cdef bint has_runs = compiled is not None and self.remembered is None
        cdef list items = []
        # An iterator may refill the object that it gave last, so it is not read ahead.
        if type(objects) is not list:
            for index, item in enumerate(self.ahead(objects)):
                self.add_row(item, sink, batch, lexicon, where, index)
                items.append(item)
            return items
        items, blaming = objects, _Blaming(self.name, objects, where)
        check_stack()
        if self.batch_size is not None:
            for index, item in enumerate(self.ahead(items)):
                if index == batch.count:
                    self.add_row(item, sink, batch, lexicon, where, index)
                    if has_runs:
                        compiled.gather_run(items, index + 1, batch, lexicon, blaming)
            return items
        while index < len(items):
            done = compiled.gather_run(items, index, batch, lexicon, blaming) if has_runs else 0
            if not done:
                self.add_row(items[index], sink, batch, lexicon, where, index)
            index += done or 1
        return items

    cdef int add_row(self, object item, Sink sink, RowBatch batch, Lexicon lexicon, object where, Py_ssize_t index) except -1:
        self.fill_blaming(item, sink, lexicon, False, where, index)
        return batch.add(sink, lexicon)

    @property
    def batch_size(self):
        """How many objects it should be given at a time, if it has vectors that are computed in batches."""
        return None if self.compiled is None else self.compiled.batch_size

    def ahead(self, items):
        """The same objects. Each comes with its vectors ready, until the next batch is asked for."""
        if self.batch_size is None:
            return items
        if self.remembered is not None:
            items = list(items)
            if None not in map(self.remembered.place_of, items):
                return items
        return compiled_of(self).ahead(items, self.name)

    def sensed(self, item, Lexicon lexicon=None):
        """A sink with one object's features. It is faster given the lexicon that will encode them, but then has no keys."""
        cdef Sink sink = Sink()
        self.fill_blaming(item, sink, lexicon, False, None, 0)
        return sink

    def extend(self, RowBuffer rows not None, items, where=None):
        """Add a row for each object."""
        cdef Sink sink = Sink()
        cdef Py_ssize_t index
        cdef Lexicon lexicon = rows.lexicon if rows.firsts is None else None
        for index, item in enumerate(self.ahead(items)):
            self.fill_blaming(item, sink, lexicon, rows.grows, where, index)
            rows.append(sink)

    def rows(self, items, lexicon, bint keeps_firsts):
        """With only the features that the lexicon has."""
        buffer = RowBuffer(lexicon, grows=False, keeps_firsts=keeps_firsts)
        self.extend(buffer, items)
        return Rows(*buffer.arrays())
