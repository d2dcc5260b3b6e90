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
