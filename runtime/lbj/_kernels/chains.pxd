from libc.stdint cimport int32_t

cdef extern from "_kernels/chains.h" nogil:
    ctypedef struct Place "lbj_place":
        const double* own
        const double* table
        const double* table_back
        const double* own_weights
        const double* weights
        const double* weights_back
        double shift

    ctypedef struct Links "lbj_chain":
        const Place* places
        Py_ssize_t count, repeated, labels, width
        double sharpness

    const Place* place_at "lbj_place_at"(const Links* chain, Py_ssize_t at, Py_ssize_t length) noexcept


# What a tag says of the span that it is in. The kind is -1 outside any. The tags of one kind form a ring.
cdef struct Meaning:
    int32_t kind, begins, ends, next


# A span's places, and its probability.
cdef struct Found:
    int32_t first, stop
    double confidence


cdef class Chain:
    cdef Links links
    cdef list arrays
    cdef readonly list places


cdef double best_of(const Links* chain, const double* scores, Py_ssize_t length, double* space, int32_t* values) noexcept nogil
cdef double sum_over(const Links* chain, const double* scores, Py_ssize_t length, double* space) noexcept nogil
cdef void write_marginals(const Links* chain, Py_ssize_t length, const double* space, double* marginals) noexcept nogil
cdef Py_ssize_t find_spans(const Meaning* meanings, const int32_t* values, Py_ssize_t length, Found* found) noexcept nogil
cdef double span_probability(const Links* chain, const Meaning* meanings, Py_ssize_t length, double* space,
                             Py_ssize_t first, Py_ssize_t stop, int32_t tag) noexcept nogil


cdef inline Py_ssize_t width_for(Py_ssize_t labels) noexcept nogil:
    return (labels + 7) // 8 * 8


cdef inline Py_ssize_t space_for(Py_ssize_t length, Py_ssize_t width) noexcept nogil:
    """How many numbers of scratch space the passes over one chain need."""
    return (3 * length + 3) * width
