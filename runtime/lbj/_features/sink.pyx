"""The buffer into which generated code senses one object's features.

It holds keys (see names.py) and strengths, and knows no lexicon. So the same extraction function
serves training, prediction and `.features(x)`, from any thread. Generated packages call these
methods by name: their signatures are part of the package format.
"""

from collections.abc import Mapping

from cpython.bytes cimport PyBytes_FromStringAndSize
from cpython.long cimport PyLong_AsLongAndOverflow
from cpython.mem cimport PyMem_Free
from cpython.pyport cimport PY_SSIZE_T_MAX
from libc.float cimport FLT_MAX
from libc.math cimport INFINITY, NAN, fabs, floor, isnan
from libc.string cimport memchr

from lbj._features cimport kinds as number_kinds
from lbj._features.numbers cimport FLOAT, GAPPED, INT, Number, Packed, packed, unpacked
from lbj._stack cimport check_stack

from lbj._errors import FeatureError, brief
from lbj._features.names import dimension_keys, name_of
from lbj._features.values import as_discrete, as_real, is_float, text_of
from lbj._limits import FEATURES, PAIRINGS
from lbj._whole_numbers import GappedInt

cdef enum:
    BYTES_TO_A_FEATURE = 100

cdef enum Kind:
    DISCRETE
    REAL
    MIXED

cdef extern from "Python.h":
    bint PyUnicode_IS_COMPACT_ASCII(object text)
    const char* PyUnicode_DATA(object text)
    Py_ssize_t PyUnicode_GET_LENGTH(object text)

cdef extern from "siphash.h":
    uint64_t siphash "lbj_siphash"(const char* data, size_t size, uint64_t seed) noexcept

cdef Py_ssize_t most_pairings = 0, most_features = 0


cdef inline double strength_for(str owner, object value) except? -1:
    if (type(value) is float and fabs(<double> value) <= FLT_MAX) or type(value) is bool:
        return <double> value
    return as_real(owner, value)


cdef inline int write(Sink sink, unsigned char sign, str owner, object value) except -1:
    """Write the text of a discrete value. An error blames the classifier `owner`."""
    if type(value) is str and PyUnicode_IS_COMPACT_ASCII(value):
        return write_bytes(sink, sign, PyUnicode_DATA(value), PyUnicode_GET_LENGTH(value))
    if value is True:
        return write_bytes(sink, sign, "true", 4)
    if value is False:
        return write_bytes(sink, sign, "false", 5)
    return write_other(sink, sign, owner, value)


cdef int write_other(Sink sink, unsigned char sign, str owner, object value) except -1:
    cdef char digits[24]
    cdef int overflow, start = sizeof(digits)
    cdef long number
    cdef unsigned long rest
    if type(value) is int:
        number = PyLong_AsLongAndOverflow(value, &overflow)
        if not overflow:
            rest = -<unsigned long> number if number < 0 else number
            while rest or start == sizeof(digits):
                start -= 1
                digits[start] = c"0" + rest % 10
                rest //= 10
            digits[start - 1] = c"-"
            start -= number < 0
            return write_bytes(sink, sign, digits + start, sizeof(digits) - start)
    cdef str text = value if type(value) is str else text_of(as_discrete(owner, value))
    cdef bytes encoded = text.encode("utf-8", "surrogatepass")
    return write_bytes(sink, sign, encoded, len(encoded))


cdef inline int add(Sink sink, str owner, object name, object value, double strength) except -1:
    """Add a feature. Here None stands for a part that the key does not have."""
    cdef Py_ssize_t start = sink.text_size
    write(sink, NOTHING, owner, owner)
    if name is not None:
        write(sink, NAME, owner, name)
    if value is not None:
        write(sink, VALUE, owner, value)
    return finish(sink, start, strength)


cdef inline int add_value(Sink sink, Kind kind, str owner, object name, object value) except -1:
    if value is None:
        return 0
    if kind == REAL:
        return add(sink, owner, name, None, strength_for(owner, value))
    if kind == MIXED and type(value) is not str and type(value) is not bool:
        return add_mixed(sink, owner, name, value)
    return add(sink, owner, name, value, 1)


