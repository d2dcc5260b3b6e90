"""A vector's ids in a lexicon. They are found once, and its values then go into a row without keys."""

import numpy as np

cimport cython
from cpython.buffer cimport PyBUF_C_CONTIGUOUS, PyBuffer_Release, PyObject_GetBuffer
from libc.float cimport FLT_MAX
from libc.math cimport fabsf
from libc.string cimport memcpy, memmove

from lbj._memory cimport reserve

from lbj._errors import FeatureError
from lbj._features.names import dimension_keys, name_of


def first_infinite(const float[::1] values not None):
    """The place of the first that is not finite, or -1."""
    cdef Py_ssize_t i
    cdef int is_any = 0
    for i in range(values.shape[0]):
        is_any |= not fabsf(values[i]) <= FLT_MAX
    return int(np.isfinite(values).argmin()) if is_any else -1


cdef int get_floats(object values, Py_ssize_t size, Py_buffer* view) except -1:
    PyObject_GetBuffer(values, view, PyBUF_C_CONTIGUOUS)
    if view.len != size * <Py_ssize_t> sizeof(float):
        PyBuffer_Release(view)
        raise ValueError("a vector is not of float32")
    return 0


@cython.final
cdef class Block:
    def __init__(self, lexicon, bytes key, Py_ssize_t size, bint grow):
        for other, known in lexicon.vectors():
            if other == lexicon.stored_as(key) and known != size:
                raise FeatureError(
                    f"{name_of(key).replace('::', '')} has {size} numbers, but the model was trained on {known}. "
                    "Use the encoder that it was trained with, or build again."
                )
        ids = map(lexicon.add if grow else lexicon.find, dimension_keys(key, size))
        pairs = np.array(sorted([(each, place) for place, each in enumerate(ids) if each is not None]), np.int32)
        self.ids, self.places = pairs.reshape(-1, 2).T.copy()
        self.size, self.lexicon_size = size, -1 if len(pairs) == size else len(lexicon)
        self.is_in_order = np.array_equal(self.places, np.arange(size))

    cdef int copy(self, object values, float* strengths) except -1:
        """Copy the vector's values, in the order of their ids."""
        cdef Py_buffer view
        cdef Py_ssize_t i
        get_floats(values, self.size, &view)
        if self.is_in_order:
            memcpy(strengths, view.buf, view.len)
        for i in range(0 if self.is_in_order else self.places.shape[0]):
            strengths[i] = (<const float*> view.buf)[self.places[i]]
        PyBuffer_Release(&view)
        return 0

    cdef int merge(self, object values, Sink sink) except -1:
        """Merge the vector into the sink's row, from the back."""
        cdef Py_ssize_t i, left = sink.row_size, right = self.ids.shape[0], end = left + right, at = end
        cdef Py_buffer view
        if not right:
            return 0
        reserve(&sink.ids, &sink.ids_room, end, sizeof(int32_t))
        reserve(&sink.strengths, &sink.strengths_room, end, sizeof(float))
        cdef int32_t* ids = sink.ids
        cdef float* strengths = sink.strengths
        cdef const int32_t* own = &self.ids[0]
        cdef const int32_t* places = &self.places[0]
        get_floats(values, self.size, &view)
        while right:
            if not left:
                at -= right
                memcpy(ids + at, own, right * sizeof(int32_t))
                for i in range(right):
                    strengths[at + i] = (<const float*> view.buf)[places[i]]
                break
            at -= 1
            if ids[left - 1] > own[right - 1]:
                left -= 1
                ids[at], strengths[at] = ids[left], strengths[left]
            elif ids[left - 1] == own[right - 1]:
                left, right = left - 1, right - 1
                ids[at], strengths[at] = ids[left], strengths[left] + (<const float*> view.buf)[places[right]]
            else:
                right -= 1
                ids[at], strengths[at] = own[right], (<const float*> view.buf)[places[right]]
        PyBuffer_Release(&view)
        # Repeats have left a gap.
        if at > left:
            memmove(ids + left, ids + at, (end - at) * sizeof(int32_t))
            memmove(strengths + left, strengths + at, (end - at) * sizeof(float))
        sink.row_size, sink.all_ones = left + end - at, False
        return 0
