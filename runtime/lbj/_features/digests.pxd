# What a lexicon without names stores in place of a key. It is part of the model format.
#
# A digest is the byte DIGEST, and then 63 bits of the key's hash, seven to a byte so that none looks like punctuation.
# A vector's dimensions share one hash, and each keeps its "17/384" after that, so that the vector can still be found.

from libc.stdint cimport uint64_t
from libc.string cimport memchr, memcpy

from lbj._features.sink cimport AND, DIGEST, NAME

cdef extern from "siphash.h":
    uint64_t siphash "lbj_siphash"(const char* data, size_t size, uint64_t seed) noexcept

cdef enum:
    HASH_BYTES = 9
    LONGEST_DIGEST = 32


cdef inline Py_ssize_t write_digest(char* digest, const char* key, Py_ssize_t size, bint may_be_dimension) noexcept:
    """Returns its size. The digest of a digest is itself."""
    cdef Py_ssize_t i, start = size, end = size
    if 0 < size <= LONGEST_DIGEST and <unsigned char> key[0] == DIGEST:
        memcpy(digest, key, size)
        return size
    if may_be_dimension and not memchr(key, AND, size):
        for i in range(size - 1):
            if <unsigned char> key[i] == NAME and <unsigned char> key[i + 1] == NAME:
                start, end = i, i + 2
                while end < min(size, start + LONGEST_DIGEST - 1 - HASH_BYTES) and c"/" <= key[end] <= c"9":
                    end += 1
                break
    # Only closing brackets follow a dimension, so their number says all about them.
    cdef uint64_t code = siphash(key, start, size - end)
    digest[0] = <char> DIGEST
    for i in range(HASH_BYTES):
        digest[1 + i] = code >> 7 * i & 0x7F
    if end > start:
        memcpy(digest + 1 + HASH_BYTES, key + start, end - start)
    return 1 + HASH_BYTES + end - start
