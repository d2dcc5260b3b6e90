"""Testing an inference: each classifier without and with its rules, and what each statement did."""

from __future__ import annotations

import itertools
import math
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from lbj._classifiers.base import Tested, mistakes_among
from lbj._classifiers.scoring import Scorer
from lbj._errors import LbjError
from lbj._inference.extractions import EndTypes
from lbj._inference.heads import GroundHead
from lbj._inference.inference import InferenceCore
from lbj._inference.solution import Solution
from lbj._inference.variables import values_of
from lbj._logic import evaluation
from lbj._logic.evaluation import Verdict
from lbj._metrics.candidates import all_missed, are_spans
from lbj._metrics.chosen import is_chosen
from lbj._metrics.measures import Metric, RelationF1, SpanF1, members_of, metrics_for_labels, together
from lbj._metrics.report import LabelScore, Report, printable
from lbj._metrics.tables import html_table
from lbj._packages import modes
from lbj._packages.declaration import FOLD, core_of
from lbj._packages.object_types import object_type
from lbj._statements import FACTOR, OBJECTIVE, Infeasible, Statement, place_of
from lbj.data import Pair, Span, Token
from lbj.data._skipped import attach_skipped, is_pair_of_spans, note_searched, noting

_WIDEST_STATEMENT = 80
# The members of a `_Tester` that add up over the parts of some data.
_SUMMED = ("methods", "has_model", "heads", "infeasible", "unproved", "judged")


@dataclass
class StatementCounts:
    """What one statement's instances did in the answers without the inference's own rules.

    Only those that fired can be violated.
    """

    constraint: str
    file: str
    line: int
    text: str
    fired: int = 0
    vacuous: int = 0
    violated: int = 0


@dataclass(frozen=True)
class InferenceReport:
    name: str
    count: int
    # By classifier, for those that have gold values: alone, in the model without its own rules, and with them.
    local: Mapping[str, Report]
    without: Mapping[str, Report]
    constrained: Mapping[str, Report]
    statements: Sequence[StatementCounts]
    # Heads whose hard statements had to be relaxed, and heads that ran out of time.
    infeasible: int
    unproved: int
    # How many heads each method solved.
    methods: Mapping[str, int]

    def __str__(self) -> str:
        lines = [*(f"{report}\n" for report in self.constrained.values()), self._summary()]
        lines += [f"  {name} {key}: {before} without, {after} with" for name, key, before, after in self._changes()]
        return "\n".join([*lines, *statement_table(self.statements)])

    def _repr_html_(self) -> str:
        counts = [
            [f"{place_of(each)}: {each.text}", f"{each.fired:,}", f"{each.vacuous:,}", f"{each.violated:,}"]
            for each in self.statements
        ]
        tables = [html_table(self._summary(), ["classifier", "metric", "without", "with"], self._changes())]
        tables += [html_table("", ["statement", "fired", "vacuous", "violated"], counts)] if counts else []
        return "".join([*tables, *(report._repr_html_() for report in self.constrained.values())])

    def _summary(self) -> str:
        unproved = f", {self.unproved:,} not proved optimal" if self.unproved else ""
        return f"{self.name} on {self.count:,} heads, solved by {in_words(self.methods)}{unproved}"

    def _changes(self) -> list[tuple[str, str, str, str]]:
        return [
            (name, key, f"{self.without[name].metrics[key]:.4f}", f"{value:.4f}")
            for name, report in self.constrained.items()
            for key, value in report.metrics.items()
        ]


@dataclass(frozen=True)
class InferenceResults:
    """The report, with what only the compiler's tools need."""

    report: InferenceReport
    # Why the first head that had no answer had none.
    first_conflict: str | None
    # By classifier: the labels that it had, and those that a formula compared it with in vain.
    labels_met: Mapping[str, set[str]]
    unknown_labels: Mapping[str, set[str]]
    # Each classifier's objects, gold values and predictions, without the inference's own rules and with them.
    pairs: Mapping[Scorer, tuple[Tested, Tested]]
    metrics: Mapping[Scorer, Metric | None]


