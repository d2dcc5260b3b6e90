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
from lbj._logic.formulas import Verdict
from lbj._logic.statements import Infeasible, Statement
from lbj._metrics.report import Report, printable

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
    first_conflict: str | None
    unproved: int
    # By classifier: the labels that it had, and those that a formula compared it with in vain.
    _labels_met: Mapping[str, set[str]] = field(repr=False)
    _strangers: Mapping[str, set[str]] = field(repr=False)

    def __str__(self) -> str:
        lines = [f"{report}\n" for report in self.constrained.values()]
        lines += [
            f"{self.name} on {self.count:,} heads"
            + (f", {self.unproved:,} not proved optimal" if self.unproved else "")
        ]
        for name, report in self.constrained.items():
            before = self.local[name].metrics
            lines += [
                f"  {name} {key}: {before[key]:.4f} without, {value:.4f} with" for key, value in report.metrics.items()
            ]
        return "\n".join([*lines, *statement_table(self.statements)])


def statement_table(statements: Sequence[StatementCounts]) -> list[str]:
    lines = ["", "     fired    vacuous   violated  statement"] if statements else []
    for each in statements:
        text = each.text if len(each.text) <= _WIDEST_STATEMENT else each.text[: _WIDEST_STATEMENT - 3] + "..."
        place = printable(f"{each.file}:{each.line}: {text}")
        lines.append(f"{each.fired:10,} {each.vacuous:10,} {each.violated:10,}  {place}")
    return lines


class _Auditor:
    def __init__(self, statements: Iterable[Statement]) -> None:
        self.counts: dict[Statement, StatementCounts] = {}
        for statement in statements:
            self._counts_of(statement)
        self.values: defaultdict[Scoring[Any, Any], list[tuple[Any, ...]]] = defaultdict(list)
        self.unlabelled = Counter[object]()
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
        grounder, gold = problem._grounder, problem.gold
        if self.first_conflict is None:
            try:
                solution = problem.solve()
            except Infeasible as error:
                self.first_conflict = str(error)
        if self.first_conflict is not None:
            solution = problem.solve("relax")
        self.infeasible += any(statement.weight == math.inf for statement in solution.violated)
        self.unproved += not solution.optimal
        for variable in grounder.variables:
            self.labels_met[variable.classifier.name].update(variable._row[0].by_text)
            if variable in gold:
                values = gold[variable], variable._read(solution._local), variable._read(solution._assignment)
                self.values[variable.classifier].append(
                    (*values, variable.item if _needs_objects(variable.classifier) else None)
                )
            else:
                self.unlabelled[variable.classifier] += 1
        for classifier, text in grounder.strangers or ():
            self.strangers[classifier.name].add(text)
        assert grounder.premises is not None
        premises, formulas = (
            grounder.formulas.verdicts(rules, solution._local) for rules in (grounder.premises, grounder.rules)
        )
        for (statement, premise, formula), count in Counter(
            zip(grounder.statements, premises, formulas, strict=True)
        ).items():
            counts = self._counts_of(statement)
            counts.fired += count * (premise == Verdict.HOLDS)
            counts.vacuous += count * (premise == Verdict.FAILS)
            counts.violated += count * (formula == Verdict.FAILS)


def _needs_objects(classifier: Scoring[Any, Any]) -> bool:
    return classifier._metric is not None and classifier._metric._needs_objects


def audit(name: str, problems: Iterable[Problem], statements: Iterable[Statement]) -> InferenceReport:
    """`statements` are listed even if they have no instances."""
    auditor = _Auditor(statements)
    for problem in problems:
        auditor.add(problem)
    if not auditor.heads:
        raise LbjError(f"{name} has nothing to be tested on: the data has no heads.")
    local, constrained = {}, {}
    for classifier, values in auditor.values.items():
        gold, before, after, objects = map(list, zip(*values, strict=True))
        skipped, metric = auditor.unlabelled[classifier], classifier._metric
        local[classifier.name] = classifier._measured(classifier.name, Tested(gold, before, objects, skipped), metric)
        constrained[classifier.name] = classifier._measured(
            f"{name}({classifier.name})", Tested(gold, after, objects, skipped), metric
        )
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
        auditor.labels_met,
        auditor.strangers,
    )
