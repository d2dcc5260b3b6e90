"""Training heads, grounded and extracted once. It holds none of their objects, so it can be stored and sent."""

from __future__ import annotations

import itertools
from dataclasses import fields
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lbj._features.examples import Rows
from lbj._features.labels import Labels
from lbj._features.scratch import Content
from lbj._joint.tables import WeightTable
from lbj._logic.formulas import Formulas
from lbj._logic.problem import PackedProblem
from lbj._records import record
from lbj._storage import bundles
from lbj._storage.conventions import Conventions

FIXED = -1
LATENT = -1


class HeadShape(NamedTuple):
    """A head's ground problem, with its learned scores left at 0. Heads that ground alike share one."""

    problem: PackedProblem
    # The rest are int32. For each variable, its trainee or FIXED, and its first choice.
    variables: bytes
    # For each factor, its layout; or -1 less the place of its fixed scores.
    layouts: bytes
    # For each rule whose weight is to be set, its index and the place of its key. One whose weight comes from features
    # has -1 less its trainee in that place.
    keyed: bytes
    # For each rule, the place of its statement among the inference's, or -1.
    statements: bytes


@record
class Heads:
    """For each head: its shape, where its gold values start, and where its rows start in each trainee's."""

    shapes: NDArray[np.int32]
    gold_starts: NDArray[np.int64]
    row_starts: NDArray[np.int64]
    # The gold values, end to end.
    golds: NDArray[np.int32]


@record
class Trainee:
    """A classifier or a factor to be trained. A penalty that has features counts as a factor."""

    name: str
    is_factor: bool
    is_multi: bool
    scale: float
    # Its labels and features, with the weights that training may start from.
    table: WeightTable
    # One for each instance; none for a factor without features.
    rows: Rows


@record
class Corpus:
    name: str
    # The keys of the penalties whose weights are set by training, each with its kind.
    keys: dict[str, str]
    # For each head and key: how many instances the gold values break, and how many there are.
    counts: NDArray[np.int32]
    fold_starts: NDArray[np.int64]
    # What training may start from, beside the trainees' tables.
    penalties: dict[str, float]
    default: float
    trainees: list[Trainee]
    # Each is a trainee, and the labels of its variables in some instances.
    layouts: list[tuple[int, tuple[Labels, ...]]]
    fixed_scores: list[bytes]
    distinct_shapes: list[HeadShape]
    heads: Heads
    conventions: Conventions

    def __len__(self) -> int:
        return len(self.counts)

    def sizes(self) -> NDArray[np.int64]:
        """Each head's number of gold values. Copies of a head share theirs, so where they start does not tell."""
        counts = [Formulas.from_pieces(*each.problem[:4]).choice_count for each in self.distinct_shapes]
        return np.array(counts, np.int64)[self.heads.shapes]

    def to_bytes(self) -> Content:
        pieces = [*self.fixed_scores, *(piece for each in self.distinct_shapes for piece in (*each.problem, *each[1:]))]
        arrays: dict[str, Any] = {"counts": self.counts, "fold_starts": self.fold_starts, **vars(self.heads)}
        arrays |= {
            "pieces": np.frombuffer(b"".join(pieces), np.uint8),
            "sizes": np.array([*map(len, pieces)], np.int64),
        }
        trainees = []
        for number, each in enumerate(self.trainees):
            labels, own = each.table.packed(str(number))
            trainees.append([each.name, each.is_factor, each.is_multi, each.scale, labels])
            arrays |= own
            arrays |= bundles.arrays_of(each.rows, f"rows {number}")
        header = {
            "plain": [self.name, list(self.keys.items()), self.penalties, self.default, len(self.fixed_scores)],
            "trainees": trainees,
            **self.conventions.header(),
            "layouts": [[trainee, [each.values for each in labels]] for trainee, labels in self.layouts],
        }
        return bundles.pack(header, arrays)

    @staticmethod
    def from_bytes(content: Content) -> Corpus:
        header, arrays = bundles.unpack(content)
        name, keys, penalties, default, fixed = header["plain"]
        ends = np.cumsum(arrays["sizes"]).tolist()
        pieces = [arrays["pieces"][start:end].tobytes() for start, end in itertools.pairwise([0, *ends])]
        size, trainees = len(PackedProblem._fields), []
        width = size + len(HeadShape._fields) - 1
        shapes = (pieces[start : start + width] for start in range(fixed, len(pieces), width))
        for number, (owner, is_factor, is_multi, scale, labels) in enumerate(header["trainees"]):
            rows = bundles.rows_in(content, arrays, f"rows {number}")
            trainees.append(
                Trainee(
                    owner,
                    is_factor,
                    is_multi,
                    scale,
                    WeightTable.unpacked(str(number), labels, arrays, is_trusted=True),
                    rows,
                )
            )
        return Corpus(
            name=name,
            keys=dict(keys),
            penalties=penalties,
            default=default,
            trainees=trainees,
            layouts=[(trainee, tuple(map(Labels, labels))) for trainee, labels in header["layouts"]],
            fixed_scores=pieces[:fixed],
            distinct_shapes=[HeadShape(PackedProblem(*each[:size]), *each[size:]) for each in shapes],
            counts=arrays["counts"],
            fold_starts=arrays["fold_starts"],
            heads=Heads(*(arrays[each.name] for each in fields(Heads))),
            conventions=Conventions.in_header(header),
        )
