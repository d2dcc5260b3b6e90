"""The weights of `penalty auto`, from how often the gold labels break each statement."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from lbj._errors import ModelError
from lbj._inference.problem import Problem
from lbj._logic.formulas import Verdict
from lbj._logic.statements import Statement
from lbj._models import file


@dataclass(frozen=True)
class Penalties:
    name: str
    # For each statement's key: how many of its instances the gold labels broke, and how many there were.
    counts: Mapping[str, tuple[int, int]]

    def weight(self, statement: Statement) -> float:
        broken, instances = self.counts.get(statement.key or "", (0, 0))
        if not instances:
            return 0.0
        return math.log(instances / broken) if broken else math.inf

    def to_bytes(self) -> bytes:
        return file.pack({"kind": "inference", "name": self.name, "penalties": self.counts}, {})

    @staticmethod
    def from_bytes(content: bytes, name: str, origin: str) -> Penalties:
        header, _ = file.unpack(content, origin)
        try:
            if (header["kind"], header["name"]) != ("inference", name):
                raise ModelError(f"{origin} is the model of {header['name']}, not of {name}.")
            counts = {key: (int(broken), int(instances)) for key, (broken, instances) in header["penalties"].items()}
            if not all(0 <= broken <= instances for broken, instances in counts.values()):
                raise ValueError("a count is out of range")
        except (KeyError, TypeError, ValueError, AttributeError, OverflowError) as error:
            raise ModelError(f"{origin} is damaged: {error!r}") from None
        return Penalties(name, counts)


@dataclass
class GoldCounts:
    heads: int = 0
    instances: Counter[str] = field(default_factory=Counter)
    broken: Counter[str] = field(default_factory=Counter)
    # For each hard statement that gold values break, in how many heads.
    heads_breaking: Counter[Statement] = field(default_factory=Counter)

    def penalties(self, name: str) -> Penalties:
        return Penalties(name, {key: (self.broken[key], count) for key, count in self.instances.items()})


def count_gold(problems: Iterable[Problem]) -> GoldCounts:
    """Instances that fold to constants, or that read a variable with no gold value, are left out."""
    counts = GoldCounts()
    for problem in problems:
        counts.heads += 1
        verdicts = problem._verdicts(problem._encoded(problem.gold))
        hard: dict[Statement, int] = {}
        for statement, (literal, weight), verdict in zip(
            problem._grounder.statements, problem._rules, verdicts, strict=True
        ):
            if statement.key is not None and abs(literal) != 1 and verdict != Verdict.UNKNOWN:
                counts.instances[statement.key] += 1
                counts.broken[statement.key] += verdict == Verdict.FAILS
            elif weight == math.inf and verdict == Verdict.FAILS:
                hard[statement] = 1
        counts.heads_breaking.update(hard)
    return counts
