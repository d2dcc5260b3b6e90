"""Gathering a corpus, head by head: gold values, shapes and features."""

from __future__ import annotations

import itertools
import sys
from array import array
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from lbj._classifiers.learned import LearnedCore
from lbj._classifiers.scoring import Scorer
from lbj._errors import NotTrained, TrainingError
from lbj._features.extractor import Extractor
from lbj._features.labels import Labels
from lbj._inference.blanks import tokens_of
from lbj._inference.compiled_rules import compiled_rules_of
from lbj._inference.grounder import Grounder
from lbj._inference.grounding import Grounding
from lbj._inference.heads import GroundHead
from lbj._inference.inference import InferenceCore
from lbj._inference.invocables import VIOLATED
from lbj._inference.objective import FactorTemplate
from lbj._inference.variables import Variable
from lbj._joint.corpus import FIXED, LATENT, Corpus, Heads, HeadShape, Trainee
from lbj._joint.model import JointModel
from lbj._joint.tables import WeightTable
from lbj._logic.evaluation import Verdict
from lbj._records import record
from lbj._statements import Statement
from lbj._storage.conventions import Conventions
from lbj._training.breaches import Breach, Breaches
from lbj._training.gatherers import Gatherer
from lbj._training.objectives import Unlabelled, Untrained
from lbj.data._survey import TokenizerSurvey

Counted = Callable[[Sequence[Any]], Iterable[Any]]


@record
class Extracted:
    corpus: Corpus
    # For each hard statement that gold values break.
    breaches: dict[Statement, Breach]
    golds: int
    # For each classifier's name, how many gold values were not among those that their variables may take.
    out_of_reach: Counter[str]
    # The variables of each unlabelled head. Those heads come last, and have no gold values.
    unlabelled: list[list[Variable]]


