/* Whether the calling thread has nearly used up its C stack.
 *
 * Python's recursion limit can be raised past what that stack holds, and a call that passes through compiled code
 * takes some of it. Where the stack's extent cannot be found, the answer is always no.
 */
#include <stddef.h>
#include <stdint.h>

#if defined(_WIN32)
#include <windows.h>
#define LBJ_THREAD_LOCAL __declspec(thread)
#define LBJ_STACK_POINTER() ((uintptr_t) _AddressOfReturnAddress())
#else
#include <pthread.h>
#define LBJ_THREAD_LOCAL __thread
#define LBJ_STACK_POINTER() ((uintptr_t) __builtin_frame_address(0))
#endif

/* Room for the deepest call that can follow a check, and for raising the error. */
#define LBJ_STACK_MARGIN (256 * 1024)

static void lbj_find_stack(uintptr_t *bottom, size_t *size) {
#if defined(_WIN32)
    ULONG_PTR low, high;
    GetCurrentThreadStackLimits(&low, &high);
    *bottom = low;
    *size = high - low;
#elif defined(__APPLE__)
    *size = pthread_get_stacksize_np(pthread_self());
    *bottom = (uintptr_t) pthread_get_stackaddr_np(pthread_self()) - *size;
#elif defined(__GLIBC__)
    pthread_attr_t attributes;
    if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
        pthread_attr_getstack(&attributes, (void **) bottom, size);
        pthread_attr_destroy(&attributes);
    }
#endif
}

static inline int lbj_stack_is_low(void) {
    static LBJ_THREAD_LOCAL struct { uintptr_t bottom, margin; } stack;
    if (!stack.margin) {
        size_t size = 0;
        lbj_find_stack(&stack.bottom, &size);
        stack.margin = 1 + (size / 4 < LBJ_STACK_MARGIN ? size / 4 : LBJ_STACK_MARGIN);
    }
    return LBJ_STACK_POINTER() - stack.bottom < stack.margin;
}
