# Turns runaway recursion through compiled code into an error, where it would crash the process.

cdef extern from "_stack.h":
    bint lbj_stack_is_low() noexcept


cdef inline int check_stack() except -1:
    if lbj_stack_is_low():
        raise RecursionError("maximum recursion depth exceeded: this thread's stack is full")
    return 0
