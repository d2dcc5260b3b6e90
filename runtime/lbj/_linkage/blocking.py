"""Blocking: each record's nearest neighbours, by the tf-idf cosine of their words and character trigrams."""

from __future__ import annotations

import contextlib
import gc
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from lbj._errors import DataError, brief
from lbj._identity import key_for
from lbj._linkage.fields import folded, words_in
from lbj._linkage.search import nearest
from lbj._linkage.terms import gram_set, word_set
from lbj._parameters import is_count
from lbj.data._frames import as_objects
from lbj.data._pairs import Pair

Numbers: TypeAlias = NDArray[np.int64]
Floats: TypeAlias = NDArray[np.float32]

# For each of its `k` neighbours, a record may read this many entries of the index, and score this many records fully.
_BUDGET, _SHORTLIST = 200, 5
# A smaller `k` does as much work as this one, since the best record is no easier to find.
_LEAST_EFFORT = 10


def similar_pairs(left: object, right: object, read: Callable[[Any], str], k: int) -> list[Pair]:
    """`read` gives the text of a record."""
    if not is_count(k):
        raise DataError(f"similar_pairs takes k as a whole number from 1, not {brief(k)}.")
    firsts = _records("left", left)
    seconds = firsts if right is None else _records("right", right)
    records = firsts if right is None else firsts + seconds
    _check_distinct(records, len(firsts))
    terms = [_terms(read(each)) for each in records]
    if not firsts or not seconds:
        return []
    ours, theirs = _nearest_pairs(terms, None if right is None else len(firsts), int(k))
    with _collector_paused():
        return list(map(Pair, np.fromiter(firsts, object)[ours], np.fromiter(seconds, object)[theirs]))


@contextlib.contextmanager
def _collector_paused() -> Iterator[None]:
    """Python's garbage collector would walk a growing list of pairs many times, which takes longer than making it."""
    with contextlib.ExitStack() as undo:
        if gc.isenabled():
            undo.callback(gc.enable)
            gc.disable()
        yield


def _records(side: str, given: Any) -> list[Any]:
    if isinstance(given, str | bytes | dict) or not isinstance(rows := as_objects(given), Iterable):
        raise DataError(f"similar_pairs takes {side} as records, such as the rows of read_csv, not {brief(given)}.")
    return list(rows)


def _check_distinct(records: Sequence[Any], left_count: int) -> None:
    """A record that came twice would be in one pair twice, or be paired with itself."""
    if all(isinstance(each, dict) for each in records) and len({*map(id, records)}) == len(records):
        return
    places: dict[object, int] = {}
    for place, record in enumerate(records):
        if (earlier := places.setdefault(key_for(record), place)) != place:
            fault = "on both sides" if earlier < left_count <= place else "twice"
            advice = "To search one list for its duplicates, pass right=None. " * (fault != "twice")
            raise DataError(
                f"similar_pairs was given the record {brief(record)} {fault}, and equal records are one object. "
                f"{advice}To keep equal values apart, put each in a dict."
            )


def _terms(text: str) -> bytes:
    words = words_in(folded(text))
    if not words:
        return b""
    # Without its spaces and hyphens, `KX-TS 32` is `KXTS32`.
    joined = f" {''.join(words)} "
    # Two neighbouring words, and all the words, are rare even where each word is common. Their order does not count.
    phrases = [f"{a} {b}" if a < b else f"{b} {a}" for a, b in itertools.pairwise(words)]
    return word_set([*words, *phrases, f" {' '.join(sorted(words))}"]) + gram_set(joined, 3)


def _nearest_pairs(terms: Sequence[bytes], left_count: int | None, k: int) -> tuple[Numbers, Numbers]:
    """The places of each pair's two records on their sides, in ascending order."""
    matrix, weights, norms = _weighted(terms)

    def neighbours(queries: Any, targets: Any, target_norms: Floats) -> Numbers:
        count = min(k, len(target_norms))
        effort = max(count, _LEAST_EFFORT)
        found = nearest(queries, targets, weights, target_norms, count, _BUDGET * effort, _SHORTLIST * effort)
        return np.array([np.nonzero(found >= 0)[0], found[found >= 0]], np.int64)

    if left_count is None:
        ours, theirs = np.sort(neighbours(matrix, matrix, norms), axis=0)
    else:
        lefts, rights = matrix[:left_count], matrix[left_count:]
        forwards = neighbours(lefts, rights, norms[left_count:])
        ours, theirs = np.hstack([forwards, neighbours(rights, lefts, norms[:left_count])[::-1]])
    codes = np.sort(ours * len(terms) + theirs)
    firsts, seconds = np.divmod(codes[np.diff(codes, prepend=-1) > 0], len(terms))
    return firsts, seconds


def _weighted(terms: Sequence[bytes]) -> tuple[Any, Floats, Floats]:
    """A matrix of the terms that each record shares, from the rarest; their squared idf; and the records' norms."""
    hashes = np.frombuffer(b"".join(terms), np.uint32)
    sizes = np.fromiter(map(len, terms), np.int64) // hashes.itemsize
    # One sort of plain numbers brings each term's records together, which makes the inverted index.
    entries = hashes.astype(np.uint64) << np.uint64(32)
    entries |= np.repeat(np.arange(len(terms), dtype=np.uint32), sizes)
    entries.sort()
    rows, hashes = entries.astype(np.int32), (entries >> np.uint64(32)).astype(np.uint32)
    del entries
    starts = np.flatnonzero(np.r_[True, hashes[1:] != hashes[:-1], True]) if len(rows) else np.zeros(1, np.int64)
    counts = np.diff(starts)
    weights = np.square(np.log1p(len(terms) / counts)).astype(np.float32)
    index = sparse.csc_matrix((np.ones(len(rows), bool), rows, starts), shape=(len(terms), len(counts)))
    shared = np.argsort(counts, kind="stable")[np.count_nonzero(counts == 1) :]
    return index[:, shared].tocsr(), weights[shared], np.sqrt(index @ weights)
