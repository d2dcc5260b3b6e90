"""What all classifiers can do."""

from __future__ import annotations

import itertools
import os
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import PurePath
from typing import Any, TypeAlias

from lbj._blame import blame
from lbj._classifiers.labelled import Labelled
from lbj._classifiers.marks import Chance, Marked, marked_by
from lbj._errors import LbjError
from lbj._features.examples import Task
from lbj._features.extractor import Extractor
from lbj._features.labels import Values
from lbj._features.names import name_of
from lbj._features.sink import Sink
from lbj._locks import cached_property
from lbj._metrics import measures, report, tags
from lbj._packages import modes
from lbj._packages.ahead import refusing_reuse
from lbj._packages.calls import supplied, this_call
from lbj._packages.declaration import Declaration, core_of
from lbj.data._frames import as_objects
from lbj.data._skipped import is_candidate, with_skipped

Sense: TypeAlias = Callable[[Any, Sink], None]

# A test keeps the objects of wrong answers, and so many others at a time.
_TESTED_AT_A_TIME = 16_384


@dataclass
class Tested:
    """The gold value and the prediction for each labelled object."""

    gold: list[Any] = field(default_factory=list)
    predicted: list[Any] = field(default_factory=list)
    objects: list[Any] = field(default_factory=list)
    unlabelled: int = 0
    # If the objects are not kept, those with wrong answers may be.
    mistakes: list[report.Mistake] = field(default_factory=list)
    # In an inference's test, the share of the heads that were right in all their variables.
    exact_match: float | None = None
    # If a tagger abstained: the predictions that its spans are read from.
    sure_tags: list[Any] | None = None
    # If its objects are pairs of spans: the types that its inference gave to the ends of those that it chose.
    end_types: dict[Any, Any] = field(default_factory=dict)

    @staticmethod
    def joined(parts: Sequence[Tested]) -> Tested:
        """Join the results for the parts of some data. The objects must not be candidate spans or pairs of them."""
        lists = ([each for part in parts for each in getattr(part, name)] for name in ("gold", "predicted", "objects"))
        whole = Tested(next(lists), next(lists), next(lists))
        whole.unlabelled, whole.mistakes = (
            sum(each.unlabelled for each in parts),
            [own for each in parts for own in each.mistakes],
        )
        if any(each.sure_tags is not None for each in parts):
            whole.sure_tags = [tag for each in parts for tag in each.sure_tags or each.predicted]
        return whole

    def score(self, metric: measures.Metric) -> float:
        if self.exact_match is not None and isinstance(measures.members_of(metric)[0], measures.ExactMatch):
            return self.exact_match
        if type(measures.members_of(metric)[0]) is measures.RelationF1:
            return report.total_of(self.relation_scores().values()).f1
        return metric(self.gold, self.predicted, self.objects)

    def relation_scores(self) -> dict[str, report.LabelScore]:
        return measures.relation_scores(self.gold, self.predicted, self.objects, self.end_types)


def mistakes_among(objects: Iterable[Any], gold: Iterable[Any], predicted: Iterable[Any]) -> list[report.Mistake]:
    triples = zip(objects, gold, predicted, strict=False)
    return [report.Mistake(*each) for each in triples if each[1] != each[2] and not measures.is_right(*each[1:])]


