/* Reading and writing an attribute that is one of a class's __slots__, without looking up its name each time. */

#include <Python.h>
#include <structmember.h>

/* Where a class keeps one attribute. Python gives a class a new version whenever it, or a base, is changed. */
typedef struct {
    unsigned int version;
    Py_ssize_t offset; /* 0 if it is not a slot */
} lbj_slot;

static Py_ssize_t lbj_offset_of(PyTypeObject* kind, PyObject* name) {
    PyObject* found = _PyType_Lookup(kind, name);
    if (!found || !Py_IS_TYPE(found, &PyMemberDescr_Type) || !PyType_IsSubtype(kind, PyDescr_TYPE(found)))
        return 0;
    PyMemberDef* member = ((PyMemberDescrObject*) found)->d_member;
    return member->type == T_OBJECT_EX && !member->flags ? member->offset : 0;
}

static inline PyObject** lbj_field(PyObject* holder, Py_ssize_t offset) {
    return (PyObject**) ((char*) holder + offset);
}

static inline PyObject* lbj_get_attribute(PyObject* holder, PyObject* name, lbj_slot* known) {
    PyTypeObject* kind = Py_TYPE(holder);
    if (kind->tp_version_tag != known->version || !known->version) {
        known->offset = kind->tp_getattro == PyObject_GenericGetAttr ? lbj_offset_of(kind, name) : 0;
        known->version = kind->tp_version_tag;
    }
    PyObject* value = known->offset ? *lbj_field(holder, known->offset) : NULL;
    return value ? Py_NewRef(value) : PyObject_GetAttr(holder, name);
}

static inline void lbj_set_field(PyObject* holder, Py_ssize_t offset, PyObject* value) {
    Py_XSETREF(*lbj_field(holder, offset), Py_NewRef(value));
}
