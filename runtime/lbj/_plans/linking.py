"""From an expression to its nodes, and to the groups of features whose ids can be remembered.

A term is remembered if its features depend on nothing but its inputs. An input is a column of the token at some offset.
A term is *coded* if it has at most one feature, whose code can be composed from its words'. It then needs no memory.
"""

from __future__ import annotations

import itertools
import math
import operator
from collections.abc import Callable, Collection, Hashable, Iterator
from typing import Any, NamedTuple, cast

from lbj._encoders.static import StaticVectors
from lbj._errors import FeatureError, brief
from lbj._features.extractor import Compiled
from lbj._features.names import name_of
from lbj._parameters import is_count
from lbj._plans.expressions import AllOf, Applied, At, Expression, Pairings, Part, Text
from lbj._plans.library import reading_of
from lbj._plans.nodes import Beside, Call, Column, Computed, Each, Input, Neighbour, Node, Pairs, Within
from lbj._plans.vectors import Need, Vectors
from lbj.data import Pair, Span

# A memo's key has room for this many words, and for the numbers of this many groups.
WIDEST_GROUP, MOST_GROUPS = 3, 255
# In all the coded terms together.
MOST_OPERANDS = 256
# Other composites are opened up while there is room. The rest are called, as one that refers to itself must be.
_ROOM, _DEEPEST = 500, 8
_FARTHEST = 10_000
# One `at` inside another multiplies their offsets.
_MOST_PLACES = 100_000
# These give at most one feature, whose strength is 1.
_SINGLE = ("Word", "Lower", "Shape", "Gap", "Length", "Distance", "Order")
# The attributes that lead from a span or a pair to one of its tokens.
_ENDS = ("first", "last", "second", "earlier", "later", "between")
_MOST_PAIRINGS = 32


class Single(NamedTuple):
    """At most one feature of a column. Its node takes the column's value."""

    column: Column
    node: Node


class Operand(NamedTuple):
    """A single at some input."""

    input: int
    single: int
    # If it is shifted: what stands before its key, and its key past the end of a sentence.
    prefix: bytes | None
    edge_key: bytes | None


class Group(NamedTuple):
    """Its node takes the list of all the inputs."""

    inputs: tuple[int, ...]
    node: Node


class Coded(NamedTuple):
    """One operand, or a conjunction of several. Its node is run only to add its key to a lexicon."""

    operands: list[int]
    node: Node


class Linked(NamedTuple):
    whole: Node
    # The same features again: those that are computed each time, those that are remembered, and those that are coded.
    rest: Node
    has_rest: bool
    groups: list[Group]
    coded: list[Coded]
    inputs: list[tuple[int, Column]]
    operands: list[Operand]
    singles: list[Single]
    # Whether a group holds the results of a `cached` classifier, and so lasts only as long as they do.
    has_cached: bool
    needs: list[Need]
    has_vectors: bool
    # Whether its one need is all of its features.
    is_one_vector: bool


class _Leaf(NamedTuple):
    """Features of one column."""

    column: Column
    # Makes its node, for that column or for one that stands in for it.
    node: Callable[[Column], Node]
    is_pure: bool
    is_cached: bool = False
    # The vectors that it asks for, from its column's value.
    needs: tuple[Need, ...] = ()
    # How its key starts, if it is one of _SINGLE.
    head: bytes | None = None
    is_vector: bool = False
    # Whether its column's value is itself given to a vector.
    is_encoded: bool = False


class _Shifted(NamedTuple):
    operand: _Term
    offset: int
    edge_key: bytes | None
    # The token that the offset is counted from, if that is not the object itself.
    token: Column | None = None

    @property
    def column(self) -> Column:
        return Neighbour(self.offset) if self.token is None else Beside(self.token, self.offset, _WHOLE)


class _Joined(NamedTuple):
    parts: list[_Term]
    is_paired: bool


_Term = _Leaf | _Shifted | _Joined
_WHOLE = Column()


def link(expression: Expression) -> Linked:
    resolver = _Resolver()
    whole = resolver.resolved(expression, 0)
    rest, grouped, coded = _sorted_out(whole)
    # In the order of a walk from the token, backwards and then forwards.
    met = dict.fromkeys(each for terms in [*grouped.values(), coded] for term in terms for each in _inputs(term))
    inputs = sorted(met, key=lambda each: (each[0] > 0, abs(each[0])))
    places = {each: place for place, each in enumerate(inputs)}
    operands = _Operands(places)
    groups = [
        Group(tuple(sorted(map(places.__getitem__, own))), Each([_node(term, places) for term in terms]))
        for own, terms in grouped.items()
    ]
    has_cached = any(leaf.is_cached for terms in grouped.values() for term in terms for leaf in _leaves(term))
    needs = list(_needs(whole))
    is_one_vector = not inputs and len(rest) == 1 and isinstance(rest[0], _Leaf) and rest[0].is_vector
    return Linked(
        _node(whole),
        Each(map(_node, rest)),
        bool(rest),
        groups,
        [Coded([*map(operands.place, _sides(term))], _node(term, places)) for term in coded],
        inputs,
        operands.found,
        operands.singles,
        has_cached,
        needs,
        resolver.has_vectors,
        is_one_vector,
    )


