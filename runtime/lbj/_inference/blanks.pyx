"""Blank heads, which have a length and nothing else; and the real heads that can take their place."""

cimport cython

from lbj._inference.variables cimport has_equality
from lbj._packages.contents cimport is_scalar
from lbj.data._untouched cimport is_untouched

from lbj._packages.declaration import Declared
from lbj.data._sentences import Sentence, Token

cdef object SentenceClass = Sentence
cdef object TokenClass = Token


class NotShaped(Exception):
    """These rules must be grounded for each head after all."""


cdef class Blank:
    """An item of a list."""

    cdef Py_ssize_t place

    def __repr__(self):
        raise NotShaped

    def __bool__(self):
        raise NotShaped


@cython.final
cdef class BlankToken(Blank):
    cdef readonly object index, previous, next, sentence

    def __bool__(self):
        return True


@cython.final
cdef class BlankSentence:
    cdef readonly list tokens

    def __repr__(self):
        raise NotShaped

    def __len__(self):
        return len(self.tokens)

    def __iter__(self):
        return iter(self.tokens)

    def __getitem__(self, index):
        return self.tokens[index]


def blank_head(kind, Py_ssize_t length):
    """One that stands for any Sentence, list or tuple of this length."""
    cdef Py_ssize_t at
    cdef BlankToken token
    cdef list tokens = [BlankToken() if kind is SentenceClass else Blank() for _ in range(length)]
    for at in range(length):
        (<Blank> tokens[at]).place = at
    if kind is not SentenceClass:
        return kind(tokens)
    cdef BlankSentence sentence = BlankSentence()
    sentence.tokens = tokens
    for at, token in enumerate(tokens):
        token.index, token.sentence = at, sentence
        token.previous, token.next = tokens[at - 1] if at else None, tokens[at + 1] if at + 1 < length else None
    return sentence


cpdef list tokens_of(object head):
    """A copy of its items, if shaped rules could not tell it from a blank head. Otherwise None."""
    if type(head) is SentenceClass:
        return linked(head)
    if not (type(head) is list or type(head) is tuple) or not head:
        return None
    cdef list items = list(head)
    for item in items:
        if has_equality(item) or type(item).__hash__ is None or not (isinstance(item, TokenClass) or is_opaque(item)):
            return None
    return items if len(set(items)) == len(items) else None


cdef bint is_opaque(object item) except -1:
    """Whether it is neither a label nor anything else that a rule may hold as a constant."""
    return not (is_scalar(item) or callable(item))


cdef list linked(object sentence):
    if type(sentence.tokens) is not list or not sentence.tokens:
        return None
    cdef list tokens = list(sentence.tokens)
    if is_untouched(sentence):
        return tokens
    kind, before = type(tokens[0]), None
    if not issubclass(kind, TokenClass) or has_equality(tokens[0]):
        return None
    for at, token in enumerate(tokens):
        if not (type(token) is kind and getattr(token, "previous", token) is before and getattr(token, "index", None) == at
                and getattr(token, "sentence", None) is sentence and (before is None or getattr(before, "next", None) is token)):
            return None
        before = token
    return tokens if getattr(before, "next", before) is None else None


@cython.final
cdef class Filling:
    """Puts a head and its tokens in the place of blanks. `steady` has, by their ids, the values that hold none."""

    def __init__(self, head, list tokens not None, dict steady not None, blank):
        self.head, self.tokens, self.steady, self.made = head, tokens, steady, {id(blank): head}
        if type(blank) is BlankSentence and type(head) is SentenceClass:
            self.made[id(blank.tokens)] = head.tokens

    cdef object filled(self, object value):
        if isinstance(value, Blank):
            return self.tokens[(<Blank> value).place]
        if type(value) is str or type(value) is int:
            return value
        if type(value) is tuple and len(<tuple> value) == 1 and len(self.tokens) > 1:
            return (self.filled((<tuple> value)[0]),)
        if (key := id(value)) in self.steady:
            return value
        if key not in self.made:
            self.made[key] = self.rebuilt(value)
        return self.made[key]

    cdef object rebuilt(self, object value):
        kind = type(value)
        if not (kind is tuple or kind is list or kind is set or kind is frozenset or kind is dict):
            if is_scalar(value) or isinstance(value, Declared):
                return value
            raise NotShaped
        cdef list parts = [*value, *value.values()] if kind is dict else list(value), found = self.each_filled(parts)
        if all([one is other for one, other in zip(parts, found)]):
            return value
        return dict(zip(found[:len(value)], found[len(value):])) if kind is dict else kind(found)

    cdef list each_filled(self, list values):
        return [self.filled(value) for value in values]


def steady_among(list values not None, blank):
    """Those that hold no blanks, by their ids. It raises NotShaped for one that might, and that cannot be made again."""
    cdef Filling trial = Filling(object(), [object() for _ in blank], {}, blank)
    return {id(value): value for value in values if trial.filled(value) is value}
