"""The loops that run once for each line of a corpus."""

cimport cython
from cpython.object cimport PyTypeObject

from lbj._slots cimport offset_of, set_field
from lbj.data._cells cimport Columns, Cutter, Splitter, is_exactly, is_span_tag, is_tag

import re
import warnings

from lbj._errors import DataError, brief

cdef extern from "Python.h":
    object PyType_GenericAlloc(type kind, Py_ssize_t items)

cdef enum:
    BLOCK = 65536
    CONLLU_WIDTH = 10

cdef tuple DOCUMENT_MARKS = ("-DOCSTART-", "#begin document", "#end document")
# How a comment may start, and a hashtag does not.
cdef object MAY_BE_COMMENT = re.compile(r"#+(\s+\S|\w+=)")
# A key and its value, as in "# text = Rain" and "# id 7 domain=news".
cdef object KEY_AND_VALUE = re.compile(r"#+\s*(\w[\w.]*\s+=\s|(sent_)?id\s+\S+\s+\w+=)")


def blocks_of_lines(file):
    """Lists of lines without their ends, and then a blank line. Reading line by line is slower."""
    while text := file.read(BLOCK):
        yield (text + file.readline()).removesuffix("\n").split("\n")
    yield [""]


cdef str note(dict metadata, str comment):
    """Adds a comment to the metadata, and returns its key."""
    key, _, value = comment.partition("=")
    key = key.strip()
    metadata[key] = value.strip()
    return key


def conllu_sentences(path, file, Columns layout not None, declared):
    """Each sentence's columns, rows and comments. `declared` makes the layout that a `global.columns` line asks for."""
    cdef list rows = [], cells, lines
    cdef dict metadata = {}
    cdef str line, word
    cdef str expected = "CoNLL-U has 10 columns with tabs between them"
    cdef str advice = "Name any further ones with extra=. For other layouts, use read_columns."
    cdef Py_ssize_t number = 0, id_at = 0
    cdef Splitter splitter = Splitter("\t")
    for lines in blocks_of_lines(file):
        for line in lines:
            number += 1
            if is_blank(line):
                if rows:
                    yield layout.names, layout.gathered(rows), metadata
                    rows, metadata = [], {}
                continue
            # Where the first column is not the number, a word may start with the comment sign. Its line has tabs.
            if line[0] == "#" and (id_at == 0 or line.count("\t") < max(1, layout.width - 1)):
                if note(metadata, line[1:]) == "global.columns" and not rows:
                    layout = declared(f"{path}:{number}", metadata["global.columns"])
                    id_at = layout.given.index("id") if "id" in layout.given else -1
                    expected, advice = f"line {number} declares the columns", "Tabs must part the cells."
                continue
            cells = splitter.split(line.rstrip(" ") if line[len(line) - 1] == " " else line)
            word = cells[id_at] if 0 <= id_at < len(cells) else "0"
            if not is_number(word) and is_number(word.replace("-", "", 1).replace(".", "", 1)):
                if len(cells) >= min(CONLLU_WIDTH, layout.width):
                    continue
            if not is_exactly(layout, cells) and (fault := layout.misfit(cells, rows)):
                raise DataError(f"{path}:{number}: {expected}; {fault}: {brief(line)}. {advice}")
            if not is_number(word):
                raise DataError(f"{path}:{number}: {brief(word)} is not a word's number.")
            if rows and word == "1":
                raise DataError(f"{path}:{number}: a sentence starts here, with no blank line before it.")
            rows.append(cells)


cdef inline bint is_blank(str line) except -1:
    return not line or (line[0].isspace() and line.isspace())


cdef inline bint is_document_mark(str line) except -1:
    return len(line) > 0 and line[0] in "#-" and line.startswith(DOCUMENT_MARKS)


cdef inline bint is_number(str text) except -1:
    cdef Py_UCS4 character
    for character in text:
        if not "0" <= character <= "9":
            return False
    return len(text) > 0


def column_sentences(path, file, Columns layout not None, str delimiter, tuple comments):
    """Each sentence's rows, and what the lines above it say. `comments` holds prefixes, or is None if unstated."""
    cdef list rows = [], cells, lines
    cdef dict metadata = {}
    cdef str line
    cdef Py_ssize_t number = 0
    cdef bint is_first = True
    cdef Cutter cutter = Cutter(layout, delimiter)
    cdef Comments above = Comments(path, cutter, comments)
    for lines in blocks_of_lines(file):
        for line in lines:
            number += 1
            if (is_blank(line) and not cutter.is_token(line, rows)) or is_document_mark(line):
                if above.lines:
                    above.settle(rows, metadata)
                if rows:
                    yield layout.gathered(rows), metadata
                    rows, metadata = [], {}
                if line.startswith("#begin"):
                    metadata["newdoc"] = line.removeprefix("#begin document").strip()
                elif line.startswith("-"):
                    metadata["newdoc"] = ""
                continue
            if not rows and above.takes(number, line):
                continue
            if is_first:
                is_first = False
                cutter.adapt(line)
                if line[0] != "#" and cutter.is_header(line):
                    continue
            cells = cutter.cells(line)
            if not is_exactly(layout, cells) and (fault := layout.misfit(cells, rows)):
                if (mended := cutter.mended(line, rows)) is None:
                    advice = above.advice(line) or cutter.advice(line, cells)
                    raise DataError(f"{path}:{number}: {fault}: {brief(line)}. {advice}")
                cells = mended
            rows.append(cells)


