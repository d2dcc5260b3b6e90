/* Finding a code in one bucket of an index. Where it is cannot be guessed, so no branch may depend on that. */

#include <stdint.h>

#define LBJ_BUCKET_SIZE 5

/* The id beside the code, or 0. */
static inline uint32_t lbj_id_in(const uint64_t* codes, const uint32_t* ids, uint64_t code) {
    uint32_t found = 0;
    for (int i = 0; i < LBJ_BUCKET_SIZE; i++) {
#if defined(__GNUC__) && defined(__x86_64__)
        /* From plain C, compilers make either branches or five instructions. */
        __asm__("cmp %1, %2; cmove %3, %0" : "+r"(found) : "m"(codes[i]), "r"(code), "m"(ids[i]) : "cc");
#else
        found |= ids[i] & -(uint32_t) (codes[i] == code);
#endif
    }
    return found;
}
