/* A count of the jobs that are reading some weights. They finish without the interpreter lock, so it is atomic. */

#if defined(_MSC_VER)
#include <intrin.h>
#define lbj_count_readers(count, change) (_InterlockedExchangeAdd(count, change) + (change))
#else
#define lbj_count_readers(count, change) __atomic_add_fetch(count, change, __ATOMIC_SEQ_CST)
#endif
