"""The loops that run once for each line of a corpus."""

cimport cython
from cpython.mem cimport PyMem_Free
from cpython.object cimport PyObject, PyTypeObject
from cpython.ref cimport Py_INCREF, Py_XDECREF
from cpython.unicode cimport Py_UNICODE_ISSPACE, PyUnicode_DATA, PyUnicode_GET_LENGTH, PyUnicode_Substring
from libc.stdint cimport uint8_t, uint64_t
from libc.string cimport memcmp

from lbj._memory cimport allocate
from lbj._slots cimport offset_of, set_field

from lbj._errors import DataError, brief

cdef extern from "Python.h":
    bint PyUnicode_IS_COMPACT_ASCII(object text)
    object PyType_GenericAlloc(type kind, Py_ssize_t items)

cdef enum:
    CELL_BITS = 14
    BLOCK = 65536
    CONLLU_WIDTH = 10

cdef tuple DOCUMENT_MARKS = ("-DOCSTART-", "#begin document", "#end document")


def blocks_of_lines(file):
    """Lists of lines without their ends, and then a blank line. Reading line by line is slower."""
    while text := file.read(BLOCK):
        yield (text + file.readline()).removesuffix("\n").split("\n")
    yield [""]


cdef struct Cell:
    uint64_t code  # up to eight characters, the text itself
    Py_ssize_t size
    PyObject* text


@cython.final
cdef class Splitter:
    """`str.split`, but a cell that came lately is the same string again. That saves memory, and hashing it later."""

    cdef Cell* cells
    cdef str delimiter

    def __cinit__(self, str delimiter):
        self.cells, self.delimiter = <Cell*> allocate(1 << CELL_BITS, sizeof(Cell)), delimiter

    def __dealloc__(self):
        for i in range(1 << CELL_BITS if self.cells else 0):
            Py_XDECREF(self.cells[i].text)
        PyMem_Free(self.cells)

    cdef list split(self, str line):
        cdef bint at_spaces = self.delimiter is None
        if not PyUnicode_IS_COMPACT_ASCII(line) or not (at_spaces or len(self.delimiter) == 1):
            return line.split(self.delimiter)
        cdef const uint8_t* text = <const uint8_t*> PyUnicode_DATA(line)
        cdef Py_ssize_t start, at = 0, end = PyUnicode_GET_LENGTH(line)
        cdef Py_UCS4 mark = 0 if at_spaces else self.delimiter[0]
        cdef uint64_t code
        cdef list found = []
        while at <= end:
            start, code = at, 0
            while at < end and not (Py_UNICODE_ISSPACE(text[at]) if at_spaces else text[at] == mark):
                code = (code << 8 | code >> 56) ^ text[at]
                at += 1
            if at > start or not at_spaces:
                found.append(self.cell(line, text + start, start, at - start, code))
            at += 1
        return found

    cdef inline object cell(self, str line, const uint8_t* text, Py_ssize_t start, Py_ssize_t size, uint64_t code):
        cdef Cell* cell = self.cells + (code * 0x9E3779B97F4A7C15ULL >> (64 - CELL_BITS))
        if cell.text and cell.code == code and cell.size == size:
            if size <= 8 or memcmp(PyUnicode_DATA(<object> cell.text), text, size) == 0:
                return <object> cell.text
        made = PyUnicode_Substring(line, start, start + size)
        Py_INCREF(made)
        Py_XDECREF(cell.text)
        cell.code, cell.size, cell.text = code, size, <PyObject*> made
        return made


cdef class Columns:
    """A file's columns. One whose name starts with `*` takes all the cells that the others leave."""

    cdef readonly tuple names
    cdef str shown
    cdef Py_ssize_t width, starred

    def __init__(self, tuple columns not None):
        stars = [position for position, column in enumerate(columns) if column.startswith("*")]
        self.shown = " ".join(columns)
        if len(stars) > 1:
            raise DataError(f"Only one of the columns {self.shown!r} can have a star.")
        self.names = tuple([column.removeprefix("*") for column in columns])
        self.width = len(columns) - len(stars)
        self.starred = stars[0] if stars else -1

    cdef inline bint is_exactly(self, list cells):
        return self.starred < 0 and len(cells) == self.width

    cdef str misfit(self, list cells, list rows):
        """Why these cells cannot follow these rows, if they cannot. Drops empty cells past the last column."""
        if self.starred < 0:
            while len(cells) > self.width and not cells[len(cells) - 1].strip():
                cells.pop()
            if len(cells) != self.width:
                return f"this line has {len(cells)} columns, not the {self.width} of {self.shown!r}"
        elif len(cells) < self.width:
            return f"this line has {len(cells)} columns, and {self.shown!r} needs at least {self.width}"
        elif rows and len(cells) != len(rows[0]):
            return f"this line has {len(cells)} columns, but its sentence began with {len(rows[0])}"
        return None

    cdef list gathered(self, list rows):
        """A sentence's rows, with the starred column's cells in a tuple."""
        if self.starred < 0:
            return rows
        cdef Py_ssize_t start = self.starred, end = start + len(rows[0]) - self.width, filled = end
        # Some corpora pad a sentence that has no such cells with an empty column.
        while filled > start and not any([row[filled - 1] for row in rows]):
            filled -= 1
        return [[*row[:start], tuple(row[start:filled]), *row[end:]] for row in rows]