cdef int add_mixed(Sink sink, str owner, object name, object value) except -1:
    """Add a value that may be a number. Whether that is discrete or real is left to `resolve`."""
    cdef Py_ssize_t start = sink.text_size
    cdef Number number
    cdef int overflow
    if type(value) is float or (type(value) is not int and is_float(value)):
        number.form, number.value = FLOAT, strength_for(owner, value)
    else:
        number.form = INT
        if type(value) is not int:
            number.form, value = GAPPED if type(value) is GappedInt else INT, as_discrete(owner, value)
            if type(value) is not int:
                return add(sink, owner, name, value, 1)
        number.value = PyLong_AsLongAndOverflow(value, &overflow)
        if overflow:
            number.value = value if abs(value) <= FLT_MAX else overflow * INFINITY
    write(sink, NOTHING, owner, owner)
    if name is not None:
        write(sink, NAME, owner, name)
    number.name = siphash(sink.text + start, sink.text_size - start, 0)
    cdef Packed parts = packed(number)
    write_bytes(sink, VALUE, "", 0)
    write_bytes(sink, NUMBER, <const char*> &parts, sizeof(Packed))
    if number.form != FLOAT:
        write_other(sink, NOTHING, owner, value)
    sink.has_numbers = True
    return finish(sink, start, 1)


cdef inline int write_part(Sink sink, Py_ssize_t start, Py_ssize_t end) except -1:
    return write_again(sink, NOTHING, Sensed(start, end - start, 0, 0))


cdef inline bint counts_as_real(Number number, Kinds kinds) except -1:
    cdef number_kinds.NumberKind kind = number_kinds.UNMET if kinds is None else kinds.get(number.name)
    if kind == number_kinds.UNMET:
        return number.form != INT
    return kind == number_kinds.REAL or floor(number.value) != number.value


cdef int resolve_key(Sink sink, Sensed* key, const char* found, Kinds kinds, bint only_real) except -1:
    """Spell it again without its numbers, the first of which has been `found`."""
    cdef Py_ssize_t mark, after, at = key.start, end = key.start + key.size, start = sink.text_size
    cdef Number number
    while found != NULL:
        mark, number = found - sink.text, unpacked(found + 1)
        after = mark + 1 + sizeof(Packed)
        if counts_as_real(number, kinds):
            write_part(sink, at, mark - 1)
            key.strength *= number.value
            while after < end and <unsigned char> sink.text[after] < AND:
                after += 1
        elif only_real:
            write_part(sink, at, after)
        else:
            write_part(sink, at, mark)
            if number.form == FLOAT:
                write_other(sink, NOTHING, None, int(number.value))
        at = after
        found = <const char*> memchr(sink.text + at, NUMBER, end - at) if at < end else NULL
    if at < end:
        write_part(sink, at, end)
    key.start, key.size = start, sink.text_size - start
    if not fabs(key.strength) <= FLT_MAX:
        as_real(name_of(PyBytes_FromStringAndSize(sink.text + start, key.size).partition(b"\xfa")[0]), key.strength)
    return 0


cdef int check_count(str owner, double count) except -1:
    global most_features
    if count > most_features:
        most_features = FEATURES.check(count, name=owner)
    return 0


cdef int add_all(Sink sink, Kind kind, str owner, object items) except -1:
    cdef Py_ssize_t count = 0
    if items is None:
        return 0
    if type(items) is not list:
        if isinstance(items, Mapping):
            for name, value in items.items():
                if name is not None:
                    add_value(sink, kind, owner, name, value)
            return 0
        check_senseall(owner, items)
    for name in items:
        count += 1
        if count > most_features:
            check_count(owner, count)
        if name is not None:
            add(sink, owner, name, None, 1)
    return 0


