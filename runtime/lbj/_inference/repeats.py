"""Equal items in a head's list.

They are one variable, though the rules may mean each place in the list to have its own.
"""

from __future__ import annotations

import math
import numbers
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from lbj._errors import ConstraintError, brief
from lbj._inference.grounder import Grounder
from lbj._inference.variables import Variable, has_equality
from lbj._logic import evaluation
from lbj._packages.memo import key_for
from lbj._packages.results import home_of

# The head, its fields, and the lists in those.
_DEEPEST = 2
_FALSE = -1


def check_no_repeats(name: str, head: object, grounder: Grounder) -> None:
    """Refuse a repeat, unless merging its places cannot change the answer."""
    if grounder.objective.is_listing:
        return
    lists = {id(each): each for each in (*_lists_in(head, _DEEPEST), *grounder.listings)}.values()
    if not any(map(_has_repeats, lists)):
        return
    counted = [Counter(map(key_for, each)) for each in lists]
    repeating = [(own, counts) for own, counts in zip(lists, counted, strict=True) if len(counts) < len(own)]
    for table in grounder.tables.values():
        # A list that has each object once says what the objects are. Other lists then only refer to them.
        if not table or any(all(counts.get(key) == 1 for key in table) for counts in counted):
            continue
        for items, counts in repeating:
            if _holds_variables(items, counts, table):
                repeats = {table[key]: count for key, count in counts.items() if count > 1 and key in table}
                _check(name, grounder, {each: n for each, n in repeats.items() if not _is_one(each.item, grounder)})


def _is_one(item: object, grounder: Grounder) -> bool:
    """Whether it is one object however often it is listed: it equals only itself, or its value finds its head."""
    is_found = type(item).__name__ in getattr(grounder.objective.owner, "finders", ())
    return not has_equality(item) or (is_found and home_of(item) is home_of(None))


def _lists_in(holder: object, depth: int) -> Iterator[Sequence[Any]]:
    # A tuple is a record, such as an edge, unless it is a run of words.
    if isinstance(holder, list) or (isinstance(holder, tuple) and len(holder) > 2 and {*map(type, holder)} == {str}):
        yield holder
    if not depth or isinstance(holder, str):
        return
    fields: Iterable[Any]
    if isinstance(holder, Mapping):
        fields = holder.values()
    elif isinstance(holder, list | tuple):
        fields = [each for each in holder if isinstance(each, list)] if depth < _DEEPEST else holder
    else:
        fields = getattr(holder, "__dict__", {}).values() if depth == _DEEPEST else ()
    kinds = (list,) if isinstance(holder, list) else (list, tuple)
    # A long list seldom holds any, and its few types are quicker to ask than its items.
    for each in fields if any(issubclass(kind, kinds) for kind in {*map(type, fields)}) else ():
        if isinstance(each, kinds):
            yield from _lists_in(each, depth - 1)


def _has_repeats(items: Sequence[Any]) -> bool:
    try:
        return len({*items}) < len(items)
    except TypeError:
        return len({*map(key_for, items)}) < len(items)


def _holds_variables(items: Sequence[Any], counts: Counter[Hashable], table: Mapping[Hashable, Variable]) -> bool:
    """Whether the variables' objects come from this list. Amounts may equal the numbers of objects by chance."""
    if all(key in counts for key in table):
        return True
    return not isinstance(items[0], numbers.Number) and all(key in table for key in counts)


def _check(name: str, grounder: Grounder, repeats: dict[Variable, int]) -> None:
    """Merging is harmless if each place has the same hard rules, and those tie it to no other object."""
    if not repeats:
        return
    by_choice = {choice: each for each in grounder.variables for choice in each.choices}
    tied = {by_choice[choice] for factor in range(len(grounder.factors)) for choice in grounder.factors.scope(factor)}
    copies, start = Counter(zip(grounder.statements, grounder.rules, strict=True)), 0
    for statement, (literal, weight) in zip(grounder.statements, grounder.rules, strict=True):
        bound, start = grounder.objects[start : start + len(statement.names)], start + len(statement.names)
        read = {by_choice[choice] for choice in evaluation.choices_in(grounder.formulas, literal)}
        # To merge the two sides of `a !: b` leaves a constant, which reads neither.
        tied.update(repeats if literal == _FALSE else ())
        for each in read & repeats.keys():
            key = key_for(each.item)
            is_alone = all(key_for(other.item) == key for other in read) and [*map(key_for, bound)].count(key) <= 1
            if not (is_alone and weight == math.inf and copies[statement, (literal, weight)] % repeats[each] == 0):
                tied.add(each)
    for each in (each for each in repeats if each in tied):
        raise ConstraintError(
            f"{brief(each.item)} stands {repeats[each]} times in a list of {name}'s head. Equal objects are one "
            f"variable, so {each.scorer.name} would have one label for all those places. To keep them apart, use the "
            "tokens of Sentence.of(words), or pair each item with its number: list(enumerate(items)). If they are one "
            "object, list it once."
        )
