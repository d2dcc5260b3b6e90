from collections.abc import Callable
from typing import Any

from lbj._classifiers.scoring import Scorer
from lbj._inference.atoms import Atoms
from lbj._inference.blanks import Filling
from lbj._inference.lookups import Lookups
from lbj._inference.objective import FactorTemplate, Objective
from lbj._learners.base import Row
from lbj._logic.clauses import Clauses
from lbj._logic.factors import Factors
from lbj._logic.rules import Rules
from lbj._plans.raw_text import Matcher
from lbj._statements import Statement

class Grounder(Atoms):
    rules: Rules
    clauses: Clauses
    statements: list[Statement]
    objects: list[Any]
    uncounted: list[int] | None
    invoked_rules: list[int]
    factors: Factors
    templates: list[FactorTemplate]
    arguments: list[tuple[Any, ...]]
    keyed: list[tuple[int, Statement]]
    featured: list[tuple[int, Statement, Any]]
    patterns: list[tuple[Scorer, Matcher, list[Any]]]
    deadline: float
    entered: set[Any] | None
    def __init__(
        self,
        score: Callable[[Scorer, Any], Row],
        objective: Objective,
        is_test: bool,
        in_full: int,
        deadline: float = ...,
        is_blank: bool = False,
    ) -> None: ...
    def adopt(self, model: Grounder, filling: Filling, /) -> bool: ...
    @property
    def is_nested(self) -> bool: ...
    @property
    def lookups(self) -> Lookups: ...
    def nested(self, constraint: object, /, *arguments: object) -> int: ...
    def invoke(self, constraint: object, /, *arguments: object) -> bool: ...
    def require(self, statement: Statement, formula: int, /, *objects: object) -> bool: ...
    def penalty(self, statement: Statement, weight: float, formula: int | list[int], /, *objects: object) -> bool: ...
    def auto(self, statement: Statement, formula: int | list[int], /, *objects: object) -> bool: ...
    def penalty_using(
        self, statement: Statement, item: object, formula: int | list[int], /, *objects: object
    ) -> bool: ...
    def maximize(self, statement: Statement, term: object, /, *objects: object) -> bool: ...
    def minimize(self, statement: Statement, term: object, /, *objects: object) -> bool: ...
    def factor(self, factor: object, arguments: tuple[Any, ...], /, *calls: object) -> None: ...
    def compose(self, objective: Objective, body: Callable[[Grounder, Any], None], head: object, /) -> None: ...
    def out(self, callee: object, item: object, /) -> bool: ...
