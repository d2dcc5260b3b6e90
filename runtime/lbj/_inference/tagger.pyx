"""Running whole batches of heads through compiled chains. A head that they cannot settle is left to the general way.

Call it inside a call into lbjc. What it does for each head is compiled, since a sentence takes only microseconds.
"""

import itertools
from collections import deque
from collections.abc import Sequence

import numpy as np

cimport cython
from libc.math cimport INFINITY

from lbj._inference.blanks cimport tokens_of
from lbj._learners.linear.batches cimport Scores
from lbj._packages.calls cimport this_call
from lbj.data._untouched cimport is_untouched

from lbj._blame import blame, culprit_of
from lbj._inference.blanks import NotShaped
from lbj._inference.chains import Chains, are_met
from lbj._inference.grounding import Grounding
from lbj._inference.passes import Arena, Pass, Tags
from lbj._inference.pattern_chains import PatternChains
from lbj._inference.compiled_rules import MOST_RULES, compiled_rules_of
from lbj._kernels.threads import each_run
from lbj._learners.linear.batches import objects_in_a_job
from lbj._limits import VARIABLES
from lbj._logic.fingerprints import fingerprint
from lbj._packages import modes
from lbj._packages.ahead import refusing_reuse
from lbj._packages.calls import supplied
from lbj.data._sentences import Sentence

cdef object current = modes.current
cdef object SentenceClass = Sentence


@cython.final
cdef class Wanted:
    """What a caller wants for each head. The best labels are found too, unless it wants only marginals."""

    cdef bint solution, marginals, spans

    def __init__(self, *, solution=False, marginals=False, spans=False):
        self.solution, self.marginals, self.spans = solution, marginals, spans


@cython.final
cdef class _Widened(Scores):
    """A linear model's scores, and after them those of the patterns' new tags, as `WithPatternTags.row` gives them."""

    cdef Scores inner

    def __init__(self, Scores inner not None, Py_ssize_t labels):
        self.inner = inner
        self.make_room(inner.count, labels)

    cdef int prepare(self) except -1:
        return self.inner.prepare()

    cdef void work(self) noexcept nogil:
        cdef Py_ssize_t at, j
        cdef double lowest
        cdef double* row
        self.inner.work()
        for at in range(self.count):
            row, lowest = self.scores + at * self.width, INFINITY
            for j in range(self.inner.labels):
                row[j] = self.inner.scores[at * self.inner.width + j]
                lowest = min(lowest, row[j])
            for j in range(self.inner.labels, self.width):
                row[j] = lowest if j < self.labels else -INFINITY

    cpdef check(self):
        self.inner.check()


@cython.final
cdef class _Batch:
    # The position of its first head, which is -1 for a head on its own; and its size in tokens.
    cdef Py_ssize_t first, size
    cdef list heads
    # For the heads that are in the pass: each one's index, its rules, its chain and its tokens. Then all the tokens.
    cdef list indexes, rules, chains, tokens, flat
    cdef bint has_leftover

    def __cinit__(self, Py_ssize_t first):
        self.first, self.heads, self.indexes, self.rules, self.chains, self.tokens, self.flat = first, [], [], [], [], [], []


