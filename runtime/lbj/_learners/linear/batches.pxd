from libc.stdint cimport int32_t

from lbj._features.batches cimport RowBatch
from lbj._kernels.threads cimport Job
from lbj._learners.linear.weights cimport Weights


cdef class Scores(Job):
    # A row for each object. Those past the labels' own are minus infinity.
    cdef double* scores
    cdef Py_ssize_t count, labels, width
    cdef void* memory

    cdef int make_room(self, Py_ssize_t count, Py_ssize_t labels) except -1
    cpdef check(self)


cdef class LinearScores(Scores):
    cdef RowBatch batch
    cdef Weights weights
    cdef int32_t limit
    cdef double scale
    cdef const double* shifts
    cdef float* sums
    # The first object whose score grew past what a float holds, or -1.
    cdef Py_ssize_t overflowed
    cdef object name, items, where, kept
