"""Labels that a rule names and its classifier lacks. Such a comparison is false, which may not be what was meant."""

from __future__ import annotations

import warnings
from collections.abc import Collection

from lbj._classifiers.scored import ScoredCore
from lbj._classifiers.scoring import Scorer
from lbj._errors import did_you_mean
from lbj._inference.grounder import Grounder
from lbj._packages import modes

# A rule such as `Tag(t) :: t.form` could otherwise warn of every word.
_MOST_TOLD = 10


def tell_of_unknown_labels(grounder: Grounder) -> None:
    """Warn an application once of each unknown label. Builds and tests report them in their own way."""
    if modes.current.mode is not modes.APPLICATION:
        return
    owner = grounder.objective.owner
    for classifier, label in grounder.unknown_labels:
        # Each object of such a classifier has labels of its own, and the others are impossible on purpose.
        if isinstance(classifier, ScoredCore) and classifier.declared is None:
            continue
        told = owner.told_labels.setdefault(classifier.name, set())
        if label not in told and len(told) < _MOST_TOLD:
            told.add(label)
            message = f"{_lacks(grounder, classifier, label)} In the rules of {owner.name}, no answer has that label."
            warnings.warn_explicit(message, UserWarning, owner.package.spec, 0)


def unknown_labels_in(grounder: Grounder, rules: Collection[int]) -> list[str]:
    """A sentence for each unknown label that one of these rules names."""
    wanted = {*rules}
    found = [key for key, own in grounder.unknown_labels.items() if not wanted.isdisjoint(own)]
    return [_lacks(grounder, *key) for key in found[:_MOST_TOLD]]


def _lacks(grounder: Grounder, classifier: Scorer, label: str) -> str:
    known = {text for each in grounder.tables[classifier].values() for text in each.label_set.by_text}
    is_learned = classifier.declared is None and not isinstance(classifier, ScoredCore)
    reason = ", since training never met it" * is_learned
    return f"{classifier.name} has no label {label!r}{reason}.{did_you_mean(label, sorted(known))}"