@cython.final
cdef class Tagger:
    """For an inference that has one classifier. It lasts as long as the compiled rules do."""

    cdef readonly object tags, grounding
    cdef object compiled_rules, objective, chains, source, rest, batch_size, patterns
    cdef dict by_length
    cdef bint comes_first, may_check, has_new_tags
    cdef Py_ssize_t size, longest

    def __init__(self, grounding, compiled_rules, tags, bint insists_on_chains):
        objective, shaped = compiled_rules.objective, compiled_rules.objective.owner.shaped
        self.tags, self.grounding, self.compiled_rules, self.objective = tags, grounding, compiled_rules, objective
        self.chains, self.source, self.comes_first = Chains(compiled_rules, shaped.reach), objective.plain.source(tags.scorer), shaped.comes_first
        self.patterns, self.has_new_tags = PatternChains(objective, tags.scorer, tags.labels), tags.scorer in objective.new_tags
        self.rest = shaped.rest and Grounding(shaped.rest, objective, in_full=MOST_RULES, is_blank=True)
        # A head whose other rules fail is scored again, which only a linear model does cheaply.
        self.may_check, self.by_length = self.source is not None and not insists_on_chains, self.chains.by_length
        self.size, self.batch_size = objects_in_a_job(len(tags.labels)), objective.batch_size(tags.scorer)
        self.longest = VARIABLES.read()

    cdef inline bint checks(self, Wanted wanted):
        """Whether rules outside the chain may just be checked against its answer. Probabilities need them in the chain."""
        return self.may_check and not (wanted.marginals or wanted.spans)

    cdef bint serves(self, Wanted wanted) except -1:
        if wanted.spans and self.tags.kinds is None:
            return False
        return self.rest is None or (self.may_check and (self.comes_first or not wanted.solution))

    cdef add(self, _Batch batch, object head, Wanted wanted):
        cdef tuple tokens = head._as_made if type(head) is SentenceClass and is_untouched(head) else tuple(tokens_of(head) or ())
        batch.heads.append(head)
        batch.size += 1
        if not tokens or len(tokens) > self.longest:
            return
        rules = self.by_length.get((type(head), len(tokens)), self)
        rules = self.chains.of_length(type(head), len(tokens), batch.first >= 0) if rules is self else rules
        if rules is None:
            return
        chain, leftover, is_plain, matchers = <tuple> rules
        if (matchers or self.has_new_tags) and (chain := self.patterns.chain_for(tokens, rules)) is None:
            return
        if (is_plain or not wanted.solution) and (leftover is None or self.checks(wanted)):
            batch.indexes.append(len(batch.heads) - 1)
            batch.rules.append(rules)
            batch.chains.append(chain)
            batch.tokens.append(tokens)
            batch.flat += tokens
            batch.size += len(tokens) - 1
            batch.has_leftover |= leftover is not None

    def one(self, head, Wanted wanted not None):
        cdef _Batch batch = _Batch(-1)
        self.add(batch, head, wanted)
        if not batch.indexes or (job := self.job(batch, wanted, Arena())) is None:
            return None
        job.run()
        return self.settled(batch, job.results(), wanted)[0]

    def batches(self, heads, Wanted wanted not None, threads, others=None):
        """Runs of heads, each with a list of their results.

        `others` takes the heads that are left and their positions, and gives theirs. Without it, those are None.
        """
        cdef _Batch batch
        cdef list found, left
        # An iterator may refill the head that it gave last, so each is finished before the next is asked for.
        size = self.size if isinstance(heads, Sequence) or self.batch_size else 0
        if self.batch_size:
            heads = refusing_reuse(heads, f"{self.objective.owner.name} scores its heads in batches")
        waiting = deque()
        for job in each_run(self._jobs(supplied(heads), wanted, size, waiting), threads if size else 1):
            batch = waiting.popleft()
            found = self.settled(batch, job.results(), wanted)
            if others is not None and (left := [index for index, each in enumerate(found) if each is None]):
                results = others([batch.heads[index] for index in left], [batch.first + index for index in left])
                for index, result in zip(left, results, strict=True):
                    found[index] = result
            yield batch.heads, found

    def _jobs(self, heads, Wanted wanted, Py_ssize_t size, waiting):
        cdef _Batch batch = _Batch(0)
        arena = Arena()
        for head in itertools.chain(heads, [self]):
            if head is not self:
                self.add(batch, head, wanted)
            if batch.heads and (head is self or batch.size >= size):
                waiting.append(batch)
                job = self.job(batch, wanted, arena) if batch.indexes else None
                yield job or Pass(self.tags, Scores.of(np.zeros((0, len(self.tags.labels)))), [], [])
                batch = _Batch(batch.first + len(batch.heads))

    cdef object job(self, _Batch batch, Wanted wanted, object arena):
        """None if the classifier turns out to have other labels."""
        cdef list failed = []
        this_call().note(self.objective.owner.instance)
        try:
            if current.rules is None and current.mode.predicting is None:
                scores = self.scores(batch.flat, failed)
            else:
                with modes.predicting():
                    scores = self.scores(batch.flat, failed)
        except Exception as error:
            if failed and culprit_of(error) is not None and batch.first >= 0:
                ends = itertools.accumulate(map(len, batch.tokens))
                index = [index for index, end in zip(batch.indexes, ends) if end > failed[0]][0]
                blame(error, self.objective.owner.name, batch.heads[index], batch.first + index)
            raise
        if scores is None:
            return None
        return Pass(self.tags, scores, batch.chains, batch.tokens, wanted.marginals, wanted.spans, None,
                    wanted.solution or not wanted.marginals, arena if wanted.solution else None)

    cdef object scores(self, list tokens, list failed):
        """`failed` is given the index of a token that raises an error."""
        if self.source is not None:
            scores = self.source.scores(tokens, failed.append)
            return _Widened(scores, len(self.tags.labels)) if self.has_new_tags and scores is not None else scores
        scorer, labels, size, rows = self.tags.scorer, self.tags.labels, self.batch_size or 1, []
        for start in range(0, len(tokens), size):
            chunk = tokens[start:start + size]
            try:
                rows += self.objective.rows(scorer, chunk) if self.batch_size else [self.objective.row(scorer, chunk[0])]
            except Exception as error:
                failed += [] if self.batch_size else [start]
                blame(error, scorer.name, chunk)
                raise
        if any([own is not labels for own, _ in rows]):
            return None
        return Scores.of(np.array([scores for _, scores in rows], np.float64).reshape(len(rows), len(labels)))

    cdef list settled(self, _Batch batch, list results, Wanted wanted):
        """For each head, its result if that meets the rules that are not in the chain."""
        if len(results) == len(batch.heads) and self.rest is None and not batch.has_leftover:
            return results
        cdef list found = [None] * len(batch.heads)
        for index, rules, decoded in zip(batch.indexes, batch.rules, results):
            if decoded is None or (rules.leftover is not None and not rules.leftover.hold(decoded.assignment())):
                continue
            position = None if batch.first < 0 else batch.first + index
            if self.rest is None or self.meets_rest(batch.heads[index], decoded, wanted, position):
                found[index] = decoded
        return found

    cdef bint meets_rest(self, object head, object decoded, Wanted wanted, object position) except -1:
        if (grounder := self.rest_of(head, position)) is None or len(grounder.factors) or grounder.patterns:
            return False
        # Statements about words leave most sentences with no rule at all, and so with the chain's own probabilities.
        if len(grounder.rules) and not self.checks(wanted):
            return False
        decoded.checked, values = fingerprint_of(grounder), decoded.values_for(grounder.variables)
        return values is not None and are_met(grounder.formulas, grounder.rules, values)

    cdef object rest_of(self, object head, object position):
        try:
            grounder = self.rest.one(head, position=position)
        except NotShaped:
            return None
        return grounder if len(grounder.rules) < MOST_RULES else None

    def has_same_rules(self, head, decoded):
        """Whether the head's rules are still as they were for this answer."""
        if not self.compiled_rules.is_current():
            return False
        rules = self.by_length.get((type(head), len(decoded.tokens)))
        if rules is not None and rules.matchers:
            now = self.patterns.chain_for(decoded.tokens, rules)
            if now is None or [*map(id, now.places)] != [*map(id, decoded.chain.places)]:
                return False
        return self.rest is None or ((grounder := self.rest_of(head, None)) is not None and fingerprint_of(grounder) == decoded.checked)


cdef object fingerprint_of(object grounder):
    return fingerprint(grounder.formulas, grounder.rules, grounder.factors, grounder.clauses)


def tagger_for(grounding, Wanted wanted not None, bint insists_on_chains):
    if (compiled_rules := compiled_rules_of(objective := grounding.objective)) is None:
        return None
    if compiled_rules.tagger is None:
        scorers = objective.owner.classifiers
        labels = objective.usual_labels(scorers[0]) if len(scorers) == 1 and not scorers[0].is_multi else None
        compiled_rules.tagger = Tagger(grounding, compiled_rules, Tags(scorers[0], labels), insists_on_chains) if labels else False
    return compiled_rules.tagger if compiled_rules.tagger is not False and (<Tagger?> compiled_rules.tagger).serves(wanted) else None