def metrics_of(report: InferenceReport) -> dict[str, dict[str, float]]:
    """As `--json` gives them."""
    others = {"local": report.local} | ({} if report.without is report.local else {"without": report.without})
    return {
        each.name: {
            **each.metrics,
            **{f"{side}_{key}": value for side, own in others.items() for key, value in own[name].metrics.items()},
        }
        for name, each in report.constrained.items()
    }


def in_words(methods: Mapping[str, int]) -> str:
    return ", ".join(f"{method} ({count:,})" if len(methods) > 1 else method for method, count in methods.items())


def statement_table(statements: Sequence[StatementCounts]) -> list[str]:
    lines = ["", "     fired    vacuous   violated  statement"] if statements else []
    for each in statements:
        text = each.text if len(each.text) <= _WIDEST_STATEMENT else each.text[: _WIDEST_STATEMENT - 3] + "..."
        place = printable(f"{place_of(each)}: {text}")
        lines.append(f"{each.fired:10,} {each.vacuous:10,} {each.violated:10,}  {place}")
    return lines


class _Tester:
    def __init__(self, inference: InferenceCore, metric: Metric | None, keeps_objects: bool) -> None:
        self._inference, self._metric, self._keeps_objects = inference, metric, keeps_objects
        self.methods: Counter[str] = Counter()
        self.counts: dict[Statement, StatementCounts] = {}
        # The spec's own are listed even if they have no instances.
        for statement in (
            each for each in inference.statements() if each.line and each.kind not in (FACTOR, OBJECTIVE)
        ):
            self._counts_of(statement)
        # For each classifier: alone, without the inference's own rules, and with them.
        self.values: defaultdict[Scorer, tuple[Tested, ...]] = defaultdict(lambda: (Tested(), Tested(), Tested()))
        # Whether any head has had more than its classifiers and the inference's own rules.
        self.has_model = False
        self.labels_met: defaultdict[str, set[str]] = defaultdict(set)
        self.unknown_labels: defaultdict[str, set[str]] = defaultdict(set)
        self.heads = self.infeasible = self.unproved = 0
        self.first_conflict: str | None = None
        # The annotated sentences that the heads are, or that their rules searched for candidates.
        self.sentences: dict[Any, None] = {}
        # The heads that had gold values; and of those, how many had a mistake in each of those three ways.
        self.judged, self.wrong = 0, [0, 0, 0]

    def _counts_of(self, statement: Statement) -> StatementCounts:
        if statement not in self.counts:
            self.counts[statement] = StatementCounts(
                statement.constraint, statement.file, statement.line, statement.text
            )
        return self.counts[statement]

    def add(self, ground: GroundHead) -> None:
        self.heads += 1
        note_searched([ground.head])
        grounder = ground.grounder
        if self.first_conflict is None:
            try:
                solution = self._inference.answer(ground, "raise")
            except Infeasible as error:
                self.first_conflict = str(error)
        if self.first_conflict is not None:
            solution = self._inference.answer(ground, "relax")
        self.infeasible += any(statement.weight == math.inf for statement in solution.violated)
        self.unproved += not solution.optimal
        self.methods[solution.method] += 1
        self.has_model |= bool(grounder.invoked_rules or len(grounder.factors))
        baseline = ground.without_own_rules(self._inference.built_in_solver, core_of(solution).assignment)
        self._add_values(ground, baseline, solution)
        for classifier, text in grounder.unknown_labels:
            self.unknown_labels[classifier.name].add(text)
        if grounder.premises is None or not grounder.statements:
            return
        premises, formulas = (
            evaluation.verdicts(grounder.formulas, rules, baseline) for rules in (grounder.premises, grounder.rules)
        )
        for index in grounder.uncounted or ():
            premises[index] = formulas[index] = Verdict.UNKNOWN
        for (statement, premise, formula), count in Counter(
            zip(grounder.statements, premises, formulas, strict=True)
        ).items():
            if statement.kind == OBJECTIVE:
                continue
            counts = self._counts_of(statement)
            counts.fired += count * (premise == Verdict.HOLDS)
            counts.vacuous += count * (premise == Verdict.FAILS)
            counts.violated += count * (formula == Verdict.FAILS)

    def _add_values(self, ground: GroundHead, baseline: array[int], solution: Solution) -> None:
        for classifier, by_item in ground.grounder.tables.items():
            for labels in {variable.label_set for variable in by_item.values()}:
                self.labels_met[classifier.name].update(labels.by_text)
        # Whether the head has a gold value, and a mistake in each of the three answers.
        is_judged, is_wrong = False, [False] * 3
        answers = core_of(solution).local, baseline, core_of(solution).assignment
        for classifier, variables, golds in ground.golds():
            before = (sides := self.values[classifier])[0]
            places = [place for place, gold in enumerate(golds) if gold is not None]
            before.unlabelled += len(golds) - len(places)
            if self._keeps_objects or any(each.needs_objects for each in self._metrics_of(classifier)):
                if all(isinstance(variable.item, Token) for variable in variables):
                    # Spans are read in the order of the tokens, whichever a rule mentioned first.
                    places.sort(key=[variable.item.index for variable in variables].__getitem__)
                before.objects += [variables[place].item for place in places]
            variables, golds = [variables[place] for place in places], [golds[place] for place in places]
            before.gold += golds
            is_judged = is_judged or bool(golds)
            for side, (tested, values) in enumerate(zip(sides, answers, strict=True)):
                tested.gold, tested.objects, tested.unlabelled = before.gold, before.objects, before.unlabelled
                tested.predicted += (predicted := values_of(variables, values))
                if tested.objects and variables and is_pair_of_spans(variables[0].item):
                    chosen = (each.item for each, label in zip(variables, predicted, strict=True) if is_chosen(label))
                    tested.end_types.update(EndTypes(ground.grounder.tables, values).as_annotated(chosen))
                if predicted != golds and (
                    wrong := mistakes_among((each.item for each in variables), golds, predicted)
                ):
                    tested.mistakes += wrong
                    is_wrong[side] = True
        self.judged += is_judged
        self.wrong = [count + each for count, each in zip(self.wrong, is_wrong, strict=True)]

    def _metrics_of(self, classifier: Scorer) -> tuple[Metric, ...]:
        return *members_of(self._metric), *members_of(classifier.metric)

    def without_candidates(self) -> dict[Scorer, Metric]:
        """The classifiers of spans or pairs that got no candidate from any annotated sentence, with their F1."""
        kinds = {Span: SpanF1, Pair: RelationF1}
        return {
            each: metric
            for each in (self._inference.classifiers if self.sentences else ())
            if each.has_gold and each not in self.values
            for metric in self._metrics_of(each)
            if any(object_type(each) is taken and isinstance(metric, kind) for taken, kind in kinds.items())
        }

    def metrics(self) -> dict[Scorer, Metric | None]:
        """For each classifier that had gold values, the inference's metrics and then its own."""
        shared = members_of(self._metric)
        found = {
            each: metrics_for_labels(
                shared, own.gold, of_spans=are_spans(own.objects), of_pairs=any(map(is_pair_of_spans, own.objects[:1]))
            )
            for each, (own, *_) in self.values.items()
            if own.gold
        }
        # A metric that suits none of them says so itself.
        used = [*itertools.chain(*found.values()), *self.without_candidates().values()]
        is_used = all(member in used for member in shared)
        return {
            each: together([*(own if is_used else shared), *members_of(each.metric)]) for each, own in found.items()
        }


