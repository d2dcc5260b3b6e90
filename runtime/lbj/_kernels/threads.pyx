"""Running the part of each batch that needs no interpreter lock, beside the caller's own work on the next batch.

The user's code runs on the caller's thread alone. A worker never takes the interpreter lock between jobs: it would wait
milliseconds for it, which is longer than a job takes.
"""

cimport cython
from cpython.object cimport PyObject
from cpython.pythread cimport (
    NOWAIT_LOCK, WAIT_LOCK, PyThread_acquire_lock, PyThread_allocate_lock, PyThread_free_lock, PyThread_release_lock,
    PyThread_type_lock,
)

import os
import threading
from collections import deque

from lbj._errors import LbjError, brief
from lbj._parameters import is_count

cdef enum:
    # With so many of its jobs waiting for each worker, the caller does the next itself.
    BACKLOG = 3


cdef class Job:
    cdef int prepare(self) except -1:
        """Called with the interpreter lock, just before `work` is certain to be."""
        return 0

    cdef void work(self) noexcept nogil:
        pass

    cpdef run(self):
        self.prepare()
        # To get the lock back may take longer than a short job does.
        if self.is_long:
            with nogil:
                self.work()
        else:
            self.work()


@cython.final
cdef class _Turn:
    """A place in a worker's queue. Its locks are held until it has been filled, and until its job is done."""

    cdef PyThread_type_lock filled, done
    cdef Job job
    cdef _Turn after

    def __cinit__(self):
        self.filled, self.done = PyThread_allocate_lock(), PyThread_allocate_lock()
        if self.filled == NULL or self.done == NULL:
            raise MemoryError()
        PyThread_acquire_lock(self.filled, WAIT_LOCK)
        PyThread_acquire_lock(self.done, WAIT_LOCK)

    def __dealloc__(self):
        if self.filled != NULL:
            PyThread_free_lock(self.filled)
        if self.done != NULL:
            PyThread_free_lock(self.done)

    cdef bint is_done(self, bint waits) noexcept nogil:
        if not PyThread_acquire_lock(self.done, WAIT_LOCK if waits else NOWAIT_LOCK):
            return False
        PyThread_release_lock(self.done)
        return True


cdef void serve(PyObject* turn) noexcept nogil:
    cdef PyObject* after
    while True:
        PyThread_acquire_lock((<_Turn> turn).filled, WAIT_LOCK)
        after = <PyObject*> (<_Turn> turn).after
        if (<_Turn> turn).job is not None:
            (<_Turn> turn).job.work()
        if after == <PyObject*> None:
            return
        PyThread_release_lock((<_Turn> turn).done)
        turn = after


@cython.final
cdef class _Worker:
    cdef _Turn open
    cdef object thread
    # The turns that it has been given. It may still be letting go of the lock of one that is done.
    cdef list turns

    def __init__(self):
        """Returns once the thread no longer needs the interpreter lock."""
        self.turns = [first := _Turn()]
        self.open, self.thread = first, threading.Thread(target=self.loop, name="lbj", daemon=True)
        self.thread.start()
        cdef _Turn empty = self.give(None)
        with nogil:
            empty.is_done(True)

    def loop(self):
        cdef PyObject* first = <PyObject*> self.turns[0]
        with nogil:
            serve(first)

    cdef _Turn give(self, Job job):
        cdef _Turn turn = self.open, after = _Turn()
        self.turns.append(after)
        if job is not None:
            job.prepare()
        turn.job, turn.after, self.open = job, after, after
        PyThread_release_lock(turn.filled)
        return turn

    cdef stop(self):
        PyThread_release_lock(self.open.filled)
        self.thread.join()
        # Or freeing the first would free all the others, one inside another.
        for turn in self.turns:
            (<_Turn> turn).after = None


def check_threads(threads):
    if not is_count(threads):
        raise LbjError(f"threads must be a whole number, 1 or more, not {brief(threads)}.")


def each_run(jobs, threads):
    """The jobs in order, once they have run. The caller's thread makes them, and so counts as one of the `threads`."""
    cdef Job job
    cdef _Turn turn
    cdef list workers = []
    cdef Py_ssize_t given = 0, most = min(threads, os.cpu_count() or 1) - 1 if threads > 1 else 0
    # Each job, with its turn if a worker has it.
    started = deque()
    try:
        for job in jobs:
            if most and job.is_long and sum([not (<_Turn> each).is_done(False) for _, each in started if each]) < BACKLOG * most:
                if len(workers) < most:
                    workers.append(_Worker())
                started.append((job, (<_Worker> workers[given % most]).give(job)))
                given += 1
            else:
                job.run()
                started.append((job, None))
            while started and (started[0][1] is None or (<_Turn> started[0][1]).is_done(False)):
                yield _finished(started.popleft())
        while started:
            yield _finished(started.popleft())
    finally:
        for worker in workers:
            (<_Worker> worker).stop()


cdef Job _finished(tuple started):
    cdef _Turn turn = started[1]
    if turn is not None:
        with nogil:
            turn.is_done(True)
        turn.job = None
    return started[0]
