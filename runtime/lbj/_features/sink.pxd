from libc.stdint cimport int32_t, uint64_t
from libc.string cimport memcpy

from lbj._features.kinds cimport Kinds
from lbj._memory cimport reserve

cdef extern from "<stdint.h>":
    const uint64_t UNKNOWN "UINT64_MAX"

# The punctuation of keys.
cdef enum:
    NOTHING = 0
    NAME = 0xFF
    VALUE = 0xFE
    OPEN = 0xFD
    CLOSE = 0xFC
    AND = 0xFB
    NUMBER = 0xFA  # see numbers.pxd
    DIGEST = 0xF9  # see codes.pxd


cdef struct Sensed:
    Py_ssize_t start
    Py_ssize_t size
    double strength  # NaN where one key stands for a whole vector, whose number is then the entry
    uint64_t entry  # the lexicon's: a hash, and then an entry or UNKNOWN


cdef class Sink:
    cdef char* text
    cdef Py_ssize_t text_size, text_room
    cdef Sensed* sensed
    cdef Py_ssize_t count, sensed_room
    # How many of the features, and how much of the text, are those of earlier objects. A limit is for one object.
    cdef Py_ssize_t earlier_count, earlier_text
    # Whether any key may hold a number whose kind is still open.
    cdef bint has_numbers

    # Scratch space, for where the words of a text start.
    cdef Py_ssize_t* starts
    cdef Py_ssize_t start_room

    # The vectors that keys stand for; and those that have been looked up, each after its block.
    cdef list vectors, blocks

    # The features that have already been looked up. Each is an id, and then the bits of its strength.
    cdef uint64_t* entries
    cdef Py_ssize_t entry_count, entry_room

    # The row that Lexicon.encode leaves: ascending ids, without repeats.
    cdef int32_t* ids
    cdef float* strengths
    cdef Py_ssize_t row_size, ids_room, strengths_room
    cdef bint all_ones

    cdef Py_ssize_t spell_out(self, Py_ssize_t first, Py_ssize_t mark) except -1
    cdef int resolve(self, Kinds kinds, bint only_real) except -1
    cpdef conjoin(self, Py_ssize_t left, Py_ssize_t right)


cdef inline int write_bytes(Sink sink, unsigned char sign, const char* data, Py_ssize_t size) except -1:
    reserve(&sink.text, &sink.text_room, sink.text_size + size + 1, 1)
    cdef char* end = sink.text + sink.text_size
    end[0] = <char> sign
    end += sign != NOTHING
    sink.text_size += size + (sign != NOTHING)
    # Most parts are short, and two moves that overlap cost less than a call.
    if size > 16:
        memcpy(end, data, size)
    elif size >= 8:
        memcpy(end, data, 8)
        memcpy(end + size - 8, data + size - 8, 8)
    elif size >= 4:
        memcpy(end, data, 4)
        memcpy(end + size - 4, data + size - 4, 4)
    elif size:
        end[0], end[size // 2], end[size - 1] = data[0], data[size // 2], data[size - 1]
    return 0


cdef inline int write_again(Sink sink, unsigned char sign, Sensed earlier) except -1:
    # Grow first: the bytes to copy move with the buffer.
    reserve(&sink.text, &sink.text_room, sink.text_size + earlier.size + 1, 1)
    return write_bytes(sink, sign, sink.text + earlier.start, earlier.size)


cdef inline int finish(Sink sink, Py_ssize_t start, double strength) except -1:
    reserve(&sink.sensed, &sink.sensed_room, sink.count + 1, sizeof(Sensed))
    sink.sensed[sink.count] = Sensed(start, sink.text_size - start, strength, 0)
    sink.count += 1
    return 0
