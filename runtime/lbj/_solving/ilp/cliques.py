"""Finding "at most one of these" among rules that each forbid one pair. One row for a clique is far tighter."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator

# An edge gives more cliques while some of its triangles are in none, but no more than this.
_MOST_FOR_AN_EDGE = 4


def cover(edges: Iterable[tuple[int, int]]) -> Iterator[list[int]]:
    """Maximal cliques, such that each edge is in one."""
    neighbours: defaultdict[int, set[int]] = defaultdict(set)
    for one, other in edges:
        neighbours[one].add(other)
        neighbours[other].add(one)
    uncovered = {node: set(near) for node, near in neighbours.items()}
    for one, waiting in uncovered.items():
        while waiting:
            other = waiting.pop()
            common = neighbours[one] & neighbours[other]
            corners = set(common)
            for _ in range(_MOST_FOR_AN_EDGE):
                clique, candidates = [one, other], common
                while candidates:
                    clique.append(added := min(candidates & corners or candidates))
                    candidates = candidates & neighbours[added]
                yield clique
                for node in clique:
                    uncovered[node].difference_update(clique)
                corners.difference_update(clique)
                if not corners:
                    break
