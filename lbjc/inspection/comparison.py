"""`lbjc compare`: the built package beside an older one, on the same test data."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import lbj
from lbj._tools import (
    ConstrainedCore,
    Declared,
    InferenceCore,
    Mode,
    core_of,
    entered,
    is_candidate,
    is_right,
    sign_test,
    usual_not_chosen,
)
from lbj.data import Span, Token
from lbjc.builder.events import Observer
from lbjc.diagnostics.catalogue import Problem
from lbjc.diagnostics.diagnostic import Failure
from lbjc.inspection.answers import has_gold, objects_to_test
from lbjc.inspection.built import Built
from lbjc.inspection.joint import check_has_model
from lbjc.inspection.texts import takes_candidates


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
            found[key] = _compared(_answers(built, new, before[key]))
    return found


# What an answer belongs to, such as its sentence; its gold value; the new answer; and the old one.
_Answers = Iterator[tuple[Hashable, Any, Any, Any]]


def _answers(built: Built, new: Any, old: Any) -> _Answers:
    def test_data(owner: Any) -> list[Any]:
        return [each for each in objects_to_test(built, owner) if each is not lbj.FOLD]

    if isinstance(new, InferenceCore):
        return _of_heads(new, old, test_data(new))
    are_constrained = isinstance(new, ConstrainedCore) and isinstance(old, ConstrainedCore)
    if are_constrained and takes_candidates(new) and new.inference.clauses.test_on and not new.clauses.test_on:
        # Each package picks its own candidates from the heads.
        return _of_heads(new.inference, old.inference, test_data(new.inference), new.unconstrained.name)
    objects = test_data(new)
    if are_constrained and objects:
        _share_heads(new, old, objects[0])
    return _of_objects(new, old, objects)


def _of_objects(new: Any, old: Any, objects: Sequence[Any]) -> _Answers:
    items = list(labelled := new.labelled(objects))
    now, then = (each.results_to_test(items, labelled.position) for each in (new, old))
    for place, item in enumerate(items):
        unit = item.sentence if isinstance(item, Token) or is_candidate(item) else place
        yield unit, labelled.golds[place], now[place], then[place]


def _share_heads(new: ConstrainedCore, old: ConstrainedCore, item: Any) -> None:
    """The old finder may lead to the old package's own copy of the data, which has none of these objects."""
    if new.finder is not None and new.finder == old.finder:
        ours, theirs = (type(each.head_of(item)).__qualname__ for each in (new, old))
        if theirs in (ours, "NoneType"):
            old.inference.finders[new.finder] = new.inference.finders[new.finder]


def _of_heads(new: InferenceCore, old: InferenceCore, heads: Sequence[Any], only: str | None = None) -> _Answers:
    """`only` names the one classifier to compare."""
    namesakes = {each.name: each.public for each in old.classifiers}
    scored = {
        each.name: each
        for each in new.classifiers
        if each.labeler and each.name in namesakes and only in (None, each.name)
    }
    solutions = (each.solve_all(heads, "relax", None, 1) for each in (new, old))
    for place, (now, then) in enumerate(zip(*solutions, strict=True)):
        for number, (name, item, *both) in enumerate(_paired(now, then, namesakes)):
            if name in scored and (gold := scored[name].gold()(item)) is not None:
                # A linker has one head, whose pairs are all that can be counted.
                unit = place if len(heads) > 1 else number
                yield unit, frozenset(gold) if scored[name].is_multi else gold, both[0], both[1]


def _paired(now: Any, then: Any, namesakes: Mapping[str, Any]) -> Iterator[tuple[str, Any, Any, Any]]:
    """Each variable's classifier and object, with its new and old values.

    A candidate that one solution lacks is not chosen there.
    """
    lost = {
        (core_of(public).name, _extent(item)): (item, value)
        for (public, item), value in then.items()
        if is_candidate(item)
    }
    for (public, item), value in now.items():
        if (name := core_of(public).name) in namesakes and is_candidate(item):
            yield name, item, value, lost.pop((name, _extent(item)), (item, _not_chosen(item, value)))[1]
        elif name in namesakes:
            yield name, item, value, then[namesakes[name], item]
    for (name, _), (item, value) in lost.items():
        yield name, item, _not_chosen(item, value), value


def _extent(item: Any) -> Hashable:
    return (
        (id(item.sentence), item.start, item.end)
        if isinstance(item, Span)
        else (_extent(item.first), _extent(item.second))
    )


def _not_chosen(item: Any, like: Any) -> Any:
    """The answer that leaves a candidate out, of the same type as another answer."""
    return type(like)() if isinstance(like, bool | frozenset) else usual_not_chosen(item)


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