def of_encoded_text(expression: Expression) -> tuple[Node, list[Need]] | None:
    """The features of the part that its first vector reads, as a node that takes that part; and their vectors."""
    whole = _Resolver().resolved(expression, 0)
    if (first := next(_encoded(whole), None)) is None:
        return None
    leaves = [each for each in _terms(whole) if isinstance(each, _Leaf) and each.column is first.column]
    return Each([each.node(_WHOLE) for each in leaves]), [need for each in leaves for need in each.needs]


def _encoded(term: _Term) -> Iterator[_Leaf]:
    return (each for each in _terms(term) if isinstance(each, _Leaf) and each.is_encoded)


def _sorted_out(whole: _Term) -> tuple[list[_Term], dict[frozenset[tuple[int, Column]], list[_Term]], list[_Term]]:
    """The terms that are computed each time; those that are remembered, by their inputs; and those that are coded."""
    rest: list[_Term] = []
    grouped: dict[frozenset[tuple[int, Column]], list[_Term]] = {}
    coded: list[_Term] = []
    terms = [(term, frozenset(_inputs(term)), [*_sides(term)]) for term in _terms(whole)]
    # A word that is remembered anyway may as well bring all of its features.
    remembered = {own for term, own, sides in terms if not all(map(_is_single, sides)) and _is_pure(term, False)}
    room = MOST_OPERANDS
    for term, own, sides in terms:
        if 0 < len(sides) <= room and all(map(_is_single, sides)) and not (len(own) == 1 and own in remembered):
            coded.append(term)
            room -= len(sides)
        else:
            fits = 0 < len(own) <= WIDEST_GROUP and (own in grouped or len(grouped) < MOST_GROUPS)
            (grouped.setdefault(own, []) if fits and _is_pure(term, False) else rest).append(term)
    return rest, grouped, coded


class _Operands:
    """The distinct operands of a plan's coded terms, and their distinct singles."""

    def __init__(self, inputs: dict[tuple[int, Column], int]) -> None:
        self.found: list[Operand] = []
        self.singles: list[Single] = []
        self._inputs = inputs
        self._singles: dict[Hashable, int] = {}

    def place(self, term: _Term) -> int:
        (leaf,), (own,) = _leaves(term), _inputs(term)
        if (single := self._singles.setdefault((leaf.column, leaf.head), len(self.singles))) == len(self.singles):
            self.singles.append(Single(leaf.column, leaf.node(_WHOLE)))
        shift = (_at(term.offset), term.edge_key) if isinstance(term, _Shifted) else (None, None)
        if (operand := Operand(self._inputs[own], single, *shift)) not in self.found:
            self.found.append(operand)
        return self.found.index(operand)


