/* The one place that chooses vector instructions.

   A kernel is written once, as plain loops. LBJ_KERNEL compiles it for each instruction set, and calls the widest that
   the processor has. A kernel adds its numbers in one order at any width, and nothing is fused, so all give the same bits.
   Setting LBJ_VECTORS to "plain" or "avx2" holds a process to that. */

#ifndef LBJ_DISPATCH_H
#define LBJ_DISPATCH_H

#include <stdlib.h>
#include <string.h>

#if defined(__GNUC__)
#define LBJ_INLINE static inline __attribute__((always_inline))
#define LBJ_UNROLLED _Pragma("GCC unroll 32")
#else
#define LBJ_INLINE static __forceinline
#define LBJ_UNROLLED
#endif

enum { LBJ_PLAIN = 1, LBJ_NEON, LBJ_AVX2, LBJ_AVX512 };

static inline int lbj_choose_vectors(void) {
    const char* wanted = getenv("LBJ_VECTORS");
    if (wanted && !strcmp(wanted, "plain"))
        return LBJ_PLAIN;
#if defined(__GNUC__) && defined(__x86_64__)
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") && !(wanted && !strcmp(wanted, "avx2")))
        return LBJ_AVX512;
    return __builtin_cpu_supports("avx2") ? LBJ_AVX2 : LBJ_PLAIN;
#elif defined(__GNUC__) && defined(__aarch64__)
    return LBJ_NEON;
#else
    return LBJ_PLAIN;
#endif
}

static inline int lbj_vectors(void) {
    /* Threads that race here all write the same value. */
    static volatile int chosen;
    return chosen ? chosen : (chosen = lbj_choose_vectors());
}

#define LBJ_VARIANT(attributes, type, name, suffix, parameters, arguments) \
    attributes static type name##suffix parameters { return name##_loops arguments; }

/* Defines `name`, from the inline function `name_loops`, which must return a value. */
#if defined(__GNUC__) && defined(__x86_64__)
#define LBJ_KERNEL(type, name, parameters, arguments) \
    LBJ_VARIANT(, type, name, _plain, parameters, arguments) \
    LBJ_VARIANT(__attribute__((target("avx2"))), type, name, _avx2, parameters, arguments) \
    LBJ_VARIANT(__attribute__((target("avx512f,avx512vl"))), type, name, _avx512, parameters, arguments) \
    static inline type name parameters { \
        const int set = lbj_vectors(); \
        return set == LBJ_AVX2 ? name##_avx2 arguments : set == LBJ_AVX512 ? name##_avx512 arguments : name##_plain arguments; \
    }
#else
/* Every 64-bit Arm processor has NEON, so the compiler uses it in the one variant. */
#define LBJ_KERNEL(type, name, parameters, arguments) LBJ_VARIANT(inline, type, name, , parameters, arguments)
#endif

#endif
