"""Where an inference's scores come from, for as long as no model changes.

A classifier's come from the inferences that this one invokes, if any of them owns its weights; or else from this
one's own copy; or else from the classifier itself.
"""

from __future__ import annotations

import contextlib
import statistics
from collections.abc import Callable, Mapping
from typing import Any

from lbj._blame import blame
from lbj._classifiers.learned import LearnedCore
from lbj._classifiers.normalizers import OnLists, Scale, affine, slope_of
from lbj._classifiers.scoring import Scorer
from lbj._errors import LbjError, NotTrained, TrainingError
from lbj._features.extractor import Extractor
from lbj._features.labels import Labels
from lbj._features.sink import Sink
from lbj._inference.invocables import VIOLATED, FactorCore, RuleSet
from lbj._inference.variables import ScoreSource
from lbj._joint.model import JointModel
from lbj._joint.tables import WeightTable, combinations
from lbj._learners.base import Row
from lbj._learners.linear.fit import LinearFit
from lbj._locks import cached_property
from lbj._logic.factors import Potential
from lbj._packages.declaration import Declaration, core_of
from lbj._statements import LEARNED, Statement
from lbj._storage.conventions import Conventions

# Classifiers whose labels differ from one object to the next could otherwise make templates without end.
_MOST_TEMPLATES = 4096
_UNSCORED = Potential([0])


class FactorTemplate:
    """A factor, for variables of these classifiers and labels."""

    def __init__(
        self, objective: Objective, factor: FactorCore, classifiers: tuple[Scorer, ...], labels: tuple[Labels, ...]
    ) -> None:
        self.factor, self.labels, self.owner = factor, labels, objective.owner
        self.name = objective.name_of(factor)
        self.name += f"({', '.join(map(objective.name_of, classifiers))})" if factor.is_generic else ""
        combinations(self.name, labels)
        rule = objective.model.conventions.word_rule
        self.extractor = None if factor.extractors is None else factor.extractors[rule]
        self._table = objective.model.tables.get(self.name) or WeightTable.blank(self.name, [Labels()] * len(labels))
        self._columns, self._default = self._table.columns(labels), objective.model.default
        is_same_for_all = self.extractor is None or not (self._default or len(self._table.lexicon))
        self.shared = _UNSCORED if objective.is_listing else self._scored(Sink()) if is_same_for_all else None

    def sensed(self, arguments: tuple[Any, ...]) -> Sink:
        return Sink() if self.extractor is None else self.extractor.sensed(arguments[-1])

    def potential(self, arguments: tuple[Any, ...]) -> Potential:
        return self._scored(self.sensed(arguments))

    def _scored(self, sink: Sink) -> Potential:
        return Potential(self._table.scores(sink, self._default)[self._columns])


class _Templates(dict[tuple[Any, ...], FactorTemplate]):
    def __init__(self, objective: Objective) -> None:
        self._objective = objective

    def __missing__(self, key: tuple[Any, ...]) -> FactorTemplate:
        if len(self) >= _MOST_TEMPLATES:
            self.clear()
        template = self[key] = self._objective.template(core_of(key[0]), tuple(map(core_of, key[1::2])), key[2::2])
        return template


def scale_of(normalizer: object) -> float | None:
    """What it multiplies scores by, if that is all it does."""
    if normalizer is None:
        return 1.0
    return normalizer.factor if isinstance(normalizer, Scale) and normalizer.inner is None else None