cdef inline int check_pairings(Sink sink, Py_ssize_t left, Py_ssize_t right) except -1:
    """Refuse a conjunction before any of it is made. Doubles cannot overflow."""
    global most_pairings
    cdef Py_ssize_t i, lefts = right - left, rights = sink.count - right
    cdef double size = left - sink.earlier_count + <double> lefts * rights, text = sink.text_size - sink.earlier_text
    for i in range(left, sink.count):
        text += <double> sink.sensed[i].size * (rights if i < right else lefts)
    size = max(size, text * (1.0 / <double> BYTES_TO_A_FEATURE))
    if size > most_pairings:
        most_pairings = PAIRINGS.check(size, left=lefts, right=rights)
    return 0


def discrete_value(str owner, value, /):
    """`as_discrete`, at a fraction of the cost for the usual types."""
    if type(value) is str or type(value) is bool or type(value) is int:
        return value
    return as_discrete(owner, value)


def check_senseall(str owner, items):
    """Refuse what `senseall` cannot take, and text, which it would take letter by letter."""
    if isinstance(items, (str, bytes)) or not (hasattr(items, "__iter__") or hasattr(items, "__getitem__")):
        raise FeatureError(
            f"{owner} gave senseall the {type(items).__name__} {brief(items)}, but it takes an iterable "
            "or a mapping. Use sense for one feature, or list() for the letters of a string."
        )
    if type(items) is range:
        check_count(owner, len(items[:PY_SSIZE_T_MAX]))


def limited(str owner, items):
    """The same items, but an error instead of endless ones."""
    if type(items) is list or type(items) is tuple:
        return items
    if type(items) is range:
        check_count(owner, len(items[:PY_SSIZE_T_MAX]))
    cdef list found = []
    for item in items:
        found.append(item)
        if len(found) > most_features:
            check_count(owner, len(found))
    return found


