"""An order in which Python can define a spec's names, which the spec may give in any order."""

from __future__ import annotations

import graphlib
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from lbjc.analysis.graphs import reachable
from lbjc.analysis.program import Classifier, Constrained, Rules, Unit
from lbjc.analysis.scope import Report
from lbjc.diagnostics.catalogue import Problem
from lbjc.diagnostics.source import Span
from lbjc.syntax import nodes
from lbjc.syntax.python import Code


def names_of(unit: Unit) -> Iterable[str]:
    if isinstance(unit, nodes.PythonBlock):
        return unit.code.binds
    return [unit.name if isinstance(unit, Classifier | Rules) else unit.name.text]


def mentions_of(units: Iterable[Unit]) -> dict[str, frozenset[str]]:
    """For each name, those that its definition mentions."""
    mentions: defaultdict[str, frozenset[str]] = defaultdict(frozenset)
    for unit in units:
        if isinstance(unit, Classifier):
            uses = [*unit.parts, *([unit.labeler] if unit.labeler else [])]
            mentioned = {use.name for use in uses}.union(*(code.reads for code in (*unit.codes, *unit.clauses.codes)))
            if isinstance(unit.definition, Constrained):
                mentioned |= {unit.definition.inference, unit.definition.classifier.name}
        elif isinstance(unit, Rules):
            mentioned = {name for code in unit.codes for name in code.reads} | (
                {unit.inputs.name} if unit.inputs else set()
            )
        else:
            mentioned = set() if isinstance(unit, nodes.Resource) else set(unit.code.reads)
        for name in names_of(unit):
            mentions[name] |= mentioned
    return dict(mentions)


def definition_order(units: Sequence[Unit], mentions: Mapping[str, frozenset[str]], report: Report) -> list[Unit]:
    """The units, as near to their given order as what each needs allows."""
    definers: defaultdict[str, list[int]] = defaultdict(list)
    for index, unit in enumerate(units):
        for name in names_of(unit):
            definers[name].append(index)

    def defining(names: Iterable[str], index: int) -> set[int]:
        own = set(names_of(units[index])) if isinstance(units[index], nodes.PythonBlock) else set()
        return {other for name in names for other in definers.get(name, ()) if other < index or name not in own}

    # A unit needs the names that it reads at once. It may call them, so it also wants all that they mention.
    needs: dict[int, set[int]] = {}
    wants: dict[int, set[int]] = {}
    for index, unit in enumerate(units):
        code = _code_of(unit)
        read = code.reads_at_once if code else frozenset()
        needs[index] = defining(read | (code.binds if code else set()), index)
        wants[index] = defining(reachable(read, lambda name: mentions.get(name, ())), index) - {index}
    try:
        graphlib.TopologicalSorter(needs).prepare()
    except graphlib.CycleError as error:
        cycle = [_described(units[index]) for index in reversed(error.args[1])]
        report(Problem.DEFINITION_CYCLE.at(cycle[0][1], cycle=" -> ".join(name for name, _ in cycle)))
        return list(units)

    # Code may use what an earlier block changed, so it follows each earlier block that does not wait for it.
    for block in (index for index, unit in enumerate(units) if isinstance(unit, nodes.PythonBlock)):
        awaited = set(reachable([block], lambda index: needs[index] | wants[index]))
        for later in range(block + 1, len(units)):
            if later not in awaited and _code_of(units[later]):
                wants[later].add(block)

    done: set[int] = set()
    order: list[Unit] = []
    while needs:
        wanted = next((index for index in needs if needs[index] <= done and wants[index] <= done), None)
        index = next(index for index in needs if needs[index] <= done) if wanted is None else wanted
        del needs[index]
        done.add(index)
        order.append(units[index])
    return order


def _code_of(unit: Unit) -> Code | None:
    """What runs when the unit is defined."""
    return unit.code if isinstance(unit, nodes.PythonBlock | nodes.Param) else None


def _described(unit: Unit) -> tuple[str, Span]:
    if isinstance(unit, nodes.PythonBlock):
        span = unit.code.span
        return f"the python block on line {span.line}", span.source.span(span.start - 1)
    return (unit.name, unit.span) if isinstance(unit, Classifier | Rules) else (unit.name.text, unit.name.span)
