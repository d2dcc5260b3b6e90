"""One whole run of a linker or a deduplicator, in a process of its own. It prints its seconds and its pair F1."""

import itertools
import sys
import time
from collections import Counter

from harness import imported

from lbj.linkage import similar_pairs


def pairs_within(sizes):
    return sum(size * (size - 1) // 2 for size in sizes)


def cora(folder):
    """All the records are clustered, and the pairs of those that training never saw are scored."""
    spec = imported(folder, "cora_lbj")
    rows, started = spec.records(), time.perf_counter()
    clusters = spec.Duplicates.solve(spec.candidates(rows)).clusters(spec.Same)
    seconds = time.perf_counter() - started
    found = [[row["entity"] for row in cluster if not row["is_trained"]] for cluster in clusters]
    right = pairs_within(itertools.chain(*(Counter(each).values() for each in found)))
    true = pairs_within(Counter(row["entity"] for row in rows if not row["is_trained"]).values())
    return seconds, 2 * right / (pairs_within(map(len, found)) + true)


def made_up(folder, count):
    spec = imported(folder, "made_up_lbj")
    sides, started = spec.records(int(count), 1), time.perf_counter()
    links = spec.Linking.solve(similar_pairs(*sides, "name")).chosen(spec.Match)
    seconds = time.perf_counter() - started
    return seconds, 2 * sum(p.first["id"] == p.second["id"] for p in links) / (len(links) + int(count))


if __name__ == "__main__":
    print(*globals()[sys.argv[1]](*sys.argv[2:]))