cdef class Sink:
    def __dealloc__(self):
        PyMem_Free(self.text)
        PyMem_Free(self.sensed)
        PyMem_Free(self.starts)
        PyMem_Free(self.entries)
        PyMem_Free(self.ids)
        PyMem_Free(self.strengths)

    def discrete(self, str owner not None, value, /):
        add_value(self, DISCRETE, owner, None, value)

    def real(self, str owner not None, value, /):
        add_value(self, REAL, owner, None, value)

    def mixed(self, str owner not None, value, /):
        add_value(self, MIXED, owner, None, value)

    def flag(self, str owner not None, name, /):
        if name is not None:
            add(self, owner, name, None, 1)

    def named_discrete(self, str owner not None, name, value, /):
        if name is not None:
            add_value(self, DISCRETE, owner, name, value)

    def named_real(self, str owner not None, name, value, /):
        if name is not None:
            add_value(self, REAL, owner, name, value)

    def named_mixed(self, str owner not None, name, value, /):
        if name is not None:
            add_value(self, MIXED, owner, name, value)

    def all_discrete(self, str owner not None, items, /):
        add_all(self, DISCRETE, owner, items)

    def all_real(self, str owner not None, items, /):
        add_all(self, REAL, owner, items)

    def all_mixed(self, str owner not None, items, /):
        add_all(self, MIXED, owner, items)

    def vector(self, str owner not None, values not None, /):
        """`values` is a contiguous array of finite float32."""
        cdef Py_ssize_t start = self.text_size
        write(self, NOTHING, owner, owner)
        write_bytes(self, NAME, "\xff", 1)
        finish(self, start, NAN)
        if self.vectors is None:
            self.vectors = []
        self.sensed[self.count - 1].entry = len(self.vectors)
        self.vectors.append(values)

    cdef Py_ssize_t spell_out(self, Py_ssize_t first, Py_ssize_t mark) except -1:
        """Give each dimension of the vectors from `first` on a key of its own. Returns where `mark` has moved to."""
        cdef Py_ssize_t i, moved = 0
        if not self.vectors:
            return mark
        found = []
        for i in range(first, self.count):
            key = PyBytes_FromStringAndSize(self.text + self.sensed[i].start, self.sensed[i].size)
            if isnan(self.sensed[i].strength):
                values = self.vectors[self.sensed[i].entry].tolist()
                found += zip(dimension_keys(key, len(values)), values)
                moved += (len(values) - 1) * (i < mark)
            else:
                found.append((key, self.sensed[i].strength))
        self.count = first
        self.extend(found)
        return mark + moved

    def each(self, sense, item, /):
        """Add all that `sense` finds in `item`, or nothing if it raises."""
        cdef Py_ssize_t first = self.count
        check_stack()
        try:
            sense(item, self)
        except BaseException:
            self.count = min(self.count, first)
            raise

    def refer(self, str owner not None, name, sense, item, /):
        """Add all that `sense` finds in `item`, in the context `name`."""
        cdef Py_ssize_t index, start, first = self.count
        if name is None:
            return
        name = name if type(name) is str or type(name) is int else as_discrete(owner, name)
        check_stack()
        try:
            sense(item, self)
        except BaseException:
            self.count = min(self.count, first)
            raise
        for index in range(first, self.count):
            start = self.text_size
            write(self, NOTHING, owner, owner)
            write(self, NAME, owner, name)
            write_again(self, OPEN, self.sensed[index])
            write_bytes(self, CLOSE, "", 0)
            self.sensed[index].start = start
            self.sensed[index].size = self.text_size - start

    def absent(self):
        """What `return None` does, which matters only to a labeler."""

    def mark(self):
        """The position of the next feature."""
        return self.count

    cpdef conjoin(self, Py_ssize_t left, Py_ssize_t right):
        """Replace the features from mark `left` to mark `right`, and those since, by their pairings."""
        cdef Py_ssize_t i, j, start, end
        cdef double strength
        if not 0 <= left <= right <= self.count:
            raise ValueError("these marks are not this sink's")
        right = self.spell_out(left, right)
        end = self.count
        check_pairings(self, left, right)
        for i in range(left, right):
            for j in range(right, end):
                strength = self.sensed[i].strength * self.sensed[j].strength
                if fabs(strength) > FLT_MAX:
                    as_real("A conjunction", strength)
                start = self.text_size
                write_again(self, NOTHING, self.sensed[i])
                write_again(self, AND, self.sensed[j])
                finish(self, start, strength)
        for i in range(self.count - end):
            self.sensed[left + i] = self.sensed[end + i]
        self.count = left + self.count - end

    cdef int resolve(self, Kinds kinds, bint only_real) except -1:
        """Make each number a discrete value or a strength. One whose name `kinds` lacks goes by its own type."""
        cdef Py_ssize_t i
        cdef const char* found
        for i in range(self.count if self.has_numbers else 0):
            found = <const char*> memchr(self.text + self.sensed[i].start, NUMBER, self.sensed[i].size)
            if found != NULL:
                resolve_key(self, &self.sensed[i], found, kinds, only_real)
        self.has_numbers &= only_real
        return 0

    def has_numbers_or_strengths(self):
        """Whether a lexicon's `items` could differ from its own."""
        cdef Py_ssize_t i
        return self.has_numbers or any([self.sensed[i].strength != 1 and not isnan(self.sensed[i].strength)
                                        for i in range(self.count)])

    def items(self):
        """Each key with its strength, in the order sensed. For those that a model sees, ask its lexicon."""
        self.resolve(None, False)
        return self.unresolved()

    def unresolved(self):
        """Like `items`, but only good for `extend`: each number is still open to be either kind."""
        self.spell_out(0, 0)
        return [
            (PyBytes_FromStringAndSize(self.text + self.sensed[i].start, self.sensed[i].size),
             self.sensed[i].strength)
            for i in range(self.count)
        ]

    def extend(self, items, /):
        """Add what `items` or `unresolved` returned."""
        cdef bytes key
        cdef double strength
        cdef Py_ssize_t start
        for key, strength in items:
            start = self.text_size
            write_bytes(self, NOTHING, key, len(key))
            self.has_numbers |= memchr(<const char*> key, NUMBER, len(key)) != NULL
            finish(self, start, strength)
