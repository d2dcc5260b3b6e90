"""BERT's tokenizer, for printable ASCII. The library takes longer over one new word than a model over a whole text."""

import json

import numpy as np

cimport cython
from libc.string cimport memcpy

from lbj._features.codes cimport code_of
from lbj._features.index cimport id_of

cdef enum:
    LONGEST_WORD = 100


def word_pieces_of(str tokenizer not None, bint lower):
    """None unless this JSON describes that tokenizer, and nothing more."""
    parts = json.loads(tokenizer)
    model, normalizer = parts["model"], parts.get("normalizer") or {}
    kinds = model.get("type"), normalizer.get("type"), (parts.get("pre_tokenizer") or {}).get("type")
    settings = model.get("continuing_subword_prefix"), model.get("max_input_chars_per_word")
    if kinds != ("WordPiece", "BertNormalizer", "BertPreTokenizer") or settings != ("##", LONGEST_WORD):
        return None
    if not all(["[" in each["content"] for each in parts.get("added_tokens", ())]):
        return None
    return WordPieces(model["vocab"], model["vocab"][model["unk_token"]], lower or normalizer["lowercase"])


cdef inline bint is_letter(char each) noexcept:
    return c"a" <= each | 32 <= c"z" or c"0" <= each <= c"9"


cdef inline Py_ssize_t split_word(WordPieces self, char* word, Py_ssize_t size, int32_t* ids) noexcept:
    """Each piece is the longest that the vocabulary has. This overwrites `word`, and the two bytes before it."""
    cdef Py_ssize_t stop, start = 0, count = 0
    cdef int32_t found
    cdef char* key = word
    while start < size:
        stop = size
        while stop > start and (
            found := id_of(&self.vocabulary.index, code_of(self.vocabulary.seeds, key, word + stop - key, False))) < 0:
            stop -= 1
        if stop == start:
            ids[0] = self.unknown
            return 1
        ids[count], count, start = self.ids[found], count + 1, stop
        key = word + start - 2
        memcpy(key, b"##", 2)
    return count


@cython.final
cdef class WordPieces:
    def __init__(self, dict vocabulary not None, int32_t unknown, bint lowers):
        pieces = [each for each in vocabulary if each.isascii()]
        keys, sizes = np.frombuffer("".join(pieces).encode(), np.uint8), np.array([len(each) for each in pieces], np.uint32)
        self.vocabulary = Lexicon.from_arrays({"keys": keys, "key_sizes": sizes})
        self.ids, self.unknown, self.lowers = np.array([vocabulary[each] for each in pieces], np.int32), unknown, lowers

    cdef Py_ssize_t split(self, const char* text, Py_ssize_t size, int32_t* ids) noexcept:
        """There is room for an id for each byte. Returns how many there are, or -1 for a text that needs the library."""
        cdef char word[2 + LONGEST_WORD]
        cdef Py_ssize_t i, start, at = 0, count = 0
        while at < size:
            start, at = at, at + 1
            if text[start] in b" \t\n\r":
                continue
            # A bracket may start one of the model's own marks, such as [MASK].
            if not c" " < text[start] <= c"~" or text[start] == c"[":
                return -1
            while is_letter(text[start]) and at < size and is_letter(text[at]):
                at += 1
            if at - start > LONGEST_WORD:
                ids[count], count = self.unknown, count + 1
                continue
            for i in range(start, at):
                word[2 + i - start] = text[i] + 32 * (self.lowers and c"A" <= text[i] <= c"Z")
            count += split_word(self, word + 2, at - start, ids + count)
        return count
