"""Kept results. Each is what a fresh call would give, since it lasts only while its object is known to be the same.

    A value that cannot change, such as a string     until a model changes
    A sentence of lbj.data, its tokens and spans     until that sentence is edited, too
    Any other object                                 until the outermost call ends

A result that read an uncached `scores` classifier also ends with the call, unless its reads are checked again.
"""

cimport cython
from cpython.contextvars cimport get_value

from lbj._packages.calls cimport Call, this_call
from lbj._packages.contents cimport Contents, is_scalar, parts_of
from lbj.data._span cimport Span

from lbj._packages.memo import MISSING, ByIdentity, Memo
from lbj.data._sentences import Sentence, Token, attachments_of
from lbj.data._word_rules import CHOSEN

cdef enum:
    # Tuples within tuples, past which an object goes by its identity.
    DEEPEST = 6

cdef object missing = MISSING
cdef object chosen_rule = CHOSEN
cdef object TokenClass = Token
cdef object SentenceClass = Sentence
cdef object identity_equals = object.__eq__
# The home of the values that cannot change.
cdef object EVERYWHERE = object()


cdef object sentence_holding(Span span):
    """A span cannot change, but for its tokens. None unless they are all of one sentence, and its label is text."""
    cdef Py_ssize_t at
    if type(span.label) is not str or not isinstance(sentence := span.sentence, SentenceClass):
        return None
    for at in range(span.begin, span.stop):
        if not isinstance(token := span.all_tokens[at], TokenClass) or token.sentence is not sentence:
            return None
    return sentence


cpdef object exact_key(object item, int depth=0):
    """Equal keys are for objects that nothing could tell apart. So 1, 1.0 and True have three."""
    if type(item) is str or type(item) is int or isinstance(item, TokenClass):
        return item
    if type(item) is Span and sentence_holding(item) is not None:
        return item
    if is_scalar(item):
        return type(item), repr(item)
    if depth < DEEPEST and (parts := parts_of(item)) is not None:
        keys = [exact_key(part, depth + 1) for part in parts]
        return type(item), frozenset(keys) if type(item) is frozenset else tuple(keys)
    return item if type(item).__eq__ is identity_equals and type(item).__hash__ is not None else ByIdentity(item)


cpdef object home_of(object item, int depth=0):
    """The sentence whose edits are the only way to change it; or EVERYWHERE, if there is no way; or else None."""
    if isinstance(item, TokenClass):
        return item.sentence if isinstance(item.sentence, SentenceClass) else None
    if isinstance(item, SentenceClass):
        return item
    if type(item) is Span:
        return sentence_holding(item)
    if is_scalar(item):
        return EVERYWHERE
    if depth >= DEEPEST or (parts := parts_of(item)) is None:
        return None
    home = EVERYWHERE
    for part in parts:
        own = home_of(part, depth + 1)
        if own is None or not (own is home or own is EVERYWHERE or home is EVERYWHERE):
            return None
        home = home if own is EVERYWHERE else own
    return home


@cython.final
cdef class _SentenceResults:
    """What is kept for one sentence, as it was at one edit."""

    cdef object edit
    cdef Contents contents
    # None if the sentence holds an object whose changes would go unseen.
    cdef dict memos
    # The stamp of the last call that compared the contents, and the owners of the results that this call asked for.
    cdef object checked
    cdef set used

    def __init__(self, sentence):
        self.edit, self.contents = sentence._last_edit, Contents()
        self.memos = {} if self.contents.add(attachments_of(sentence), sentence) else None


@cython.final
cdef class _CheckedResult:
    """A result that holds in the call that has this stamp. In another, it holds if each of the `checks` passes."""

    cdef object value, stamp, checks


cdef _SentenceResults shelf_for(object sentence, object memos, Call call):
    key = sentence if type(sentence) is SentenceClass else ByIdentity(sentence)
    found = memos.sentences.younger.get(key) or memos.sentences.get(key, len(sentence.tokens) + 1)
    cdef _SentenceResults shelf = None if found is missing else found
    call.own_memos()
    if shelf is not None and shelf.edit is sentence._last_edit:
        if shelf.checked is call.stamp:
            return shelf
        if shelf.contents.is_unchanged():
            shelf.checked, shelf.used = call.stamp, set()
            return shelf
    shelf = _SentenceResults(sentence)
    shelf.checked, shelf.used = call.stamp, set()
    memos.sentences.put(key, shelf, len(sentence.tokens) + 1)
    return shelf


