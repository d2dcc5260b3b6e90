# Growing C arrays, shared by the kernels.

from cpython.bytes cimport PyBytes_FromStringAndSize
from cpython.mem cimport PyMem_Calloc, PyMem_Realloc
from libc.string cimport memcpy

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


cdef inline void* allocate(Py_ssize_t count, size_t item_size) except NULL:
    """Zeroed."""
    cdef void* memory = PyMem_Calloc(count + 1, item_size)
    if memory == NULL:
        raise MemoryError()
    return memory


cdef inline bytes bytes_of(const void* data, Py_ssize_t size):
    return PyBytes_FromStringAndSize(<const char*> data, size)


cdef inline Py_ssize_t fill(void* array, Py_ssize_t* room, bytes content, size_t item_size) except -1:
    """Copy `content` into a growing array, and count its items."""
    reserve(array, room, len(content) // item_size + 1, item_size)
    memcpy((<void**> array)[0], <const char*> content, len(content))
    return len(content) // item_size
