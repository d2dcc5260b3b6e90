"""Walks over a graph that is given as a function from a node to its successors."""

import functools
import itertools
from collections import deque
from collections.abc import Callable, Collection, Container, Hashable, Iterable, Iterator
from typing import Generic, TypeVar

Node = TypeVar("Node", bound=Hashable)
Fact = TypeVar("Fact", bound=Hashable)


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


def components(
    starts: Iterable[Node], successors: Callable[[Node], Iterable[Node]], known: Container[Node] = ()
) -> Iterator[list[Node]]:
    """The strongly connected components, each after those that it leads to. `known` nodes are left out.

    This is the path-based algorithm, without recursion, since a chain may be as long as its spec.
    """
    # A node's place on the stack, or None once it is in a component.
    places: dict[Node, int | None] = {}
    stack: list[Node] = []
    roots: list[int] = []
    walk = [(-1, iter(starts))]
    while walk:
        own, remaining = walk[-1]
        for node in remaining:
            if node in known:
                continue
            if node not in places:
                places[node] = len(stack)
                roots.append(len(stack))
                walk.append((len(stack), iter(successors(node))))
                stack.append(node)
                break
            while (place := places[node]) is not None and roots[-1] > place:
                roots.pop()
        else:
            walk.pop()
            if roots and roots[-1] == own:
                component = stack[roots.pop() :]
                del stack[own:]
                places.update(dict.fromkeys(component))
                yield component


def cyclic_groups(nodes: Iterable[Node], successors: Callable[[Node], Iterable[Node]]) -> dict[Node, frozenset[Node]]:
    """For each node that is on a cycle, all those that share one with it."""
    cyclic = (each for each in components(nodes, successors) if len(each) > 1 or each[0] in successors(each[0]))
    return {node: group for group in map(frozenset, cyclic) for node in group}


def cycles(nodes: Collection[Node], successors: Callable[[Node], Iterable[Node]]) -> Iterator[list[Node]]:
    """For each group that holds any of these nodes, a shortest cycle through the first of them."""
    group_of = cyclic_groups(nodes, successors)
    firsts: dict[frozenset[Node], Node] = {}
    for node in filter(group_of.__contains__, nodes):
        firsts.setdefault(group_of[node], node)
    for first in firsts.values():
        yield (
            cycle_through(
                first, lambda node: (each for each in successors(node) if group_of.get(each) is group_of[node])
            )
            or []
        )


class Gathered(Generic[Node, Fact]):
    """The facts of a node and of all that it leads to. However many are asked about, each is visited once."""

    def __init__(
        self,
        successors: Callable[[Node], Iterable[Node]],
        facts: Callable[[Node], Iterable[Fact]],
        most: int | None = None,
    ) -> None:
        """Only the first `most` are kept, and a node's own come first."""
        self._successors = functools.cache(lambda node: tuple(successors(node)))
        self._facts, self._most = facts, most
        self._found: dict[Node, tuple[Fact, ...]] = {}

    def __call__(self, start: Node) -> tuple[Fact, ...]:
        for component in components([start], self._successors, self._found):
            own = [fact for node in component for fact in self._facts(node)]
            inner = (self._found.get(each, ()) for node in component for each in self._successors(node))
            facts = tuple(dict.fromkeys(itertools.chain(own, *inner)))[: self._most]
            self._found.update(dict.fromkeys(component, facts))
        return self._found[start]
