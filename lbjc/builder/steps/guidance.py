"""What the steps of an `unlabelled` clause share with the schedule, and what they report."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TypeAlias

from lbjc.builder.steps.session import Session, Work
from lbjc.builder.tracking.fingerprints import Place

# The step that runs the cycles. It takes the guide's ingredients, and the models that those reach.
GuideStep: TypeAlias = Callable[[Mapping[str, str], list[Place]], Work[bytes | None]]
# Takes the model from the labelled data alone, and runs that step once the guide has its models.
Guiding: TypeAlias = Callable[[bytes | None, GuideStep], Work[bytes | None]]


def guide_ingredients(session: Session, name: str) -> tuple[dict[str, str], list[Place]]:
    clauses = session.program.declarations[name].clauses
    trees = {"own:`unlabelled` clause": (clauses.unlabelled, clauses.guide, clauses.cycles, clauses.above)}
    ingredients, reached = session.fingerprints.of(session.program, trees, names=[name])
    return ingredients, [each for each in reached if each != (session.program, name)]


def cycle_table(name: str, cycles: Sequence[Sequence[int | None]]) -> str:
    lines = [f"{name}: learning from unlabelled heads", "     cycle      heads infeasible     values    revised"]
    rows = ([number, *counts] for number, counts in enumerate(cycles, 1))
    return "\n".join(lines + [" ".join(f"{each:10,}" for each in row if each is not None) for row in rows])
