"""What a token's place in its sentence's text says of it: the columns of `Gap` and `Matches`."""

import functools
import weakref

cimport cython

from lbj._plans.nodes cimport Column
from lbj._slots cimport Slot, get_attribute

from lbj._errors import FeatureError, brief
from lbj._plans import patterns
from lbj.data._sentences import Sentence

cdef object SentenceClass = Sentence
cdef Slot sentence_slot, index_slot, previous_slot, start_slot, end_slot


cpdef object sentence_of(str user, object token, object error=FeatureError):
    try:
        sentence = get_attribute(token, "sentence", &sentence_slot)
    except AttributeError:
        sentence = None
    if not isinstance(sentence, SentenceClass):
        raise error(f"{user} needs the tokens of a Sentence, such as those of Sentence.from_text(text), not {brief(token)}.")
    return sentence


cpdef str gap_before(object token):
    cdef Py_ssize_t at, start, end, breaks = 0
    cdef Py_UCS4 letter, last = 0
    given = getattr(sentence_of("Gap", token), "text", None)
    previous = get_attribute(token, "previous", &previous_slot)
    try:
        start = 0 if previous is None else get_attribute(previous, "end", &end_slot)
        end = get_attribute(token, "start", &start_slot)
    except (AttributeError, TypeError):
        given = None
    if not isinstance(given, str):
        # Its words are joined by single spaces.
        return "nothing" if previous is None else "space"
    cdef str text = given if type(given) is str else str.__str__(given)
    for at in range(max(start, 0), min(end, len(text))):
        letter = text[at]
        breaks += letter in "\n\r\v\f\x85\u2028\u2029" and not (letter == "\n" and last == "\r")
        last = letter
    return "nothing" if end <= start else "space" if not breaks else "line break" if breaks == 1 else "blank line"


@cython.final
cdef class Gaps(Column):
    cdef Column inner

    def __init__(self, Column inner not None):
        self.inner = inner

    cdef object get(self, object item):
        token = self.inner.get(item)
        return None if token is None else gap_before(token)


@cython.final
cdef class _Matched:
    """One sentence's matches, and the state in which they were found. It must not keep the sentence alive."""

    cdef object sentence, text, last_edit
    cdef Py_ssize_t length
    cdef list matches
    # By the index of each token that is in one.
    cdef dict places

    cdef inline bint is_current(self, object sentence) except -1:
        return (self.text is getattr(sentence, "text", None) and self.last_edit is sentence._last_edit
                and self.length == len(sentence.tokens))


@cython.final
cdef class Matcher:
    """Matches each sentence's text once, in whatever order its tokens come."""

    cdef readonly dict patterns
    cdef object kept
    cdef _Matched last

    def __init__(self, dict patterns not None):
        self.patterns, self.kept = patterns, weakref.WeakKeyDictionary()

    cdef _Matched matched(self, object sentence):
        cdef _Matched found = self.last
        if found is None or found.sentence() is not sentence:
            found = self.kept.get(sentence)
        if found is None or not found.is_current(sentence):
            found = _Matched()
            found.sentence, found.text, found.last_edit = weakref.ref(sentence), getattr(sentence, "text", None), sentence._last_edit
            found.length, found.matches, found.places = len(sentence.tokens), patterns.matches_in(sentence, self.patterns), {}
            for first, stop, name, _ in found.matches:
                found.places.update(dict.fromkeys(range(first + 1, stop), f"{name} continues"))
                found.places[first] = f"{name} begins"
            self.kept[sentence] = found
        self.last = found
        return found

    def matches(self, sentence):
        return self.matched(sentence).matches

    cpdef object place_of(self, object token):
        """Such as "phone begins", or None."""
        return self.matched(sentence_of("Matches", token)).places.get(get_attribute(token, "index", &index_slot))


@cython.final
cdef class Places(Column):
    cdef Column inner
    cdef Matcher matcher

    def __init__(self, Column inner not None, Matcher matcher not None):
        self.inner, self.matcher = inner, matcher

    cdef object get(self, object item):
        token = self.inner.get(item)
        return None if token is None else self.matcher.place_of(token)


@functools.lru_cache(maxsize=32)
def _shared(tuple items):
    return Matcher(patterns.compiled("", dict(items), FeatureError))


def matcher_for(str user, given, error=FeatureError):
    """Equal mappings share one, so that a feature and a rule do not each match the text."""
    try:
        return _shared(tuple(given.items()))
    except (AttributeError, TypeError, FeatureError):
        pass
    # This raises the error in its user's name.
    return Matcher(patterns.compiled(user, given, error))
