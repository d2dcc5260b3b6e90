from libc.stdint cimport int32_t, int64_t

from lbj._solving.elimination.graph cimport Graph


cdef struct Bucket:
    int32_t choice
    int32_t start  # of its message's choices in `scopes`
    int32_t arity
    int32_t first_part
    int32_t part_count
    int64_t offset  # of its message among all of them


cdef struct Part:
    int32_t source  # a term, or -1 less the bucket whose message it is
    int32_t strides  # where its stride for each of the message's choices starts; -1 if it reads none of them
    int64_t own_stride


cdef struct Space:
    double* own  # each choice's scores, with the tables that read it alone
    double* messages
    double* tables
    double* sums
    const double** starts  # for each part of the present bucket that reads other choices, the last one's readers first
    const Part** parts


cdef class Elimination:
    cdef readonly Graph graph
    cdef Bucket* buckets
    cdef Part* parts
    cdef int32_t* scopes
    cdef int64_t* strides
    cdef Py_ssize_t part_count, scope_count, stride_count, scope_room, stride_room, most_parts, most_values
    cdef int64_t message_size
    # How many sums a run takes, at most.
    cdef readonly double work
    cdef readonly bint is_affordable, is_forest, is_in_line

    # The best score that the last run found, less each choice's best.
    cdef double total

    cdef int forward(self, Space* space) except -1
    cdef double outlook(self, Space* space, Py_ssize_t turn, const int32_t* values, double* totals) noexcept
    cdef bint backward(self, Space* space, int32_t* values) noexcept
    cdef bint run(self, int32_t* values) except -1


cdef inline const double* table_of(Elimination plan, Space* space, const Part* part) noexcept:
    if part.source >= 0:
        return plan.graph.table(part.source, space.tables)
    return space.messages + plan.buckets[-1 - part.source].offset


cdef inline void add_to(double* totals, const double* scores, int64_t stride, Py_ssize_t size) noexcept:
    cdef Py_ssize_t i
    if stride == 1:
        for i in range(size):
            totals[i] += scores[i]
    else:
        for i in range(size):
            totals[i] += scores[i * stride]
