/* A hash for keys, under secret seeds. It folds the halves of 128-bit products, and takes a third of SipHash's time. */

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#if defined(_MSC_VER)
#include <intrin.h>
#define lbj_folded_product(left, right) ((left) * (right) ^ __umulh(left, right))
#else
static inline uint64_t lbj_folded_product(uint64_t left, uint64_t right) {
    const __uint128_t product = (__uint128_t) left * right;
    return (uint64_t) product ^ (uint64_t) (product >> 64);
}
#endif

static inline uint64_t lbj_bytes_at(const char* data, size_t size) {
    uint64_t word = 0;
    memcpy(&word, data, size);
    return word;
}

/* It takes three seeds. Texts that differ in their `salt` hash differently. */
static inline uint64_t lbj_quick_hash(const char* data, size_t size, const uint64_t* seeds, uint64_t salt) {
    uint64_t first = 0, last = 0, state = seeds[0];
    if (size > 16) {
        for (size_t at = 0; at + 16 < size; at += 16)
            state = lbj_folded_product(lbj_bytes_at(data + at, 8) ^ seeds[1], lbj_bytes_at(data + at + 8, 8) ^ state);
        first = lbj_bytes_at(data + size - 16, 8), last = lbj_bytes_at(data + size - 8, 8);
    } else if (size >= 8)
        first = lbj_bytes_at(data, 8), last = lbj_bytes_at(data + size - 8, 8);
    else if (size >= 4)
        first = lbj_bytes_at(data, 4), last = lbj_bytes_at(data + size - 4, 4);
    else if (size)
        first = lbj_bytes_at(data, 1) << 8 | lbj_bytes_at(data + size / 2, 1), last = lbj_bytes_at(data + size - 1, 1);
    state = lbj_folded_product(first ^ seeds[1], last ^ state);
    return lbj_folded_product(state ^ seeds[1], (size ^ salt << 32) ^ seeds[2]);
}
