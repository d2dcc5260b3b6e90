"""The nodes of `lbj.text`. Each writes a string's UTF-8 into the sink once, and cuts its features from those bytes."""

cimport cython
from cpython.unicode cimport Py_UNICODE_ISALNUM, PyUnicode_DATA, PyUnicode_GET_LENGTH
from libc.string cimport memchr, memcpy

from lbj._features.sink cimport NAME, NOTHING, VALUE, Sensed, Sink, finish, write_again, write_bytes
from lbj._memory cimport reserve
from lbj._plans.nodes cimport Column, Node

import unicodedata

from lbj._errors import FeatureError, brief
from lbj._limits import FEATURES
from lbj.data._word_rules import current_rule

cdef enum:
    # Long cuts of a long text take memory that grows with the square or the cube of its length, so they are counted first.
    LONG_CUT = 32
    LONG_TEXT = 256
    BYTES_TO_A_FEATURE = 100

cdef extern from "Python.h":
    bint PyUnicode_IS_COMPACT_ASCII(object text)

# For each ASCII character, its lower case if `\w` matches it, and otherwise a space.
cdef char WORD_LETTERS[128]
# And its lower case, and its mark in a shape.
cdef char LOWER[128]
cdef char MARKS[128]
for code in range(128):
    LOWER[code] = ord(chr(code).lower())
    MARKS[code] = ord("X" if chr(code).isupper() else "x" if chr(code).isalpha() else "d" if chr(code).isdigit() else chr(code))
    WORD_LETTERS[code] = ord(chr(code).lower()) if chr(code).isalnum() or chr(code) == "_" else ord(" ")


cdef inline int write_text(Sink sink, str text) except -1:
    if PyUnicode_IS_COMPACT_ASCII(text):
        return write_bytes(sink, NOTHING, <const char*> PyUnicode_DATA(text), PyUnicode_GET_LENGTH(text))
    cdef bytes encoded = text.encode("utf-8", "surrogatepass")
    return write_bytes(sink, NOTHING, encoded, len(encoded))


cpdef bint is_plain(str text) noexcept:
    """Whether it has only European letters, signs and emoji, and no mark or joiner. Its words need no library."""
    cdef Py_UCS4 each
    for each in text:
        if not (
            (each < 0x300 and each != 0xAD) or 0x370 <= each <= 0x482 or 0x48A <= each <= 0x52F or 0x1E00 <= each <= 0x200A
            or 0x2010 <= each <= 0x2027 or 0x202F <= each <= 0x205F or 0x20A0 <= each <= 0x20BF or 0x2100 <= each <= 0x27BF
            or 0x1F300 <= each <= 0x1F3FA or 0x1F400 <= each <= 0x1FAFF
        ):
            return False
    return True


cdef list plain_words(str text):
    cdef Py_ssize_t i, start = 0
    cdef Py_UCS4 character
    cdef list words = []
    text += " "
    for i, character in enumerate(text):
        if not (Py_UNICODE_ISALNUM(character) or character == "_"):
            if i > start:
                words.append(text[start:i])
            start = i + 1
    return words


cpdef str composed(str text):
    return text if PyUnicode_IS_COMPACT_ASCII(text) else current_rule().composed(text)


cpdef str lower(str text):
    return text.lower() if PyUnicode_IS_COMPACT_ASCII(text) else current_rule().lower(text)


cpdef object key_in(object mapping, object key):
    """The form of a string that the mapping has, of those that are canonically equal."""
    if isinstance(key, str) and not PyUnicode_IS_COMPACT_ASCII(key):
        for each in current_rule().equivalents(key):
            if each in mapping:
                return each
    return key


@cython.final
cdef class KeyIn(Column):
    cdef Column inner
    cdef object mapping

    def __init__(self, Column inner not None, mapping):
        self.inner, self.mapping = inner, mapping

    cdef object get(self, object item):
        return key_in(self.mapping, self.inner.get(item))


cdef int write_words(Sink sink, str text) except -1:
    """In lower case, with a space after each."""
    cdef Py_ssize_t i, size = PyUnicode_GET_LENGTH(text)
    cdef bint is_inside = False
    cdef const char* letters
    cdef char* end
    cdef char letter
    if PyUnicode_IS_COMPACT_ASCII(text):
        reserve(&sink.text, &sink.text_room, sink.text_size + size + 1, 1)
        letters, end = <const char*> PyUnicode_DATA(text), sink.text + sink.text_size
        for i in range(size):
            letter = WORD_LETTERS[<unsigned char> letters[i]]
            end[0] = letter
            end += (letter != c" ") | is_inside
            is_inside = letter != c" "
        end[0] = c" "
        sink.text_size = end + is_inside - sink.text
        return 0
    rule = current_rule()
    text = rule.lower(text)
    return write_text(sink, " ".join([*(plain_words(text) if is_plain(text) else rule.words(text)), ""]))


cdef inline Py_ssize_t after(const char* text, Py_ssize_t at, Py_ssize_t end) noexcept:
    """Where the character after the one at `at` starts."""
    at += 1
    while at < end and text[at] & 0xC0 == 0x80:
        at += 1
    return at