class ClassifierCore(Declaration):
    # `compute` gives an object's result, and `sense` its features. Subclasses choose the fastest functions.
    compute: Callable[[Any], Any]
    sense: Sense
    # Whether its calls in a formula are variables.
    has_variables = False
    # Replaces the labeler while an inference's training heads are grounded, if golds come from votes or probabilities.
    stand_in_gold: Callable[[Any], Any] | None = None

    def __init__(
        self,
        *head: Any,
        returns: str,
        values: Values | None = None,
        labeler: Callable[[], Any] | None = None,
        **more: Any,
    ) -> None:
        """Declarations come in any order, so one names its labeler through a function."""
        super().__init__(*head, **more)
        self.returns, self.labeler = returns, labeler
        self.declared = None if values is None else values.labels

    def checked_objects(self, items: Iterable[Any], method: str) -> Iterable[Any]:
        if isinstance(items, str | PurePath) and os.path.isfile(items):  # noqa: PTH113 (never raises)
            raise LbjError(f"{self.name}.{method} takes an iterable of objects, such as read_csv(path), not a path.")
        return supplied(as_objects(items))

    def answer_all(self, items: Iterable[Any], threads: int = 1) -> list[Any]:
        """An application's `batch`."""
        with this_call().on(threads) as call:
            call.note(self.instance)
            return self.batch(self.checked_objects(items, "batch"), None, threads)

    def gathered(self, items: Iterable[Any]) -> Iterator[Any]:
        return refusing_reuse(items, f"{self.name}.batch reads ahead")

    def batch(self, items: Iterable[Any], positions: Callable[[int], int] | None, threads: int = 1) -> list[Any]:
        """`positions` gives an object's place in the user's data from its index, if some were skipped."""
        return self.each(self.compute, items, positions)

    def each(
        self, compute: Callable[[Any], Any], items: Iterable[Any], positions: Callable[[int], int] | None
    ) -> list[Any]:
        results: list[Any] = []
        for item in items:
            try:
                results.append(compute(item))
            except Exception as error:
                blame(error, self.name, item, len(results) if positions is None else positions(len(results)))
                raise
        return results

    def features(self, item: object) -> dict[str, float]:
        return strengths_by_name(Extractor(self.name, self.sense).sensed(item))

    def labels(self) -> tuple[Any, ...]:
        if self.declared is None:
            raise LbjError(f'{self.name} has no list of labels. Declare one: discrete{{"a", "b"}}.')
        return self.declared.values

    def test(self, items: Iterable[Any], metric: measures.Metric | None) -> report.Report:
        tested = self.tested(items, keeps_objects=metric is not None and metric.needs_objects)
        return self.measured(self.name, tested, metric)

    def tested(self, items: Iterable[Any], *, keeps_objects: bool) -> Tested:
        return self.checked(self.tested_part(items, keeps_objects=keeps_objects))

    def checked(self, tested: Tested) -> Tested:
        if not tested.gold:
            raise LbjError(f"{self.name} has nothing to be tested on: {none_labelled(tested.unlabelled)}.")
        return tested

    def tested_part(self, items: Iterable[Any], *, keeps_objects: bool) -> Tested:
        found, labelled = Tested(), self.labelled(with_skipped(lambda: items) if keeps_objects else items)
        remaining, size = iter(labelled), None if keeps_objects else _TESTED_AT_A_TIME
        with modes.entered(modes.Mode()):
            while True:
                done, (given, kept) = len(found.predicted), itertools.tee(itertools.islice(remaining, size))
                predicted = self.results_to_test(given, lambda index, done=done: labelled.position(done + index))  # type: ignore[misc]
                objects = list(itertools.islice(kept, len(predicted)))
                found.predicted += predicted
                found.objects += objects if keeps_objects else ()
                if self.returns != Task.NUMBER.value:
                    found.mistakes += mistakes_among(objects, labelled.golds[done:], predicted)
                if len(predicted) != size:
                    break
        if found.objects and is_candidate(found.objects[0]):
            found.end_types = self.end_types(found.objects, found.predicted)
        elif keeps_objects and self.abstention and None not in map(tags.meaning_of, {*labelled.golds}):
            with modes.entered(modes.Mode()):
                found.sure_tags = self.sure_tags(found.objects, found.predicted, tags.sentence_starts(found.objects))
        return replace(found, gold=labelled.golds, unlabelled=labelled.unlabelled)

    def end_types(self, items: Sequence[Any], answers: Sequence[Any]) -> dict[Any, Any]:
        """The types that an inference gives to the spans of the chosen pairs. Other classifiers give none."""
        return {}

    @property
    def abstention(self) -> Callable[[], tuple[Any, Any]] | None:
        """The `abstain` clause that governs it."""
        return self.clauses.abstain

    def all_chosen(self, items: Sequence[Any]) -> list[Any]:
        """The best answer for each object, without abstaining."""
        return self.batch(items, None)

    def sure_tags(self, tokens: Sequence[Any], answers: Sequence[Any], breaks: Collection[int] = ()) -> list[Any]:
        """The answers as tags. If it abstains anywhere in a span, the whole span is dropped, to leave no fragments."""
        if self.abstention is None:
            return ["O" if tag is None else tag for tag in answers]
        with modes.predicting():
            found = self.all_chosen(tokens)
        for first, stop, _ in list(tags.spans_in(found, f"{self.name}.spans", breaks)):
            if found[first:stop] != answers[first:stop]:
                found[first:stop] = ["O"] * (stop - first)
        return found

    def labelled(self, items: Iterable[Any]) -> Labelled:
        return Labelled(self.name, items, self.gold(), lambda gold: frozenset(gold) if isinstance(gold, list) else gold)

    @cached_property
    def metric(self) -> measures.Metric | None:
        """What its `testingMetric` clause gives."""
        clause = self.clauses.metric
        return None if clause is None else measures.metric_for(self.name, Task(self.returns), clause())

    def measured(self, name: str, tested: Tested, metric: measures.Metric | None) -> report.Report:
        if self.abstention and (unsure := self.abstention()[0]) is not None and unsure not in tested.gold:
            # To abstain is to give no label. As one, it would have an F1 of 0 in every mean.
            tested = replace(tested, predicted=[None if each == unsure else each for each in tested.predicted])
        plain = _REPORTS[self.returns](name, tested.gold, tested.predicted, tested.unlabelled)
        members = measures.members_of(metric)
        has_spans = any(isinstance(each, measures.SpanF1) for each in members)
        spans = (
            measures.span_scores(tested.gold, tested.sure_tags or tested.predicted, tested.objects) if has_spans else {}
        )
        relations = tested.relation_scores() if any(isinstance(each, measures.RelationF1) for each in members) else {}
        by_kind: dict[type, dict[str, report.LabelScore]] = {measures.SpanF1: spans, measures.RelationF1: relations}
        figures = {
            each.name: report.total_of(by_kind[type(each)].values()).f1 if type(each) in by_kind else tested.score(each)
            for each in members
        }
        found = replace(plain, metrics={**plain.metrics, **figures}, spans=spans, relations=relations)
        vars(found)["_mistakes"] = tested.mistakes
        return found

    def marked_in(self, tokens: list[Any]) -> list[Marked]:
        """The spans that its tags mark in one sentence."""
        return marked_by(self.name, self.sure_tags(tokens, self.answer_all(tokens)), lambda: self.chance_among(tokens))

    def spans_of_sentences(self, sentences: Sequence[Any], threads: int) -> Iterable[list[Any] | None]:
        """For each Sentence, its spans if there is a faster way to them than `marked_in`, or else None."""
        return itertools.repeat(None, len(sentences))

    @property
    def takes_spans(self) -> bool:
        """Whether its objects are candidate spans, and not tokens."""
        return (conventions := self.conventions()) is not None and conventions.longest > 0

    def spans_by_inference(self, sentence: Any) -> list[Any] | None:
        """The spans that a classifier of candidates chooses, if an inference lists the candidates; or else None."""
        return None

    def chance_among(self, items: Sequence[Any]) -> Chance:
        """A function for the probability that these objects' labels pass tests. With no scores, it is 0 or 1."""
        answers = self.batch(items, None)
        return lambda tests: float(all(test(answers[place]) for place, test in tests.items()))

    def results_to_test(self, items: Iterable[Any], positions: Callable[[int], int]) -> list[Any]:
        return self.batch(items, positions)

    @property
    def has_gold(self) -> bool:
        return self.labeler is not None or self.stand_in_gold is not None

    def gold(self) -> Callable[[Any], Any]:
        """The function that gives an object's gold value, or None if it is unlabelled."""
        if self.stand_in_gold is not None:
            return self.stand_in_gold
        if self.labeler is None:
            raise LbjError(f"{self.name} has no gold values. Name a labeler after `learn` or `labeledby`.")
        labeler = core_of(self.labeler())
        gold: Callable[[Any], Any] = labeler.as_labels if self.returns == Task.LABEL_SET.value else labeler.compute
        return gold

    def soft_gold(self) -> Callable[[Any], Any]:
        """Like `gold`, but where the labeler gives probabilities, so does this."""
        soft = self.labeler and core_of(self.labeler()).soft_labeler(self.returns == Task.LABEL_SET.value)
        return soft or self.gold()

    def soft_labeler(self, is_multi: bool) -> Callable[[Any], Any] | None:
        """As a labeler, the function that keeps its probabilities. None if it cannot give any."""
        return None

    @property
    def gave_probabilities(self) -> bool:
        """Whether it has yet returned probabilities, as a labeler."""
        return False

    def as_labels(self, item: Any) -> Any:
        """The result as a collection of labels, or None for an unlabelled object."""
        value: Any = self.compute(item)
        return value if value is None or isinstance(value, list | frozenset) else [value]


_REPORTS: dict[str, Callable[[str, Any, Any, int], report.Report]] = {
    Task.LABEL.value: report.label_report,
    Task.LABEL_SET.value: report.label_set_report,
    Task.NUMBER.value: report.number_report,
}


def strengths_by_name(sink: Sink) -> dict[str, float]:
    strengths: dict[str, float] = {}
    for key, strength in sink.items():
        name = name_of(key)
        strengths[name] = strengths.get(name, 0.0) + strength
    return strengths


def none_labelled(count: int) -> str:
    return f"its labeler returned None for all {count:,} objects" if count else "the data has no objects"
