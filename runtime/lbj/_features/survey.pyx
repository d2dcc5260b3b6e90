"""What training notes about numbers as rows are added, so that `settling.py` can revise the rows once all are in.

Objects are sensed only once, since they may come from an iterator, and features may keep state.
"""

import warnings

import numpy as np

cimport cython
from cpython.mem cimport PyMem_Free
from libc.math cimport NAN, fabs, floor, isnan
from libc.string cimport memchr, memcpy, memset

from lbj._features.numbers cimport FLOAT, Number, unpacked
from lbj._features.sink cimport NOTHING, NUMBER, UNKNOWN, finish, write_bytes
from lbj._memory cimport bytes_of, reserve

from lbj._errors import TrainingError
from lbj._features import settling
from lbj._features.names import name_of

cdef double NARROW = settling.NARROW, FLAT = settling.FLAT, LARGE = settling.LARGE

cdef enum:
    # So many different strengths within FLAT of one another are no accident.
    CROWD = 5


@cython.final
cdef class Survey:
    def __cinit__(self, Py_ssize_t first_id):
        self.first_id, self.crowded = first_id, {}

    def __dealloc__(self):
        PyMem_Free(self.firsts)
        PyMem_Free(self.marked)

    def start(self):
        self.row, self.exact, self.unsettled = 0, [], {}

    def truncate(self, Py_ssize_t count):
        self.first_id, self.first_count = min(self.first_id, count), min(self.first_count, count)
        self.crowded = {index: strengths for index, strengths in self.crowded.items() if index < count}

    cdef int meet_numbers(self, Sink sink, Kinds kinds) except -1:
        """Call this before the sink's numbers are resolved."""
        cdef Py_ssize_t i
        cdef Number number
        cdef const char* at
        cdef const char* end
        reserve(&self.marked, &self.marked_room, sink.count + 1, sizeof(Sensed))
        for i in range(sink.count):
            self.marked[i] = sink.sensed[i]
            at, end = sink.text + sink.sensed[i].start, sink.text + sink.sensed[i].start + sink.sensed[i].size
            while (at := <const char*> memchr(at, NUMBER, end - at)) != NULL:
                at += 1
                number = unpacked(at)
                if kinds.meet(number.name, number.form == FLOAT, floor(number.value) == number.value):
                    warn_of_change(alone(sink, self.marked[i]), number.value)
        self.marked_count = sink.count
        return 0

    cdef bint note(self, Sink sink, Kinds kinds) except -1:
        """Call this once the sink's keys have their entries. Returns whether any of those has lost digits that matter."""
        cdef Py_ssize_t i, index, before = len(self.exact)
        cdef double strength, first
        cdef Sink single
        for i in range(sink.count):
            index, strength = sink.sensed[i].entry >> 32, sink.sensed[i].strength
            if strength == 1 or index < self.first_id or sink.sensed[i].entry == UNKNOWN:
                continue
            if index >= self.first_count:
                reserve(&self.firsts, &self.first_room, index + 1, sizeof(double))
                memset(self.firsts + self.first_count, 0, (index + 1 - self.first_count) * sizeof(double))
                self.first_count = index + 1
            first = self.firsts[index]
            if first == 0:
                self.firsts[index] = strength if strength else NAN
            elif not fabs(strength - first) < NARROW * fabs(first):
                self.firsts[index] = NAN
            elif strength != first and (<float> strength != strength or <float> first != first or fabs(first) >= LARGE):
                self.exact.append((self.row, index, strength))
        for i in range(self.marked_count):
            index = sink.sensed[i].entry >> 32
            if self.marked[i].start != sink.sensed[i].start and index not in self.unsettled:
                single = alone(sink, self.marked[i])
                single.resolve(kinds, True)
                self.unsettled[index] = single.unresolved()[0][0]
        self.marked_count = 0
        return len(self.exact) > before

    def first_strengths(self, Py_ssize_t count):
        """The first strength of each of `count` ids, or NaN."""
        firsts = np.full(count, np.nan)
        firsts[:self.first_count] = np.frombuffer(bytes_of(self.firsts, self.first_count * sizeof(double)))
        return firsts

    def findings(self, Py_ssize_t known, Kinds kinds, name_at):
        """What there is to revise in the rows, which began with `known` features; or None."""
        cdef Sink single
        exact, unsettled, moves = self.exact, self.unsettled, {}
        self.start()
        if unsettled and kinds.has_turned_real():
            for index, key in unsettled.items():
                single = Sink()
                single.extend([(key, 1.0)])
                if single.has_numbers:
                    single.resolve(kinds, True)
                    if single.unresolved()[0][0] != key:
                        single.resolve(kinds, False)
                        moves[index], = single.unresolved()
        exact = [each for each in exact if not isnan(self.firsts[<Py_ssize_t> each[1]])]
        for _, index, strength in exact:
            if index < known:
                self._check_not_flattened(index, strength, name_at)
        return settling.Findings(moves, exact) if moves or any([each[1] >= known for each in exact]) else None

    def _check_not_flattened(self, Py_ssize_t index, double strength, name_at):
        """A feature that has weights already cannot be given a base."""
        cdef double first = self.firsts[index]
        if not fabs(strength - first) < FLAT * fabs(first):
            self.firsts[index] = NAN
        elif fabs(strength - first) > settling.NOISE * fabs(first):
            self.crowded.setdefault(index, {first}).add(strength)
            if len(self.crowded[index]) >= CROWD:
                raise TrainingError(
                    f"The values of {name_at(index)}, such as {first!r} and {strength!r}, differ only past the seven "
                    "digits that a model keeps. Start with train(objects), which finds a base to subtract from them, "
                    "or subtract one in the feature."
                )


cdef Sink alone(Sink sink, Sensed key):
    cdef Sink single = Sink()
    write_bytes(single, NOTHING, sink.text + key.start, key.size)
    finish(single, 0, 1)
    single.has_numbers = True
    return single


cdef warn_of_change(Sink single, double value):
    warnings.warn(
        f"{name_of(single.items()[0][0])} was trained on whole numbers, each as a feature of its own, and now has "
        f"{value!r}. Its numbers count as real from here on, and what was learned from them is no longer used. "
        "To keep both, train on all the objects at once.",
        stacklevel=1,
    )
