from cpython.sequence cimport PySequence_Fast_ITEMS
from libc.string cimport memcmp


cdef inline bint is_untouched(object sentence) except -1:
    """Whether a Sentence has just the tokens that it was made with, and none of them has been edited."""
    tokens, made = sentence.tokens, sentence._as_made
    if sentence._last_edit is not None or type(tokens) is not list or type(made) is not tuple or len(tokens) != len(made):
        return False
    return not made or memcmp(PySequence_Fast_ITEMS(tokens), PySequence_Fast_ITEMS(made), len(made) * sizeof(void*)) == 0
