"""The rules of `@Patterns`.

They are stated once a head's body has run, when all its patterns and variables are known.
"""

from __future__ import annotations

import itertools
import math
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from lbj._classifiers.scoring import Scorer
from lbj._errors import ConstraintError
from lbj._inference.grounder import Grounder
from lbj._inference.lookups import PLACEHOLDER
from lbj._inference.tag_schemes import EDGE, Scheme, Tags, scheme_of
from lbj._inference.variables import Variable
from lbj._plans.patterns import Match, longest_of
from lbj._plans.raw_text import sentence_of
from lbj._statements import Statement

MODULE = "lbj.text"
IS_SPAN = Statement("Patterns", MODULE, 0, "each match is a span of its pattern's name", ("t", "name"))
ONLY_IN_MATCHES = Statement("Patterns", MODULE, 0, "a tag that training never met is only for matches", ("t",))


def state_patterns(grounder: Grounder) -> None:
    # While tokens wait for a batch they have no labels, and the head will be grounded again.
    if any(each.label_set is PLACEHOLDER[0] for each in grounder.variables):
        return
    possible, covered = _Possible(grounder), set[tuple[Scorer, object]]()
    for (scorer, _), (tokens, matches) in _by_sentence(grounder).items():
        if not matches:
            continue
        variables = [grounder.term(scorer.public, each) for each in tokens]
        tags = tuple(dict.fromkeys(itertools.chain(*dict.fromkeys(each.labels for each in variables))))
        scheme = scheme_of(scorer.name, tags, grounder.objective.is_iob1(scorer))
        new = grounder.objective.new_tags.get(scorer, frozenset())
        for match in _feasible(scheme, [*map(possible.of, variables)], new, matches):
            _state(grounder, scheme, variables, match)
            covered.update((scorer, each) for each in tokens[match.first : match.stop])
    for scorer, new in grounder.objective.new_tags.items():
        for key, variable in grounder.tables.get(scorer, {}).items():
            if (scorer, key) not in covered:
                grounder.require(ONLY_IN_MATCHES, grounder.not_(_among(grounder, variable, new)), variable.item)


def _by_sentence(grounder: Grounder) -> dict[tuple[Scorer, object], tuple[list[Any], list[Match]]]:
    """The tokens that the statements name in each sentence, and the matches among them, by their places there."""
    tokens: defaultdict[tuple[Scorer, Any], dict[int, Any]] = defaultdict(dict)
    matches: defaultdict[tuple[Scorer, Any], list[Match]] = defaultdict(list)
    for scorer, matcher, given in grounder.patterns:
        by_sentence: defaultdict[Any, dict[int, Any]] = defaultdict(dict)
        for token in given:
            by_sentence[sentence_of("Patterns", token, ConstraintError)][token.index] = token
        for sentence, own in by_sentence.items():
            tokens[scorer, sentence].update(own)
            found = matcher.matches(sentence)
            matches[scorer, sentence] += [each for each in found if own.keys() >= {*range(each.first, each.stop)}]
    result = {}
    for key, own in tokens.items():
        places = {index: place for place, index in enumerate(sorted(own))}
        kept = longest_of(matches[key])
        moved = [each._replace(first=places[each.first], stop=places[each.stop - 1] + 1) for each in kept]
        result[key] = [own[index] for index in places], moved
    return result


class _Possible:
    """The tags that `allowed`, and the scores, leave to each variable."""

    def __init__(self, grounder: Grounder) -> None:
        formulas = grounder.formulas
        self._marks = (np.frombuffer(formulas.pieces()[3]) > -math.inf).tobytes()
        self._offsets = [0, *itertools.accumulate(formulas.sizes())]
        self._known: dict[tuple[int, bytes], Tags] = {}

    def of(self, variable: Variable) -> Tags:
        marks = self._marks[self._offsets[variable.first_choice] : self._offsets[variable.first_choice + 1]]
        if (key := (id(variable.labels), marks)) not in self._known:
            self._known[key] = frozenset(itertools.compress(variable.labels, marks))
        return self._known[key]


def _feasible(scheme: Scheme, possible: list[Tags], new: Tags, matches: list[Match]) -> Iterator[Match]:
    """The matches that leave well-formed tags for the whole sentence, given the earlier ones that were kept.

    Where no tags are well formed even without the matches, the inference cannot be asking for that, and any will do.
    """
    without_new = {each: each - new for each in {*possible}}
    usual = [*map(without_new.__getitem__, possible), EDGE]
    # For each place, the tags from which the end can be reached.
    ahead = list(usual)
    for at in reversed(range(len(possible))):
        ahead[at] = scheme.before(ahead[at + 1], usual[at]) or usual[at]
    # The tags that can be reached at the place before `done`, and whether a match ends there.
    reached, done, is_cut = EDGE, 0, False
    for match in matches:
        for at in range(done, match.first):
            reached, is_cut = scheme.after(reached, usual[at], is_cut) or usual[at], False
        inside, done = reached, match.first
        for at, tags in enumerate(scheme.spelling(match.name, match.stop - match.first), match.first):
            inside = scheme.after(inside, tags & possible[at], at == match.first)
        if scheme.after(inside, ahead[match.stop], True):
            reached, done, is_cut = inside, match.stop, True
            yield match


def _state(grounder: Grounder, scheme: Scheme, variables: list[Variable], match: Match) -> None:
    first, stop, name, _ = match
    formulas = [
        (variable, _among(grounder, variable, tags))
        for variable, tags in zip(variables[first:stop], scheme.spelling(name, stop - first), strict=True)
    ]
    going_on = scheme.going_on(name)
    if stop < len(variables):
        formulas.append((variables[stop], grounder.not_(_among(grounder, variables[stop], going_on))))
    if first and scheme.is_iob1:
        is_apart = grounder.not_(_among(grounder, variables[first - 1], scheme.of_kind(name)))
        formulas.append((variables[first], grounder.rule(_among(grounder, variables[first], going_on), is_apart)))
    for variable, formula in formulas:
        grounder.require(IS_SPAN, formula, variable.item, name)


def _among(grounder: Grounder, variable: Variable, tags: Tags) -> Any:
    return grounder.equal(variable, [each for each in variable.labels if each in tags])