cpdef str shape_of(str text):
    cdef list marks = []
    cdef Py_UCS4 character, mark, last = 0
    for character in composed(text):
        if character.isupper() or character.istitle():
            mark = "X"
        elif character.isalpha():
            mark = "x"
        elif character.isdigit():
            mark = "d"
        elif character > 127 and unicodedata.category(character).startswith("M"):
            continue
        else:
            mark = character
        if mark != last or not marks:
            marks.append(mark)
        last = mark
    return "".join(marks)


cpdef str checked_text(str name, object value):
    if not isinstance(value, str):
        advice = "Give it a column, such as t.form or r['text'], or convert the value with str()."
        raise FeatureError(f"{name} takes a string, not the {type(value).__name__} {brief(value)}. {advice}")
    return str.__str__(value)


cdef class Spelling(Node):
    """The keys of its features start with `head`. Those of several lengths have from `low` to `high` units."""

    cdef Column column
    cdef bytes head
    cdef Py_ssize_t low, high

    def __init__(self, Column column not None, bytes head not None, Py_ssize_t low=0, Py_ssize_t high=0):
        self.column, self.head, self.low, self.high = column, head, low, high

    cdef int run(self, object item, Sink sink) except -1:
        value = self.column.get(item)
        if value is None:
            return 0
        cdef str text = value if type(value) is str else checked_text(type(self).__name__, value)
        if self.high > LONG_CUT and len(text) > LONG_TEXT:
            FEATURES.check(self.worth(text), name=f"{type(self).__name__}, with lengths up to {self.high:,},")
        return self.spell(text, sink)

    cdef double worth(self, str text) except -1:
        """About how many features its own would count for, by their number or by their text."""
        return worth_of_cuts(self, len(text), 1, False)

    cdef int spell(self, str text, Sink sink) except -1:
        raise NotImplementedError


cdef double worth_of_cuts(Spelling spelling, Py_ssize_t units, double unit_size, bint starts_anywhere) noexcept:
    cdef double worth = 0
    cdef Py_ssize_t length
    for length in range(spelling.low, min(spelling.high, units) + 1):
        worth += (units - length + 1 if starts_anywhere else 1) * max(1.0, length * unit_size / <double> BYTES_TO_A_FEATURE)
    return worth


cdef list words_in(str text):
    cdef Sink sink = Sink()
    write_words(sink, text)
    return sink.text[:sink.text_size].split() if sink.text_size else []


cdef inline char* begin_value(Sink sink, bytes head, Py_ssize_t size) except NULL:
    """Write a key up to its value. Returns room for a value of this size."""
    write_bytes(sink, NOTHING, head, len(head))
    write_bytes(sink, VALUE, "", 0)
    reserve(&sink.text, &sink.text_room, sink.text_size + size, 1)
    return sink.text + sink.text_size


cdef inline int add_value(Sink sink, bytes head, str text) except -1:
    cdef Py_ssize_t start = sink.text_size
    write_bytes(sink, NOTHING, head, len(head))
    write_bytes(sink, VALUE, "", 0)
    write_text(sink, text)
    return finish(sink, start, 1)


cdef inline int add_cut(Sink sink, bytes head, Py_ssize_t begin, Py_ssize_t end) except -1:
    """Add a feature that is named by these bytes of the sink's text."""
    cdef Py_ssize_t start = sink.text_size
    cdef char cut[LONG_CUT]
    write_bytes(sink, NOTHING, head, len(head))
    if end - begin > LONG_CUT:
        write_again(sink, NAME, Sensed(begin, end - begin, 0, 0))
        return finish(sink, start, 1)
    # A copy of one size needs no branch on the cut's length, which is hard to guess.
    reserve(&sink.text, &sink.text_room, sink.text_size + LONG_CUT + 1, 1)
    memcpy(cut, sink.text + begin, LONG_CUT)
    sink.text[sink.text_size] = <char> NAME
    memcpy(sink.text + sink.text_size + 1, cut, LONG_CUT)
    sink.text_size += 1 + end - begin
    return finish(sink, start, 1)


@cython.final
cdef class Verbatim(Spelling):
    cdef int spell(self, str text, Sink sink) except -1:
        return add_value(sink, self.head, text)


@cython.final
cdef class Word(Spelling):
    cdef int spell(self, str text, Sink sink) except -1:
        return add_value(sink, self.head, composed(text))


@cython.final
cdef class Lower(Spelling):
    cdef int spell(self, str text, Sink sink) except -1:
        if not PyUnicode_IS_COMPACT_ASCII(text):
            return add_value(sink, self.head, lower(text))
        cdef Py_ssize_t i, size = PyUnicode_GET_LENGTH(text)
        cdef const unsigned char* letters = <const unsigned char*> PyUnicode_DATA(text)
        cdef Py_ssize_t start = sink.text_size
        cdef char* value = begin_value(sink, self.head, size)
        for i in range(size):
            value[i] = LOWER[letters[i]]
        sink.text_size += size
        return finish(sink, start, 1)