class CorpusBuilder:
    def __init__(self, inference: InferenceCore, objective: Untrained) -> None:
        self._inference, self._objective = inference, objective
        self.grounding = Grounding(inference.ground, objective)
        self._keys = {key: place for place, key in enumerate(inference.keyed)}
        self._places = {statement: place for place, statement in enumerate(inference.statements())}
        self._gatherers: dict[object, Gatherer] = {}
        self._layouts: dict[tuple[Any, ...], int] = {}
        self._layout_numbers: dict[FactorTemplate, int] = {}
        self._fixed_scores: dict[bytes, int] = {}
        self._shapes: dict[HeadShape, int] = {}
        self._head_shapes, self._golds, self._counts = array("i"), array("i"), array("i")
        self._gold_starts = array("q")
        self._row_starts: list[list[int]] = []
        self._breaches, self._heads_counted = Breaches(self._places), 0
        self._out_of_reach: Counter[str] = Counter()
        self._unlabelled: list[list[Variable]] = []
        self._tokenizers = TokenizerSurvey()

    def add_all(self, heads: Iterable[Any]) -> bool:
        """Ground each head. Stop and return False at the first that has a label which is not yet listed."""
        for ground in GroundHead.each(self.grounding, heads):
            if (gold := self.gold(ground)) is None:
                return False
            self._count(ground, gold, ground.head)
            self._gold_starts.append(len(self._golds))
            self._golds += gold
            if self._objective.is_joint:
                self._gather(ground.grounder)
                self._head_shapes.append(self._shape(ground))
        return True

    def add_unlabelled(self, heads: Iterable[Any]) -> None:
        for ground in GroundHead.each(self.grounding, heads):
            for classifier in filter(self._objective.lacks_labels, ground.grounder.tables):
                raise TrainingError(
                    f"{self._inference.name} cannot train {classifier.name}, which only its unlabelled heads mention. "
                    "Declare its values."
                )
            self._unlabelled.append(ground.grounder.variables)
            for gatherer in self._gatherers.values() if len(self._unlabelled) == 1 else ():
                gatherer.stop_training()
            self._counts.extend([0, 0] * len(self._keys))
            self._gold_starts.append(len(self._golds))
            self._golds += array("i", [LATENT]) * len(ground.problem.formulas.best_values())
            self._gather(ground.grounder)
            self._head_shapes.append(self._shape(ground))

    def add_all_by_length(self, heads: Sequence[Any], counted: Counted) -> bool:
        """Ground only one head of each length. Return False unless the rules depend only on that length."""
        inference, objective = self._inference, self._objective
        if (lines := _tokens_as_variables(inference, objective, heads)) is None:
            return False
        classifier, golds = inference.classifiers[0], []
        for tokens in lines:
            golds += classifier.each(classifier.gold(), tokens, None)
        objective.meet({classifier: golds})
        self._golds = array("i", _indexes(objective.found[classifier], golds))
        self._gold_starts = array("q", itertools.accumulate(map(len, lines[:-1]), initial=0))
        firsts: dict[tuple[type, int], tuple[GroundHead, int]] = {}
        # Each length is grounded only once, so compiling its rules would not pay.
        grounding = Grounding(inference.body, objective)
        for head, tokens, start in zip(counted(heads), lines, self._gold_starts, strict=True):
            if (kind := (type(head), len(tokens))) in firsts:
                self._row_starts.append([*map(len, self._gatherers.values())])
                self._gatherers[classifier].extract(tokens)
            else:
                ground = GroundHead(grounding, head, grounding.one(head))
                # Rules that read the labels may mention other variables, now that there are some.
                if [id(each.item) for each in ground.grounder.variables] != [*map(id, tokens)] or _has_features(
                    ground.grounder
                ):
                    return False
                self._gather(ground.grounder)
                firsts[kind] = ground, self._shape(ground)
            self._count(firsts[kind][0], self._golds[start : start + len(tokens)], head)
            self._head_shapes.append(firsts[kind][1])
        return True

    def add_all_without_rules(self, heads: Iterable[Any]) -> bool:
        """Add the heads in one pass. Return False unless they have only factors, and variables to be trained.

        Such heads do not depend on the labels. Heads with the same factors and classifiers share a structure, so one is
        grounded for each structure, once the labels are known.
        """
        objective, listing = self._objective, Unlabelled(self._objective)
        kinds: dict[tuple[Any, ...], tuple[int, Any]] = {}
        kind_of_head: list[int] = []
        golds: defaultdict[Scorer, list[Any]] = defaultdict(list)
        owners: list[Scorer] = []
        for head, grounder in Grounding(self._inference.ground, listing, is_test=True).each(heads):
            if (
                len(grounder.rules)
                or listing.was_asked
                or objective.parts
                or not all(map(objective.is_plain, grounder.tables))
            ):
                return False
            classifiers = [each.scorer for each in grounder.variables]
            kind = (*grounder.factors.pieces(), *classifiers, *grounder.templates)
            kind_of_head.append(kinds.setdefault(kind, (len(kinds), head))[0])
            self._gold_starts.append(len(owners))
            owners += classifiers
            for classifier, _, own in GroundHead(self.grounding, head, grounder).golds():
                golds[classifier] += own
            self._gather(grounder)
        objective.meet(golds)
        indexes = {each: _indexes(objective.found[each], own) for each, own in golds.items()}
        self._golds = array("i", map(next, map(indexes.__getitem__, owners)))
        self._counts = array("i", [0, 0]) * (len(self._keys) * len(kind_of_head))
        problems = GroundHead.each(self.grounding, [head for _, head in kinds.values()])
        self._head_shapes = array("i", map(list(map(self._shape, problems)).__getitem__, kind_of_head))
        return True

    def gold(self, ground: GroundHead) -> array[int] | None:
        """The head's gold values, or None if a classifier being trained has a label here that is not yet listed."""
        if any(map(self._objective.lacks_labels, ground.grounder.tables)):
            return None
        values = array("i", [LATENT]) * len(ground.problem.formulas.best_values())
        for classifier, variables, golds in ground.golds():
            is_trained = self._objective.is_trained(classifier)
            for variable, gold in zip(variables, golds, strict=True):
                if gold is None:
                    continue
                if variable.is_multi:
                    given = {variable.index_of(label) for label in gold}
                    for place in range(len(variable.labels)):
                        values[variable.first_choice + place] = place in given
                    is_known = None not in given
                elif is_known := (found := variable.index_of(gold)) is not None:
                    values[variable.first_choice] = found
                if is_trained and not is_known:
                    return None
                if self._objective.is_joint and (classifier.allowed or not is_trained):
                    # Training towards what no answer can reach would push its weights up without end.
                    barred = [
                        each for each in variable.choices if not ground.problem.formulas.is_possible(each, values[each])
                    ]
                    self._out_of_reach[classifier.name] += bool(barred)
                    for choice in barred:
                        values[choice] = LATENT
        return values

    def _count(self, ground: GroundHead, gold: array[int], head: Any) -> None:
        """Count the instances of each weighted statement, and those that the gold values break.

        Instances that fold to constants, or that read a variable with no gold value, are left out.

        `ground` may be that of another head, which grounds like this one.
        """

        def own() -> GroundHead:
            return ground if ground.head is head else GroundHead(self.grounding, head, self.grounding.one(head))

        grounder, counts = ground.grounder, [0, 0] * len(self._keys)
        if len(grounder.rules):
            verdicts = ground.verdicts(gold)
            for index, statement in grounder.keyed:
                if abs(grounder.rules[index][0]) != 1 and verdicts[index] != Verdict.UNKNOWN:
                    counts[2 * self._key_place(statement)] += verdicts[index] == Verdict.FAILS
                    counts[2 * self._key_place(statement) + 1] += 1
            self._breaches.add(ground, gold, verdicts, self._heads_counted, own)
        self._heads_counted += 1
        self._counts.extend(counts)

    def _key_place(self, statement: Statement) -> int:
        if statement.key not in self._keys:
            raise NotTrained(f"{self._inference.name} can weigh {statement} only if it invokes the constraint by name.")
        return self._keys[statement.key]

    def _gather(self, grounder: Grounder) -> None:
        """Extract the features of a head's variables and factors."""
        objective = self._objective
        self._row_starts.append([*map(len, self._gatherers.values())])
        for classifier, by_item in grounder.tables.items():
            if isinstance(classifier, LearnedCore) and objective.is_trained(classifier):
                extractor = objective.extractor_of(classifier)
                gatherer = self._gatherer(classifier, objective.name_of(classifier), classifier, extractor)
                gatherer.extract([each.item for each in by_item.values()])
        own = [each for each in dict.fromkeys(grounder.templates) if each.owner is self._inference]
        for name, template in {each.name: each for each in own}.items():
            gatherer = self._gatherer(name, name, template.factor, template.extractor)
            if template.extractor is not None:
                instances = zip(grounder.templates, grounder.arguments, strict=True)
                gatherer.extract(given[-1] for each, given in instances if each.name == name and each in own)
        items: defaultdict[Statement, list[Any]] = defaultdict(list)
        for _, statement, item in grounder.featured:
            items[statement].append(item)
        for statement, own_items in items.items():
            name, extractor = self._inference.featured[statement].name, objective.extractor_for(statement)
            self._gatherer(statement, name, statement, extractor).extract(own_items)

    def _gatherer(self, key: object, name: str, owner: object, extractor: Extractor | None) -> Gatherer:
        if key not in self._gatherers:
            start = self._objective.start_table(name, owner if isinstance(owner, LearnedCore) else None)
            self._gatherers[key] = Gatherer(
                len(self._gatherers),
                name,
                start,
                owner,
                extractor,
                self._tokenizers,
                self._objective.kinds.get(name, ()),
            )
            if self._unlabelled:
                self._gatherers[key].stop_training()
        return self._gatherers[key]

    def _shape(self, ground: GroundHead) -> int:
        ground.check_shape(self._inference.built_in_solver)
        grounder = ground.grounder
        numbers = {each: self._gatherers[each].number if each in self._gatherers else FIXED for each in grounder.tables}
        keyed = [(index, self._key_place(statement)) for index, statement in grounder.keyed]
        keyed += [(index, -1 - self._gatherers[statement].number) for index, statement, _ in grounder.featured]
        shape = HeadShape(
            ground.problem.packed(),
            array(
                "i", [each for own in grounder.variables for each in (numbers[own.scorer], own.first_choice)]
            ).tobytes(),
            array("i", map(self._layout_number, grounder.templates, grounder.factors.potentials)).tobytes(),
            array("i", itertools.chain.from_iterable(keyed)).tobytes(),
            array("i", map(self._places.get, grounder.statements, itertools.repeat(-1))).tobytes(),
        )
        return self._shapes.setdefault(shape, len(self._shapes))

    def _layout_number(self, template: FactorTemplate, potential: Any) -> int:
        if template.owner is not self._inference:
            return -1 - self._fixed_scores.setdefault(potential.array.tobytes(), len(self._fixed_scores))
        if template not in self._layout_numbers:
            key = self._gatherers[template.name].number, *(each.values for each in template.labels)
            self._layout_numbers[template] = self._layouts.setdefault(key, len(self._layouts))
        return self._layout_numbers[template]

    def finish(self, start: JointModel | None, fold_starts: list[int]) -> Extracted:
        layouts = [(number, tuple(map(Labels, labels))) for number, *labels in self._layouts]
        row_starts = np.zeros((len(self._row_starts), len(self._gatherers)), np.int64)
        for head, starts in enumerate(self._row_starts):
            row_starts[head, : len(starts)] = starts
        corpus = Corpus(
            name=self._inference.name,
            keys={key: statement.kind for key, statement in self._inference.keyed.items()},
            counts=np.array(self._counts, np.int32).reshape(len(self._gold_starts), len(self._keys), 2),
            fold_starts=np.array(fold_starts, np.int64),
            penalties=start.penalties if start else {},
            default=start.default if start else 0.0,
            trainees=[self._trainee(each, layouts) for each in self._gatherers.values()],
            layouts=layouts,
            fixed_scores=list(self._fixed_scores),
            distinct_shapes=list(self._shapes),
            conventions=self._objective.model.conventions.joined(Conventions(tokenizers=self._tokenizers.marks())),
            heads=Heads(
                np.array(self._head_shapes, np.int32),
                np.array(self._gold_starts, np.int64),
                row_starts,
                np.array(self._golds, np.int32),
            ),
        )
        golds = int((corpus.heads.golds != LATENT).sum())
        return Extracted(corpus, self._breaches.by_statement, golds, +self._out_of_reach, self._unlabelled)

    def _trainee(self, gatherer: Gatherer, layouts: list[tuple[int, tuple[Labels, ...]]]) -> Trainee:
        name, owner, start = gatherer.name, gatherer.owner, gatherer.start
        if isinstance(owner, LearnedCore):
            labels, is_multi, scale = [self._objective.found[owner]], owner.is_multi, self._objective.scale(owner)
        elif isinstance(owner, Statement):
            labels, is_multi, scale = [VIOLATED], False, 1.0
        else:
            met = [own for number, own in layouts if number == gatherer.number] + ([start.labels] if start else [])
            labels = [
                Labels().extended({value for each in place for value in each.values})
                for place in zip(*met, strict=True)
            ]
            is_multi, scale = False, 1.0
        blank, rows = WeightTable.blank(name, labels), gatherer.finished()
        table = (start or blank).copied_onto(blank.labels, gatherer.lexicon)
        return Trainee(name, not isinstance(owner, LearnedCore), is_multi, scale, table, rows)