@cython.final
cdef class Comments:
    """The lines above a sentence that start as comments do. `#` is also a word, so the sentence must say which."""

    cdef object path
    cdef Cutter cutter
    cdef tuple prefixes
    cdef list lines
    cdef bint has_warned

    def __init__(self, path, Cutter cutter not None, tuple prefixes):
        self.path, self.cutter, self.prefixes, self.lines = path, cutter, prefixes, []

    cdef bint takes(self, Py_ssize_t number, str line) except -1:
        """With no prefixes stated, a suspect is only noted, and is still read as a token."""
        if self.prefixes is None:
            if line[0] == "#":
                self.lines.append((number, line, None))
            return False
        for prefix in self.prefixes:
            if line.startswith(<str> prefix):
                self.lines.append((number, line, prefix))
                return True
        return False

    cdef str advice(self, str line):
        """For a line that does not fit, if a comment may be the cause."""
        if self.prefixes is None:
            if line[0] == "#":
                return 'If it is a comment, pass comments="#".'
            if self.lines and self.cutter.layout.starred >= 0:
                return 'If the line that began it is a comment, pass comments="#".'
        return None

    cdef int settle(self, list rows, dict metadata) except -1:
        """Moves the lines into the rows or the metadata, once the sentence is whole."""
        cdef str line, prefix
        if self.prefixes is None:
            number, line, _ = self.lines.pop()
            return self.check_token(number, line, rows) if rows else 0
        while self.lines and self.restore(rows):
            self.lines.pop()
        for _, line, prefix in self.lines:
            note(metadata, line[len(prefix):])
        self.lines.clear()
        return 0

    cdef int check_token(self, number, str line, list rows) except -1:
        """Refuses a first token that is plainly a comment, and warns of one that may be."""
        cdef str advice = 'Pass comments="#", or comments=() if such lines are tokens'
        cdef list others = rows[1:]
        cdef bint has_tags = may_be_token(rows[0], others)
        if KEY_AND_VALUE.match(line) or (is_numbered(others) and not has_tags):
            raise DataError(f"{self.path}:{number}: {brief(line)} looks like a comment, not a token. {advice}.")
        if not (has_tags or self.has_warned) and MAY_BE_COMMENT.match(line):
            self.warn(number, line, f"is read as a token, but may be a comment. {advice}")
        return 0

    cdef bint restore(self, list rows) except -1:
        """Puts the last line back among the rows, if it is plainly a token."""
        cdef str line, prefix
        number, line, prefix = self.lines[len(self.lines) - 1]
        # A prefix with a word in it, such as "# id", leaves no doubt.
        if (len(prefix) > 1 and prefix[1:].strip("#/%; \t")) or " = " in line or is_numbered(rows):
            return False
        cdef list cells = self.cutter.cells(line)
        if not cells or self.cutter.layout.spaced >= 0 and len(cells) > self.cutter.layout.width:
            return False
        if self.cutter.layout.misfit(cells, rows) is not None:
            return False
        if usual_cells(cells, rows) == len(cells) - 1 and any([is_tag(cell) for cell in cells[1:]]):
            rows.insert(0, cells)
            return True
        if not self.has_warned and (len(line.split()) == 1 or may_be_token(cells, rows)):
            self.warn(number, line, "is read as a comment, but has the shape of a token. Pass more of how the "
                      'comments start, as in comments="# id" or comments=("# id", "# text")')
        return False

    cdef int warn(self, number, str line, str doubt) except -1:
        self.has_warned = True
        warnings.warn(f"{self.path}:{number}: {brief(line)} {doubt}.", stacklevel=1)
        return 0


cdef bint is_numbered(list rows) except -1:
    """Whether the first column counts the tokens, so that none can start with a comment sign."""
    return len(rows) > 1 and (rows[0][0], rows[1][0]) in (("0", "1"), ("1", "2"))


cdef Py_ssize_t usual_cells(list cells, list rows) except -1:
    """How many cells after the first repeat it, are tags of spans, or are in the same column of one of the rows."""
    cdef Py_ssize_t column, count = 0
    cdef str cell
    cdef list row
    for column in range(1, len(cells)):
        cell = cells[column]
        if cell == <str> cells[0] or is_span_tag(cell):
            count += 1
        elif cell:
            for row in rows:
                if cell == <str> row[column]:
                    count += 1
                    break
    return count


cdef bint may_be_token(list cells, list rows) except -1:
    if len(cells) < 2 or "=" in cells:
        return False
    return is_tag(cells[len(cells) - 1]) or usual_cells(cells, rows) > 0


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
