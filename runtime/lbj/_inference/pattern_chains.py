"""`@Patterns` on a compiled chain: the places of a head's matches get tables that allow only their tags."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lbj._classifiers.scoring import Scorer
from lbj._features.labels import Labels
from lbj._inference.chains import ChainRules, Tables
from lbj._inference.objective import Objective
from lbj._inference.tag_schemes import Scheme, Tags, scheme_of
from lbj._kernels.chains import Chain
from lbj._locks import cached_property
from lbj._plans.patterns import Match, longest_of
from lbj.data._sentences import Sentence

_Place = tuple[NDArray[np.float64], NDArray[np.float64]]


class PatternChains:
    """Adds matches to chains. If such a chain has no answer, general grounding decides which matches to drop."""

    def __init__(self, objective: Objective, scorer: Scorer, labels: Labels) -> None:
        self._objective, self._scorer, self._tags = objective, scorer, labels.values
        self._usual: Tags = frozenset(labels.values) - objective.new_tags.get(scorer, frozenset())
        self._tables = Tables(objective.sharpness)
        # These are by the identities of arrays and of chains, which the tagger keeps alive.
        self._places: dict[tuple[int, int, Tags, str | None], _Place] = {}
        self._without_matches: dict[int, Chain] = {}

    @cached_property
    def _scheme(self) -> Scheme:
        return scheme_of(self._scorer.name, self._tags, self._objective.is_iob1(self._scorer))

    def chain_for(self, tokens: tuple[Any, ...], rules: ChainRules) -> Chain | None:
        """The chain that obeys the matches. None if there are patterns and the tokens are not a whole sentence."""
        matches: list[Match] = []
        if rules.matchers:
            sentence = getattr(tokens[0], "sentence", None)
            if not isinstance(sentence, Sentence) or tuple(sentence.tokens) != tokens:
                return None
            found = [each.matches(sentence) for each in rules.matchers]
            matches = found[0] if len(found) == 1 else longest_of(each for own in found for each in own)
        if (chain := self._without_matches.get(id(rules.chain))) is None:
            usual = [self._place(each, self._usual) for each in rules.chain.places]
            chain = self._without_matches[id(rules.chain)] = self._tables.chain(usual, rules.chain.repeated)
        return self._with(matches, rules.chain, chain, len(tokens)) if matches else chain

    def _with(self, matches: list[Match], plain: Chain, usual: Chain, length: int) -> Chain:
        scheme, own, places = self._scheme, plain.stretched(length), usual.stretched(length)
        last_stop, going_on = -1, frozenset[Any]()
        for first, stop, name, _ in matches:
            spelling = scheme.spelling(name, stop - first)
            spelling[0] -= going_on if first == last_stop else frozenset()
            for at, tags in enumerate(spelling, first):
                places[at] = self._place(own[at], tags, name if at == first and scheme.is_iob1 else None)
            last_stop, going_on = stop, scheme.going_on(name)
            if stop < length:
                places[stop] = self._place(own[stop], self._usual - going_on)
        return self._tables.chain(places)

    def _place(self, place: _Place, tags: Tags, begun: str | None = None) -> _Place:
        """With only these tags. In IOB1, a span of the kind `begun` must also not go on from the place before."""
        scores, table = place
        if (found := self._places.get(key := (id(scores), id(table), tags, begun))) is None:
            if begun is not None:
                before, after = self._marks(self._scheme.of_kind(begun)), self._marks(self._scheme.going_on(begun))
                table = np.where(np.logical_and.outer(before, after), -math.inf, table)
            found = self._places[key] = np.where(self._marks(tags), scores, -math.inf), table
        return found

    def _marks(self, tags: Tags) -> list[bool]:
        return [each in tags for each in self._tags]
