"""Testing an inference: each classifier without and with it, and what each statement did."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from lbj._classifiers.base import Tested
from lbj._classifiers.scoring import Scoring
from lbj._errors import LbjError
from lbj._inference.problem import Problem
from lbj._inference.solution import Solution
from lbj._inference.variables import values_of
from lbj._logic import evaluation
from lbj._logic.evaluation import Verdict
from lbj._metrics.measures import Metric
from lbj._metrics.report import Report, printable
from lbj._statements import Infeasible, Statement
from lbj.data import Token

_WIDEST_STATEMENT = 80


@dataclass
class StatementCounts:
    """What one statement's instances did under the local predictions. Only those that fired can be violated."""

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
    # By classifier, for those that have gold values.
    local: Mapping[str, Report]
    constrained: Mapping[str, Report]
    statements: Sequence[StatementCounts]
    # Heads whose hard statements had to be relaxed, and why the first did; heads that ran out of time.
    infeasible: int
    _first_conflict: str | None
    unproved: int
    # How many heads each method solved.
    methods: Mapping[str, int]
    # By classifier: the labels that it had, and those that a formula compared it with in vain.
    _labels_met: Mapping[str, set[str]] = field(repr=False)
    _strangers: Mapping[str, set[str]] = field(repr=False)
    # Each classifier's objects, gold values and predictions, without the inference and with it, if they were asked for.
    _pairs: Mapping[Scoring[Any, Any], tuple[Tested, Tested]] = field(repr=False)

    def _metrics(self) -> dict[str, dict[str, float]]:
        """As `--json` gives them."""
        return {
            each.name: {**each.metrics, **{f"local_{key}": value for key, value in self.local[name].metrics.items()}}
            for name, each in self.constrained.items()
        }

    def __str__(self) -> str:
        lines = [f"{report}\n" for report in self.constrained.values()]
        lines += [
            f"{self.name} on {self.count:,} heads, solved by {in_words(self.methods)}"
            + (f", {self.unproved:,} not proved optimal" if self.unproved else "")
        ]
        for name, report in self.constrained.items():
            before = self.local[name].metrics
            lines += [
                f"  {name} {key}: {before[key]:.4f} without, {value:.4f} with" for key, value in report.metrics.items()
            ]
        return "\n".join([*lines, *statement_table(self.statements)])


def in_words(methods: Mapping[str, int]) -> str:
    return ", ".join(f"{method} ({count:,})" if len(methods) > 1 else method for method, count in methods.items())


def statement_table(statements: Sequence[StatementCounts]) -> list[str]:
    lines = ["", "     fired    vacuous   violated  statement"] if statements else []
    for each in statements:
        text = each.text if len(each.text) <= _WIDEST_STATEMENT else each.text[: _WIDEST_STATEMENT - 3] + "..."
        place = printable(f"{each.file}:{each.line}: {text}")
        lines.append(f"{each.fired:10,} {each.vacuous:10,} {each.violated:10,}  {place}")
    return lines


class _Auditor:
    def __init__(self, statements: Iterable[Statement], metric: Metric | None, keeps_objects: bool) -> None:
        self._metric, self._keeps_objects = metric, keeps_objects
        self.methods: Counter[str] = Counter()
        self.counts: dict[Statement, StatementCounts] = {}
        for statement in statements:
            self._counts_of(statement)
        # For each classifier: without the inference, and with it.
        self.values: defaultdict[Scoring[Any, Any], tuple[Tested, Tested]] = defaultdict(lambda: (Tested(), Tested()))
        self.labels_met: defaultdict[str, set[str]] = defaultdict(set)
        self.strangers: defaultdict[str, set[str]] = defaultdict(set)
        self.heads = self.infeasible = self.unproved = 0
        self.first_conflict: str | None = None

    def _counts_of(self, statement: Statement) -> StatementCounts:
        if statement not in self.counts:
            self.counts[statement] = StatementCounts(
                statement.constraint, statement.file, statement.line, statement.text
            )
        return self.counts[statement]

    def add(self, problem: Problem) -> None:
        self.heads += 1
        grounder = problem._grounder
        if self.first_conflict is None:
            try:
                solution = problem._answer()
            except Infeasible as error:
                self.first_conflict = str(error)
        if self.first_conflict is not None:
            solution = problem._answer("relax")
        self.infeasible += any(statement.weight == math.inf for statement in solution.violated)
        self.unproved += not solution.optimal
        self.methods[solution.method] += 1
        self._add_values(problem, solution)
        for classifier, text in grounder.strangers or ():
            self.strangers[classifier.name].add(text)
        if grounder.premises is None or not grounder.statements:
            return
        premises, formulas = (
            evaluation.verdicts(grounder.formulas, rules, solution._local)
            for rules in (grounder.premises, grounder.rules)
        )
        for (statement, premise, formula), count in Counter(
            zip(grounder.statements, premises, formulas, strict=True)
        ).items():
            counts = self._counts_of(statement)
            counts.fired += count * (premise == Verdict.HOLDS)
            counts.vacuous += count * (premise == Verdict.FAILS)
            counts.violated += count * (formula == Verdict.FAILS)

    def _add_values(self, problem: Problem, solution: Solution) -> None:
        for classifier, by_item in problem._grounder.tables.items():
            for labels in {variable._labels for variable in by_item.values()}:
                self.labels_met[classifier.name].update(labels.by_text)
        for classifier, variables, golds in problem._golds():
            before, after = self.values[classifier]
            places = [place for place, gold in enumerate(golds) if gold is not None]
            before.unlabelled = after.unlabelled = before.unlabelled + len(golds) - len(places)
            if self._keeps_objects or getattr(self.metric_of(classifier), "needs_objects", False):
                if all(isinstance(variable.item, Token) for variable in variables):
                    # Spans are read in the order of the tokens, whichever a rule mentioned first.
                    places.sort(key=[variable.item.index for variable in variables].__getitem__)
                before.objects += [variables[place].item for place in places]
            variables = [variables[place] for place in places]
            before.gold += [golds[place] for place in places]
            before.predicted += values_of(variables, solution._local)
            after.predicted += values_of(variables, solution._assignment)
            after.gold, after.objects = before.gold, before.objects

    def metric_of(self, classifier: Any) -> Metric | None:
        own: Metric | None = classifier._metric
        return self._metric or own


def audit(
    name: str,
    problems: Iterable[Problem],
    statements: Iterable[Statement],
    metric: Metric | None,
    *,
    keeps_pairs: bool = False,
) -> InferenceReport:
    """`statements` are listed even if they have no instances."""
    auditor = _Auditor(statements, metric, keeps_pairs)
    for problem in problems:
        auditor.add(problem)
    if not auditor.heads:
        raise LbjError(f"{name} has nothing to be tested on: the data has no heads.")
    local, constrained = {}, {}
    for classifier, (before, after) in auditor.values.items():
        if before.gold:
            measure = auditor.metric_of(classifier)
            local[classifier.name] = classifier._measured(classifier.name, before, measure)
            constrained[classifier.name] = classifier._measured(f"{name}({classifier.name})", after, measure)
    counts = sorted(auditor.counts.values(), key=lambda each: (each.file, each.line))
    return InferenceReport(
        name,
        auditor.heads,
        local,
        constrained,
        counts,
        auditor.infeasible,
        auditor.first_conflict,
        auditor.unproved,
        dict(auditor.methods.most_common()),
        auditor.labels_met,
        auditor.strangers,
        {classifier: pair for classifier, pair in auditor.values.items() if keeps_pairs and pair[0].gold},
    )
