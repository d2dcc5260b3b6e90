"""The arguments that carry the clauses of `learn`, and their `{{ }}` sets."""

import itertools
from collections.abc import Iterator, Sequence

from lbjc.codegen.layout import BREAK, CLOSE, OPEN, call, group, wrappable
from lbjc.codegen.names import Names
from lbjc.codegen.text import expression, literal
from lbjc.syntax import nodes
from lbjc.syntax.python import Code, Edit

# The clauses that are passed as they stand, under the names of their fields.
_PLAIN = (
    "train_on",
    "test_on",
    "depends",
    "tune_on",
    "metric",
    "calibrate_on",
    "unlabelled",
    "guide",
    "cycles",
    "above",
    "tokenizer",
    "defer_to",
    "within",
    "descriptions",
)


class ClauseWriter:
    def __init__(self, names: Names, prefix: str = "") -> None:
        """`prefix` keeps its sets' names apart from those of other declarations."""
        self._runtime = names.runtime
        self._set_names = (literal(f"{prefix}{number}") for number in itertools.count(1))

    def arguments(self, clauses: nodes.LearnClauses) -> dict[str, str]:
        """Empty for a clause that is left out. Sets are numbered in this order."""
        validation = {"folds": clauses.folds, "split": clauses.split, "alpha": clauses.alpha}
        pairs = (f"{literal(name)}: {expression(code)}" for name, code in validation.items() if code)
        return {name: self.thunk(getattr(clauses, name)) for name in _PLAIN} | {
            "train_on": self.thunk(clauses.train_on) or "lambda: ()" * clauses.has_data,
            "learner": self.thunk(clauses.learner, clauses.settings),
            "rounds": self.thunk(clauses.rounds),
            "prune": f"lambda: {call('', *map(self.tunable, clauses.prune))}" if clauses.prune else "",
            "abstain": f"lambda: {call('', *map(expression, clauses.abstain))}" if clauses.abstain else "",
            "normalizer": self.thunk(clauses.normalizer),
            "validation": f"lambda: {group('{', pairs, '}')}" if clauses.folds else "",
        }

    def thunk(self, code: Code | None, settings: Sequence[tuple[str, Code]] = ()) -> str:
        """An argument that is evaluated only when it is needed. `settings` are those of a `with` clause."""
        if code is None:
            return ""
        parts = [self.tunable(code), *(f"{name}={self.tunable(value)}" for name, value in settings)]
        return f"lambda: {call(f'{self._runtime}.configured', *parts) if settings else wrappable(*parts)}"

    def tunable(self, code: Code) -> str:
        return expression(code, list(self._edits(code)))

    def _edits(self, code: Code) -> Iterator[Edit]:
        for tuned in code.sets:
            name, parts = next(self._set_names), tuned.parts
            start, end = (f"one_in({name}, ", ")") if tuned.signs else (f"one_of({name}, [", "])")
            yield Edit(tuned.span.start, parts[0].start, f"{self._runtime}.{start}{OPEN}")
            yield from (Edit(left.end, right.start, f",{BREAK}") for left, right in itertools.pairwise(parts))
            yield Edit(parts[-1].end, tuned.span.end, CLOSE + end)
            for part in () if tuned.signs else parts:
                if any(part.start <= inner.span.start < part.end for inner in code.sets):
                    yield Edit(part.start, part.start, f"{self._runtime}.Nested(lambda: ")
                    yield Edit(part.end, part.end, ")")