def write_result(instance, holder, str attribute, value):
    """Set an attribute for `cachedin`. In a sentence that is an edit, but not one that spoils the result's own sources."""
    home = home_of(holder)
    cdef _SentenceResults shelf = shelf_for(home, instance.memos(), this_call()) if isinstance(home, SentenceClass) else None
    setattr(holder, attribute, value)
    if shelf is not None and shelf.memos is not None and holder is not home and home_of(value) is EVERYWHERE:
        shelf.edit, shelf.memos = home._last_edit, {owner: shelf.memos[owner] for owner in shelf.used}


@cython.final
cdef class Results:
    """One kind of result, for each object, mode, word rule and version of an instance's models. Use it inside a call.

    Unless it `keeps_values`, the result for a value that cannot change ends with the call too.
    """

    cdef object instance, size
    cdef bint keeps_values

    def __init__(self, instance, size, bint keeps_values=True):
        self.instance, self.size, self.keeps_values = instance, size, keeps_values

    cpdef object memo_for(self, object item):
        """Take it before computing, so that a change in the meantime leaves the result where no one looks."""
        cdef Call call = this_call()
        cdef _SentenceResults shelf
        cdef dict by_owner = None
        call.note(self.instance)
        memos, rule = self.instance.memos(), get_value(chosen_rule)
        owner = self if rule is None else (self, rule)
        home = EVERYWHERE if type(item) is str else home_of(item)
        if home is EVERYWHERE:
            by_owner = memos.by_owner if self.keeps_values else None
        elif home is not None:
            shelf = shelf_for(home, memos, call)
            if (by_owner := shelf.memos) is not None:
                shelf.used.add(owner)
        if by_owner is None:
            by_owner, owner = call.own_memos(), (owner, memos.stamp)
        memo = by_owner.get(owner)
        return by_owner.setdefault(owner, Memo(self.size)) if memo is None else memo

    cpdef object recall(self, object memo, object key):
        """The result, or MISSING."""
        value = memo.younger.get(key, missing)
        if value is missing:
            value = memo.get(key)
        if type(value) is not _CheckedResult:
            return value
        cdef _CheckedResult kept = value
        cdef Call call = this_call()
        call.own_memos()
        if kept.stamp is call.stamp:
            call.unsteady_reads += 1
            return kept.value
        if kept.checks is None:
            return missing
        for check in kept.checks:
            if not check():
                return missing
        kept.stamp = call.stamp
        return kept.value

    cpdef keep(self, object memo, object key, object value, Py_ssize_t reads_before, list log=None):
        """`reads_before` is the call's `unsteady_reads` before the value was computed, and `log` what it has logged since."""
        cdef Call call = this_call()
        cdef _CheckedResult kept
        if call.unsteady_reads != reads_before:
            call.own_memos()
            kept = _CheckedResult()
            kept.value, kept.stamp, value = value, call.stamp, kept
            kept.checks = log if log is not None and len(log) == call.unsteady_reads - reads_before else None
        memo.put(key, value)

    def checked(self, item, compute):
        """The result of `compute(item)`. If that read outside scores, it is kept for as long as they read the same."""
        cdef Call call = this_call()
        with call:
            memo, key = self.memo_for(item), exact_key(item)
            if (value := self.recall(memo, key)) is missing:
                outer, before, call.log = call.log, call.unsteady_reads, []
                try:
                    value = compute(item)
                finally:
                    log, call.log = call.log, outer
                self.keep(memo, key, value, before, log)
            return value

    def each(self, items, compute):
        """A result for each object. `compute` takes a list of the distinct ones that have none, and gives theirs."""
        cdef Call call = this_call()
        cdef dict found = {}, wanted = {}
        cdef list keys = [exact_key(item) for item in items]
        with call:
            for key, item in zip(keys, items):
                if key not in found:
                    memo = self.memo_for(item)
                    found[key] = self.recall(memo, key)
                    if found[key] is missing:
                        wanted[key] = item, memo
            before = call.unsteady_reads
            for key, value in zip(wanted, compute([item for item, _ in wanted.values()]) if wanted else (), strict=True):
                self.keep(wanted[key][1], key, value, before)
                found[key] = value
        return [found[key] for key in keys]
