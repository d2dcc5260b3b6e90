"""The loops that run once for each line of a corpus."""

from cpython.object cimport Py_TYPE

from lbj._errors import DataError, brief

cdef enum:
    BLOCK = 65536
    CONLLU_WIDTH = 10


def blocks_of_lines(file):
    """Lists of lines without their ends, and then a blank line. Reading line by line is slower."""
    while text := file.read(BLOCK):
        yield (text + file.readline()).removesuffix("\n").split("\n")
    yield [""]


def conllu_sentences(path, file):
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
                    yield rows, metadata
                    rows, metadata = [], {}
                continue
            if line[0] == "#":
                key, _, value = line[1:].partition("=")
                metadata[key.strip()] = value.strip()
                continue
            cells = (line.rstrip() if line[len(line) - 1].isspace() else line).split("\t")
            if len(cells) != CONLLU_WIDTH:
                raise DataError(
                    f"{path}:{number}: CoNLL-U has 10 columns with tabs between them, and this line has "
                    f"{len(cells)}: {brief(line)}. For other layouts, use read_columns."
                )
            if is_number(cells[0]):
                if rows and cells[0] == "1":
                    raise DataError(f"{path}:{number}: a sentence starts here, with no blank line before it.")
                rows.append(cells)
            elif not is_number(cells[0].replace("-", "", 1).replace(".", "", 1)):
                raise DataError(f"{path}:{number}: {brief(cells[0])} is not a word's number.")


cdef inline bint is_number(str text) except -1:
    cdef Py_UCS4 character
    for character in text:
        if not "0" <= character <= "9":
            return False
    return len(text) > 0


def column_sentences(path, file, tuple columns not None, str delimiter):
    """Each sentence's rows."""
    cdef list rows = [], cells, lines
    cdef str line
    cdef Py_ssize_t number = 0
    for lines in blocks_of_lines(file):
        for line in lines:
            number += 1
            if not line or line.isspace():
                if rows:
                    yield rows
                    rows = []
                continue
            cells = line.split(delimiter)
            if len(cells) != len(columns):
                raise DataError(
                    f"{path}:{number}: this line has {len(cells)} columns, not the {len(columns)} of "
                    f"{' '.join(columns)!r}: {brief(line)}. If cells hold spaces, pass delimiter=."
                )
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
