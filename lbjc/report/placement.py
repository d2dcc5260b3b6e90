"""Laying the dependency graph out in columns, from what is used to what uses it.

An edge that spans several columns passes through a waypoint in each, which takes its turn among the boxes there, so
no edge crosses a box. The edges from one declaration share their waypoints.
"""

from __future__ import annotations

import itertools
import statistics
import unicodedata
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from lbjc.inspection.wording import shortened
from lbjc.report.findings import Node

# A declaration's name and a column: its box in its own column, and a waypoint in any other.
_Slot: TypeAlias = tuple[str, int]
_Edge: TypeAlias = tuple[str, str]

_BOX_HEIGHT = 26
_FONT_SIZE, _PADDING, _LONGEST_NAME = 12, 10, 28
_BOX_ROOM, _WAYPOINT_ROOM, _GAP, _MARGIN = 36, 12, 48, 4
_SWEEPS = 12


@dataclass(frozen=True)
class Box:
    node: Node
    text: str
    x: float
    y: float
    width: float
    height: float = _BOX_HEIGHT


@dataclass(frozen=True)
class Arrow:
    used: str
    user: str
    path: str
    # Whether it closes a cycle, and so points to the left.
    is_backward: bool


@dataclass(frozen=True)
class Layout:
    width: int
    height: int
    boxes: Sequence[Box]
    arrows: Sequence[Arrow]


def text_width(text: str, size: float) -> float:
    """In a monospaced font, which is used wherever text must fit."""
    return size * sum(1 if unicodedata.east_asian_width(char) in "WF" else 0.61 for char in text)


