# Growing C arrays, shared by the kernels.

from cpython.mem cimport PyMem_Realloc

cdef extern from *:
    """
    #if defined(__GNUC__)
    #define lbj_prefetch(address) __builtin_prefetch(address)
    #else
    #define lbj_prefetch(address) ((void) 0)
    #endif
    """
    void prefetch "lbj_prefetch"(const void* address) noexcept nogil


cdef inline int reserve(void* array, Py_ssize_t* room, Py_ssize_t needed, size_t item_size) except -1:
    """Make the pointer at `array` hold `needed` items. It may move."""
    cdef void* moved
    if needed <= room[0]:
        return 0
    needed = max(needed, room[0] + room[0] // 2, <Py_ssize_t> (480 // item_size))
    moved = PyMem_Realloc((<void**> array)[0], needed * item_size)
    if moved == NULL:
        raise MemoryError()
    (<void**> array)[0] = moved
    room[0] = needed
    return 0
