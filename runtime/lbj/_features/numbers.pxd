# How a key holds a mixed classifier's number, until a lexicon says which kind it counts as.
#
# The number stands where a value would: the byte NUMBER, a Packed, and for an int its digits. So contexts, conjunctions
# and caches carry it along like any other text. It is never stored in a model.

from libc.stdint cimport uint64_t
from libc.string cimport memcpy

cdef enum Form:
    INT
    FLOAT
    # An int that pandas held as a float, because its column has gaps.
    GAPPED


cdef struct Number:
    uint64_t name  # see kinds.pyx
    double value
    Form form


# No byte has its top bit set, so none looks like punctuation.
cdef struct Packed:
    uint64_t name
    uint64_t low_bits  # seven of each byte of the value
    uint64_t top_bits  # the eighth of each, and then the form


cdef inline Packed packed(Number number) noexcept:
    cdef uint64_t bits
    memcpy(&bits, &number.value, 8)
    return Packed(number.name & 0x7F7F7F7F7F7F7F7FULL, bits & 0x7F7F7F7F7F7F7F7FULL,
                  bits >> 7 & 0x0101010101010101ULL | <uint64_t> number.form << 1)


cdef inline Number unpacked(const char* data) noexcept:
    cdef Packed parts
    cdef Number number
    memcpy(&parts, data, sizeof(Packed))
    cdef uint64_t bits = parts.low_bits | (parts.top_bits & 0x0101010101010101ULL) << 7
    memcpy(&number.value, &bits, 8)
    number.name, number.form = parts.name, <Form> (parts.top_bits >> 1 & 3)
    return number
