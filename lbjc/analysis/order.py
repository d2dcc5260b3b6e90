"""An order in which Python can define a spec's names, which the spec may give in any order."""

from __future__ import annotations

import graphlib
import heapq
import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from lbjc.analysis.graphs import components, reachable
from lbjc.analysis.program import Classifier, Constrained, Rules, Unit
from lbjc.analysis.scope import Report
from lbjc.diagnostics.catalogue import Problem
from lbjc.diagnostics.source import Span
from lbjc.syntax import nodes
from lbjc.syntax.python import Code

# How many blocks, each awaited by the one before, have what they await kept in its given order. Each takes a pass.
_NESTED_WAITS = 4


def names_of(unit: Unit) -> Iterable[str]:
    if isinstance(unit, nodes.PythonBlock):
        return unit.code.binds
    return [unit.name if isinstance(unit, Classifier | Rules) else unit.name.text]


def mentions_of(units: Iterable[Unit]) -> dict[str, frozenset[str]]:
    """For each name, those that its definition mentions."""
    mentions: dict[str, list[frozenset[str]]] = {}
    for unit in units:
        mentioned = _mentioned_by(unit)
        for name in names_of(unit):
            mentions.setdefault(name, []).append(mentioned)
    # The names of one block share one set.
    return {name: first.union(*more) if more else first for name, (first, *more) in mentions.items()}


def _mentioned_by(unit: Unit) -> frozenset[str]:
    if isinstance(unit, Classifier):
        names = [use.name for use in (*unit.parts, *unit.voters, *([unit.labeler] if unit.labeler else []))]
        if isinstance(unit.definition, Constrained):
            names += [unit.definition.inference, unit.definition.classifier.name]
        return frozenset(names).union(
            *(code.reads for code in (*unit.codes, *unit.clauses.codes, _code_of(unit)) if code)
        )
    if isinstance(unit, Rules):
        return frozenset(use.name for use in unit.features).union(*(code.reads for code in unit.codes))
    return frozenset(() if isinstance(unit, nodes.Resource) else unit.code.reads)


def definition_order(units: Sequence[Unit], report: Report) -> list[Unit]:
    """The units, as near to their given order as what each needs allows."""
    needs, waits = _graphs(units)
    try:
        graphlib.TopologicalSorter(needs).prepare()
    except graphlib.CycleError as error:
        cycle = [_described(units[index]) for index in reversed(error.args[1])]
        report(Problem.DEFINITION_CYCLE.at(cycle[0][1], cycle=" -> ".join(name for name, _ in cycle)))
        return list(units)

    waits = _without_cycles(waits, needs)
    ranks = _ranks(units, waits)
    return [units[node] for node in _in_order(waits, lambda node: ranks[node] if node >= 0 else []) if node >= 0]


def _graphs(units: Sequence[Unit]) -> tuple[dict[int, set[int]], dict[int, set[int]]]:
    """What each unit needs, and what it waits for if it can.

    A unit needs the names that it reads at once. It may call them, so it also waits for all that they mention.
    In the second graph, `~index` stands for a unit together with all that it mentions.
    """
    last = {name: index for index, unit in enumerate(units) for name in names_of(unit)}
    previous: dict[str, int] = {}
    needs: dict[int, set[int]] = {}
    waits: dict[int, set[int]] = {}
    for index, unit in enumerate(units):
        code = _code_of(unit)
        read = code.reads_at_once if code else frozenset()
        own = unit.code.binds if isinstance(unit, nodes.PythonBlock) else frozenset()
        # Each block that binds a name needs the one before, so the latest stands for them all.
        rebound = {previous[name] for name in own if name in previous}
        called = {last[name] for name in read - own if name in last}
        needs[index] = rebound | called
        waits[index] = needs[index] | {~other for other in called | ({index} if read & own else set())}
        mentioned = {last[name] for name in _mentioned_by(unit) - own if name in last}
        waits[~index] = {index, *(~other for other in mentioned | rebound)}
        previous.update(dict.fromkeys(own, index))
    return needs, waits


def _without_cycles(waits: Mapping[int, set[int]], needs: Mapping[int, set[int]]) -> dict[int, set[int]]:
    """Without cycles. Units that wait for each other keep their needs, and wait for all that any of them awaits."""
    # Two more nodes stand for a group of those: one for what it awaits, and one for its being done.
    fresh = itertools.count(min(waits, default=0) - 1, -1)
    ends: dict[int, int] = {}
    acyclic: dict[int, set[int]] = {}
    for group in components(waits, waits.__getitem__):
        start, end, members = next(fresh), next(fresh), {node for node in group if node >= 0}
        acyclic[start] = {ends[other] for node in group for other in waits[node] if other in ends}
        acyclic |= {member: {start, *needs[member]} for member in members}
        acyclic[end] = {start, *members}
        ends |= dict.fromkeys(group, end)
    return acyclic


def _ranks(units: Sequence[Unit], waits: Mapping[int, set[int]]) -> list[list[int]]:
    """Keys to sort by. Code may use what an earlier block changed, so what a block awaits takes its place in line."""
    ranks: list[list[int]] = [[] for _ in units]
    blocks = [index for index, unit in enumerate(units) if isinstance(unit, nodes.PythonBlock)]
    for _ in range(_NESTED_WAITS):
        leaders: dict[int, int] = {}
        for block in sorted(blocks, key=lambda index: (ranks[index], index)):
            if block not in leaders:
                leaders |= dict.fromkeys(_unclaimed(block, waits, leaders), block)
        for index, rank in enumerate(ranks):
            rank.append(min(index, leaders.get(index, index)))
        blocks = [block for block in blocks if leaders[block] != block]
    return [[*rank, index] for index, rank in enumerate(ranks)]


def _unclaimed(start: int, waits: Mapping[int, set[int]], claimed: Mapping[int, int]) -> list[int]:
    return reachable([start], lambda node: (other for other in waits[node] if other not in claimed))


def _in_order(needs: Mapping[int, set[int]], rank: Callable[[int], list[int]]) -> Iterator[int]:
    """Of those whose needs are met, always the lowest in rank."""
    sorter = graphlib.TopologicalSorter(needs)
    sorter.prepare()
    ready: list[tuple[list[int], int]] = []
    while sorter.is_active():
        for node in sorter.get_ready():
            heapq.heappush(ready, (rank(node), node))
        node = heapq.heappop(ready)[1]
        sorter.done(node)
        yield node


def _code_of(unit: Unit) -> Code | None:
    """What runs when the unit is defined."""
    if isinstance(unit, Classifier):
        return unit.returns.listing
    return unit.code if isinstance(unit, nodes.PythonBlock | nodes.Param) else None


def _described(unit: Unit) -> tuple[str, Span]:
    if isinstance(unit, nodes.PythonBlock):
        span = unit.code.span
        return f"the python block on line {span.line}", span.source.span(span.start - 1)
    return (unit.name, unit.span) if isinstance(unit, Classifier | Rules) else (unit.name.text, unit.name.span)
