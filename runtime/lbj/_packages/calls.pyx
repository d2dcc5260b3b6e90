"""Calling a classifier like a function."""

from lbj._stack cimport check_stack

from lbj._blame import blame


cdef class Function:
    """Calls its core's `compute`. An error gains the name of the classifier, and the object."""

    def __call__(self, item, /):
        check_stack()
        try:
            return self._core.compute(item)
        except Exception as error:
            blame(error, self.name, item)
            raise