@cython.final
cdef class Shape(Spelling):
    cdef int spell(self, str text, Sink sink) except -1:
        if not PyUnicode_IS_COMPACT_ASCII(text):
            return add_value(sink, self.head, shape_of(text))
        cdef Py_ssize_t i, kept = 0, size = PyUnicode_GET_LENGTH(text), start = sink.text_size
        cdef const unsigned char* letters = <const unsigned char*> PyUnicode_DATA(text)
        cdef char* value = begin_value(sink, self.head, size)
        cdef char mark, last = <char> VALUE
        for i in range(size):
            mark = value[kept] = MARKS[letters[i]]
            kept, last = kept + (mark != last), mark
        sink.text_size += kept
        return finish(sink, start, 1)


@cython.final
cdef class Prefixes(Spelling):
    cdef int spell(self, str text, Sink sink) except -1:
        cdef Py_ssize_t length = 0, start = sink.text_size, at = start
        write_text(sink, composed(text))
        cdef Py_ssize_t end = sink.text_size
        while at < end and length < self.high:
            at, length = after(sink.text, at, end), length + 1
            if length >= self.low:
                add_cut(sink, self.head, start, at)
        return 0


@cython.final
cdef class Suffixes(Spelling):
    cdef int spell(self, str text, Sink sink) except -1:
        cdef Py_ssize_t length = 0, start = sink.text_size
        write_text(sink, composed(text))
        cdef Py_ssize_t end = sink.text_size, at = end
        while at > start and length < self.high:
            at -= 1
            if sink.text[at] & 0xC0 != 0x80:
                length += 1
                if length >= self.low:
                    add_cut(sink, self.head, at, end)
        return 0


cdef inline Py_ssize_t next_space(const char* text, Py_ssize_t at, Py_ssize_t end) noexcept:
    """There is one before `end`."""
    return <const char*> memchr(text + at, c" ", end - at) - text


@cython.final
cdef class NGrams(Spelling):
    cdef double worth(self, str text) except -1:
        cdef list words = words_in(text)
        return worth_of_cuts(self, len(words), 1 + <double> sum(map(len, words)) / max(len(words), 1), True)

    cdef int spell(self, str text, Sink sink) except -1:
        cdef Py_ssize_t length, word, count = 0, at, start = sink.text_size
        write_words(sink, text)
        cdef Py_ssize_t end = sink.text_size
        # Where a word ends cannot be guessed, so the starts are all listed first, without a branch.
        reserve(&sink.starts, &sink.start_room, end - start + 2, sizeof(Py_ssize_t))
        cdef Py_ssize_t* starts = sink.starts
        cdef const char* letters = sink.text
        starts[0] = start
        for at in range(start, end):
            starts[count + 1] = at + 1
            count += letters[at] == c" "
        for word in range(count):
            for length in range(max(self.low, 1), min(self.high, count - word) + 1):
                add_cut(sink, self.head, starts[word], starts[word + length] - 1)
        return 0


cdef object spellings_of(str text):
    rule = current_rule()
    text = rule.lower(text)
    return plain_words(text) if is_plain(text) else rule.spellings(text)


@cython.final
cdef class CharNGrams(Spelling):
    cdef double worth(self, str text) except -1:
        return sum([worth_of_cuts(self, len(word) + 2, 1, True) for word in spellings_of(text)])

    cdef int spell(self, str text, Sink sink) except -1:
        cdef Py_ssize_t first, space, start = sink.text_size
        if not PyUnicode_IS_COMPACT_ASCII(text):
            for word in spellings_of(text):
                first = sink.text_size
                write_text(sink, f"<{word if type(word) is str else ''.join(word)}>")
                if type(word) is str:
                    self.cut_characters(sink, first)
                else:
                    self.cut_letters(sink, first, word)
            return 0
        write_words(sink, text)
        cdef Py_ssize_t end = sink.text_size
        while start < end:
            space, first = next_space(sink.text, start, end), sink.text_size
            write_again(sink, c"<", Sensed(start, space - start, 0, 0))
            write_bytes(sink, c">", "", 0)
            self.cut_characters(sink, first)
            start = space + 1
        return 0

    cdef inline int cut_characters(self, Sink sink, Py_ssize_t first) except -1:
        """Add the runs of the word that ends the sink's text."""
        cdef Py_ssize_t length, at, last = sink.text_size
        while first < last:
            at, length = first, 0
            while at < last and length < self.high:
                at, length = after(sink.text, at, last), length + 1
                if length >= self.low:
                    add_cut(sink, self.head, first, at)
            first = after(sink.text, first, last)
        return 0

    cdef int cut_letters(self, Sink sink, Py_ssize_t at, list letters) except -1:
        """The same for a word whose letters have marks."""
        cdef Py_ssize_t first, stop, last = sink.text_size
        cdef list edges = [at]
        for letter in ["<", *letters, ">"]:
            for first in range(len(letter)):
                at = after(sink.text, at, last)
            edges.append(at)
        for first in range(len(edges)):
            for stop in range(first + self.low, min(first + self.high + 1, len(edges))):
                add_cut(sink, self.head, edges[first], edges[stop])
        return 0
