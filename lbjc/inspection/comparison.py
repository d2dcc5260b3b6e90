"""`lbjc compare`: the built package beside an older one, on the same test data."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import lbj
from lbj._tools import (
    Declared,
    InferenceCore,
    Mode,
    core_of,
    entered,
    is_candidate,
    is_right,
    sign_test,
)
from lbj.data import Token
from lbjc.builder.events import Observer
from lbjc.diagnostics.catalogue import Problem
from lbjc.diagnostics.diagnostic import Failure
from lbjc.inspection.answers import has_gold, objects_to_test
from lbjc.inspection.built import Built
from lbjc.inspection.joint import check_has_model


class Comparison(NamedTuple):
    answers: int
    # How many answers were wrong and are now right, and the other way round. For a number: nearer, and farther.
    fixed: int
    broken: int
    p: float


def comparisons(built: Built, old: Path, name: str | None, observer: Observer) -> dict[str, Comparison]:
    """Compare the named declaration. By default, compare all that have a `testFrom` and are in both packages."""
    inner, place = old / built.module.__name__, built.source.whole_file
    with built.reported():
        before = {
            key: core_of(each)
            for key, each in vars(lbj.load(inner if inner.is_dir() else old)).items()
            if isinstance(each, Declared)
        }
    if name is None:
        chosen = {key: each for key, each in built.declarations.items() if each.clauses.test_on}
    else:
        chosen = {name: built.find(name, "classifier with gold values, or inference,", has_gold)}
        check_has_model(built, chosen[name])
    if not chosen:
        raise Failure(Problem.NO_TEST_DATA.at(place, name="the spec", hint="add one, and build again"))
    pairs = {
        key: each
        for key, each in chosen.items()
        if isinstance(before.get(key), InferenceCore) == isinstance(each, InferenceCore) and key in before
    }
    if not pairs:
        facts: dict[str, Any] = {
            "package": old,
            "what": "like declaration",
            "name": next(iter(chosen)),
            "names": ", ".join(each for each in before if "#" not in each) or "none",
        }
        raise Failure(Problem.NOT_IN_PACKAGE.at(place, **facts))
    found = {}
    for key, new in pairs.items():
        with built.reported(), built.in_spec_folder(), entered(Mode()), observer.working(f"{key}: compare"):
            objects = [each for each in objects_to_test(built, new) if each is not lbj.FOLD]
            answers: Any = _of_heads if isinstance(new, InferenceCore) else _of_objects
            found[key] = _compared(answers(new, before[key], objects))
    return found


# What an answer belongs to, such as its sentence; its gold value; the new answer; and the old one.
_Answers = Iterator[tuple[Hashable, Any, Any, Any]]


def _of_objects(new: Any, old: Any, objects: Sequence[Any]) -> _Answers:
    items = list(labelled := new.labelled(objects))
    now, then = (each.results_to_test(items, labelled.position) for each in (new, old))
    for place, item in enumerate(items):
        unit = item.sentence if isinstance(item, Token) or is_candidate(item) else place
        yield unit, labelled.golds[place], now[place], then[place]


def _of_heads(new: InferenceCore, old: InferenceCore, heads: Sequence[Any]) -> _Answers:
    namesakes = {each.name: each.public for each in old.classifiers}
    solutions = (each.solve_all(heads, "relax", None, 1) for each in (new, old))
    for place, (now, then) in enumerate(zip(*solutions, strict=True)):
        for number, ((public, item), value) in enumerate(now.items()):
            classifier = core_of(public)
            if classifier.labeler and classifier.name in namesakes and (gold := classifier.gold()(item)) is not None:
                # A linker has one head, whose pairs are all that can be counted.
                unit = place if len(heads) > 1 else number
                yield (
                    unit,
                    frozenset(gold) if classifier.is_multi else gold,
                    value,
                    then[namesakes[classifier.name], item],
                )


def _compared(answers: _Answers) -> Comparison:
    """The answers within one sentence or head depend on each other, so the test takes each of those as one."""
    changes, by_unit = Counter[int](), Counter[Hashable]()
    for unit, gold, *both in answers:
        now, then = (-abs(gold - (each or 0.0)) if isinstance(gold, float) else is_right(gold, each) for each in both)
        changes[change := (now > then) - (now < then)] += 1
        by_unit[unit] += change
    if not changes:
        raise lbj.LbjError("There is nothing to compare: no test object has a gold value.")
    return Comparison(changes.total(), changes[1], changes[-1], sign_test(by_unit.values()))
