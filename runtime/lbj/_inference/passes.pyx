"""One pass over a batch of chains, from scores to labels, marginals and spans. It needs no interpreter lock."""

from array import array

import numpy as np

cimport cython
from cpython.mem cimport PyMem_Free, PyMem_Malloc
from libc.math cimport INFINITY, isnan
from libc.stdint cimport int32_t
from libc.string cimport memcpy

from lbj._classifiers.span_objects cimport Offsets
from lbj._inference.variables cimport Variable
from lbj._kernels.chains cimport (
    Chain, Found, Links, Meaning, best_of, find_spans, space_for, span_probability, sum_over, write_marginals,
)
from lbj._kernels.pages cimport HUGE_PAGE, aligned_to_pages, prefer_huge_pages, room_to_align
from lbj._kernels.threads cimport Job
from lbj._learners.linear.batches cimport Scores
from lbj._memory cimport allocate

from lbj._metrics.tags import meaning_of


@cython.final
cdef class Tags:
    """A classifier's labels. If they all are tags that mark spans, it has the `kinds` of those."""

    cdef readonly object scorer, labels
    cdef readonly tuple kinds
    cdef object public
    cdef tuple values
    # To copy a dict is faster than to fill one.
    cdef dict blank
    cdef Meaning* meanings

    def __cinit__(self, scorer, labels):
        self.scorer, self.public, self.labels, self.values = scorer, scorer.public, labels, labels.values
        self.blank, self.meanings = dict.fromkeys(labels.values), <Meaning*> allocate(len(labels), sizeof(Meaning))
        meanings, firsts = [meaning_of(each) for each in labels.values], {}
        if None not in meanings:
            self.kinds = tuple(dict.fromkeys([each.kind for each in meanings if each.kind is not None]))
            for at, (kind, begins, ends) in enumerate(meanings):
                self.meanings[at] = Meaning(-1 if kind is None else self.kinds.index(kind), begins, ends, at)
                if (first := firsts.setdefault(kind, at)) != at:
                    self.meanings[at].next, self.meanings[first].next = self.meanings[first].next, at

    def __dealloc__(self):
        PyMem_Free(self.meanings)


