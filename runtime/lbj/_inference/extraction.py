"""From training heads to a corpus.

Formulas need their variables' labels, and a classifier that only the inference trains has none until its gold values
have been read. So the heads are first run over with no labels at all, which is cheap, to find them.
"""

from __future__ import annotations

import math
from array import array
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from lbj._classifiers import modes
from lbj._classifiers.learned import Learned
from lbj._classifiers.package import blame
from lbj._classifiers.scoring import Row
from lbj._errors import NotTrained, TrainingError
from lbj._features.examples import Rows
from lbj._features.lexicon import Lexicon, RowBuffer
from lbj._features.sink import Sink
from lbj._features.values import Value, text_of
from lbj._inference.grounding import Grounding
from lbj._inference.objective import Layout, Objective, Scorer, scale_of
from lbj._inference.problem import Problem
from lbj._joint.corpus import FIXED, LATENT, Corpus, Shape, Trainee
from lbj._joint.model import JointModel
from lbj._joint.tables import Table
from lbj._logic.formulas import Verdict
from lbj._logic.grounder import Grounder, Source
from lbj._logic.statements import Statement
from lbj._models.dataset import FOLD
from lbj._models.labels import Labels, check_not_mixed

if TYPE_CHECKING:
    from lbj._inference.inference import Inference

_NO_LABELS = Labels()
_HEADS_COMPARED = 50


class _Untrained(Objective):
    """Scores all that is to be trained as 0."""

    def __init__(self, inference: Inference[Any], start: JointModel | None, is_joint: bool) -> None:
        """Without `start`, training starts from zero. Where it has no weights, the classifier's own are taken."""
        kept = JointModel(inference.name) if is_joint or start is None else start
        super().__init__(inference, kept, inference._make_normalizers())
        self.is_joint = is_joint
        self._start = None if start is None else Objective(inference, start, self._normalizers)
        self.found: dict[Scorer, Labels] = {}

    def is_trained(self, classifier: Scorer) -> bool:
        is_labelled = isinstance(classifier, Learned) and classifier._labeler is not None
        return self.is_joint and is_labelled and not self.holders(classifier)

    def start_table(self, name: str, classifier: Scorer | None = None) -> Table | None:
        if self._start is None or classifier is None:
            return None if self._start is None else self._start.model.tables.get(name)
        if isinstance(classifier, Learned) and classifier._train_on is None and classifier._revision is None:
            return self._start.own_table(classifier)
        if (table := self._start.table(classifier)) is None:
            raise TrainingError(f"Joint training cannot start from the model of {name}, which is not linear.")
        return table

    def is_owned(self, classifier: Scorer) -> bool:
        return self.is_trained(classifier) or super().is_owned(classifier)

    def labels(self, classifier: Scorer) -> Labels | None:
        if not self.is_trained(classifier):
            return super().labels(classifier)
        if classifier not in self.found:
            start = self.start_table(self.name_of(classifier), classifier)
            self.found[classifier] = classifier._declared or (start.labels[0] if start else _NO_LABELS)
        return self.found[classifier]

    def scale(self, classifier: Scorer) -> float:
        if (scale := scale_of(self.normalizer(classifier))) is None:
            raise TrainingError(
                f"{self.owner.name} trains {classifier.name} jointly, so its only normalizer can be Scale(factor). "
                f"Write `{classifier.name} normalizedby Scale(1)`, or normalize in an inference that invokes this one."
            )
        return scale

    def source(self, classifier: Scorer) -> Source | None:
        if not self.is_trained(classifier):
            return super().source(classifier)
        if not len(labels := self.labels(classifier) or _NO_LABELS):
            raise _NewLabels
        self.sources[classifier] = None if classifier._is_multi or classifier._allowed else Source(labels)
        return self.sources[classifier]

    def _scorer(self, classifier: Scorer) -> Callable[[Any, Row | None], Row]:
        if not self.is_trained(classifier):
            return super()._scorer(classifier)
        labels = self.found[classifier]
        return lambda item, raw: classifier._finished((labels, [0.0] * len(labels)), item, None)

    def weight(self, statement: Statement) -> float:
        return 0.0


class _NewLabels(BaseException):
    """Users' `except Exception` lets it pass."""