def _tokens_as_variables(
    inference: InferenceCore, objective: Untrained, heads: Sequence[Any]
) -> list[list[Any]] | None:
    """Each head's tokens, if they are all its variables, in order, and nothing else of it matters to the rules."""
    classifiers, shaped = inference.classifiers, inference.shaped
    if (
        shaped is None
        or shaped.rest
        or objective.parts
        or len(classifiers) != 1
        or not objective.is_plain(classifiers[0])
    ):
        return None
    lines = [tokens_of(head) or [] for head in heads]
    if (compiled_rules := compiled_rules_of(Unlabelled(objective))) is None or not all(lines):
        return None
    # Beyond this length, a head only has more tokens that the rules treat alike.
    longest = sys.maxsize if shaped.reach is None else 2 * shaped.reach + 4
    for kind, length in {(type(head), min(len(tokens), longest)) for head, tokens in zip(heads, lines, strict=True)}:
        found = compiled_rules.of_length(kind, length)
        if (
            found is None
            or [each.item for each in found.grounder.variables] != list(found.blank)
            or _has_features(found.grounder)
        ):
            return None
    return lines


def _has_features(grounder: Grounder) -> bool:
    return any(each.extractor is not None for each in {*grounder.templates})


def _indexes(labels: Labels, golds: list[Any]) -> Any:
    places = {gold: LATENT if gold is None else labels.find(gold) for gold in dict.fromkeys(golds)}
    return map(places.__getitem__, golds)
