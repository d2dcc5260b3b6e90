"""Gold values for training that come from votes or from probabilities, and not straight from a labeler."""

from __future__ import annotations

import contextlib
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias, TypeVar

import numpy as np

from lbj._classifiers.learned import LearnedCore
from lbj._classifiers.scoring import Scorer
from lbj._features.labels import Labels
from lbj._inference.grounding import Grounding
from lbj._inference.heads import GroundHead
from lbj._inference.inference import InferenceCore
from lbj._inference.variables import ScoreSource
from lbj._labelling.beliefs import LEAST, Beliefs
from lbj._labelling.voting import voted
from lbj._learners.base import Row
from lbj._packages import modes
from lbj._packages.ahead import refusing_reuse
from lbj._packages.declaration import FOLD, core_of
from lbj._packages.memo import key_for
from lbj._solving.solvers import ILPInference
from lbj._statements import Infeasible
from lbj._training.objectives import Unlabelled, Untrained
from lbj._training.trainer import Voters

_Result = TypeVar("_Result")
# For each classifier, its objects by their keys.
Listed: TypeAlias = dict[Scorer, dict[Hashable, Any]]
# For each classifier, its objects' values by their keys.
Values: TypeAlias = dict[Scorer, dict[Hashable, Any]]


def voted_golds(core: LearnedCore, given: Iterable[Any]) -> tuple[list[Any], Callable[[Any], Any], Voters]:
    """The objects, with their marks between folds; the function that gives their gold values; and who voted."""
    items = list(refusing_reuse(given, f"{core.name} keeps its objects while it weighs their votes"))
    positions = [position for position, item in enumerate(items) if item is not FOLD]
    found = voted(core, objects := [items[each] for each in positions], positions)
    soft = core.soft_gold() if core.labeler else None
    by_key = {
        key_for(item): weak
        for item, gold, weak in zip(objects, found.golds, found.beliefs.weighted_golds(), strict=True)
        if gold is None
    }

    def gold_of(item: Any) -> Any:
        return by_key[key] if (key := key_for(item)) in by_key or soft is None else soft(item)

    return items, gold_of, {core.name: found.voters}


def with_golds(inference: InferenceCore, heads: Sequence[Any], work: Callable[[], _Result]) -> tuple[_Result, Voters]:
    """Do some work that reads the heads' gold values as training is to see them.

    A labeler is known to give probabilities only once it has been asked, and the work is then done again.
    """
    if not _has_weak_golds(inference):
        result = work()
        if not _has_weak_golds(inference):
            return result, {}
    with _weak_golds(inference, [each for each in heads if each is not FOLD]) as voters:
        return work(), voters


def _has_weak_golds(inference: InferenceCore) -> bool:
    return inference.clauses.learner is not None and any(
        each.clauses.voters or (each.labeler and core_of(each.labeler()).gave_probabilities)
        for each in inference.classifiers
        if each.can_learn
    )


def trained_variables(inference: InferenceCore, heads: Sequence[Any]) -> Listed:
    objective, listed = Untrained(inference, None, is_joint=True), defaultdict[Scorer, dict[Hashable, Any]](dict)
    for _, grounder in Grounding(inference.ground, Unlabelled(objective)).each(heads):
        for classifier in filter(objective.is_trained, grounder.tables):
            listed[classifier] |= {key: each.item for key, each in grounder.tables[classifier].items()}
    return dict(listed)


@contextlib.contextmanager
def _weak_golds(inference: InferenceCore, heads: Sequence[Any]) -> Iterator[Voters]:
    """Within this context, gold values are the likeliest that obey the rules. A labeler's hard label wins."""
    beliefs, voters, fixed = dict[Scorer, Beliefs](), Voters(), Values()
    with modes.entered(modes.Mode()):
        listed = trained_variables(inference, heads)
        for classifier, by_key in listed.items():
            items = list(by_key.values())
            golds = classifier.each(classifier.soft_gold(), items, None) if classifier.labeler else []
            if classifier.clauses.voters is not None:
                beliefs[classifier], _, voters[classifier.name] = voted(classifier, items)
            elif classifier.labeler is not None:
                known = classifier.declared or Labels()
                beliefs[classifier] = Beliefs.of_golds(classifier.name, known, golds, is_multi=classifier.is_multi)
            pairs = zip(by_key, golds, strict=False)
            fixed[classifier] = {key: gold for key, gold in pairs if not (gold is None or isinstance(gold, dict))}
        values = likeliest_under_rules(inference, heads, listed, beliefs)
    try:
        for classifier, own in values.items():
            classifier.stand_in_gold = _looking_up(own | fixed[classifier])
        yield voters
    finally:
        for classifier in values:
            classifier.stand_in_gold = None


def _looking_up(values: Mapping[Hashable, Any]) -> Callable[[Any], Any]:
    return lambda item: values.get(key_for(item))


def likeliest_under_rules(
    inference: InferenceCore, heads: Sequence[Any], listed: Listed, beliefs: Mapping[Scorer, Beliefs]
) -> Values:
    """The likeliest values that obey the rules.

    A variable with no belief gets no value, and nor does any variable in a head that has no answer.
    """
    rows = {each: dict(zip(listed[each], own.rows.tolist(), strict=True)) for each, own in beliefs.items()}
    objective, values = _Believed(inference, beliefs, rows), {each: dict[Hashable, Any]() for each in beliefs}
    solver = ILPInference(time_limit=inference.built_in_solver.time_limit)
    for ground in GroundHead.each(Grounding(inference.ground, objective), heads):
        with contextlib.suppress(Infeasible):
            assignment = core_of(ground.solve(solver, "raise")).assignment
            for classifier in beliefs.keys() & ground.grounder.tables.keys():
                variables, own = ground.grounder.tables[classifier].items(), rows[classifier]
                values[classifier] |= {
                    key: each.value_in(assignment) for key, each in variables if own.get(key, -1) >= 0
                }
    return values


class _Believed(Untrained):
    """Scores each variable by what is believed of it. Factors and learned penalties count for nothing yet."""

    def __init__(
        self, inference: InferenceCore, beliefs: Mapping[Scorer, Beliefs], rows: Mapping[Scorer, Mapping[Hashable, int]]
    ) -> None:
        super().__init__(inference, None, is_joint=True)
        self._beliefs, self._rows = beliefs, rows
        self.meet({each: list(own.labels.values) for each, own in beliefs.items()})

    def source(self, classifier: Scorer) -> ScoreSource | None:
        if classifier not in self._beliefs:
            return super().source(classifier)
        self.sources[classifier] = None
        return None

    def _scorer(self, classifier: Scorer) -> Callable[[Any, Row | None], Row]:
        if (beliefs := self._beliefs.get(classifier)) is None:
            return super()._scorer(classifier)
        labels, rows = self.found[classifier], self._rows[classifier]
        table = np.zeros((len(beliefs.table), len(labels)))
        table[:, [labels.index(classifier.name, each) for each in beliefs.labels.values]] = beliefs.table
        scores = np.log(table + LEAST) - (np.log(1 - np.minimum(table, 1) + LEAST) if beliefs.is_multi else 0)
        # The last row is for the objects of which nothing is believed.
        scores = np.vstack([scores, np.zeros(len(labels))])
        return lambda item, raw: classifier.finished((labels, scores[rows.get(key_for(item), -1)].tolist()), item, None)