def run_test(
    inference: InferenceCore, heads: Iterable[Any], metric: Metric | None, *, keeps_objects: bool = False
) -> InferenceResults:
    return _results(inference, _tester_of(inference, heads, metric, keeps_objects))


def _tester_of(inference: InferenceCore, heads: Iterable[Any], metric: Metric | None, keeps_objects: bool) -> _Tester:
    tester = _Tester(inference, metric, keeps_objects)
    with modes.entered(modes.Mode()), noting(tester.sentences):
        grounding = replace(inference.grounding, is_test=True)
        for ground in GroundHead.each(grounding, (head for head in heads if head is not FOLD)):
            tester.add(ground)
    return tester


def tested_part(inference: InferenceCore, heads: Iterable[Any]) -> dict[str, Any] | None:
    """What `results_of_parts` needs of these heads. It holds no declaration, so that it can be sent.

    None if a classifier got no candidate: its score needs the annotated sentences, which cannot be sent.
    """
    tester = _tester_of(inference, heads, inference.metric, keeps_objects=False)
    if tester.without_candidates():
        return None
    state = {name: getattr(tester, name) for name in (*_SUMMED, "wrong", "first_conflict")}
    state |= {name: dict(getattr(tester, name)) for name in ("labels_met", "unknown_labels")}
    values = {each.full_name: own for each, own in tester.values.items()}
    return state | {"counts": [*tester.counts.values()], "values": values}


