"""Calling a classifier like a function."""

from lbj._stack cimport check_stack

from lbj._packages.package import blame


cdef class Function:
    """Calls its `_compute`. An error gains the name of the classifier, and the object."""

    cdef public object _compute

    def __call__(self, item, /):
        check_stack()
        try:
            return self._compute(item)
        except Exception as error:
            blame(error, self.name, item)
            raise