class _Resolver:
    def __init__(self) -> None:
        self.has_vectors = False
        self._room = _ROOM
        self._columns: dict[Hashable, Column] = {}

    def resolved(self, expression: Expression, depth: int) -> _Term:
        self._room -= 1
        if isinstance(expression, AllOf | Pairings):
            return _Joined([self.resolved(each, depth) for each in expression.parts], isinstance(expression, Pairings))
        if isinstance(expression, At) and _moves_ends(expression):
            return _Joined([self._moved(expression.operand, n, depth) for n in _checked(expression.offsets)], False)
        if isinstance(expression, At):
            operand, label = self.resolved(expression.operand, depth), _label(expression.operand)
            offsets = _checked(expression.offsets)
            if (places := len(offsets) * _places(operand)) > _MOST_PLACES:
                raise FeatureError(
                    f"One `at` inside another looks at {places:,} places, and the limit is {_MOST_PLACES:,}. "
                    "Use fewer offsets."
                )
            self._room -= (len(offsets) - 1) * sum(1 for _ in _leaves(operand))
            return _Joined([_Shifted(operand, n, _edge_key(n, label)) for n in offsets], False)
        if isinstance(expression, Text):
            return self._text(expression)
        return self._applied(expression, depth)

    def _moved(self, expression: Expression, offset: int, depth: int) -> _Term:
        """Its features, with each token that it reads of a span or a pair moved by the offset."""
        if isinstance(expression, AllOf | Pairings):
            parts = [self._moved(each, offset, depth) for each in expression.parts]
            return _Joined(parts, isinstance(expression, Pairings))
        is_whole = isinstance(expression, Applied) and expression.part is None and depth < _DEEPEST
        if is_whole and (inner := getattr(cast(Applied, expression).sense, "expression", None)) is not None:
            return self._moved(inner, offset, depth + 1)
        part = None if isinstance(expression, At) else expression.part
        path = (part.attribute or "").split(".") if part else []
        if not (ends := [*itertools.takewhile(_ENDS.__contains__, path)]):
            raise FeatureError(
                f"`at` moves a token of a span or a pair, but {name_of(_label(expression))} does not name one by "
                "plain attributes. Write it as in `Lower(sp.first.form) at -1` or `Lower(p.second.last.form) at 1`."
            )
        assert part is not None and not isinstance(expression, At)
        operand = self.resolved(expression._replace(part=_plain_part(part.text, path[len(ends) :])), depth)
        return _Shifted(operand, offset, _edge_key(offset, _label(expression)), self._column(_plain_part("", ends)))

    def _column(self, part: Part | None) -> Column:
        if part is None or part.attribute == "":
            return _WHOLE
        function: Any = part.function
        is_plain = part.attribute is not None or part.key is not None
        key = (
            (part.attribute, part.key)
            if is_plain
            else (id(function.__globals__), part.text, function.__code__.co_varnames[0])
        )
        return self._columns.setdefault(key, Computed(function, part.attribute, part.key))

    def _text(self, text: Text) -> _Leaf:
        reading, head, column = reading_of(text.name, text.arguments), _label(text), self._column(text.part)
        column = reading.column(column) if reading.column else column
        # Whole texts seldom come twice.
        is_pure, single_head = text.name != "NGrams", head if text.name in _SINGLE else None
        return _Leaf(column, lambda own: reading.node(own, head), is_pure, head=single_head)

    def _applied(self, applied: Applied, depth: int) -> _Term:
        sense, head, inner = applied.sense, _label(applied), None
        is_opened = isinstance(sense, Compiled) and self._room > 0 and depth < _DEEPEST
        if is_opened and (expression := getattr(sense, "expression")) is not None:  # noqa: B009 (plans import this)
            inner = self.resolved(expression, depth + 1)
        called = Call(sense) if inner is None else _node(inner)
        is_encoded = isinstance(sense, Vectors | StaticVectors)
        self.has_vectors |= is_encoded
        is_encoded |= inner is not None and any(each.column is _WHOLE for each in _encoded(inner))
        is_batched = isinstance(sense, Vectors) and sense.batch_size is not None
        needs = (Need((), cast(Vectors, sense)),) if is_batched else () if inner is None else tuple(_needs(inner))
        if applied.part is None:
            return inner or _Leaf(
                _WHOLE, lambda _: called, is_pure=False, needs=needs, is_vector=is_batched, is_encoded=is_encoded
            )
        is_own = inner is not None and _is_pure(inner, True) and all(each.column is _WHOLE for each in _leaves(inner))
        owner = applied.name.encode()
        return _Leaf(
            self._column(applied.part),
            lambda column: Within(column, called, head, owner=owner),
            # A memo has no room for a vector.
            is_pure=(applied.cached and not isinstance(sense, Vectors)) or is_own,
            is_cached=applied.cached,
            needs=needs,
            is_vector=is_batched,
            is_encoded=is_encoded,
        )


def _checked(given: Any) -> list[int]:
    # More than this many cannot be both different and within reach, so the rest need not be read.
    offsets = list(itertools.islice(given, 2 * _FARTHEST + 2)) if isinstance(given, Collection) else [given]
    if not offsets or not all(is_count(each, -_FARTHEST) and each <= _FARTHEST for each in offsets):
        raise FeatureError(f"`at` takes one or more whole numbers, within {_FARTHEST:,} of 0, not {brief(given)}.")
    if len({*offsets}) < len(offsets):
        raise FeatureError(f"`at` was given an offset twice, in {brief(given)}.")
    return [*map(int, offsets)]


def _at(offsets: object) -> bytes:
    return b"at\xff" + str(offsets).encode()


def _edge_key(offset: int, label: bytes) -> bytes:
    return _at(offset) + b"\xfd" + label + b"\xfc\xfeedge"


def _plain_part(text: str, path: list[str]) -> Part:
    return Part(text, operator.attrgetter(".".join(path)), ".".join(path))


def _label(expression: Expression) -> bytes:
    """How its features' keys start, or for several classifiers, how its edge is named."""
    if isinstance(expression, AllOf | Pairings):
        return (b", " if isinstance(expression, AllOf) else b"\xfb").join(map(_label, expression.parts))
    if isinstance(expression, At):
        return _at(",".join(map(str, _checked(expression.offsets)))) + b"\xfd" + _label(expression.operand) + b"\xfc"
    label = getattr(expression, "label", "") or (expression.part.text if expression.part else "")
    return expression.name.encode() + (b"\xfd" + label.encode("utf-8", "surrogatepass") + b"\xfc" if label else b"")


