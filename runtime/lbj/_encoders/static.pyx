"""An encoder that has one fixed vector for each word piece. Each distinct word is split into pieces once."""

import numpy as np

cimport cython
from cpython.buffer cimport PyBUF_WRITABLE, PyBuffer_Release, PyObject_GetBuffer
from libc.math cimport sqrt
from libc.stdint cimport int8_t, int32_t

from lbj._memory cimport prefetch

from lbj._encoders.pieces import Pieces
from lbj._encoders.tokens import word_of
from lbj.data._words import composed

cdef extern from "_kernels/pieces.h":
    void add_small_pieces "lbj_add_small_pieces"(
        float* sums, const int8_t* table, const float* scales, const int32_t* ids, Py_ssize_t count, Py_ssize_t width) noexcept
    void add_pieces "lbj_add_pieces"(
        float* sums, const float* table, const float* scales, const int32_t* ids, Py_ssize_t count, Py_ssize_t width) noexcept

cdef enum:
    WORDS_KEPT = 1 << 18
    # In a script with no spaces, a "word" is a phrase that will not come again.
    LONGEST_KEPT = 40
    PIECES_AT_A_TIME = 64
    LANES = 16

cdef object zeros = np.zeros, single = np.dtype(np.float32)


cdef double length_of(const float* vector, Py_ssize_t width) noexcept:
    cdef float squares[LANES]
    cdef double total = 0
    cdef Py_ssize_t i, lane
    for lane in range(LANES):
        squares[lane] = 0
    for i in range(0, width - LANES + 1, LANES):
        for lane in range(LANES):
            squares[lane] += vector[i + lane] * vector[i + lane]
    for i in range(width - width % LANES, width):
        total += vector[i] * vector[i]
    for lane in range(LANES):
        total += squares[lane]
    return sqrt(total)


@cython.final
cdef class StaticEncoder:
    """A piece's vector is its row of the table, in bytes or in floats, times its scale."""

    cdef const int8_t[:, ::1] small
    cdef const float[:, ::1] table
    cdef const float[::1] scales
    cdef Py_ssize_t width
    cdef bint is_small, normalizes
    cdef object pieces
    cdef dict words

    def __init__(self, settings, arrays):
        table, self.scales = arrays["table"], arrays["scales"]
        self.is_small, self.normalizes, self.width = table.dtype == np.int8, settings["normalizes"], table.shape[1]
        self.small, self.table = (table, None) if self.is_small else (None, table)
        if not (self.width and len(table) == len(self.scales) > 0):
            raise ValueError("its table does not fit its scales")
        self.pieces, self.words = Pieces(arrays["tokenizer"].tobytes().decode(), lower=settings["lower"]), {}

    cdef bytes new_word(self, str word):
        ids = self.pieces.of_word(composed(word))
        cdef bytes found = np.array([each for each in ids if each < self.scales.shape[0]], np.int32).tobytes()
        if len(self.words) >= WORDS_KEPT:
            self.words.clear()
        if len(word) <= LONGEST_KEPT:
            self.words[word] = found
        return found

    cdef inline void add(self, float* sums, const int32_t* ids, Py_ssize_t count) noexcept:
        if self.is_small:
            add_small_pieces(sums, &self.small[0, 0], &self.scales[0], ids, count, self.width)
        else:
            add_pieces(sums, &self.table[0, 0], &self.scales[0], ids, count, self.width)

    cpdef object vector(self, object item):
        """That of a text, or of a token's word."""
        cdef str text = item if type(item) is str else str.__str__(item if isinstance(item, str) else word_of(item))
        cdef int32_t waiting[PIECES_AT_A_TIME]
        cdef Py_ssize_t i, count = 0, total = 0
        cdef const int32_t* ids
        cdef bytes found
        cdef Py_buffer view
        result = zeros(self.width, single)
        PyObject_GetBuffer(result, &view, PyBUF_WRITABLE)
        cdef float* sums = <float*> view.buf
        # `result` keeps the memory alive.
        PyBuffer_Release(&view)
        for word in text.split():
            found = self.words.get(word)
            if found is None:
                found = self.new_word(word)
            ids = <const int32_t*> <const char*> found
            for i in range(len(found) // <Py_ssize_t> sizeof(int32_t)):
                if count == PIECES_AT_A_TIME:
                    self.add(sums, waiting, count)
                    count = 0
                waiting[count], count, total = ids[i], count + 1, total + 1
                if self.is_small:
                    prefetch(&self.small[ids[i], 0])
        self.add(sums, waiting, count)
        cdef double divisor = length_of(sums, self.width) if self.normalizes else total
        cdef float factor = 1 / divisor if divisor > 1e-30 else 0
        for i in range(self.width):
            sums[i] *= factor
        return result

    def of_texts(self, list texts, threads):
        return [self.vector(text) for text in texts]

    def of_sentences(self, list sentences, threads):
        return [np.array([self.vector(word) for word in words]) for words in sentences]


@cython.final
cdef class StaticVectors:
    """As a function, it senses an object's vector. One costs less to compute than to batch or to store."""

    cdef readonly str name
    cdef object load
    cdef StaticEncoder encoder

    def __init__(self, str name not None, load):
        self.name, self.load = name, load

    def __call__(self, item, sink, /):
        if self.encoder is None:
            self.encoder = self.load()
        sink.vector(self.name, self.encoder.vector(item))
