"""Cutting a line of a corpus into cells, and fitting those to its columns."""

cimport cython
from cpython.mem cimport PyMem_Free
from cpython.object cimport PyObject
from cpython.ref cimport Py_INCREF, Py_XDECREF
from cpython.unicode cimport PyUnicode_DATA, PyUnicode_GET_LENGTH, PyUnicode_KIND, PyUnicode_READ, PyUnicode_Substring
from libc.stdint cimport uint8_t, uint64_t
from libc.string cimport memcmp

from lbj._memory cimport allocate

from lbj._errors import DataError
from lbj.data._text import without_unused

cdef extern from "Python.h":
    bint PyUnicode_IS_COMPACT_ASCII(object text)

cdef enum:
    CELL_BITS = 14


@cython.final
cdef class Splitter:
    """Splits at the delimiter, or else at runs of ASCII white space.

    A cell that came lately is the same string again. That saves memory, and hashing it later.
    """

    def __cinit__(self, str delimiter):
        self.cells, self.delimiter = <Cell*> allocate(1 << CELL_BITS, sizeof(Cell)), delimiter

    def __dealloc__(self):
        for i in range(1 << CELL_BITS if self.cells else 0):
            Py_XDECREF(self.cells[i].text)
        PyMem_Free(self.cells)

    cdef list split(self, str line):
        cdef bint at_spaces = self.delimiter is None
        if at_spaces and not PyUnicode_IS_COMPACT_ASCII(line):
            return unicode_cells(line)
        if not PyUnicode_IS_COMPACT_ASCII(line) or not (at_spaces or len(self.delimiter) == 1):
            return line.split(self.delimiter)
        cdef const uint8_t* text = <const uint8_t*> PyUnicode_DATA(line)
        cdef Py_ssize_t start, at = 0, end = PyUnicode_GET_LENGTH(line)
        cdef Py_UCS4 mark = 0 if at_spaces else self.delimiter[0]
        cdef uint64_t code
        cdef list found = []
        while at <= end:
            start, code = at, 0
            while at < end and not (is_gap(text[at]) if at_spaces else text[at] == mark):
                code = (code << 8 | code >> 56) ^ text[at]
                at += 1
            if at > start or not at_spaces:
                found.append(self.cell(line, text + start, start, at - start, code))
            at += 1
        return found

    cdef object cell(self, str line, const uint8_t* text, Py_ssize_t start, Py_ssize_t size, uint64_t code):
        cdef Cell* cell = self.cells + (code * 0x9E3779B97F4A7C15ULL >> (64 - CELL_BITS))
        if cell.text and cell.code == code and cell.size == size:
            if size <= 8 or memcmp(PyUnicode_DATA(<object> cell.text), text, size) == 0:
                return <object> cell.text
        made = PyUnicode_Substring(line, start, start + size)
        Py_INCREF(made)
        Py_XDECREF(cell.text)
        cell.code, cell.size, cell.text = code, size, <PyObject*> made
        return made


cdef inline bint is_gap(Py_UCS4 character) noexcept:
    return character == " " or "\t" <= character <= "\r"


cdef list unicode_cells(str line):
    """A cell may hold other spaces, or be one. Those at its edges are strays, which would make a label of their own."""
    cdef Py_ssize_t start = 0, at, end = PyUnicode_GET_LENGTH(line)
    cdef int kind = PyUnicode_KIND(line)
    cdef void* text = PyUnicode_DATA(line)
    cdef list found = []
    cdef str cell
    for at in range(end + 1):
        if at == end or is_gap(PyUnicode_READ(kind, text, at)):
            if at > start:
                cell = PyUnicode_Substring(line, start, at)
                found.append(cell.strip() or cell)
            start = at + 1
    return found