cdef int note(dict metadata, str comment) except -1:
    key, _, value = comment.partition("=")
    metadata[key.strip()] = value.strip()
    return 0


def conllu_sentences(path, file, Columns layout not None):
    """Each sentence's rows, and its comments."""
    cdef list rows = [], cells, lines
    cdef dict metadata = {}
    cdef str line
    cdef Py_ssize_t number = 0
    cdef Splitter splitter = Splitter("\t")
    for lines in blocks_of_lines(file):
        for line in lines:
            number += 1
            if is_blank(line):
                if rows:
                    yield layout.gathered(rows), metadata
                    rows, metadata = [], {}
                continue
            if line[0] == "#":
                note(metadata, line[1:])
                continue
            cells = splitter.split(line.rstrip(" ") if line[len(line) - 1] == " " else line)
            if not is_number(cells[0]) and is_number(cells[0].replace("-", "", 1).replace(".", "", 1)):
                if len(cells) >= CONLLU_WIDTH:
                    continue
            if not layout.is_exactly(cells) and (fault := layout.misfit(cells, rows)):
                raise DataError(
                    f"{path}:{number}: CoNLL-U has 10 columns with tabs between them; {fault}: {brief(line)}. "
                    "Name any further ones with extra=. For other layouts, use read_columns."
                )
            if not is_number(cells[0]):
                raise DataError(f"{path}:{number}: {brief(cells[0])} is not a word's number.")
            if rows and cells[0] == "1":
                raise DataError(f"{path}:{number}: a sentence starts here, with no blank line before it.")
            rows.append(cells)


cdef inline bint is_blank(str line) except -1:
    return not line or (line[0].isspace() and line.isspace())


cdef inline bint is_number(str text) except -1:
    cdef Py_UCS4 character
    for character in text:
        if not "0" <= character <= "9":
            return False
    return len(text) > 0


def column_sentences(path, file, Columns layout not None, str delimiter, str comments):
    """Each sentence's rows, and what the lines above it say."""
    cdef list rows = [], cells, lines
    cdef dict metadata = {}
    cdef str line
    cdef Py_ssize_t number = 0
    cdef Splitter splitter = Splitter(delimiter)
    for lines in blocks_of_lines(file):
        for line in lines:
            number += 1
            if is_blank(line) or (line[0] in "#-" and line.startswith(DOCUMENT_MARKS)):
                if rows:
                    yield layout.gathered(rows), metadata
                    rows, metadata = [], {}
                if line.startswith("#begin"):
                    metadata["newdoc"] = line.removeprefix("#begin document").strip()
                elif line.startswith("-"):
                    metadata["newdoc"] = ""
                continue
            if comments is not None and not rows and line.startswith(comments):
                note(metadata, line[len(comments):])
                continue
            cells = splitter.split(line.rstrip(" ") if line[len(line) - 1] == " " and delimiter != " " else line)
            if not layout.is_exactly(cells) and (fault := layout.misfit(cells, rows)):
                advice = "If cells are empty or hold spaces, pass delimiter=."
                if line[0] == "#" and comments is None:
                    advice = 'If it is a comment, pass comments="#".'
                elif delimiter is not None:
                    advice = f"Cells are split at each {delimiter!r}."
                raise DataError(f"{path}:{number}: {fault}: {brief(line)}. {advice}")
            rows.append(cells)


def linked_tokens(type kind not None, tuple columns not None, rows, sentence):
    """A `kind` for each row, which knows its place, its sentence and its neighbours. All those are its slots."""
    cdef list offsets = [offset_of(<PyTypeObject*> kind, name) for name in (*columns, "index", "sentence", "previous", "next")]
    cdef list tokens = []
    cdef Py_ssize_t column, index, owner, before, after, width = len(columns)
    if 0 in offsets:
        raise TypeError("a token's attributes must be slots")
    index, owner, before, after = offsets[width], offsets[width + 1], offsets[width + 2], offsets[width + 3]
    previous = None
    for row in rows:
        if len(row) != width or isinstance(row, str):
            raise DataError(f"A token needs a cell for each of {columns}, not {brief(row)}.")
        token = PyType_GenericAlloc(kind, 0)
        for column in range(width):
            set_field(token, offsets[column], row[column])
        set_field(token, index, len(tokens))
        set_field(token, owner, sentence)
        set_field(token, before, previous)
        set_field(token, after, None)
        if previous is not None:
            set_field(previous, after, token)
        tokens.append(token)
        previous = token
    return tokens
