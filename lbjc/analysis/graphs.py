"""Walks over a graph that is given as a function from a node to its successors."""

from collections import deque
from collections.abc import Callable, Hashable, Iterable
from typing import TypeVar

Node = TypeVar("Node", bound=Hashable)


def reachable(starts: Iterable[Node], successors: Callable[[Node], Iterable[Node]]) -> list[Node]:
    """The starts, and all that they lead to, nearest first."""
    found = list(dict.fromkeys(starts))
    seen = set(found)
    for node in found:
        for successor in successors(node):
            if successor not in seen:
                seen.add(successor)
                found.append(successor)
    return found


def cycle_through(start: Node, successors: Callable[[Node], Iterable[Node]]) -> list[Node] | None:
    """A shortest path from `start` back to it, with `start` at both ends."""
    came_from: dict[Node, Node] = {}
    pending = deque([start])
    while pending and start not in came_from:
        node = pending.popleft()
        for successor in successors(node):
            if successor not in came_from:
                came_from[successor] = node
                pending.append(successor)
    if start not in came_from:
        return None
    path = [start, came_from[start]]
    while path[-1] != start:
        path.append(came_from[path[-1]])
    return path[::-1]
