"""From objects to their features. Training, prediction and inference all extract through this."""

cimport cython

from lbj._stack cimport check_stack

from lbj._blame import blame
from lbj._features.examples import Rows
from lbj._features.lexicon import RowBuffer


@cython.final
cdef class Extractor:
    """`sense(item, sink)` is a generated function. An error in it blames the classifier or the factor `name`.

    `where` takes an object's index among those given, and returns its position in the user's data.
    """

    def __init__(self, str name not None, sense):
        self.name, self.sense = name, sense

    cdef int fill(self, object item, Sink sink) except -1:
        check_stack()
        self.sense(item, sink)
        return 0

    cdef int fill_blaming(self, object item, Sink sink, object where, Py_ssize_t index) except -1:
        try:
            self.fill(item, sink)
        except Exception as error:
            sink.count = sink.text_size = 0
            blame(error, self.name, item, None if where is None else where(index))
            raise
        return 0

    def sensed(self, item):
        """A sink with one object's features."""
        cdef Sink sink = Sink()
        self.fill_blaming(item, sink, None, 0)
        return sink

    def extend(self, rows, items, where=None):
        """Add a row to a RowBuffer for each object."""
        cdef Sink sink = Sink()
        cdef Py_ssize_t index
        append = rows.append
        for index, item in enumerate(items):
            self.fill_blaming(item, sink, where, index)
            append(sink)

    def rows(self, items, lexicon, bint keeps_firsts):
        """With only the features that the lexicon has."""
        buffer = RowBuffer(lexicon, grows=False, keeps_firsts=keeps_firsts)
        self.extend(buffer, items)
        return Rows(*buffer.arrays())
