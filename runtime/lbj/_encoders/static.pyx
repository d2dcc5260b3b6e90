"""An encoder that has one fixed vector for each word piece."""

import numpy as np

cimport cython
from cpython.buffer cimport PyBUF_WRITABLE, PyBuffer_Release, PyObject_GetBuffer
from cpython.unicode cimport PyUnicode_DATA
from libc.stdint cimport int8_t, int32_t

from lbj._encoders.word_pieces cimport WordPieces
from lbj._memory cimport prefetch

from lbj._encoders.pieces import Pieces
from lbj._encoders.tokens import word_of
from lbj._encoders.word_pieces import word_pieces_of
from lbj._errors import ModelError
from lbj.data._words import composed

cdef extern from "_kernels/pieces.h":
    void add_small_pieces "lbj_add_small_pieces"(
        float* sums, const int8_t* table, const float* scales, const int32_t* ids, Py_ssize_t count, Py_ssize_t width) noexcept
    void add_pieces "lbj_add_pieces"(
        float* sums, const float* table, const float* scales, const int32_t* ids, Py_ssize_t count, Py_ssize_t width) noexcept
    void finish_pieces "lbj_finish_pieces"(float* sums, Py_ssize_t count, Py_ssize_t width) noexcept

cdef extern from "Python.h":
    bint PyUnicode_IS_COMPACT_ASCII(object text)

cdef enum:
    WORDS_KEPT = 1 << 18
    # In a script with no spaces, a "word" is a phrase that will not come again.
    LONGEST_KEPT = 40
    # A longer text is split at its spaces first.
    SHORT = 1024
    CACHE_LINE = 64

cdef object zeros = np.zeros, single = np.dtype(np.float32)


@cython.final
cdef class StaticEncoder:
    """A piece's vector is its row of the table, in bytes or in floats, times its scale."""

    cdef const int8_t[:, ::1] small
    cdef const float[:, ::1] table
    cdef const float[::1] scales
    cdef Py_ssize_t width
    cdef bint is_small, normalizes
    cdef object pieces
    cdef WordPieces quick
    cdef dict words

    def __init__(self, settings, arrays):
        # NumPy asks for huge pages for its own large arrays.
        table, self.scales = arrays["table"].copy(), arrays["scales"]
        self.is_small, self.normalizes, self.width = table.dtype == np.int8, settings["normalizes"], table.shape[1]
        self.small, self.table = (table, None) if self.is_small else (None, table)
        tokenizer, self.words = arrays["tokenizer"].tobytes().decode(), {}
        self.pieces, self.quick = Pieces(tokenizer, lower=settings["lower"]), word_pieces_of(tokenizer, settings["lower"])
        if not (self.width and len(table) == len(self.scales) > 0 and np.isfinite(self.scales).all()):
            raise ValueError("its table does not fit its scales")

    cdef bytes new_word(self, str word):
        cdef bytes found = np.array(self.pieces.of_word(composed(word)), np.int32).tobytes()
        if len(self.words) >= WORDS_KEPT:
            self.words.clear()
        if len(word) <= LONGEST_KEPT:
            self.words[word] = found
        return found

    cdef Py_ssize_t add(self, float* sums, const int32_t* ids, Py_ssize_t count) except -1:
        cdef Py_ssize_t i, line
        for i in range(count):
            if not 0 <= ids[i] < self.scales.shape[0]:
                raise ModelError(f"The encoder's tokenizer gives the piece {ids[i]}, which its table lacks.")
            for line in range(self.width // CACHE_LINE if self.is_small else 0):
                prefetch(&self.small[ids[i], line * CACHE_LINE])
        if self.is_small:
            add_small_pieces(sums, &self.small[0, 0], &self.scales[0], ids, count, self.width)
        else:
            add_pieces(sums, &self.table[0, 0], &self.scales[0], ids, count, self.width)
        return count

    cdef inline Py_ssize_t add_quickly(self, float* sums, str text) except -2:
        """Returns how many pieces it has, or -1 if it needs the library."""
        cdef int32_t ids[SHORT]
        if self.quick is None or len(text) > SHORT or not PyUnicode_IS_COMPACT_ASCII(text):
            return -1
        cdef Py_ssize_t count = self.quick.split(<const char*> PyUnicode_DATA(text), len(text), ids)
        return count if count < 0 else self.add(sums, ids, count)

    cdef Py_ssize_t add_word(self, float* sums, str word) except -1:
        cdef Py_ssize_t count = self.add_quickly(sums, word)
        if count >= 0:
            return count
        cdef bytes found = self.words.get(word)
        if found is None:
            found = self.new_word(word)
        return self.add(sums, <const int32_t*> <const char*> found, len(found) // sizeof(int32_t))

    cpdef object vector(self, object item):
        """The vector of a text, or of a token's word."""
        cdef str text = item if type(item) is str else str.__str__(item if isinstance(item, str) else word_of(item))
        cdef Py_buffer view
        result = zeros(self.width, single)
        PyObject_GetBuffer(result, &view, PyBUF_WRITABLE)
        cdef float* sums = <float*> view.buf
        # `result` keeps the memory alive.
        PyBuffer_Release(&view)
        cdef Py_ssize_t count = self.add_quickly(sums, text)
        if count < 0:
            count = 0
            for word in text.split():
                count += self.add_word(sums, word)
        finish_pieces(sums, -1 if self.normalizes else count, self.width)
        return result

    def of_texts(self, list texts, threads):
        return [self.vector(text) for text in texts]

    def of_sentences(self, list sentences, threads):
        return [np.array([self.vector(word) for word in words]) for words in sentences]


@cython.final
cdef class StaticVectors:
    """Senses an object's vector. Computing a static vector costs less than batching or storing it."""

    cdef readonly str name
    cdef object load
    cdef StaticEncoder encoder

    def __init__(self, str name not None, load):
        self.name, self.load = name, load

    def __call__(self, item, sink, /):
        if self.encoder is None:
            self.encoder = self.load()
        sink.vector(self.name, self.encoder.vector(item))
