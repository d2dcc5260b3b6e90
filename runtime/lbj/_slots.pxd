from cpython.object cimport PyTypeObject

cdef extern from "_slots.h":
    ctypedef struct Slot "lbj_slot":
        pass

    Py_ssize_t offset_of "lbj_offset_of"(PyTypeObject* kind, object name) noexcept
    object get_attribute "lbj_get_attribute"(object holder, object name, Slot* known)
    void set_field "lbj_set_field"(object holder, Py_ssize_t offset, object value) noexcept
