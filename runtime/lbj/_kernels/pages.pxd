# A large table is read all over. With small pages, most reads would also miss the processor's cache of addresses.

cdef extern from *:
    """
    #if defined(__linux__)
    #include <sys/mman.h>
    #endif
    static inline void lbj_prefer_huge_pages(void* start, size_t size) {
    #if defined(MADV_HUGEPAGE)
        if (size >= 1 << 21)
            madvise((char*) start - (size_t) start % 4096, size + (size_t) start % 4096, MADV_HUGEPAGE);
    #endif
    }
    """
    # To be called before the memory is first written.
    void prefer_huge_pages "lbj_prefer_huge_pages"(void* start, size_t size) noexcept nogil


cdef enum:
    HUGE_PAGE = 1 << 21
    CACHE_LINE = 64


cdef inline size_t alignment_for(size_t size) noexcept nogil:
    """A first touch of a small page can cost as much as a fiftieth of a huge one's, so part of a huge one is worth taking."""
    return HUGE_PAGE if size > HUGE_PAGE // 4 else CACHE_LINE


cdef inline size_t room_to_align(size_t size) noexcept nogil:
    return size + 2 * alignment_for(size)


cdef inline void* aligned_to_pages(void* memory, size_t size) noexcept nogil:
    """Where to keep `size` bytes, in memory of `room_to_align(size)` that has not been written yet."""
    cdef size_t alignment = alignment_for(size)
    cdef void* start = <void*> ((<size_t> memory + alignment - 1) // alignment * alignment)
    prefer_huge_pages(start, (size + alignment - 1) // alignment * alignment)
    return start
