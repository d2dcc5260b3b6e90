"""Collecting the rows of training examples, and settling their numbers once all are in."""

import numpy as np

cimport cython
from cpython.pyport cimport PY_SSIZE_T_MAX
from libc.stdint cimport int32_t
from libc.string cimport memcpy

from lbj._features.survey cimport Survey

from lbj._features import scratch, settling

# Once some rows are on disk, the rest follow in pieces of this many bytes.
cdef Py_ssize_t PIECE = 1 << 22
cdef bytes ONE = np.float32(1).tobytes()


@cython.final
cdef class RowBuffer:
    """Collects rows in CSR form. Strengths take no space until one differs from 1."""

    def __cinit__(self, Lexicon lexicon not None, *, bint grows=True, bint keeps_firsts=False):
        """Unless it `grows`, features that the lexicon does not have are dropped."""
        self.lexicon, self.grows = lexicon, grows
        self.firsts = bytearray() if keeps_firsts else None
        self.bounds = bytearray(sizeof(int64_t))
        self.ids = bytearray()
        self.strengths = bytearray()
        self.all_ones = True
        self.spill_at = scratch.LARGE if scratch.is_large(scratch.LARGE) else PY_SSIZE_T_MAX
        if grows:
            self.known = lexicon.count
            if lexicon.survey is None:
                lexicon.survey = Survey(lexicon.count)
            lexicon.survey.start()
            if lexicon.kinds is not None:
                lexicon.kinds.earlier.clear()

    def __len__(self):
        return self.count

    cpdef append(self, Sink sink):
        """Add the sink's features as a row, and empty the sink."""
        cdef bint has_any = sink.count > 0
        cdef int32_t first_id
        self.lexicon.encode(sink, self.grows)
        if self.grows:
            self.lexicon.survey.row += 1
        if self.firsts is not None:
            # Emptying the sink has left each key's entry.
            first_id = <int32_t> (sink.sensed[0].entry >> 32) if has_any else -1
            extend(self.firsts, &first_id, sizeof(int32_t))
        if self.all_ones and not sink.all_ones:
            self.all_ones = False
            self.strengths = bytearray(ONE) * (len(self.ids) // sizeof(int32_t))
            if self.spools is not None:
                spilled = self.size - len(self.ids) // sizeof(int32_t)
                self.spools[2].extend([ONE * (spilled % PIECE), *[ONE * PIECE] * (spilled // PIECE)])
        extend(self.ids, sink.ids, sink.row_size * sizeof(int32_t))
        if not self.all_ones:
            extend(self.strengths, sink.strengths, sink.row_size * sizeof(float))
        self.size += sink.row_size
        extend(self.bounds, &self.size, sizeof(int64_t))
        self.count += 1
        if len(self.ids) + len(self.bounds) >= self.spill_at:
            self.spill()

    cdef int spill(self) except -1:
        self.spools = self.spools or (scratch.Spool(), scratch.Spool(), scratch.Spool())
        for spool, piece in zip(self.spools, (self.bounds, self.ids, self.strengths)):
            spool.extend([piece])
        self.bounds, self.ids, self.strengths, self.spill_at = bytearray(), bytearray(), bytearray(), min(PIECE, self.spill_at)
        return 0

    def arrays(self):
        """The rows' bounds, ids, strengths and first features. Ask once, after the last row: it settles the lexicon."""
        kinds = np.int64, np.int32, np.float32
        if self.spools is None:
            bounds, ids, strengths = map(np.frombuffer, (self.bounds, self.ids, self.strengths), kinds)
        else:
            self.spill()
            bounds, ids, strengths = map(scratch.Spool.array, self.spools, kinds)
        firsts = None if self.firsts is None else np.frombuffer(self.firsts, np.int32)
        rows = bounds, ids, None if self.all_ones else strengths, firsts
        return settled(self.lexicon, self.known, rows) if self.grows else rows


cdef tuple settled(Lexicon lexicon, Py_ssize_t known, tuple rows):
    """The rows that began with `known` keys, now that the kind and the spread of each number is known."""
    cdef Py_ssize_t index
    if lexicon.kinds is not None and lexicon.kinds.earlier:
        lexicon.memo = None
    findings = lexicon.survey.findings(known, lexicon.kinds, lexicon.name_at)
    if findings is None:
        return rows
    firsts = lexicon.survey.first_strengths(lexicon.count)
    exact = settling.exact_strengths(rows, findings, firsts)
    new_ids, bases = np.arange(lexicon.count, dtype=np.int32), np.zeros(lexicon.count)
    for index in range(lexicon.base_count):
        bases[index] = lexicon.bases[index]
    keys = {index: lexicon.stored_key(index) for index in range(known, lexicon.count)}
    keys.update({index: key for index, (key, _) in findings.moves.items()})
    lexicon.drop_keys(known)
    for index in sorted(keys):
        new_ids[index] = lexicon.add(keys[index])
    if findings.moves:
        rows, exact = settling.moved(rows, exact, findings, new_ids, bases)
    singles = np.full(lexicon.count, np.nan)
    singles[new_ids[known:]] = firsts[known:]
    for index, (_, factor) in findings.moves.items():
        singles[new_ids[index]] = factor
    # Features that have weights already keep their meaning.
    singles[:known] = np.nan
    bases = settling.bases_for(rows, exact, singles)
    for index in np.flatnonzero(bases).tolist():
        lexicon.set_base(index, bases[index])
    # All that it noted of these features has now been used.
    lexicon.survey.first_id = lexicon.count
    return rows[0], rows[1], (exact - bases[rows[1]]).astype(np.float32), rows[3]


cdef extern from "Python.h":
    int PyByteArray_Resize(object array, Py_ssize_t size) except -1


cdef inline int extend(bytearray array, const void* data, Py_ssize_t size) except -1:
    cdef Py_ssize_t end = len(array)
    if size:
        PyByteArray_Resize(array, end + size)
        memcpy(<char*> array + end, data, size)
    return 0