def _moves_ends(at: At) -> bool:
    return _names_an_end(at.operand) if at.of is ... else at.of in (Span, Pair)


def _names_an_end(expression: Expression, depth: int = 0) -> bool:
    if isinstance(expression, AllOf | Pairings):
        return any(_names_an_end(each, depth) for each in expression.parts)
    if isinstance(expression, At):
        return False
    if expression.part is None:
        inner = getattr(getattr(expression, "sense", None), "expression", None)
        return inner is not None and depth < _DEEPEST and _names_an_end(inner, depth + 1)
    return (expression.part.attribute or "").partition(".")[0] in _ENDS


def _terms(term: _Term) -> Iterator[_Term]:
    """The smallest terms whose features add up to its own. Of a shifted composite, the first has the edge."""
    if isinstance(term, _Joined) and not term.is_paired:
        for part in term.parts:
            yield from _terms(part)
    elif isinstance(term, _Shifted):
        for place, part in enumerate(list(_terms(term.operand)) or [term.operand]):
            yield term._replace(operand=part, edge_key=None if place else term.edge_key)
    elif isinstance(term, _Joined):
        choices = [list(_terms(side)) for side in _sides(term)]
        operands = (operand for choice in itertools.chain(*choices) for operand in _sides(choice))
        if 0 < math.prod(map(len, choices)) <= _MOST_PAIRINGS and all(map(_is_single, operands)):
            yield from (_Joined(list(parts), True) for parts in itertools.product(*choices))
        else:
            yield term
    else:
        yield term


def _sides(term: _Term) -> Iterator[_Term]:
    if isinstance(term, _Joined) and term.is_paired:
        for part in term.parts:
            yield from _sides(part)
    else:
        yield term


def _is_single(term: _Term) -> bool:
    leaf = term.operand if isinstance(term, _Shifted) else term
    # The edge of a composite is named after all of it, and so may look like a conjunction.
    is_misleading = isinstance(term, _Shifted) and b"\xfb" in (term.edge_key or b"")
    return isinstance(leaf, _Leaf) and leaf.head is not None and not is_misleading


def _leaves(term: _Term) -> Iterator[_Leaf]:
    if isinstance(term, _Leaf):
        yield term
    else:
        for part in term.parts if isinstance(term, _Joined) else [term.operand]:
            yield from _leaves(part)


def _places(term: _Term) -> int:
    """How many places its widest `at` looks at, with those inside it."""
    if isinstance(term, _Leaf):
        return 1
    if isinstance(term, _Shifted):
        return _places(term.operand)
    if term.parts and isinstance(term.parts[0], _Shifted):
        return len(term.parts) * _places(term.parts[0])
    return max(map(_places, term.parts), default=1)


def _needs(term: _Term) -> Iterator[Need]:
    if isinstance(term, _Leaf):
        yield from (Need((term.column, *each.path), each.vectors) for each in term.needs)
    elif isinstance(term, _Shifted):
        yield from (Need((term.column, *each.path), each.vectors) for each in _needs(term.operand))
    else:
        yield from (each for part in term.parts for each in _needs(part))


def _is_pure(term: _Term, is_shifted: bool) -> bool:
    """One shift inside another may pass the edge and come back, so no single offset stands for them."""
    if isinstance(term, _Shifted):
        return not is_shifted and any(_leaves(term)) and _is_pure(term.operand, True)
    return term.is_pure if isinstance(term, _Leaf) else all(_is_pure(part, is_shifted) for part in term.parts)


def _input(leaf: _Leaf, shift: _Shifted | None) -> tuple[int, Column]:
    if shift is None or shift.token is None:
        return shift.offset if shift else 0, leaf.column
    return 0, Beside(shift.token, shift.offset, leaf.column)


def _inputs(term: _Term, shift: _Shifted | None = None) -> Iterator[tuple[int, Column]]:
    if isinstance(term, _Leaf):
        yield _input(term, shift)
    elif isinstance(term, _Shifted):
        yield from _inputs(term.operand, term)
    else:
        yield from (each for part in term.parts for each in _inputs(part, shift))


def _node(term: _Term, places: dict[tuple[int, Column], int] | None = None, shift: _Shifted | None = None) -> Node:
    """Given the places of the inputs, it reads them from their list, and not from the object."""
    if isinstance(term, _Leaf):
        return term.node(term.column if places is None else Input(places[_input(term, shift)]))
    if isinstance(term, _Joined):
        parts = [_node(part, places, shift) for part in term.parts]
        return parts[0] if len(parts) == 1 else Pairs(parts) if term.is_paired else Each(parts)
    column = term.column if places is None else Input(places[next(_inputs(term))])
    operand = _node(term.operand, places, term)
    return Within(column, operand, _at(term.offset), edge_key=term.edge_key, is_guard=places is not None)
