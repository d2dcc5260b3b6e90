"""Calls into lbjc. Within one outermost call, objects and outside scores are taken not to change."""

cimport cython

from lbj._stack cimport check_stack

import threading
from collections.abc import Sized

from lbj._blame import blame
from lbj._kernels.threads import check_threads

cdef enum:
    MOST_THREADS = 1024


@cython.final
cdef class Call:
    """A thread's outermost call. `with` joins the one that is under way, or else begins one.

    `memos` lasts until that ends, and `stamp` stands for them. `unsteady_reads` counts the reads of anything that may
    differ in the next call. While there is a `log`, those that can be repeated are listed in it.
    """

    def __cinit__(self):
        self.threads = 1

    def on(self, threads):
        """For `with`: until it ends, its encoders may use so many threads."""
        check_threads(threads)
        self.threads = max(self.threads, min(threads, MOST_THREADS))
        return self

    cdef dict own_memos(self):
        if self.memos is None:
            self.memos, self.stamp = {}, object()
        return self.memos

    cpdef note(self, instance):
        """This instance's models or caches are being used."""
        if instance is not self.instance:
            if self.instance is not None:
                self.instance.is_entangled = instance.is_entangled = True
            self.instance = instance

    def __enter__(self):
        self.depth += 1
        return self

    def __exit__(self, *error):
        self.depth -= 1
        if not self.depth:
            self.memos = self.instance = None
            self.threads = 1


class _Thread(threading.local):
    def __init__(self):
        self.call = Call()


cdef object thread = _Thread()


cpdef Call this_call():
    return <Call> thread.call


cpdef object outside_call(function):
    """Run a function of the user's that supplies objects. It may change them between its own calls to lbjc."""
    cdef Call call = this_call()
    depth, memos, stamp = call.depth, call.memos, call.stamp
    call.depth, call.memos = 0, None
    try:
        return function()
    finally:
        call.depth, call.memos, call.stamp = depth, memos, stamp


@cython.final
cdef class _Supplied:
    cdef object take, last

    def __init__(self, items):
        self.take = iter(items).__next__

    def __iter__(self):
        return self

    def __next__(self):
        item = outside_call(self.take)
        if item is self.last:
            this_call().memos = None
        self.last = item
        return item


def supplied(items):
    """The same objects. A generator may refill the object that it gave last, so nothing is kept across a repeat."""
    return items if isinstance(items, Sized) or type(items) is _Supplied else _Supplied(items)


cdef class Function:
    """Calls its core's `compute`. An error gains the name of the classifier, and the object."""

    def __call__(self, item, /):
        cdef Call call = this_call()
        check_stack()
        call.depth += 1
        try:
            if self.instance is None:
                self.instance = self._core.instance
            call.note(self.instance)
            return self._core.compute(item)
        except Exception as error:
            blame(error, self.name, item)
            raise
        finally:
            call.depth -= 1
            if not call.depth:
                call.memos = call.instance = None
                call.threads = 1
