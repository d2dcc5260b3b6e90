"""Whether the numbers that a mixed classifier senses under one name are discrete or real.

JSON and pandas turn 900 into 900.0 and back, so a number counts as the kind that training met. A name here is a hash
of the classifier and the feature's name. It quotes no text, and is the same in every context and conjunction.
"""

import numpy as np

cimport cython
from libc.string cimport memset

# A name leaves the top bit of each byte free. A stored entry has this one set if its numbers are real.
cdef uint64_t IS_REAL = 0x80


@cython.final
cdef class Kinds:
    def __cinit__(self):
        self.by_name, self.earlier = {}, {}

    def __len__(self):
        return len(self.by_name)

    cdef NumberKind get(self, uint64_t name) except *:
        cdef Py_ssize_t at = name % RECENT
        if self.recent_names[at] != name:
            self.recent_names[at], self.recent_kinds[at] = name, self.by_name.get(name, UNMET)
        return self.recent_kinds[at]

    cdef bint meet(self, uint64_t name, bint is_float, bint is_whole) except -1:
        """Take in a number from training. Returns whether it makes real what an earlier training learned as discrete.

        Any float makes a new name real. A name that is already trained as discrete takes 900.0 for 900.
        """
        cdef NumberKind before = self.get(name), kind = REAL if is_float else WHOLE
        if before == REAL or before == kind or (before == WHOLE and is_whole and name not in self.earlier):
            return False
        self.by_name[name] = self.recent_kinds[name % RECENT] = kind
        return self.earlier.setdefault(name, before) == WHOLE

    def has_turned_real(self):
        """Whether the latest training made any name real."""
        return any([self.by_name[name] == REAL for name in self.earlier])

    def undo(self):
        """Take back what the latest training changed."""
        for name, kind in self.earlier.items():
            if kind == UNMET:
                del self.by_name[name]
            else:
                self.by_name[name] = kind
        self.earlier.clear()
        memset(self.recent_names, 0, sizeof(self.recent_names))

    def copy(self):
        cdef Kinds kinds = Kinds()
        kinds.by_name.update(self.by_name)
        return kinds

    def array(self):
        return np.array(sorted([name | IS_REAL * (kind == REAL) for name, kind in self.by_name.items()]), np.uint64)

    @staticmethod
    def from_array(const uint64_t[::1] array not None):
        cdef Kinds kinds = Kinds()
        for i in range(array.shape[0]):
            kinds.by_name[array[i] & ~IS_REAL] = REAL if array[i] & IS_REAL else WHOLE
        return kinds