def results_of_parts(inference: InferenceCore, parts: Sequence[Mapping[str, Any]]) -> InferenceResults:
    tester = _Tester(inference, inference.metric, keeps_objects=False)
    for name in _SUMMED:
        setattr(tester, name, sum((each[name] for each in parts), getattr(tester, name)))
    tester.wrong = [*map(sum, zip(*(each["wrong"] for each in parts), strict=True))]
    tester.first_conflict = next(filter(None, (each["first_conflict"] for each in parts)), None)
    counts: dict[Any, StatementCounts] = {}
    for part in parts:
        for name in ("labels_met", "unknown_labels"):
            for classifier, labels in part[name].items():
                getattr(tester, name)[classifier] |= labels
        # Two statements on one line may read alike.
        seen = Counter[Any]()
        for own in part["counts"]:
            seen[place := (own.constraint, own.file, own.line, own.text)] += 1
            total = counts.setdefault((place, seen[place]), StatementCounts(*place))
            total.fired, total.vacuous = total.fired + own.fired, total.vacuous + own.vacuous
            total.violated += own.violated
    tester.counts = counts
    packages = inference.package.companions()
    scorers: dict[str, Any] = {each.full_name: each for own in packages for each in own.declarations.values()}
    for name in dict.fromkeys(name for each in parts for name in each["values"]):
        sides = zip(*(each["values"][name] for each in parts if name in each["values"]), strict=True)
        tester.values[scorers[name]] = tuple(map(Tested.joined, sides))
    return _results(inference, tester)


def _results(inference: InferenceCore, tester: _Tester) -> InferenceResults:
    name = inference.name
    if not tester.heads:
        raise LbjError(f"{name} has nothing to be tested on: the data has no heads.")
    local, without, constrained, metrics = {}, {}, {}, tester.metrics()
    for classifier, measure in metrics.items():
        alone, before, after = tester.values[classifier]
        if tester.sentences:
            attach_skipped(after.objects, tester.sentences)
        for tested, count in zip((alone, before, after), tester.wrong, strict=True):
            tested.exact_match = 1 - count / tester.judged
        local[classifier.name] = classifier.measured(classifier.name, alone, measure)
        if tester.has_model:
            without[classifier.name] = classifier.measured(classifier.name, before, measure)
        constrained[classifier.name] = classifier.measured(f"{name}({classifier.name})", after, measure)
    for classifier, metric in tester.without_candidates().items():
        own = classifier.name
        local[own], constrained[own] = (_all_missed(each, tester, metric) for each in (own, f"{name}({own})"))
        without |= {own: local[own]} if tester.has_model else {}
    counts = sorted(tester.counts.values(), key=lambda each: (each.file, each.line))
    methods = dict(tester.methods.most_common())
    report = InferenceReport(
        name, tester.heads, local, without or local, constrained, counts, tester.infeasible, tester.unproved, methods
    )
    pairs = {each: (before, after) for each, (_, before, after) in tester.values.items() if after.gold}
    return InferenceResults(report, tester.first_conflict, tester.labels_met, tester.unknown_labels, pairs, metrics)


def _all_missed(name: str, tester: _Tester, metric: Metric) -> Report:
    of_pairs = isinstance(metric, RelationF1)
    counts = all_missed(tester.sentences, of_pairs=of_pairs)
    scores = {kind: LabelScore(0, 0, counts[kind]) for kind in sorted(counts)}
    found = Report(name, 0, 0, {metric.name: 0.0}, {}, *(({}, scores) if of_pairs else (scores, {})))
    vars(found)["_mistakes"] = []
    return found
