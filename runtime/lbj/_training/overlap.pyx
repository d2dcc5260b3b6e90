"""Digests of objects' contents, by which the build finds test objects that also stand in the training data."""

import base64
import dataclasses
from array import array
from pathlib import PurePath

import numpy as np

cimport cython
from libc.stdint cimport uint64_t

from lbj._slots cimport Slot, get_attribute

from lbj._packages.declaration import FOLD
from lbj.data import Sentence, Token
from lbj.data._ends import Ends
from lbj.data._sentences import words_of
from lbj.data._skipped import is_candidate

cdef extern from "Python.h":
    int PyUnicode_KIND(object text)
    const char* PyUnicode_DATA(object text)
    Py_ssize_t PyUnicode_GET_LENGTH(object text)

cdef extern from "_features/siphash.h":
    uint64_t siphash "lbj_siphash"(const char* data, size_t size, uint64_t seed) noexcept

cdef enum:
    # An object that holds more than this, such as one that points to its whole corpus, is not compared.
    MOST_PARTS = 1024
    CHARACTERS_TO_A_PART = 1024
    DEEPEST = 4
    # After this many objects in a row cannot be compared, the rest are not tried.
    MOST_FAILURES = 16


cdef inline uint64_t mixed(uint64_t first, uint64_t second) noexcept:
    return siphash(<const char*> &second, sizeof(second), first)


cdef inline uint64_t of_text(str text) noexcept:
    return siphash(PyUnicode_DATA(text), PyUnicode_GET_LENGTH(text) * PyUnicode_KIND(text), 0)


@cython.final
cdef class Digests:
    """Tokens and candidate spans count as their sentences. A field called `id` is left out."""

    cdef object found, sentence, kind
    cdef bint is_token
    cdef Slot slot
    cdef Py_ssize_t budget, failures
    # How many objects or sentences have passed, and whether they were sentences.
    cdef readonly Py_ssize_t count
    cdef readonly bint are_sentences

    def __init__(self):
        self.found = array("Q")

    def passing(self, item, /):
        """Note an object, and give it back."""
        if type(item) is not self.kind:
            self.kind, self.is_token = type(item), isinstance(item, Token)
        if self.is_token:
            self.add_sentence(get_attribute(item, "sentence", &self.slot))
        elif type(item) is str or isinstance(item, dict):
            self.add(item)
        elif isinstance(item, Sentence) or is_candidate(item):
            self.add_sentence(item if isinstance(item, Sentence) else item.sentence)
        elif item is not FOLD:
            self.add(item)
        return item

    cdef int add_sentence(self, sentence) except -1:
        if sentence is not self.sentence and isinstance(sentence, Sentence):
            self.sentence, self.are_sentences = sentence, True
            self.count += 1
            self.found.append(of_text("\n".join(words_of(sentence))))
        return 0

    cdef int add(self, item) except -1:
        self.count += 1
        if self.failures < MOST_FAILURES:
            self.budget = MOST_PARTS
            digest = self.of(item, DEEPEST)
            self.failures = self.failures + 1 if self.budget < 0 else 0
            if not self.failures:
                self.found.append(digest)
        return 0

    cdef uint64_t of(self, item, int depth) except? 1:
        """It leaves the budget below 0 if the object cannot be compared."""
        cdef uint64_t digest = 0
        cdef double number
        cdef bytes content
        self.budget -= 1
        if isinstance(item, str):
            self.budget -= len(item) // CHARACTERS_TO_A_PART
            return of_text(str.__str__(item))
        if type(item) is float:
            number = item
            return siphash(<const char*> &number, sizeof(number), 0)
        if item is None or isinstance(item, (int, np.generic, PurePath)):
            return of_text(hex(item) if type(item) is int and item.bit_length() > 64 else str(item))
        if isinstance(item, bytes) or (isinstance(item, np.ndarray) and not item.dtype.hasobject):
            self.budget -= (item.nbytes if isinstance(item, np.ndarray) else len(item)) // CHARACTERS_TO_A_PART
            if self.budget < 0:
                return 0
            content = item.tobytes() if isinstance(item, np.ndarray) else bytes(item)
            return siphash(content, len(content), 0)
        parts = parts_of(item) if depth else None
        if not parts:
            self.budget = self.budget if depth < DEEPEST and parts is not None else -1
        elif isinstance(parts, dict):
            for name, value in dict.items(parts):
                if self.budget >= 0 and not (type(name) is str and len(name) == 2 and name.lower() == "id"):
                    digest += mixed(self.of(name, depth - 1), self.of(value, depth - 1))
            self.budget = self.budget if digest else -1
        else:
            for value in parts:
                digest = mixed(digest, self.of(value, depth - 1))
                if self.budget < 0:
                    break
        return digest

    def packed(self):
        """The digests, as a list of one base64 string, so that the lists of several parts can be concatenated."""
        return [base64.b64encode(self.found.tobytes()).decode()]


cdef object parts_of(item):
    if isinstance(item, (dict, list, tuple)):
        return item
    if isinstance(item, Ends):
        return item.first, item.second
    if isinstance(item, Sentence):
        return words_of(item)
    if dataclasses.is_dataclass(item):
        return {each.name: getattr(item, each.name, None) for each in dataclasses.fields(item)}
    # Slots may hold what tells two objects apart. So may compiled code, where there is no attribute, as in a tensor.
    return None if hasattr(item, "__slots__") else getattr(item, "__dict__", None) or None


def shared_count(list tested, list trained):
    """How many of the first packed digests are among the second."""
    own, known = (np.frombuffer(b"".join(map(base64.b64decode, each)), np.uint64) for each in (tested, trained))
    known = np.sort(known)
    return int((np.searchsorted(known, own, "right") > np.searchsorted(known, own)).sum())
