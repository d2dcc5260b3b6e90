"""The steps of an inference: train its `auto` penalties, and test."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from lbj._inference.audit import StatementCounts, statement_table
from lbj._inference.inference import Inference
from lbj._logic.statements import Statement
from lbjc.builder.fingerprints import Place, prediction_tree
from lbjc.builder.late_checks import check_computed_labels
from lbjc.builder.learners import training_version
from lbjc.builder.session import Made, Session, objects_of
from lbjc.builder.shortcut import lbjc_identity
from lbjc.diagnostics.catalogue import Problem
from lbjc.diagnostics.source import Span
from lbjc.syntax import nodes
from lbjc.syntax.python import Code


class InferenceSteps:
    """Its cached facts name statements by their number, so that moving them about runs nothing again."""

    def __init__(self, session: Session, declaration: nodes.Inference) -> None:
        self._session, self._declaration, self._name = session, declaration, declaration.name.text
        self.is_trained, self.is_tested = declaration.train_on is not None, declaration.test_on is not None
        self.makers = {"train": self._train, "test": self._test}
        # For each classifier's name, the labels that the test met.
        self.labels_met: dict[str, list[str]] = {}

    @property
    def _runtime(self) -> Inference[Any]:
        inference: Inference[Any] = self._session.value(self._name)
        return inference

    def check(self) -> None:
        declaration, faults = self._declaration, self._session.faults
        with faults.reported(declaration.solver.span if declaration.solver else declaration.name.span):
            _ = self._runtime._solver
        with faults.reported(declaration.normalizers[0][1].span if declaration.normalizers else declaration.name.span):
            _ = self._runtime._grounding

    def training_ingredients(self) -> tuple[dict[str, str], list[Place]]:
        program = self._session.program
        trees = {
            "own:rules": prediction_tree(program.rules[self._name]),
            "own:`from` clause": self._declaration.train_on,
        }
        return self._session.fingerprints.of(program, trees, with_gold=True)

    def train(
        self, ingredients: Mapping[str, str], reached: list[Place], comes_first: Callable[[Place], bool]
    ) -> Generator[None, None, bytes | None]:
        session, name = self._session, self._name
        step = session.plan(
            name, "train", {**ingredients, **training_version()}, filter(comes_first, reached)
        ).delegated()
        yield
        made = step.finish(self._train)
        if made is None:
            return None
        total, breaking, unused = made.facts
        for number, heads in breaking:
            session.warn(Problem.GOLD_BREAKS_RULE.at(self._place(number), name=name, heads=heads, total=total))
        for number in unused:
            session.warn(Problem.AUTO_WITHOUT_INSTANCES.at(self._place(number), name=name))
        return made.output

    def _train(self) -> Made:
        inference = self._runtime
        with self._heads("train", "from", self._declaration.train_on, inference._train_on) as heads:
            counts = inference._count_gold(heads)
        penalties, autos = counts.penalties(self._name), [each for each in inference._statements() if each.key]
        breaking = [(self._number(statement), heads) for statement, heads in counts.heads_breaking.items()]
        unused = [self._number(each) for each in autos if not counts.instances[each.key or ""]]
        weights = [f"{(each.key or '').partition('.')[2]} = {penalties.weight(each):.3g}" for each in autos]
        return Made(
            penalties.to_bytes(), ", ".join([f"{counts.heads:,} heads", *weights]), [counts.heads, breaking, unused]
        )

    def test(self) -> Iterator[None]:
        session, name, clause = self._session, self._name, self._declaration.test_on
        assert clause is not None
        ingredients, upstream = session.fingerprints.of(
            session.program, {"own:`testFrom` clause": clause}, names=[name], with_gold=True
        )
        step = session.plan(name, "test", ingredients | {"tool:lbjc": lbjc_identity()}, upstream).delegated()
        yield
        made = step.finish(self._test)
        if made is None:
            return
        facts, statements = made.facts, self._runtime._statements()
        counts = [
            StatementCounts(
                **stored
                | ({} if number is None else {"line": statements[number].line, "text": statements[number].text})
            )
            for number, stored in facts["statements"]
        ]
        counts.sort(key=lambda each: (each.file, each.line))
        session.outcome.reports.append(
            "\n".join([made.output.decode("utf-8", "surrogatepass"), *statement_table(counts)])
        )
        session.outcome.add_metrics(facts["metrics"])
        session.outcome.statements[name] = [dataclasses.asdict(each) for each in counts]
        self.labels_met = facts["labels"]
        check_computed_labels(session, self._declaration.name.span, facts["strangers"], self.labels_met)
        if facts["conflict"] is not None:
            notes = [line.strip() for line in facts["conflict"].split("\n")]
            session.warn(
                Problem.INFEASIBLE_HEADS.at(
                    clause.span, name=name, heads=facts["infeasible"], total=facts["count"], notes=notes
                )
            )

    def _test(self) -> Made:
        inference = self._runtime
        with self._heads("test", "testFrom", self._declaration.test_on, inference._test_on) as heads:
            report = inference.test(heads)
        metrics = {
            each.name: {
                **each.metrics,
                **{f"local_{key}": value for key, value in report.local[classifier].metrics.items()},
            }
            for classifier, each in report.constrained.items()
        }
        facts = {
            "metrics": metrics,
            "statements": [(self._number(each), dataclasses.asdict(each)) for each in report.statements],
            "labels": {each: sorted(labels) for each, labels in report._labels_met.items()},
            "strangers": {
                each: sorted(labels - report._labels_met[each]) for each, labels in report._strangers.items()
            },
            "conflict": report.first_conflict,
            "infeasible": report.infeasible,
            "count": report.count,
        }
        text = str(dataclasses.replace(report, statements=[]))
        return Made(text.encode("utf-8", "surrogatepass"), f"{report.count:,} heads", facts)

    @contextmanager
    def _heads(self, stage: str, keyword: str, clause: Code | None, evaluate: object) -> Iterator[Iterable[Any]]:
        """A clause's heads, counted as they pass. Faults that have no line of their own are put at the clause."""
        assert clause is not None
        session, name = self._session, self._name
        with (
            session.faults.reported(clause.span, for_example=self._declaration.name.span),
            session.observer.counting(f"{name}: {stage}", objects_of(name, keyword, evaluate)) as heads,
        ):
            yield heads

    def _number(self, statement: Statement | StatementCounts) -> int | None:
        """None for a statement of a constraint that is not invoked by name."""
        places = [(each.file, each.line, each.text) for each in self._runtime._statements()]
        place = statement.file, statement.line, statement.text
        return places.index(place) if place in places else None

    def _place(self, number: int | None) -> Span:
        if number is None:
            return self._declaration.name.span
        statement = self._runtime._statements()[number]
        sources = (each.source for each in self._session.program.with_imports())
        return next(each for each in sources if each.path.name == statement.file).line_span(statement.line)
