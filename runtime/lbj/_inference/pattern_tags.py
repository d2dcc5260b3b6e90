"""The objective of an inference that invokes `@Patterns`, whose classifier gains the tags that training never met."""

from __future__ import annotations

import math
from collections import defaultdict

from lbj._classifiers.scoring import Scorer
from lbj._errors import ConstraintError
from lbj._features.labels import Labels
from lbj._inference.objective import Objective
from lbj._inference.tag_schemes import Tags, scheme_of
from lbj._inference.variables import ScoreSource
from lbj._learners.base import Row
from lbj._packages.declaration import core_of
from lbj._plans.raw_text import matcher_for


class WithPatternTags(Objective):
    """A new tag has the token's lowest score, so that it is never the best alone. Rules keep it to the matches."""

    obeys_patterns = True

    def __init__(self, plain: Objective, names: dict[Scorer, set[str]]) -> None:
        super().__init__(plain.owner, plain.model, plain.normalizers)
        self._plain, self._labels, new_tags = plain, dict[Scorer, Labels](), dict[Scorer, Tags]()
        self.new_tags = new_tags
        for classifier, own in names.items():
            if classifier.declared is None and not classifier.is_multi and (known := plain.usual_labels(classifier)):
                tags = scheme_of(classifier.name, known.values, plain.is_iob1(classifier)).missing(own)
                if tags:
                    self._labels[classifier], new_tags[classifier] = known.extended(tags), frozenset(tags)

    @property
    def plain(self) -> Objective:
        return self._plain

    def labels(self, classifier: Scorer) -> Labels | None:
        return self._labels.get(classifier) or super().labels(classifier)

    def source(self, classifier: Scorer) -> ScoreSource | None:
        source = self.sources[classifier] = None if classifier in self._labels else self._plain.source(classifier)
        return source

    def row(self, classifier: Scorer, item: object, raw: Row | None = None) -> Row:
        own, scores = self._plain.row(classifier, item, raw)
        if (labels := self._labels.get(classifier)) is None:
            return own, scores
        if (lowest := min(scores)) == -math.inf:
            lowest = min(each for each in scores if each > -math.inf)
        added = [lowest] * len(labels)
        added = classifier.finished((labels, added), item, None)[1] if classifier.allowed else added
        return labels, [*scores, *added[len(own) :]]


def obeying_patterns(objective: Objective) -> Objective:
    """Make an objective obey `@Patterns`, as it must to give answers. It gains any tags that they need."""
    objective.obeys_patterns = True
    names: defaultdict[Scorer, set[str]] = defaultdict(set)
    for rules in objective.owner.reached(through_models=True):
        for classifier, patterns in rules.patterns():
            names[core_of(classifier)].update(matcher_for("Patterns", patterns, ConstraintError).patterns)
    return WithPatternTags(objective, names) if names else objective
