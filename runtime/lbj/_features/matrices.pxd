from libc.stdint cimport int32_t, int64_t


cdef struct Row:
    const int32_t* ids
    const float* strengths  # NULL when all are 1
    Py_ssize_t size


cdef struct Matrix:
    const int64_t* bounds
    const int32_t* ids
    const float* strengths


cdef Matrix matrix_of(object rows) except *


cdef inline Row row_at(Matrix matrix, Py_ssize_t index) noexcept nogil:
    cdef int64_t start = matrix.bounds[index]
    cdef Row row = Row(matrix.ids + start, NULL, matrix.bounds[index + 1] - start)
    if matrix.strengths != NULL:
        row.strengths = matrix.strengths + start
    return row


cdef inline float strength_at(Row row, Py_ssize_t index) noexcept nogil:
    return 1 if row.strengths == NULL else row.strengths[index]
