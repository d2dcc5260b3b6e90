"""What the clauses of `learn` give at each point of their grid."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from typing import Any

from lbj import _grids as recipes
from lbj._classifiers.learned import DEFAULT_ROUNDS, Learned, check_rounds
from lbj._grids import Point
from lbj._learners import library
from lbj._learners.base import Algorithm
from lbj._parameters import spelled
from lbjc.builder.fingerprints import plain_text
from lbjc.builder.inputs import digest
from lbjc.builder.session import Session
from lbjc.syntax import nodes
from lbjc.syntax.python import Code
from lbjc.training.pruning import Pruning


@dataclass(frozen=True)
class Recipe:
    """What the clauses give at one point of the grid."""

    point: Point
    learner: Any
    # Equal for learners that must train alike.
    identity: str
    rounds: int
    pruning: Pruning | None = None
    # The weights of the penalties that are tuned, by their keys.
    penalties: Mapping[str, float] = field(default_factory=dict)
    # How a normalizer that is tuned is spelled.
    normalizer: str | None = None

    @property
    def run(self) -> str:
        """Recipes that differ only in their rounds or their normalizers share a run."""
        return digest(repr((self.identity, self.pruning, self.penalties)))

    @property
    def key(self) -> str:
        return f"{self.run} {self.rounds} {self.normalizer and (self.normalizer, [*self.point.values()])}"

    def spelled_out(self) -> str:
        """For when others would read the same."""
        return f"{self}, at {', '.join(text for _, text in self.point.values())}"

    def __str__(self) -> str:
        takes_rounds = getattr(self.learner, "takes_rounds", False)
        parts = [
            self.learner and spelled(self.learner),
            takes_rounds and f"{self.rounds} round{'s' * (self.rounds != 1)}",
            self.pruning,
            self.normalizer,
        ]
        parts += [f"{key.partition('.')[2]} = {weight:g}" for key, weight in self.penalties.items()]
        return ", ".join(str(part) for part in parts if part)


def grid_of(
    runtime: Any,
    identity: Callable[[Any], str] = spelled,
    blaming: Callable[[str], AbstractContextManager[None]] = lambda clause: nullcontext(),
) -> list[Recipe]:
    """A learned classifier's or an inference's recipes. Each clause is evaluated under `blaming` its field's name."""

    def present() -> Recipe:
        with blaming("learner"):
            learner = runtime._chosen_learner()
            known_as = identity(learner)
        with blaming("rounds"):
            rounds = runtime._rounds() if runtime._rounds else DEFAULT_ROUNDS
            check_rounds(runtime.name, rounds)
        recipe = Recipe({}, learner, known_as, int(rounds) if learner and learner.takes_rounds else 1)
        if not isinstance(runtime, Learned):
            with blaming("penalties"):
                return replace(recipe, penalties=runtime._tuned_penalties())
        with blaming("prune"):
            if pruning := (Pruning(*runtime._prune()) if runtime._prune else None):
                pruning.check(runtime._task)
        with blaming("normalizer"):
            return replace(recipe, pruning=pruning, normalizer=_tuned_normalizer(runtime))

    with blaming("learner"):
        return [replace(recipe, point=point) for point, recipe in recipes.grid(present)]


def _tuned_normalizer(runtime: Learned[Any, Any]) -> str | None:
    if runtime._make_normalizer is None:
        return None
    reached = recipes.current().reached
    before = len(reached)
    runtime._on_lists(normalizer := runtime._make_normalizer())
    return spelled(normalizer) if len(reached) > before else None


def distinct(recipes: Iterable[Recipe]) -> list[Recipe]:
    by_key: dict[str, Recipe] = {}
    for recipe in recipes:
        by_key.setdefault(recipe.key, recipe)
    return list(by_key.values())


def identities(session: Session, clauses: nodes.Clauses) -> Callable[[Any], str]:
    """A function that gives the identity of a learner that the `with` clause has just made.

    One that the spec defines is known by its code, and by the clause with each set's value in its place.
    """
    own = "own:`with` clause"
    code, _ = session.fingerprints.of(session.program, {own: (clauses.learner, clauses.settings)})
    whole = code.pop(own)
    frames = [(name, _outside_sets(each)) for name, each in (("", clauses.learner), *clauses.settings) if each]

    def identity(learner: Any) -> str:
        if not isinstance(learner, Algorithm):
            return repr(learner)
        if library.is_whole(described := library.describe(learner)):
            return json.dumps(described)
        walk = recipes.current()
        values = plain_text(walk.values, session.program.folder)
        return digest(repr([sorted(code.items()), (frames, values) if values else (whole, walk.reached)]))

    return identity


def _outside_sets(code: Code) -> str:
    text = code.span.text
    for each in code.sets:
        start, end = each.span.start - code.span.start, each.span.end - code.span.start
        text = text[:start] + "\0" * (end - start) + text[end:]
    return re.sub("\0+", "\0", text)