def laid_out(nodes: Sequence[Node]) -> Layout:
    column_of = _columns({node.name: node.uses for node in nodes})
    edges = [(used, node.name) for node in nodes for used in node.uses]
    routes = {edge: _route(edge, column_of) for edge in edges}
    links = list(dict.fromkeys(link for route in routes.values() for link in itertools.pairwise(route)))
    columns: list[list[_Slot]] = [[] for _ in range(max(column_of.values()) + 1)]
    for slot in dict.fromkeys([*((node.name, column_of[node.name]) for node in nodes), *itertools.chain(*links)]):
        columns[slot[1]].append(slot)
    rooms = {slot: _BOX_ROOM if column_of[slot[0]] == slot[1] else _WAYPOINT_ROOM for each in columns for slot in each}
    ys = _heights(_ordered(columns, links), links, rooms)
    texts = {node.name: shortened(node.name, _LONGEST_NAME) for node in nodes}
    widths = [
        round(max(text_width(texts[name], _FONT_SIZE) for name in texts if column_of[name] == column)) + 2 * _PADDING
        for column in range(len(columns))
    ]
    lefts = list(itertools.accumulate((width + _GAP for width in widths), initial=_MARGIN))

    def path(route: Sequence[_Slot]) -> str:
        steps = [f"M{lefts[route[0][1] + 1] - _GAP} {ys[route[0]]:.0f}"]
        for before, slot in itertools.pairwise(route):
            left, middle = lefts[slot[1]], lefts[slot[1]] - _GAP // 2
            # An arrowhead needs a short level run to point along.
            steps.append(f"C{middle} {ys[before]:.0f} {middle - 4} {ys[slot]:.0f} {left - 6} {ys[slot]:.0f}")
            steps.append(f"H{left if slot == route[-1] else left + widths[slot[1]]}")
        return "".join(steps)

    boxes = [
        Box(node, texts[node.name], lefts[column], round(ys[node.name, column]) - _BOX_HEIGHT / 2, widths[column])
        for node in nodes
        for column in [column_of[node.name]]
    ]
    arrows = [Arrow(*edge, path(route), column_of[edge[0]] > column_of[edge[1]]) for edge, route in routes.items()]
    return Layout(lefts[-1] - _GAP + _MARGIN, round(max(ys.values())) + _BOX_ROOM // 2, boxes, arrows)


def _columns(uses: Mapping[str, Sequence[str]]) -> dict[str, int]:
    """Each comes after all that it uses, except along a cycle."""
    order = {name: place for place, name in enumerate(_used_first(uses))}
    before: dict[str, list[str]] = {name: [] for name in order}
    after: dict[str, list[str]] = {name: [] for name in order}
    for user, own in uses.items():
        for used in own:
            first, second = sorted((used, user), key=order.__getitem__)
            before[second].append(first)
            after[first].append(second)
    column_of: dict[str, int] = {}
    for name in order:
        column_of[name] = max((column_of[each] + 1 for each in before[name]), default=0)
    # Moving towards its users shortens more edges than it stretches.
    for name in reversed(order):
        if after[name] and len(after[name]) >= len(before[name]):
            column_of[name] = min(column_of[each] for each in after[name]) - 1
    places = {column: place for place, column in enumerate(sorted(set(column_of.values())))}
    return {name: places[column] for name, column in column_of.items()}


def _used_first(uses: Mapping[str, Sequence[str]]) -> list[str]:
    """Depth first, with a stack of its own, since a chain of declarations may be long."""
    order: list[str] = []
    seen: set[str] = set()
    # From the last declaration, so that a cycle is cut where an earlier one looks ahead to it.
    stack = [("", iter(list(uses)[::-1]))]
    while stack:
        name, pending = stack[-1]
        if (following := next((each for each in pending if each not in seen), None)) is None:
            order.append(name)
            stack.pop()
        else:
            seen.add(following)
            stack.append((following, iter(uses[following])))
    return order[:-1]


def _route(edge: _Edge, column_of: Mapping[str, int]) -> list[_Slot]:
    """From left to right, whichever way it points."""
    left, right = sorted(edge, key=column_of.__getitem__)
    return [*((left, column) for column in range(column_of[left], column_of[right])), (right, column_of[right])]


def _ordered(columns: list[list[_Slot]], links: Sequence[tuple[_Slot, _Slot]]) -> list[list[_Slot]]:
    """Sorts each column by where its neighbours are, back and forth, and keeps the order with the fewest crossings."""
    sides: tuple[defaultdict[_Slot, list[_Slot]], ...] = defaultdict(list), defaultdict(list)
    for left, right in links:
        sides[0][left].append(right)
        sides[1][right].append(left)
    places = {slot: (place + 0.5) / len(column) for column in columns for place, slot in enumerate(column)}
    tried = []
    for sweep in range(_SWEEPS):
        neighbours = sides[sweep % 2]
        for column in columns if sweep % 2 else reversed(columns):
            column.sort(key=lambda slot: statistics.fmean(places[each] for each in neighbours[slot] or [slot]))
            places |= {slot: (place + 0.5) / len(column) for place, slot in enumerate(column)}
        crossings = sum(
            (places[first[0]] - places[second[0]]) * (places[first[1]] - places[second[1]]) < 0
            for column in columns
            for first, second in itertools.combinations([(slot, to) for slot in column for to in sides[0][slot]], 2)
        )
        tried.append((crossings, [list(column) for column in columns]))
    return min(tried, key=lambda each: each[0])[1]


def _heights(
    columns: Sequence[Sequence[_Slot]], links: Sequence[tuple[_Slot, _Slot]], rooms: Mapping[_Slot, int]
) -> dict[_Slot, float]:
    """Each slot's middle, as near its neighbours' as the order and the room allow."""
    neighbours: defaultdict[_Slot, list[_Slot]] = defaultdict(list)
    for left, right in links:
        neighbours[left].append(right)
        neighbours[right].append(left)
    ys = dict.fromkeys(rooms, 0.0)
    for column in [*columns, *reversed(columns)] * _SWEEPS:
        wanted = [statistics.fmean(ys[each] for each in neighbours[slot] or [slot]) for slot in column]
        ys |= zip(column, _spread(wanted, [rooms[slot] for slot in column]), strict=True)
    top = min(ys.values()) - _BOX_ROOM / 2
    return {slot: y - top for slot, y in ys.items()}


def _spread(wanted: Sequence[float], rooms: Sequence[int]) -> list[float]:
    """The nearest places that keep this order and do not overlap. Those that would are moved as one block."""
    offsets = [end - room / 2 for end, room in zip(itertools.accumulate(rooms), rooms, strict=True)]
    blocks: list[list[float]] = []
    for place, offset in zip(wanted, offsets, strict=True):
        blocks.append([place - offset])
        while len(blocks) > 1 and statistics.fmean(blocks[-2]) > statistics.fmean(blocks[-1]):
            blocks[-2:] = [blocks[-2] + blocks[-1]]
    starts = [start for block in blocks for start in [statistics.fmean(block)] * len(block)]
    return [start + offset for start, offset in zip(starts, offsets, strict=True)]
