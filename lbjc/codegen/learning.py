"""The arguments that carry the clauses of `learn`, and their `{{ }}` sets."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence

from lbjc.codegen.names import Names
from lbjc.codegen.pieces import expression, thunks
from lbjc.codegen.text import literal
from lbjc.syntax import nodes
from lbjc.syntax.python import Code, Edit


class ClauseWriter:
    def __init__(self, names: Names, prefix: str = "") -> None:
        """`prefix` keeps its sets' names apart from those of other declarations."""
        self._runtime = names.runtime
        self._set_names = (literal(f"{prefix}{number}") for number in itertools.count(1))

    def arguments(self, clauses: nodes.Clauses) -> dict[str, str]:
        arguments = thunks(
            train_on=clauses.train_on,
            test_on=clauses.test_on,
            depends=clauses.depends,
            tune_on=clauses.tune_on,
            metric=clauses.metric,
        )
        if clauses.learner is not None:
            arguments["learner"] = self.configured(clauses.learner, clauses.settings)
        if clauses.rounds is not None:
            arguments["rounds"] = f"lambda: {self.tunable(clauses.rounds)}"
        if clauses.prune:
            arguments["prune"] = f"lambda: ({', '.join(map(self.tunable, clauses.prune))})"
        if clauses.normalizer is not None:
            arguments["normalizer"] = f"lambda: {self.tunable(clauses.normalizer)}"
        if clauses.folds is not None:
            given = {"folds": clauses.folds, "split": clauses.split, "alpha": clauses.alpha}
            listed = ", ".join(f"{literal(name)}: {expression(code)}" for name, code in given.items() if code)
            arguments["validation"] = f"lambda: {{{listed}}}"
        return arguments

    def configured(self, code: Code, settings: Sequence[tuple[str, Code]]) -> str:
        """The argument for a `with` clause."""
        if not settings:
            return f"lambda: {self.tunable(code)}"
        thing = self.tunable(code)
        listed = ", ".join(f"{name}={self.tunable(value)}" for name, value in settings)
        return f"lambda: {self._runtime}.configured({thing}, {listed})"

    def tunable(self, code: Code) -> str:
        return expression(code, list(self._edits(code)))

    def _edits(self, code: Code) -> Iterator[Edit]:
        for tuned in code.sets:
            start, end, name = tuned.span.start, tuned.span.end, next(self._set_names)
            call, closer = (f"one_in({name}, ", ")") if tuned.signs else (f"one_of({name}, [", "])")
            yield from (Edit(start, start + 2, f"{self._runtime}.{call}"), Edit(end - 2, end, closer))
            yield from (Edit(sign.start, sign.end, ",") for sign in tuned.signs)
            for part in () if tuned.signs else tuned.parts:
                if any(part.start <= inner.span.start < part.end for inner in code.sets):
                    yield Edit(part.start, part.start, f"{self._runtime}.Nested(lambda: ")
                    yield Edit(part.end, part.end, ")")
