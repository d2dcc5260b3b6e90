"""What may follow `@`: a constraint, a factor or an inference."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from lbj._classifiers.base import Sense
from lbj._classifiers.scoring import Scorer
from lbj._features.labels import Labels
from lbj._locks import cached_property
from lbj._packages.declaration import Declaration, Extractors, core_of
from lbj._statements import USING, Statement

VIOLATED = Labels(["violated"])


class Shaped(NamedTuple):
    """What the compiler found: that the shape of a body, or of a part of it, depends only on a head's length."""

    # The values of the module-level names that it reads.
    reads: Callable[[], list[Any]]
    # For a part: that part, the other statements, and whether none of those comes before it.
    ground: Callable[..., None] | None = None
    rest: Callable[..., None] | None = None
    comes_first: bool = True
    # It treats alike all tokens that are farther than this from the ends. None if it may not.
    reach: int | None = None


class FeaturedPenalty(NamedTuple):
    """A `penalty learn using`. Its weights are a table of the inference's, whose one label is `VIOLATED`."""

    name: str
    extractors: Extractors


class RuleSet(Declaration):
    # Whether what it invokes is scored by its own weights, and not by its caller's.
    is_model = False
    marks_spans = False

    def __init__(
        self,
        *head: Any,
        ground: Callable[..., None],
        statements: Iterable[Statement],
        constraints: Callable[[], Iterable[Any]] = tuple,
        classifiers: Callable[[], Iterable[Any]] = tuple,
        patterns: Callable[[], Iterable[tuple[Any, object]]] = tuple,
        shaped: Shaped | None = None,
        **clauses: Any,
    ) -> None:
        """`constraints` and `classifiers` are those that it names.

        `patterns` has the classifier and the mapping of each `@Patterns` that is the same for all heads.
        """
        super().__init__(*head, **clauses)
        self.body, self.own_statements, self.shaped = ground, tuple(statements), shaped
        self.invoked, self.named_classifiers, self.patterns = constraints, classifiers, patterns
        # By each classifier's name, the labels that it lacks and that the application has been warned of.
        self.told_labels: dict[str, set[str]] = {}

    def reached(self, *, through_models: bool) -> list[RuleSet]:
        """Itself, and all that it invokes by name."""
        found: list[RuleSet] = [self]
        for each in found:
            if through_models or each is self or not each.is_model:
                found += [inner for inner in dict.fromkeys(map(core_of, each.invoked())) if inner not in found]
        return found

    def statements(self) -> list[Statement]:
        return [statement for each in self.reached(through_models=True) for statement in each.own_statements]

    @cached_property
    def own(self) -> list[RuleSet]:
        """The rule sets whose factors and penalties this one holds the weights of."""
        return [each for each in self.reached(through_models=False) if each is self or not each.is_model]

    @cached_property
    def keyed(self) -> Mapping[str, Statement]:
        """The penalties that have one weight each, in its model."""
        statements = (each for owner in self.own for each in owner.own_statements)
        return {each.key: each for each in statements if each.key is not None and each.kind != USING}

    @cached_property
    def featured(self) -> Mapping[Statement, FeaturedPenalty]:
        statements = (each for owner in self.own for each in owner.own_statements)
        return {
            each: FeaturedPenalty(name := self.penalty_name(each), Extractors(self.package, name, each.inputs()))
            for each in statements
            if each.inputs is not None
        }

    def penalty_name(self, statement: Statement) -> str:
        """A key starts with its package, which is left out if it is this one's."""
        key = statement.key or ""
        return key.partition(".")[2] if statement.file == self.package.spec else key

    @cached_property
    def classifiers(self) -> list[Scorer]:
        named = (each for owner in self.reached(through_models=True) for each in owner.named_classifiers())
        return list(dict.fromkeys(map(core_of, named)))


class FactorCore(RuleSet):
    def __init__(
        self, *head: Any, arity: int, is_generic: bool = False, inputs: Callable[[], Sense] | None = None, **more: Any
    ) -> None:
        """One that `is_generic` has other weights for each set of classifiers that it is given."""
        super().__init__(*head, **more)
        self.arity, self.is_generic, self._inputs = arity, is_generic, inputs

    @cached_property
    def extractors(self) -> Extractors | None:
        return None if self._inputs is None else Extractors(self.package, self.name, self._inputs())
