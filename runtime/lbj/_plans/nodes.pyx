"""A feature expression as a tree that senses into a sink. A column takes a part of an object, or its neighbour."""

import sys

cimport cython
from libc.string cimport memcmp

from lbj._features.sink cimport CLOSE, NOTHING, OPEN, AND, Sensed, finish, write_again, write_bytes
from lbj._slots cimport Slot, get_attribute
from lbj._stack cimport check_stack

from lbj._errors import FeatureError, brief
from lbj._features.values import as_discrete, text_of
from lbj.data._sentences import explain_missing_column

# Stands for the token past the end of a sentence.
EDGE = object()
cdef object edge = EDGE
cdef Slot next_slot, previous_slot


cdef class Column:
    """The whole object."""

    cdef object get(self, object item):
        return item

    def of_each(self, items):
        """Where there is one. An error is left to be raised when that object's features are sensed."""
        cdef list found = []
        for item in items:
            try:
                value = self.get(item)
            except Exception:
                continue
            if value is not None and value is not edge:
                found.append(value)
        return found


@cython.final
cdef class Computed(Column):
    """What a function gives. If that only reads an `attribute` or a `key`, it is called only to raise its error."""

    cdef object function, attribute, key
    # For `first.form`, the names before the last.
    cdef tuple path
    cdef Slot slot

    def __init__(self, function, attribute, key):
        self.function, self.key = function, key
        if attribute is not None:
            *path, self.attribute = map(sys.intern, attribute.split("."))
            self.path = tuple(path)

    cdef object get(self, object item):
        try:
            if self.attribute is not None:
                holder = item
                for name in self.path:
                    holder = getattr(holder, name)
                return get_attribute(holder, self.attribute, &self.slot)
            if self.key is not None:
                return item[self.key]
        except Exception:
            pass
        try:
            return self.function(item)
        except AttributeError as error:
            explain_missing_column(error)
            raise


@cython.final
cdef class Mapped(Column):
    """The text of another column's value in a mapping."""

    cdef Column inner
    cdef object look_up

    def __init__(self, Column inner not None, look_up):
        self.inner, self.look_up = inner, look_up

    cdef object get(self, object item):
        value = self.inner.get(item)
        value = None if value is None else self.look_up(value)
        return value if value is None or type(value) is str else text_of(as_discrete("Lookup", value))


@cython.final
cdef class Input(Column):
    """One of a list of values that have already been taken."""

    cdef Py_ssize_t index

    def __init__(self, Py_ssize_t index):
        self.index = index

    cdef object get(self, object item):
        return (<list> item)[self.index]


cdef object step(object token, bint forwards):
    """The next token or the previous one, or EDGE."""
    if token is edge:
        return token
    try:
        token = get_attribute(token, "next", &next_slot) if forwards else get_attribute(token, "previous", &previous_slot)
    except AttributeError as error:
        if error.name not in ("next", "previous"):
            raise
        raise FeatureError(
            f"`at` follows .previous and .next, but the {type(token).__name__} {brief(token)} has no .{error.name}. "
            "Use tokens, such as those of Sentence.of(words)."
        ) from None
    return edge if token is None else token


@cython.final
cdef class Neighbour(Column):
    cdef Py_ssize_t offset

    def __init__(self, Py_ssize_t offset):
        self.offset = offset

    cdef object get(self, object item):
        cdef Py_ssize_t steps = abs(self.offset)
        while steps and item is not edge:
            item, steps = step(item, self.offset > 0), steps - 1
        return item


@cython.final
cdef class Beside(Column):
    """A column of the token so many places from one that the object holds, such as a span's first."""

    cdef tuple key
    cdef Column token, neighbour, inner

    def __init__(self, Column token not None, Py_ssize_t offset, Column inner not None):
        self.key, self.token, self.neighbour, self.inner = (token, offset, inner), token, Neighbour(offset), inner

    cdef object get(self, object item):
        if (token := self.token.get(item)) is not None:
            token = self.neighbour.get(token)
        return token if token is None or token is edge else self.inner.get(token)

    def __eq__(self, other):
        return type(other) is Beside and self.key == (<Beside> other).key

    def __hash__(self):
        return hash(self.key)


cdef class Node:
    cdef int run(self, object item, Sink sink) except -1:
        raise NotImplementedError

    def __call__(self, item, Sink sink not None, /):
        self.run(item, sink)


@cython.final
cdef class Call(Node):
    """A classifier that is written in Python, or learned."""

    cdef object sense

    def __init__(self, sense):
        self.sense = sense

    cdef int run(self, object item, Sink sink) except -1:
        check_stack()
        self.sense(item, sink)
        return 0


@cython.final
cdef class Each(Node):
    cdef tuple parts

    def __init__(self, parts):
        self.parts = tuple([<Node?> part for part in parts])

    cdef int run(self, object item, Sink sink) except -1:
        check_stack()
        for part in self.parts:
            (<Node> part).run(item, sink)
        return 0


@cython.final
cdef class Pairs(Node):
    cdef tuple parts

    def __init__(self, parts):
        self.parts = tuple([<Node?> part for part in parts])

    cdef int run(self, object item, Sink sink) except -1:
        cdef Py_ssize_t i, right, left = sink.count
        check_stack()
        for i in range(len(self.parts)):
            right = sink.count
            (<Node> self.parts[i]).run(item, sink)
            if i:
                sink.conjoin(left, right)
        return 0


@cython.final
cdef class Within(Node):
    """Another node's features for a column's value, each in brackets after `head`."""

    cdef Column column
    cdef Node inner
    cdef bytes head, owner, edge_key
    cdef bint is_guard

    def __init__(self, Column column not None, Node inner not None, bytes head not None, *,
                 bytes owner=None, bytes edge_key=None, bint is_guard=False):
        """In a key that starts with `owner`, the head takes that name's place. A guard only looks out for the edge."""
        self.column, self.inner, self.head = column, inner, head
        self.owner, self.edge_key, self.is_guard = owner, edge_key, is_guard

    cdef int run(self, object item, Sink sink) except -1:
        cdef Py_ssize_t index, start, first = sink.count
        cdef Sensed key
        value = self.column.get(item)
        if value is edge:
            if self.edge_key is not None:
                start = sink.text_size
                write_bytes(sink, NOTHING, self.edge_key, len(self.edge_key))
                finish(sink, start, 1)
            return 0
        if value is None and not self.is_guard:
            if type(sink) is not Sink:
                sink.absent()
            return 0
        self.inner.run(item if self.is_guard else value, sink)
        for index in range(first, sink.count):
            start, key = sink.text_size, sink.sensed[index]
            write_bytes(sink, NOTHING, self.head, len(self.head))
            if self.owner is not None and is_own(sink.text + key.start, key.size, self.owner):
                key.start, key.size = key.start + len(self.owner), key.size - len(self.owner)
                write_again(sink, NOTHING, key)
            else:
                write_again(sink, OPEN, key)
                write_bytes(sink, CLOSE, "", 0)
            sink.sensed[index].start, sink.sensed[index].size = start, sink.text_size - start
        return 0


cdef inline bint is_own(const char* key, Py_ssize_t size, bytes owner) noexcept:
    """Whether it is `owner`, with any name and value."""
    cdef Py_ssize_t i, length = len(owner)
    if size < length or memcmp(key, <const char*> owner, length) or (size > length and <unsigned char> key[length] <= OPEN):
        return False
    for i in range(length, size):
        if <unsigned char> key[i] == AND:
            return False
    return True