class _Unlabelled(Objective):
    """Gives every variable no labels and every factor no scores, so that a body only lists its variables."""

    is_listing = True

    def __init__(self, real: _Untrained) -> None:
        super().__init__(real.owner, JointModel(real.owner.name), {})
        self.labels = real.labels  # type: ignore[method-assign]

    def source(self, classifier: Scorer) -> Source | None:
        self.sources[classifier] = None if classifier._is_multi else Source(_NO_LABELS)
        return self.sources[classifier]

    def is_owned(self, classifier: Scorer) -> bool:
        return True

    def row(self, classifier: Scorer, item: object, raw: Row | None = None) -> Row:
        return _NO_LABELS, []

    def weight(self, statement: Statement) -> float:
        return 0.0


def _find_labels(inference: Inference[Any], objective: _Untrained, heads: Sequence[Any]) -> None:
    met: dict[Scorer, dict[tuple[type, Value], None]] = {}
    for _, grounder in Grounding(inference._body, _Unlabelled(objective)).each(heads):
        for classifier, variables in grounder.tables.items():
            if objective.is_trained(classifier):
                golds = classifier._each(classifier._gold(), [each.item for each in variables.values()], None)
                labels = [label for gold in golds for label in gold or ()] if classifier._is_multi else golds
                met.setdefault(classifier, {}).update(dict.fromkeys(zip(map(type, labels), labels, strict=True)))
    has_grown = False
    for classifier, typed in met.items():
        known, by_text, by_value = objective.labels(classifier) or _NO_LABELS, dict[str, Value](), dict[Value, Value]()
        for label in (*known.values, *(label for _, label in typed if label is not None)):
            if known.declared:
                known.index(classifier.name, label)
            else:
                check_not_mixed(classifier.name, label, by_text.setdefault(text_of(label), label))
                check_not_mixed(classifier.name, label, by_value.setdefault(label, label))
        is_boolean = by_value and all(isinstance(label, bool) for label in by_value)
        objective.found[classifier] = known.extended([False, True] if is_boolean else by_value)
        has_grown |= objective.found[classifier] is not known
        if not len(objective.found[classifier]):
            raise TrainingError(
                f"{inference.name} cannot train {classifier.name}: its labeler returned None for every object."
            )
    if not has_grown:
        raise TrainingError(f"{inference.name} met other labels each time that it ran. Give it lists, not iterators.")
    objective.sources.clear()
    objective._scorers.clear()


class _Gatherer:
    """One trainee's rows."""

    def __init__(
        self, number: int, name: str, start: Table | None, owner: object, sense: Callable[[Any, Sink], None] | None
    ) -> None:
        self.number, self.name, self.start, self.owner, self._sense = number, name, start, owner, sense
        self.lexicon = Lexicon() if start is None else Lexicon.from_arrays(*start.lexicon.arrays())
        self.rows, self._mode = RowBuffer(self.lexicon), modes.Mode(training=owner)

    def extract(self, items: Iterable[Any]) -> None:
        sense, append, sink = self._sense, self.rows.append, Sink()
        if sense is None:
            return
        with modes.entered(self._mode):
            for item in items:
                try:
                    sense(item, sink)
                except Exception as error:
                    blame(error, self.name, item)
                    raise
                append(sink)


@dataclass
class Extracted:
    corpus: Corpus
    # For each hard statement that gold values break, in how many heads.
    heads_breaking: Counter[Statement] = field(default_factory=Counter)
    golds: int = 0


