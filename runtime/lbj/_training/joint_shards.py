"""Merging the corpora that an inference's parts gave."""

from __future__ import annotations

import itertools
from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lbj._features import scratch
from lbj._features.labels import Labels
from lbj._features.merging import Merger, kinds_to_force
from lbj._features.scratch import Content
from lbj._joint.corpus import FIXED, Corpus, Heads, HeadShape, Trainee
from lbj._storage import bundles
from lbj._training.classifier_shards import merged_conventions


class _Numbering(dict[Hashable, int]):
    def of(self, keys: Sequence[Hashable]) -> NDArray[np.int32]:
        return np.array([self.setdefault(key, len(self)) for key in keys], np.int32)


def demands_of(facts: Sequence[Mapping[str, Any]]) -> list[Any]:
    """For each part, the fields of `Elsewhere`; or None if it has been grounded as the whole would be.

    Formulas depend on their variables' labels, so a part that lacks a label cannot just be renumbered.
    """
    met, kinds, sizes = defaultdict[str, list[Any]](list), defaultdict[str, set[int]](set), Counter[str]()
    for each in facts:
        for name, values in each["values"].items():
            met[name].append(values)
        for name, own in each["kinds"].items():
            kinds[name].update(own)
        sizes.update(dict.fromkeys(each["iob1"], each["heads"]))
    labels = {
        name: own[0] if own.count(own[0]) == len(own) else list(Labels().joined(name, itertools.chain(*own)).values)
        for name, own in met.items()
    }
    iob1 = sorted(name for name, size in sizes.items() if 2 * size > sum(each["heads"] for each in facts))
    found = []
    for each in facts:
        forced = {name: own for name in each["kinds"] if (own := kinds_to_force(each["kinds"][name], kinds[name]))}
        differs = forced or each["iob1"] != iob1 or any(own != labels[name] for name, own in each["values"].items())
        found.append([labels, forced, iob1] if (each["heads"] and differs) or ("refusal" in each and labels) else None)
    return found


def merged_corpus(shards: Sequence[Content]) -> Corpus:
    extents: defaultdict[str, list[tuple[int, int, bool]]] = defaultdict(list)
    for header, arrays in map(bundles.unpack, shards):
        for number, (name, *_) in enumerate(header["trainees"]):
            extents[name].append(bundles.extent_of(arrays, f"rows {number}"))
    mergers, firsts = {name: Merger(each) for name, each in extents.items()}, dict[str, Trainee]()
    trainees, layouts, fixed, shapes = _Numbering(), _Numbering(), _Numbering(), _Numbering()
    trainees.of([*mergers])
    columns: defaultdict[str, list[Any]] = defaultdict(list)
    heads = golds = 0
    for part in map(Corpus.from_bytes, shards):
        numbers = trainees.of([each.name for each in part.trainees])
        own_layouts = layouts.of([(int(numbers[at]), *(each.values for each in labels)) for at, labels in part.layouts])
        own_fixed = fixed.of(part.fixed_scores)
        own_shapes = shapes.of([_renumbered(each, numbers, own_layouts, own_fixed) for each in part.distinct_shapes])
        row_starts = np.tile(np.array([each.count for each in mergers.values()], np.int64), (len(part), 1))
        row_starts[: len(part.heads.row_starts), numbers] += part.heads.row_starts
        for each in part.trainees:
            mergers[each.name].add(each.table.lexicon, each.rows)
            firsts.setdefault(each.name, each)
        own = {"counts": part.counts, "fold_starts": part.fold_starts + heads, "golds": part.heads.golds}
        own |= {"shapes": own_shapes[part.heads.shapes], "gold_starts": part.heads.gold_starts + golds}
        for name, array in (own | {"row_starts": row_starts[: len(part.heads.row_starts)]}).items():
            columns[name].append(array)
        columns["conventions"].append((len(part), part.conventions))
        heads, golds = heads + len(part), golds + len(part.heads.golds)
    listed: list[Any] = [*layouts]
    all_layouts = [(number, tuple(map(Labels, labels))) for number, *labels in listed]
    of_heads = [np.concatenate(columns[each]) for each in ("shapes", "gold_starts", "row_starts")]
    return replace(
        part,
        counts=np.concatenate(columns["counts"]),
        fold_starts=np.concatenate(columns["fold_starts"]),
        trainees=[
            _trainee(firsts[name], each, [own for at, own in all_layouts if at == trainees[name]])
            for name, each in mergers.items()
        ],
        layouts=all_layouts,
        fixed_scores=list[Any](fixed),
        distinct_shapes=list[Any](shapes),
        heads=Heads(of_heads[0], of_heads[1], of_heads[2], scratch.concatenated(columns["golds"], np.int32)),
        conventions=merged_conventions(columns["conventions"]),
    )


def _renumbered(shape: HeadShape, trainees: Any, layouts: Any, fixed: Any) -> HeadShape:
    """The shape, with the merged corpus's numbers for trainees, layouts and fixed scores. See `HeadShape`."""
    variables, keyed = (np.frombuffer(each, np.int32).reshape(-1, 2).copy() for each in (shape.variables, shape.keyed))
    own = np.frombuffer(shape.layouts, np.int32).copy()
    is_trained, is_featured, is_fixed = variables[:, 0] != FIXED, keyed[:, 1] < 0, own < 0
    variables[is_trained, 0] = trainees[variables[is_trained, 0]]
    keyed[is_featured, 1] = -1 - trainees[-1 - keyed[is_featured, 1]]
    own[is_fixed], own[~is_fixed] = -1 - fixed[-1 - own[is_fixed]], layouts[own[~is_fixed]]
    return shape._replace(variables=variables.tobytes(), layouts=own.tobytes(), keyed=keyed.tobytes())


def _trainee(first: Trainee, merger: Merger, layouts: Sequence[tuple[Labels, ...]]) -> Trainee:
    """Every part starts from the same weights, so the first one's serve."""
    (lexicon, rows), labels = merger.merged(), first.table.labels
    if layouts:
        met = zip(labels, *layouts, strict=True)
        labels = tuple(Labels().extended({value for each in place for value in each.values}) for place in met)
    return replace(first, table=first.table.copied_onto(labels, lexicon), rows=rows)


def merged_findings(parts: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
    """The facts that the build warns from, given those of each part by its name."""
    breaking: dict[Any, dict[str, Any]] = {}
    for name, facts in parts.items():
        for each in facts["breaking"]:
            first, *rest = each["example"]
            example = [first.replace("the first is in head", f"the first is in {name}, head", 1), *rest]
            breaking.setdefault(each["statement"], each | {"example": example, "heads": 0})["heads"] += each["heads"]
    first, *others = parts.values()
    only = first["only_labels"].items()
    return {
        "heads": sum(each["heads"] for each in parts.values()),
        "breaking": [*breaking.values()],
        "only_labels": {
            name: label for name, label in only if all(each["only_labels"].get(name) == label for each in others)
        },
        "unused": [number for number in first["unused"] if all(number in each["unused"] for each in others)],
        "labels": {name: own for each in parts.values() for name, own in each["labels"].items()},
        "out_of_reach": dict(sum((Counter(each["out_of_reach"]) for each in parts.values()), Counter[str]())),
        "voters": {},
    }
