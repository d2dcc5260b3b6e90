# A key's code: 64 bits that are trusted to stand for it. Among a million keys, two share one once in 30 million runs.
#
# The code of a conjunction is composed from its operands', and that of `at:2(key)` from the key's. So a plan hashes each
# word once, and finds all the features that it is part of without spelling them.
#
# A lexicon without names stores digests, which are part of the model format. A digest is the byte DIGEST, and then 63 bits
# of the key's code under SipHash, seven to a byte so that none looks like punctuation. A vector's dimensions share one
# code, and each keeps its "17/384" after that, so that the vector can still be found.

from libc.stdint cimport INT64_MAX, UINT64_MAX, uint64_t
from libc.string cimport memchr, memcmp, memcpy

from lbj._features.sink cimport AND, CLOSE, DIGEST, NAME, OPEN

cdef extern from "siphash.h":
    uint64_t siphash "lbj_siphash"(const char* data, size_t size, uint64_t seed) noexcept

cdef extern from "quickhash.h":
    uint64_t quick_hash "lbj_quick_hash"(const char* data, size_t size, const uint64_t* seeds, uint64_t salt) noexcept

cdef enum:
    HASH_BYTES = 9
    LONGEST_DIGEST = 32
    # The other salts count brackets.
    OFFSET_SALT = 1 << 30


cdef inline uint64_t hash_of(const uint64_t* seeds, const char* data, Py_ssize_t size, uint64_t salt) noexcept:
    """`seeds` is NULL for digests."""
    return siphash(data, size, salt) if seeds == NULL else quick_hash(data, size, seeds, salt)


cdef inline uint64_t joined(uint64_t code, uint64_t operand) noexcept:
    """The code of a conjunction with one more operand. That of no operands is 0."""
    return (code ^ code >> 29) * 0x9E3779B97F4A7C15ULL + operand


cdef inline uint64_t operand_code(const uint64_t* seeds, const char* key, Py_ssize_t size, uint64_t salt) noexcept:
    cdef const char* inner
    if size > 4 and memcmp(key, b"at\xff", 3) == 0 and <unsigned char> key[size - 1] == CLOSE:
        inner = key + 3
        while inner < key + size - 1 and <unsigned char> inner[0] != OPEN:
            inner += 1
        if inner < key + size - 1:
            return hash_of(seeds, key, inner - key, OFFSET_SALT) + hash_of(seeds, inner + 1, key + size - inner - 2, salt)
    return hash_of(seeds, key, size, salt)


cdef inline uint64_t composed_code(const uint64_t* seeds, const char* key, Py_ssize_t size, uint64_t salt) noexcept:
    cdef const char* end = key + size
    cdef const char* mark
    cdef uint64_t code = 0
    while (mark := <const char*> memchr(key, AND, end - key)) != NULL:
        code, key = joined(code, operand_code(seeds, key, mark - key, salt)), mark + 1
    return joined(code, operand_code(seeds, key, end - key, salt))


cdef inline uint64_t usable_bits(const uint64_t* seeds) noexcept:
    return <uint64_t> INT64_MAX if seeds == NULL else UINT64_MAX


cdef struct Digest:
    uint64_t code
    # Where the dimension is in the key. They are equal if it has none.
    Py_ssize_t start, end


cdef inline Digest digest_of(const char* key, Py_ssize_t size, bint may_be_dimension) noexcept:
    """The digest of a digest is itself."""
    cdef Py_ssize_t i, start = size, end = size
    cdef uint64_t code = 0
    if HASH_BYTES < size <= LONGEST_DIGEST and <unsigned char> key[0] == DIGEST:
        for i in range(HASH_BYTES):
            code |= <uint64_t> (key[1 + i] & 0x7F) << 7 * i
        return Digest(code, 1 + HASH_BYTES, size)
    if may_be_dimension and not memchr(key, AND, size):
        for i in range(size - 1):
            if <unsigned char> key[i] == NAME and <unsigned char> key[i + 1] == NAME:
                start, end = i, i + 2
                while end < min(size, start + LONGEST_DIGEST - 1 - HASH_BYTES) and c"/" <= key[end] <= c"9":
                    end += 1
                break
    # Only closing brackets follow a dimension, so their number says all about them.
    return Digest(composed_code(NULL, key, start, size - end) & usable_bits(NULL), start, end)


cdef inline Py_ssize_t write_digest(char* written, const char* key, Py_ssize_t size) noexcept:
    """Returns its size."""
    cdef Digest digest = digest_of(key, size, True)
    cdef Py_ssize_t i
    written[0] = <char> DIGEST
    for i in range(HASH_BYTES):
        written[1 + i] = digest.code >> 7 * i & 0x7F
    memcpy(written + 1 + HASH_BYTES, key + digest.start, digest.end - digest.start)
    return 1 + HASH_BYTES + digest.end - digest.start


cdef inline uint64_t code_of(const uint64_t* seeds, const char* key, Py_ssize_t size, bint may_be_dimension) noexcept:
    if seeds != NULL:
        return composed_code(seeds, key, size, 0)
    cdef Digest digest = digest_of(key, size, may_be_dimension)
    return digest.code + (siphash(key + digest.start, digest.end - digest.start, 0) if digest.end > digest.start else 0)