class _Extractor:
    def __init__(self, inference: Inference[Any], objective: _Untrained) -> None:
        self._inference, self._objective = inference, objective
        self._keys = {key: place for place, key in enumerate(inference._keyed)}
        self._gatherers: dict[object, _Gatherer] = {}
        self._layouts: dict[tuple[Any, ...], int] = {}
        self._layout_numbers: dict[Layout, int] = {}
        self._fixed_scores: dict[bytes, int] = {}
        self._shapes: dict[Shape, int] = {}
        self._head_shapes, self._golds, self._counts = array("i"), array("i"), array("i")
        self._gold_starts = array("q")
        self._row_starts: list[list[int]] = []
        self._breaking: Counter[Statement] = Counter()

    def add(self, problem: Problem) -> None:
        grounder = problem._grounder
        gold = self._gold(grounder)
        self._count(problem, gold)
        self._gold_starts.append(len(self._golds))
        self._golds += gold
        if self._objective.is_joint:
            problem._check_shape()
            self._row_starts.append([len(each.rows) for each in self._gatherers.values()])
            shape = Shape(
                *grounder.formulas.pieces(),
                *grounder.rules.pieces(),
                *grounder.factors.pieces(),
                self._variables(grounder).tobytes(),
                self._factors(grounder).tobytes(),
                array("i", [each for index, own in grounder.keyed for each in (index, self._key_place(own))]).tobytes(),
            )
            self._head_shapes.append(self._shapes.setdefault(shape, len(self._shapes)))

    def _key_place(self, statement: Statement) -> int:
        if statement.key not in self._keys:
            raise NotTrained(f"{self._inference.name} can weigh {statement} only if it invokes the constraint by name.")
        return self._keys[statement.key]

    def _gold(self, grounder: Grounder) -> array[int]:
        values = array("i", [LATENT]) * len(grounder.formulas.best_values())
        for classifier, by_item in grounder.tables.items():
            if classifier._labeler is None:
                continue
            variables, is_trained = list(by_item.values()), self._objective.is_trained(classifier)
            golds = classifier._each(classifier._gold(), [each.item for each in variables], None)
            for variable, gold in zip(variables, golds, strict=True):
                if gold is None:
                    continue
                if not variable._is_multi:
                    found = variable._find(gold)
                    values[variable._choice] = LATENT if found is None else found
                    is_known = found is not None
                else:
                    given = {variable._find(label) for label in gold}
                    for place in range(len(variable.labels)):
                        values[variable._choice + place] = place in given
                    is_known = None not in given
                if is_trained and not is_known:
                    raise _NewLabels
        return values

    def _count(self, problem: Problem, gold: array[int]) -> None:
        """Instances that fold to constants, or that read a variable with no gold value, are left out."""
        grounder, counts = problem._grounder, [0, 0] * len(self._keys)
        if len(grounder.rules):
            verdicts = problem._verdicts(gold)
            for index, statement in grounder.keyed:
                if abs(grounder.rules[index][0]) != 1 and verdicts[index] != Verdict.UNKNOWN:
                    counts[2 * self._key_place(statement)] += verdicts[index] == Verdict.FAILS
                    counts[2 * self._key_place(statement) + 1] += 1
            failing = np.flatnonzero(np.frombuffer(verdicts, np.uint8) == Verdict.FAILS).tolist()
            self._breaking.update({grounder.statements[i]: 1 for i in failing if grounder.rules[i][1] == math.inf})
        self._counts.extend(counts)

    def _gatherer(self, key: object, name: str, classifier: Scorer | None, owner: object, sense: Any) -> _Gatherer:
        if key not in self._gatherers:
            start = self._objective.start_table(name, classifier)
            self._gatherers[key] = _Gatherer(len(self._gatherers), name, start, owner, sense)
        return self._gatherers[key]

    def _variables(self, grounder: Grounder) -> array[int]:
        numbers = dict.fromkeys(grounder.tables, FIXED)
        for classifier, by_item in grounder.tables.items():
            if isinstance(classifier, Learned) and self._objective.is_trained(classifier):
                gatherer = self._gatherer(
                    classifier, self._objective.name_of(classifier), classifier, classifier, classifier._extract
                )
                gatherer.extract([each.item for each in by_item.values()])
                numbers[classifier] = gatherer.number
        return array("i", [each for own in grounder.variables for each in (numbers[own.classifier], own._choice)])

    def _factors(self, grounder: Grounder) -> array[int]:
        items: dict[_Gatherer, list[Any]] = {}
        numbers, known = array("i"), self._layout_numbers
        for factor, layout in enumerate(grounder.layouts):
            if layout.owner is not self._inference:
                scores = grounder.factors.potentials[factor].array.tobytes()
                numbers.append(-1 - self._fixed_scores.setdefault(scores, len(self._fixed_scores)))
                continue
            if layout not in known:
                gatherer = self._gatherer(layout.name, layout.name, None, layout.factor, layout.sense)
                key = gatherer.number, *(each.values for each in layout.labels)
                known[layout] = self._layouts.setdefault(key, len(self._layouts))
            numbers.append(known[layout])
            if layout.sense is not None:
                items.setdefault(self._gatherers[layout.name], []).append(grounder.arguments[factor][-1])
        for gatherer, own in items.items():
            gatherer.extract(own)
        return numbers

    def finish(self, start: JointModel | None, fold_starts: list[int]) -> Extracted:
        layouts = [(number, tuple(map(Labels, labels))) for number, *labels in self._layouts]
        row_starts = np.zeros((len(self._row_starts), len(self._gatherers)), np.int64)
        for head, starts in enumerate(self._row_starts):
            row_starts[head, : len(starts)] = starts
        corpus = Corpus(
            name=self._inference.name,
            keys={key: statement.kind for key, statement in self._inference._keyed.items()},
            counts=np.array(self._counts, np.int32).reshape(len(self._gold_starts), len(self._keys), 2),
            fold_starts=np.array(fold_starts, np.int64),
            penalties=start.penalties if start else {},
            default=start.default if start else 0.0,
            trainees=[self._trainee(each, layouts) for each in self._gatherers.values()],
            layouts=layouts,
            fixed_scores=list(self._fixed_scores),
            distinct_shapes=list(self._shapes),
            shapes=np.array(self._head_shapes, np.int32),
            gold_starts=np.array(self._gold_starts, np.int64),
            row_starts=row_starts,
            golds=np.array(self._golds, np.int32),
        )
        return Extracted(corpus, self._breaking, int((corpus.golds != LATENT).sum()))

    def _trainee(self, gatherer: _Gatherer, layouts: list[tuple[int, tuple[Labels, ...]]]) -> Trainee:
        name, owner, start = gatherer.name, gatherer.owner, gatherer.start
        if isinstance(owner, Learned):
            labels, is_multi, scale = [self._objective.found[owner]], owner._is_multi, self._objective.scale(owner)
        else:
            met = [own for number, own in layouts if number == gatherer.number] + ([start.labels] if start else [])
            labels = [
                Labels().extended({value: None for each in place for value in each.values})
                for place in zip(*met, strict=True)
            ]
            is_multi, scale = False, 1.0
        table = (start or Table.blank(name, labels)).copied_onto(Table.blank(name, labels).labels, gatherer.lexicon)
        return Trainee(name, not isinstance(owner, Learned), is_multi, scale, table, Rows(*gatherer.rows.arrays()))


