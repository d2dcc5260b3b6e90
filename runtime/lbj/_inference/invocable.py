"""What may follow `@`: a constraint, a factor or an inference."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

from lbj._classifiers.scoring import Scoring
from lbj._features.sink import Sink
from lbj._packages.declaration import Declared
from lbj._packages.package import Package
from lbj._statements import Statement

if TYPE_CHECKING:
    from lbj._inference.objective import Objective


class Invocable(Declared):
    # Whether what it invokes is scored by its own weights, and not by its caller's.
    _is_model = False

    def __init__(
        self,
        package: Package,
        name: str,
        *,
        ground: Callable[..., None],
        statements: Iterable[Statement],
        constraints: Callable[[], Iterable[Invocable]] = tuple,
        classifiers: Callable[[], Iterable[Scoring[Any, Any]]] = tuple,
        doc: str | None = None,
    ) -> None:
        """`constraints` and `classifiers` are those that it names."""
        super().__init__(package, name, doc)
        self._body, self._own_statements = ground, tuple(statements)
        self._invoked, self._named_classifiers = constraints, classifiers
        if not self._is_model:
            self._ground = ground

    def __repr__(self) -> str:
        return f"<{type(self).__name__.lower()} {self._package.module}.{self.name}>"

    def _reached(self, *, through_models: bool) -> list[Invocable]:
        """Itself, and all that it invokes by name."""
        found: list[Invocable] = [self]
        for each in found:
            if through_models or each is self or not each._is_model:
                found += [inner for inner in dict.fromkeys(each._invoked()) if inner not in found]
        return found

    def _statements(self) -> list[Statement]:
        return [statement for each in self._reached(through_models=True) for statement in each._own_statements]

    @cached_property
    def _own(self) -> list[Invocable]:
        """Those whose factors and penalties are its own to weigh."""
        return [each for each in self._reached(through_models=False) if each is self or not each._is_model]

    @cached_property
    def _keyed(self) -> Mapping[str, Statement]:
        return {each.key: each for owner in self._own for each in owner._own_statements if each.key is not None}

    @cached_property
    def _classifiers(self) -> list[Scoring[Any, Any]]:
        return list(
            dict.fromkeys(each for owner in self._reached(through_models=True) for each in owner._named_classifiers())
        )

    def _part_objectives(self) -> list[Objective]:
        return [getattr(each, "_objective") for each in self._reached(through_models=True)[1:] if each._is_model]  # noqa: B009


class Factor(Invocable):
    """Scores each combination of its variables' values. Its weights belong to the inference that invokes it."""

    def __init__(
        self,
        package: Package,
        name: str,
        *,
        arity: int,
        is_generic: bool = False,
        inputs: Callable[[], Callable[[Any, Sink], None]] | None = None,
        **declaration: Any,
    ) -> None:
        """One that `is_generic` has other weights for each set of classifiers that it is given."""
        super().__init__(package, name, **declaration)
        self._arity, self._is_generic, self._inputs = arity, is_generic, inputs
