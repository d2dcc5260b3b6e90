/* SipHash-1-3, by Aumasson and Bernstein. Models store its results, so they are the same on every platform.

   Unlike the lexicon's own hash, it cannot be run backwards. hashlib would cost more than all the rest of a look-up. */

#include <stddef.h>
#include <stdint.h>

#define LBJ_ROTATED(word, bits) ((word) << (bits) | (word) >> (64 - (bits)))

static inline void lbj_sip_round(uint64_t* v) {
    v[0] += v[1], v[1] = LBJ_ROTATED(v[1], 13) ^ v[0], v[0] = LBJ_ROTATED(v[0], 32);
    v[2] += v[3], v[3] = LBJ_ROTATED(v[3], 16) ^ v[2];
    v[0] += v[3], v[3] = LBJ_ROTATED(v[3], 21) ^ v[0];
    v[2] += v[1], v[1] = LBJ_ROTATED(v[1], 17) ^ v[2], v[2] = LBJ_ROTATED(v[2], 32);
}

static inline void lbj_sip_absorb(uint64_t* v, uint64_t word) {
    v[3] ^= word;
    lbj_sip_round(v);
    v[0] ^= word;
}

/* Compilers make this one load. */
static inline uint64_t lbj_little_endian(const unsigned char* at) {
    return (uint64_t) at[0] | (uint64_t) at[1] << 8 | (uint64_t) at[2] << 16 | (uint64_t) at[3] << 24 |
           (uint64_t) at[4] << 32 | (uint64_t) at[5] << 40 | (uint64_t) at[6] << 48 | (uint64_t) at[7] << 56;
}

/* `seed` is the first half of the hash's key, and the second half is zero. */
static inline uint64_t lbj_siphash(const char* text, size_t size, uint64_t seed) {
    const unsigned char* data = (const unsigned char*) text;
    uint64_t v[4] = {0x736f6d6570736575 ^ seed, 0x646f72616e646f6d, 0x6c7967656e657261 ^ seed, 0x7465646279746573};
    uint64_t last = 0;
    size_t at, rest = size % 8;
    for (at = 0; at + 8 <= size; at += 8)
        lbj_sip_absorb(v, lbj_little_endian(data + at));
    if (at)
        last = lbj_little_endian(data + size - 8) >> 8 >> (56 - 8 * rest);
    else
        while (rest--)
            last = last << 8 | data[rest];
    lbj_sip_absorb(v, last | (uint64_t) size << 56);
    v[2] ^= 0xFF;
    lbj_sip_round(v);
    lbj_sip_round(v);
    lbj_sip_round(v);
    return v[0] ^ v[1] ^ v[2] ^ v[3];
}