def gives_golds(inference: Inference[Any], heads: Sequence[Any], corpus: Corpus) -> bool:
    """Whether these seem to be the corpus's heads, in its order. A sample tells a shuffled reader from a steady one."""
    start = JointModel(inference.name, tables={each.name: each.table for each in corpus.trainees})
    objective = _Untrained(inference, start if corpus.trainees else None, bool(corpus.trainees))
    extractor, grounding = _Extractor(inference, objective), Grounding(inference._body, objective)
    stored = np.split(corpus.golds, corpus.gold_starts[1:])
    try:
        with modes.entered(modes.Mode()):
            sample = range(0, len(heads), max(len(heads) // _HEADS_COMPARED, 1))
            return all(extractor._gold(grounding.one(heads[each])).tolist() == stored[each].tolist() for each in sample)
    except _NewLabels:
        return False


def extract(
    inference: Inference[Any],
    given: Iterable[Any],
    start: JointModel | None,
    *,
    is_joint: bool,
    counted: Callable[[Sequence[Any]], Iterable[Any]] = iter,
) -> Extracted:
    heads, fold_starts = list[Any](), []
    for head in given:
        if head is FOLD:
            fold_starts.append(len(heads))
        else:
            heads.append(head)
    if not heads:
        raise TrainingError(f"{inference.name} has nothing to learn from: the data has no heads.")
    with modes.entered(modes.Mode()):
        objective = _Untrained(inference, start, is_joint)
        while True:
            extractor, grounding = _Extractor(inference, objective), Grounding(inference._body, objective)
            try:
                for head, grounder in grounding.each(counted(heads)):
                    extractor.add(Problem(inference, grounding, head, grounder))
            except _NewLabels:
                _find_labels(inference, objective, heads)
                continue
            extracted = extractor.finish(start, fold_starts)
            if is_joint and not extracted.golds:
                raise TrainingError(
                    f"{inference.name} has nothing to learn from: none of its variables has a gold value."
                )
            return extracted