class Objective:
    # Whether it only lists the variables, and so scores nothing.
    is_listing = False
    # Training does not, so that a pattern which disagrees with the gold values costs it nothing.
    obeys_patterns = False
    # For each classifier, the tags that it has only for `@Patterns`.
    new_tags: Mapping[Scorer, frozenset[Any]] = {}

    def __init__(self, owner: RuleSet, model: JointModel, normalizers: Mapping[Scorer | None, object]) -> None:
        """`normalizers` has those of the classifiers that the inference names, and under None, that of the others."""
        self.owner, self.model, self.normalizers = owner, model, normalizers
        invoked: list[Any] = owner.reached(through_models=True)[1:]
        # Those of the inferences that it invokes.
        self.parts: list[Objective] = [each.objective.plain for each in invoked if each.is_model]
        self.sources: dict[Scorer, ScoreSource | None] = {}
        self.templates = _Templates(self)
        self._scorers: dict[Scorer, Callable[[Any, Row | None], Row]] = {}
        # Its compiled rules, once they have been asked for.
        self.compiled_rules: Any = None

    @property
    def plain(self) -> Objective:
        """This objective without the tags that `@Patterns` adds."""
        return self

    @property
    def holder_of_compiled_rules(self) -> Objective | None:
        """The objective whose compiled rules serve this one, if any can."""
        return self

    def name_of(self, declared: Declaration) -> str:
        """Namesakes from other specs are told apart by their packages."""
        has_namesake = declared.package is not self.owner.package and declared.name in self._repeated_names
        return f"{declared.package.name}.{declared.name}" if has_namesake else declared.name

    @cached_property
    def _repeated_names(self) -> set[str]:
        names = [each.name for each in (*self.owner.classifiers, *self.owner.own)]
        return {name for name in names if names.count(name) > 1}

    # Variables

    def holders(self, classifier: Scorer) -> list[Objective]:
        """The invoked inferences that own its weights."""
        return [part for part in self.parts if part.own_table(classifier) is not None]

    def own_table(self, classifier: Scorer) -> WeightTable | None:
        return self.model.tables.get(self.name_of(classifier)) if isinstance(classifier, LearnedCore) else None

    def is_owned(self, classifier: Scorer) -> bool:
        return any(each.own_table(classifier) is not None for each in (self, *self.parts))

    def conventions_of(self, classifier: Scorer) -> Conventions | None:
        """The conventions of the model that gives the classifier's scores."""
        if holders := self.holders(classifier):
            return holders[0].model.conventions
        if self.is_owned(classifier):
            return self.model.conventions
        if isinstance(classifier, LearnedCore) and not classifier.is_free:
            with contextlib.suppress(NotTrained):
                return classifier.store.load().conventions
        return None

    def conventions_with(self, classifier: Scorer, own: Conventions) -> Conventions:
        """What the inference's become as it takes a copy of the classifier's weights."""
        if (theirs := self.conventions_of(classifier)) is None:
            return own
        if theirs.word_rule != own.word_rule:
            raise TrainingError(
                f"{self.owner.name} cannot take over the weights of {classifier.name}, since their models come from "
                f"versions of lbjc that find words in different ways. Train {classifier.name} again."
            )
        iob1 = frozenset([self.name_of(classifier)] if self.is_iob1(classifier) else [])
        return Conventions(own.word_rule, own.tokenizers | theirs.tokenizers, own.iob1 | iob1)

    def extractor_of(self, classifier: LearnedCore) -> Extractor:
        conventions = self.conventions_of(classifier)
        return classifier.extractor if conventions is None else classifier.extractors[conventions.word_rule]

    def is_iob1(self, classifier: Scorer) -> bool:
        """Whether its gold tags were in that scheme, in its own training or in an inference's."""
        if any(each.name_of(classifier) in each.model.conventions.iob1 for each in (self, *self.parts)):
            return True
        with contextlib.suppress(NotTrained):
            if isinstance(classifier, LearnedCore) and not self.is_owned(classifier):
                return bool(classifier.store.load().conventions.iob1)
        return False

    def batch_size(self, classifier: Scorer) -> int | None:
        """How many of its objects to score at a time, if more than one."""
        if isinstance(classifier, LearnedCore) and self.is_owned(classifier):
            return classifier.extractor.batch_size
        return classifier.batch_size

    def rows(self, classifier: Scorer, items: list[Any]) -> list[Row]:
        if isinstance(classifier, LearnedCore) and self.is_owned(classifier):
            return [self.row(classifier, item) for item in self.extractor_of(classifier).ahead(items)]
        return [self.row(classifier, *each) for each in zip(items, classifier.raw_rows(items), strict=True)]

    def labels(self, classifier: Scorer) -> Labels | None:
        """None if they are the classifier's own."""
        tables = (each.own_table(classifier) for each in (*self.parts, self))
        return next((table.labels[0] for table in tables if table is not None), None)

    def usual_labels(self, classifier: Scorer) -> Labels | None:
        """The labels that the classifier's variables will have, if those are known before scoring."""
        with contextlib.suppress(LbjError):
            if source := self.sources[classifier] if classifier in self.sources else self.source(classifier):
                return source.labels
            labels = self.labels(classifier) or classifier.declared
            if labels is not None or not isinstance(classifier, LearnedCore):
                return labels
            return None if (model := classifier.store.load()).predictor.is_open else model.labels
        return None

    def normalizer(self, classifier: Scorer) -> object:
        near = [self, *(part for part in self.parts if classifier in part.owner.classifiers)]
        choices = [each.normalizers.get(key) for key in (classifier, None) for each in near]
        chosen = next((each for each in choices if each is not None), None)
        return classifier.chosen_normalizer() if chosen is None and classifier.make_normalizer else chosen

    def table(self, classifier: Scorer) -> WeightTable | None:
        """The weights that its scores come from, unless they are not linear or are another inference's."""
        if not isinstance(classifier, LearnedCore) or self.holders(classifier):
            return None
        if (owned := self.own_table(classifier)) is not None:
            return owned
        model = classifier.store.load()
        if not isinstance(model.fit, LinearFit) or model.prototypes or classifier.active_deferral:
            return None
        return WeightTable((model.labels,), model.lexicon, model.fit.weights)

    def source(self, classifier: Scorer) -> ScoreSource | None:
        """The fast way to its scores, where there is one."""
        holders, source = self.holders(classifier), None
        if len(holders) == 1 and classifier not in self.normalizers:
            source = holders[0].source(classifier)
        elif isinstance(classifier, LearnedCore) and not (
            classifier.is_multi or classifier.allowed or self.model.default or classifier.extractor.batch_size
        ):
            table = self.table(classifier)
            if table is not None and (line := affine(self.normalizer(classifier), len(table.labels[0]))):
                source = ScoreSource(
                    table.labels[0], self.extractor_of(classifier), table.lexicon, table.weights, *line
                )
        self.sources[classifier] = source
        return source

    def row(self, classifier: Scorer, item: object, raw: Row | None = None) -> Row:
        """`raw` is what the classifier itself gave, if it has been asked."""
        try:
            if classifier not in self._scorers:
                self._scorers[classifier] = self._scorer(classifier)
            return self._scorers[classifier](item, raw)
        except Exception as error:
            blame(error, classifier.name, item)
            raise

    def _scorer(self, classifier: Scorer) -> Callable[[Any, Row | None], Row]:
        holders = self.holders(classifier)
        chosen = self.normalizers.get(classifier) if holders else self.normalizer(classifier)
        normalizer = None if chosen is None else classifier.on_lists(chosen)
        if holders:
            return lambda item, raw: _summed(classifier, [each.row(classifier, item) for each in holders], normalizer)
        if (table := self.own_table(classifier)) is None:
            return lambda item, raw: classifier.finished(raw or classifier.raw_row(item), item, normalizer)
        assert isinstance(classifier, LearnedCore)
        extractor = self.extractor_of(classifier)

        def score(item: Any, raw: Row | None) -> Row:
            sink = extractor.sensed(item)
            return classifier.finished(
                (table.labels[0], table.scores(sink, self.model.default)[:-1].tolist()), item, normalizer
            )

        return score

    def template(
        self, factor: FactorCore, classifiers: tuple[Scorer, ...], labels: tuple[Labels, ...]
    ) -> FactorTemplate:
        return FactorTemplate(self, factor, classifiers, labels)

    # Probabilities

    @cached_property
    def sharpness(self) -> float:
        """What multiplies the objective in its probabilities. Unless its model says, the mean of its classifiers'."""
        calibration = self.model.calibration
        if (own := calibration.fitted or calibration.estimate) is not None:
            return own.sharpness
        found = [self.sharpness_of(each) for each in self.owner.classifiers if not each.is_free]
        return 1.0 if self.model.tables or {*found} <= {1.0} else statistics.geometric_mean(found)

    def sharpness_of(self, classifier: Scorer) -> float:
        """What training found for its scores, as they stand in this objective."""
        if holders := self.holders(classifier):
            estimate, normalizer = holders[0].model.calibration.estimate, self.normalizers.get(classifier)
        elif isinstance(classifier, LearnedCore) and not (self.is_owned(classifier) or classifier.active_deferral):
            estimate, normalizer = classifier.calibration.estimate, self.normalizer(classifier)
        else:
            return 1.0
        return 1.0 if estimate is None or (slope := slope_of(normalizer)) is None else estimate.sharpness / slope

    # Penalties

    def weight(self, statement: Statement) -> float:
        weight = self.model.penalties.get(statement.key or "")
        if weight is None and statement.kind != LEARNED:
            raise NotTrained(
                f"{self.owner.name} has no weight for {statement}. It must invoke the constraint by name, "
                "and have `learn from ... end` or be trained by the application."
            )
        return weight or 0.0

    def weight_for(self, statement: Statement, item: object) -> float:
        """The weight of a `penalty learn using` statement, for this object."""
        if (penalty := self.owner.featured.get(statement)) is None:
            raise NotTrained(f"{self.owner.name} can weigh {statement} only if it invokes the constraint by name.")
        table = self.model.tables.get(penalty.name)
        if table is None and not self.model.default:
            return 0.0
        table = table or WeightTable.blank(penalty.name, [VIOLATED])
        return float(table.scores(self.extractor_for(statement).sensed(item), self.model.default)[0])

    def extractor_for(self, statement: Statement) -> Extractor:
        return self.owner.featured[statement].extractors[self.model.conventions.word_rule]

    def learned_penalties(self) -> dict[str, float]:
        return {key: self.weight(each) for key, each in self.owner.keyed.items() if each.kind == LEARNED}

    def penalty_name(self, key: str) -> str:
        return self.owner.penalty_name(self.owner.keyed[key])

    def penalty_key(self, name: str) -> str:
        return next((key for key in self.owner.keyed if self.penalty_name(key) == name), name)

    # The weights, as a vector sees them

    def weighted(self) -> dict[str, Scorer]:
        """The classifiers whose scores are the weights times their features."""
        return {name: classifier for name, (classifier, _) in self._weighted.items()}

    def tables(self) -> dict[str, WeightTable]:
        return {name: table for name, (_, table) in self._weighted.items() if table is not None} | self.model.tables

    @cached_property
    def _weighted(self) -> dict[str, tuple[Scorer, WeightTable | None]]:
        found: dict[str, tuple[Scorer, WeightTable | None]] = {}
        for classifier in self.owner.classifiers:
            if scale_of(self.normalizer(classifier)) is not None:
                # One that is not trained yet has weights as soon as any are written.
                found[self.name_of(classifier)] = classifier, None
                with contextlib.suppress(NotTrained):
                    if (table := self.table(classifier)) is None:
                        del found[self.name_of(classifier)]
                    else:
                        found[self.name_of(classifier)] = classifier, table
        return found

    def generic_factors(self) -> set[str]:
        return {self.name_of(each) for each in self.owner.own if isinstance(each, FactorCore) and each.is_generic}

    def arities(self) -> dict[str, int]:
        factors = {self.name_of(each): each.arity for each in self.owner.own if isinstance(each, FactorCore)}
        return (
            dict.fromkeys(self._weighted, 1)
            | factors
            | {each.name: 1 for each in self.owner.featured.values()}
            | dict.fromkeys(map(self.penalty_name, self.learned_penalties()), 0)
        )


def _summed(classifier: Scorer, rows: list[Row], normalizer: OnLists | None) -> Row:
    """Over the first row's labels."""
    labels, width = rows[0][0], 2 if classifier.is_multi else 1
    totals = list(rows[0][1])
    for other, scores in rows[1:]:
        for text in labels.by_text.keys() & other.by_text.keys():
            for side in range(width):
                totals[width * labels.by_text[text] + side] += scores[width * other.by_text[text] + side]
    size = 2 if classifier.is_multi else len(totals)
    return labels, [
        each for at in range(0, len(totals), size) for each in classifier.normalized(totals[at : at + size], normalizer)
    ]
