"""For each structure of `lbj.rules`: random candidates, and its definition in plain Python.

A structure that is listed here inherits the tests of inference/test_structures.py.
"""

import itertools


def joined(pairs):
    """Each end's set of connected ends."""
    groups = {}
    for first, second in pairs:
        merged = groups.get(first, {first}) | groups.get(second, {second})
        groups.update(dict.fromkeys(merged, merged))
    return groups


def some_of(chance, pairs, most):
    pairs = list(pairs)
    return chance.sample(pairs, min(chance.randint(most // 2, most), len(pairs)))


def is_matching(_, chosen):
    return all(len({pair[side] for pair in chosen}) == len(chosen) for side in (0, 1))


def are_connected(pairs, chosen, _, links):
    groups = joined(links)
    return all((second in groups.get(first, ())) == ((first, second) in chosen) for first, second in pairs)


def is_tree(pairs, chosen):
    parents = {second: first for first, second in chosen}
    if len(chosen) != len(parents) or parents.keys() != {second for _, second in pairs}:
        return False
    ends = list(parents)
    for _ in parents:
        ends = [parents.get(each, each) for each in ends]
    return parents.keys().isdisjoint(ends)


def tree_pairs(chance, most):
    """One or two roots, which reach every other end."""
    size = chance.randint(3, max(most // 2, 3))
    roots = chance.choice([1, 1, 2])
    pairs = [(chance.randrange(second), second) for second in range(roots, size)]
    others = (each for each in itertools.permutations(range(size), 2) if each[1] >= roots and each not in pairs)
    pairs += some_of(chance, others, most - len(pairs))
    return [chance.sample(pairs, len(pairs))]


def few_pairs(chance, most):
    return some_of(chance, itertools.permutations(range(chance.randint(3, max(2 + most // 3, 4))), 2), most)


def few_spans(chance, most):
    """Some have the same tokens."""
    spans = itertools.combinations(range(chance.randint(4, 8)), 2)
    return [some_of(chance, ((*span, copy) for span in spans for copy in range(2)), most)]


def are_disjoint(_, chosen):
    return all(a[1] <= b[0] for a, b in itertools.combinations(sorted(chosen), 2))


def are_nested(_, chosen):
    return not any(a[0] < b[0] < a[1] < b[1] for a, b in itertools.permutations(chosen, 2))


# For each: its lists of candidates, with so many in all; and whether it holds, given each list and its chosen ones.
STRUCTURES = {
    "Matching": (
        lambda chance, most: [some_of(chance, itertools.product(range(chance.randint(2, 4)), range(4)), most)],
        is_matching,
    ),
    "Clusters": (
        lambda chance, most: [few_pairs(chance, most)],
        lambda pairs, chosen: are_connected(pairs, chosen, pairs, chosen),
    ),
    "Disjoint": (few_spans, are_disjoint),
    "Nested": (few_spans, are_nested),
    "Tree": (tree_pairs, is_tree),
    "Connects": (lambda chance, most: [few_pairs(chance, most // 3), few_pairs(chance, 2 * most // 3)], are_connected),
}