@cython.final
cdef class Arena:
    """Huge pages for the arrays that one call's results keep. Faults on small pages would take a third of the call's time."""

    cdef object spare
    cdef Py_ssize_t taken

    cdef object rows(self, Py_ssize_t count, Py_ssize_t width):
        cdef Py_ssize_t first, size = count * width
        cdef double[::1] block
        self.taken += 8 * size
        if self.taken < HUGE_PAGE // 4 or 8 * size > HUGE_PAGE // 2:
            return np.empty((count, width))
        if self.spare is None or len(self.spare) < size:
            block = self.spare = np.empty(room_to_align(HUGE_PAGE) // 8)
            first = <double*> aligned_to_pages(&block[0], HUGE_PAGE) - &block[0]
            self.spare = self.spare[first:first + HUGE_PAGE // 8]
        found, self.spare = self.spare[:size], self.spare[size:]
        return found.reshape(count, width)


cdef struct Line:
    const Links* links
    Py_ssize_t start, length, span_count
    double total, log_sum


@cython.final
cdef class Pass(Job):
    cdef Tags tags
    cdef Scores scores
    cdef list chains, tokens
    cdef Line* lines
    cdef Py_ssize_t count
    # For each token. A head's spans start at its first token's place.
    cdef int32_t* values
    cdef Found* found
    cdef double* marginals
    cdef object matrix
    # If the results are to be kept, the scores without their padding.
    cdef object kept
    cdef double* kept_scores
    cdef void* scratch
    cdef bint skips_viterbi

    def __cinit__(self, Tags tags not None, Scores scores not None, list chains not None, list tokens not None,
                  bint marginals=False, bint spans=False, answer=None, bint labels=True, Arena arena=None):
        """For each head it takes a chain and a tuple of tokens, whose scores are end to end.

        It seeks no `labels` if they are not wanted, or if it is given the `answer`. Given an `arena`, the results keep the scores.
        """
        cdef Py_ssize_t at, start = 0, longest = 0
        cdef double[:, ::1] rows
        self.tags, self.scores, self.chains, self.tokens, self.count = tags, scores, chains, tokens, len(chains)
        self.lines, self.is_long = <Line*> allocate(self.count, sizeof(Line)), scores.is_long
        for at in range(self.count):
            self.lines[at] = Line(&(<Chain?> chains[at]).links, start, len(tokens[at]), 0, 0, 0)
            start, longest = start + self.lines[at].length, max(longest, self.lines[at].length)
            if self.lines[at].links.labels != scores.labels or not self.lines[at].length:
                raise ValueError("these scores are for other chains")
        if start != scores.count or len(tags.values) != scores.labels or (spans and tags.kinds is None):
            raise ValueError("these scores are for other chains")
        self.values, self.skips_viterbi = <int32_t*> allocate(start, sizeof(int32_t)), answer is not None
        for at in range(start if self.skips_viterbi else 0):
            self.values[at] = answer[at]
        self.skips_viterbi |= not labels
        if marginals and start:
            rows = self.matrix = (<Arena> (arena or Arena())).rows(start, scores.labels)
            self.marginals = &rows[0, 0]
        if arena is not None and start:
            rows = self.kept = arena.rows(start, scores.labels)
            self.kept_scores = &rows[0, 0]
        if spans:
            self.found = <Found*> allocate(start, sizeof(Found))
        cdef size_t size = 8 * (space_for(longest, scores.width) if marginals or spans else longest * scores.width) + 64
        self.scratch = PyMem_Malloc(size)
        if self.scratch == NULL:
            raise MemoryError()
        prefer_huge_pages(self.scratch, size)

    def __dealloc__(self):
        PyMem_Free(self.lines)
        PyMem_Free(self.values)
        PyMem_Free(self.found)
        PyMem_Free(self.scratch)

    cdef int prepare(self) except -1:
        return self.scores.prepare()

    cdef void work(self) noexcept nogil:
        cdef Py_ssize_t at, i
        cdef Line* line
        cdef Found* span
        cdef const double* scores
        cdef int32_t* values
        cdef double* space = <double*> ((<size_t> self.scratch + 63) // 64 * 64)
        self.scores.work()
        for at in range(self.scores.count if self.kept_scores != NULL else 0):
            memcpy(self.kept_scores + at * self.scores.labels, self.scores.scores + at * self.scores.width, 8 * self.scores.labels)
        for at in range(self.count):
            line = self.lines + at
            scores, values = self.scores.scores + line.start * self.scores.width, self.values + line.start
            if not self.skips_viterbi:
                line.total = best_of(line.links, scores, line.length, space, values)
            if not line.total > -INFINITY:
                continue
            if self.found != NULL:
                line.span_count = find_spans(self.tags.meanings, values, line.length, self.found + line.start)
            if self.marginals == NULL and not line.span_count:
                continue
            line.log_sum = sum_over(line.links, scores, line.length, space)
            if isnan(line.log_sum):
                continue
            if self.marginals != NULL:
                write_marginals(line.links, line.length, space, self.marginals + line.start * self.scores.labels)
            for i in range(line.span_count):
                span = self.found + line.start + i
                span.confidence = span_probability(
                    line.links, self.tags.meanings, line.length, space, span.first, span.stop, values[span.first])

    def results(self):
        """Once it has run. None stands for a head that has no answer, or whose numbers are too far apart for doubles."""
        cdef Py_ssize_t at
        cdef Decoded each
        cdef list found = [None] * self.count
        self.scores.check()
        for at in range(self.count):
            if self.lines[at].total > -INFINITY and not isnan(self.lines[at].log_sum):
                each = found[at] = Decoded.__new__(Decoded)
                each.job, each.line, each.tags = self, self.lines[at], self.tags
                each.tokens, each.chain = self.tokens[at], self.chains[at]
        # One solution should not keep its neighbours' tokens.
        PyMem_Free(self.scratch)
        self.scratch, self.tokens, self.scores, self.count = NULL, None, None, 0
        return found


@cython.final
cdef class Decoded:
    """What a pass found for one head."""

    cdef Pass job
    cdef Line line
    cdef dict places
    cdef readonly Tags tags
    cdef readonly tuple tokens
    cdef readonly Chain chain
    # The fingerprint of the rules that were grounded for this head alone, if there are any.
    cdef public object checked

    @property
    def objective(self):
        return self.line.total

    @property
    def log_partition(self):
        return self.line.log_sum

    def scores(self):
        return self.job.kept[self.line.start:self.line.start + self.line.length].copy()

    def marginals(self):
        return self.job.matrix[self.line.start:self.line.start + self.line.length]

    def assignment(self):
        return array("i", (<char*> (self.job.values + self.line.start))[:4 * self.line.length])

    cdef inline object label_at(self, Py_ssize_t place):
        return self.tags.values[self.job.values[self.line.start + place]]

    def labels(self):
        cdef Py_ssize_t at
        return [self.label_at(at) for at in range(self.line.length)]

    def items(self):
        cdef Py_ssize_t at
        return [((self.tags.public, self.tokens[at]), self.label_at(at)) for at in range(self.line.length)]

    def spans(self):
        """Each one's first place, the place after its last, its kind and its probability."""
        cdef Found span
        cdef const int32_t* values = self.job.values + self.line.start
        return [(span.first, span.stop, self.tags.kinds[self.tags.meanings[values[span.first]].kind], span.confidence)
                for span in self.job.found[self.line.start:self.line.start + self.line.span_count]]

    def span_objects(self, sentence):
        if not self.line.span_count:
            return []
        cdef Found span
        cdef const int32_t* values = self.job.values + self.line.start
        cdef Offsets offsets = Offsets(sentence, self.tokens)
        return [offsets.span(self.tags.kinds[self.tags.meanings[values[span.first]].kind], span.first, span.stop, span.confidence)
                for span in self.job.found[self.line.start:self.line.start + self.line.span_count]]

    cpdef Py_ssize_t place_of(self, object scorer, object item) except -2:
        """-1 unless this is one of its variables."""
        cdef Py_ssize_t at
        if scorer is not self.tags.scorer:
            return -1
        if self.line.length <= 64:
            for at in range(self.line.length):
                if self.tokens[at] is item:
                    return at
            return -1
        if self.places is None:
            self.places = {id(token): at for at, token in enumerate(self.tokens)}
        return self.places.get(id(item), -1)

    def label_of(self, scorer, item):
        """None unless this is one of its variables."""
        cdef Py_ssize_t place = self.place_of(scorer, item)
        return None if place < 0 else self.label_at(place)

    def values_for(self, list variables not None):
        """The assignment of other variables of the same tokens. None if any is not one of its own."""
        cdef Variable variable
        cdef list places = [self.place_of(variable.scorer, variable.item) for variable in variables]
        return None if -1 in places else array("i", [self.job.values[self.line.start + <Py_ssize_t> at] for at in places])

    def chances(self, given, /):
        """For a variable, or for a pair of its classifier and a token. For anything else, None."""
        cdef Py_ssize_t i, place = -1
        if type(given) is Variable:
            place = self.place_of((<Variable> given).scorer, (<Variable> given).item)
        elif type(given) is tuple and len(<tuple> given) == 2 and (<tuple> given)[0] is self.tags.public:
            place = self.place_of(self.tags.scorer, (<tuple> given)[1])
        if place < 0 or self.job.marginals == NULL:
            return None
        cdef const double* row = self.job.marginals + (self.line.start + place) * len(self.tags.values)
        cdef dict found = self.tags.blank.copy()
        for i, label in enumerate(self.tags.values):
            found[label] = row[i]
        return found
