"""The loops that run once for each line of a corpus."""

from cpython.object cimport Py_TYPE

from lbj._errors import DataError, brief

cdef enum:
    BLOCK = 65536
    CONLLU_WIDTH = 10

cdef tuple DOCUMENT_MARKS = ("-DOCSTART-", "#begin document", "#end document")


def blocks_of_lines(file):
    """Lists of lines without their ends, and then a blank line. Reading line by line is slower."""
    while text := file.read(BLOCK):
        yield (text + file.readline()).removesuffix("\n").split("\n")
    yield [""]


cdef class Layout:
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


def conllu_sentences(path, file, Layout layout not None):
    """Each sentence's rows, and its comments."""
    cdef list rows = [], cells, lines
    cdef dict metadata = {}
    cdef str line
    cdef Py_ssize_t number = 0
    for lines in blocks_of_lines(file):
        for line in lines:
            number += 1
            if not line or line.isspace():
                if rows:
                    yield layout.gathered(rows), metadata
                    rows, metadata = [], {}
                continue
            if line[0] == "#":
                note(metadata, line[1:])
                continue
            cells = (line.rstrip(" ") if line[len(line) - 1] == " " else line).split("\t")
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


cdef inline bint is_number(str text) except -1:
    cdef Py_UCS4 character
    for character in text:
        if not "0" <= character <= "9":
            return False
    return len(text) > 0


def column_sentences(path, file, Layout layout not None, str delimiter, str comments):
    """Each sentence's rows, and what the lines above it say."""
    cdef list rows = [], cells, lines
    cdef dict metadata = {}
    cdef str line
    cdef Py_ssize_t number = 0
    for lines in blocks_of_lines(file):
        for line in lines:
            number += 1
            if not line or line.isspace() or (line[0] in "#-" and line.startswith(DOCUMENT_MARKS)):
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
            cells = (line.rstrip(" ") if line[len(line) - 1] == " " and delimiter != " " else line).split(delimiter)
            if not layout.is_exactly(cells) and (fault := layout.misfit(cells, rows)):
                advice = "If cells are empty or hold spaces, pass delimiter=."
                if line[0] == "#" and comments is None:
                    advice = 'If it is a comment, pass comments="#".'
                elif delimiter is not None:
                    advice = f"Cells are split at each {delimiter!r}."
                raise DataError(f"{path}:{number}: {fault}: {brief(line)}. {advice}")
            rows.append(cells)


cdef inline int fill(object slot, object token, object value) except -1:
    # Going straight to the slot skips a look-up of its name for each cell.
    return Py_TYPE(slot).tp_descr_set(slot, token, value)


def linked_tokens(type kind not None, tuple columns not None, rows, sentence):
    """A `kind` for each row, which knows its place, its sentence and its neighbours."""
    cdef list slots = [getattr(kind, name) for name in columns], tokens = []
    cdef Py_ssize_t column
    index, owner, before, after = kind.index, kind.sentence, kind.previous, kind.next
    previous = None
    for row in rows:
        if len(row) != len(slots) or isinstance(row, str):
            raise DataError(f"A token needs a cell for each of {columns}, not {brief(row)}.")
        token = kind.__new__(kind)
        for column in range(len(slots)):
            fill(slots[column], token, row[column])
        fill(index, token, len(tokens))
        fill(owner, token, sentence)
        fill(before, token, previous)
        fill(after, token, None)
        if previous is not None:
            fill(after, previous, token)
        tokens.append(token)
        previous = token
    return tokens