@cython.final
cdef class Columns:
    """A file's columns. One whose name starts with `*` takes all the cells that the others leave."""

    def __init__(self, tuple columns not None, str spaces_in=None):
        stars = [position for position, column in enumerate(columns) if column.startswith("*")]
        self.given, self.shown = columns, " ".join(columns)
        if len(stars) > 1:
            raise DataError(f"Only one of the columns {self.shown!r} can have a star.")
        if spaces_in is not None and (stars or spaces_in not in columns):
            raise DataError(f"spaces_in= must name one of the columns {self.shown!r}, and none may have a star.")
        names = without_unused(tuple([column.removeprefix("*") for column in columns]))
        self.names = tuple([name for name in names if name])
        self.kept = [position for position, name in enumerate(names) if name] if "" in names else None
        self.width = len(columns) - len(stars)
        self.starred = stars[0] if stars else -1
        self.spaced = -1 if spaces_in is None else columns.index(spaces_in)

    cdef str misfit(self, list cells, list rows):
        """Why these cells cannot follow these rows, if they cannot.

        Drops empty cells past the last column, and joins the cells of a column that holds spaces.
        """
        cdef Py_ssize_t end
        if self.starred < 0:
            while len(cells) > self.width and not cells[len(cells) - 1].strip():
                cells.pop()
            if self.spaced >= 0 and len(cells) > self.width:
                end = self.spaced + len(cells) - self.width + 1
                cells[self.spaced:end] = [" ".join(cells[self.spaced:end])]
            if len(cells) != self.width:
                return f"this line has {len(cells)} columns, not the {self.width} of {self.shown!r}"
        elif len(cells) < self.width:
            return f"this line has {len(cells)} columns, and {self.shown!r} needs at least {self.width}"
        elif rows and len(cells) != len(rows[0]) and not self.is_ragged:
            return f"this line has {len(cells)} columns, but its sentence began with {len(rows[0])}"
        return None

    cdef list gathered(self, list rows):
        """A sentence's rows, with one cell for each name."""
        if self.starred >= 0:
            rows = self.with_tuples(rows)
        return rows if self.kept is None else [[row[position] for position in self.kept] for row in rows]

    cdef list with_tuples(self, list rows):
        cdef Py_ssize_t start = self.starred, end = start + len(rows[0]) - self.width, filled = end
        if self.is_ragged and any([len(row) != len(rows[0]) for row in rows]):
            return [self.with_tuples([row])[0] for row in rows]
        # Some corpora pad a sentence that has no such cells with an empty column.
        while filled > start and not any([row[filled - 1] for row in rows]):
            filled -= 1
        return [[*row[:start], tuple(row[start:filled]), *row[end:]] for row in rows]


@cython.final
cdef class Cutter:
    """Cuts the lines of one file into cells."""

    def __init__(self, Columns layout not None, str delimiter):
        self.layout, self.delimiter, self.splitter = layout, delimiter, Splitter(delimiter)
        # Where spaces part the cells, a longer line more likely has a word with a space in it.
        layout.is_ragged = "*_" in layout.given and delimiter not in (None, " ")

    cdef list cells(self, str line):
        if self.at_any_space:
            return line.split()
        if line[len(line) - 1] == " " and self.delimiter != " ":
            line = line.rstrip(" ")
        return self.splitter.split(line)

    cdef bint is_token(self, str blank, list rows) except -1:
        """Whether a line of white space is a token, as an ideographic space is where a token has one cell."""
        if self.layout.width != 1 or blank.isascii() or len(self.cells(blank)) != 1:
            return False
        return self.layout.starred < 0 or (len(rows) > 0 and len(rows[0]) == 1)

    cdef int adapt(self, str first) except -1:
        """Some files have only other spaces, such as ideographic ones, between their columns."""
        if self.delimiter is None and len(self.layout.given) > 1:
            self.at_any_space = len(self.cells(first)) == 1 < len(first.split())
        return 0

    cdef bint is_header(self, str line) except -1:
        """Whether the line only repeats the columns' names, as the first of a spreadsheet does."""
        cdef list cells = self.cells(line.lower())
        if len(self.layout.names) < 2 or len(cells) != len(self.layout.given):
            return False
        return all([name == "_" or name.lower() == cell for name, cell in zip(self.layout.given, cells)])

    cdef list mended(self, str line, list rows):
        """The cells of a line that does not fit, if that is only because another kind of space comes before its tag."""
        cdef list cells = line.split()
        if self.delimiter is None and cells and is_tag(cells[len(cells) - 1]) and not self.layout.misfit(cells, rows):
            return cells
        return None

    cdef str advice(self, str line, list cells):
        """What would make this line fit."""
        cdef Columns layout = self.layout
        if self.delimiter not in (None, " "):
            may_vary = layout.starred >= 0 and len(cells) >= layout.width
            ragged = " If the starred cells are not needed, name them *_, and their number may vary." if may_vary else ""
            return f"Cells are split at each {self.delimiter!r}.{ragged}"
        if "\t" in line and (layout.starred >= 0 or line.count("\t") + 1 == layout.width):
            return 'If tabs part the cells, pass delimiter="\\t".'
        if self.delimiter == " " and "" in cells:
            return 'With delimiter=" ", each further space makes an empty cell. If none is meant, leave out delimiter=.'
        if len(cells) > layout.width:
            star = " and drop the star" if layout.starred >= 0 else ""
            return f'If a cell holds spaces, name its column, as in spaces_in="form"{star}. Otherwise name every column.'
        if len(line.split()) > len(cells):
            return "Only plain spaces and tabs part the cells, and this line has another kind of space."
        return "Each column needs a cell. If cells are empty, or another sign parts them, pass delimiter=."


cdef bint is_span_tag(str cell) except -1:
    return cell == "O" or (len(cell) > 2 and cell[1] == "-" and cell[0] in "BIESLUM")


cdef bint is_tag(str cell) except -1:
    """Whether it looks like one. Most that do not mark spans are in capitals."""
    return is_span_tag(cell) or (cell.isupper() and cell.rstrip("$").isalpha())
