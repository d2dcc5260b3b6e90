"""Putting blocks of Python in the place of a body's constraint statements."""

import ast
import bisect
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from lbj._tools import record
from lbjc.codegen.layout import INDENT
from lbjc.codegen.text import indented, origin, user_code
from lbjc.diagnostics.source import Span
from lbjc.syntax.formulas import Formula, Penalty, RuleBody
from lbjc.syntax.python import Code, Edit, first_margin
from lbjc.syntax.scanner import scan

# Python's limits on nested blocks and on indentation, and the most blocks that each kind of statement takes.
_MOST_BLOCKS, _MOST_LEVELS = 20, 99
_BLOCKS = {ast.For: 1, ast.AsyncFor: 1, ast.While: 1, ast.Try: 4, ast.TryStar: 4}
_PLACEHOLDER = re.compile("(?<! )( *+)(?:\0\\d+\1)?\0@(\\d+)\1")
_MARGIN = re.compile(r"(?:\\\n)*([ \t\f]*)")


@record
class Place:
    """A statement, with what surrounds it or the part of it that is being written."""

    span: Span
    # The parameters, and the variables of the loops around it.
    bound: tuple[str, ...]
    level: int
    # How many more blocks Python lets it open. With none it is one expression, and with fewer it may share its line.
    room: int
    # Python, or a penalty whose weight is in the model.
    weight: str | Penalty | None = None
    is_per_unit: bool = False
    # Python for the object whose features give that penalty its weight.
    item: str | None = None


class Spliced:
    def __init__(self, body: RuleBody, parameters: tuple[str, ...], write: Callable[[Formula, Place], str]) -> None:
        places = {place.span.start: place for place in _places(body.code, parameters)}
        self._code, self._statements = body.code, body.statements
        self._blocks = [write(e.formula, replace(places[e.span.start], span=e.span)) for e in body.statements]
        self._edits = [Edit(each.span.start, each.end, f"\0@{at}\1") for at, each in enumerate(body.statements)]
        self._edits += _line_breaks(body, places)

    def whole(self) -> str:
        return self._with_blocks(user_code(self._code, self._edits))

    def only(self, places: Iterable[int]) -> str:
        """Just the statements at these places at the top of the body."""
        edits, texts = sorted([*self._code.edits, *self._edits], key=lambda each: each.start), []
        for place in places:
            span = self._span_of(self._code.statements[place])
            first, stop = (bisect.bisect_left(edits, at, key=lambda each: each.start) for at in (span.start, span.end))
            own = [each for each in edits[first:stop] if each.end > span.start]
            texts.append(self._with_blocks(user_code(replace(self._code, edits=()), own, span, _margin_at(span))))
        return "\n".join(texts)

    def _span_of(self, node: ast.stmt) -> Span:
        """The statement's span, with its decorators and the `;` of a formula that ends it."""
        span, decorators = self._code.span_of(node), getattr(node, "decorator_list", ())
        start = span.source.text.rindex("@", 0, self._code.span_of(decorators[0]).start) if decorators else span.start
        before = bisect.bisect_left(self._statements, span.end, key=lambda each: each.span.start)
        return span.source.span(start, max(span.end, self._statements[before - 1].end if before else 0))

    def _with_blocks(self, text: str) -> str:
        """The blocks go in last, when the user's tabs and margin are gone."""
        return _PLACEHOLDER.sub(lambda found: indented(self._blocks[int(found[2])], found[1]), text)


def _margin_at(span: Span) -> str:
    """White space as wide as the text before the span on its line."""
    return re.sub(r"\S", " ", span.source.text[span.start - span.column + 1 : span.start])


def _places(code: Code, parameters: tuple[str, ...]) -> Iterator[Place]:
    pending = [(node, parameters, 1, _MOST_BLOCKS) for node in code.statements]
    for node, bound, level, blocks in pending:
        if isinstance(node, ast.stmt):
            yield Place(code.span_of(node), bound, level, min(max(blocks, 0), _MOST_LEVELS - level))
        blocks -= len(node.items) if isinstance(node, ast.With | ast.AsyncWith) else _BLOCKS.get(type(node), 0)
        for field in ("body", "orelse", "handlers", "finalbody", "cases"):
            targets = ast.walk(node.target) if isinstance(node, ast.For) and field == "body" else ()
            names = tuple(each.id for each in targets if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Store))
            pending += [(each, bound + names, level + 1, blocks) for each in getattr(node, field, ())]


def _line_breaks(body: RuleBody, places: dict[int, Place]) -> Iterator[Edit]:
    """The edits that give a line of its own to each statement that follows a `:` or a `;`."""
    span, ends = body.code.span, {each.span.start: each.end for each in body.statements}
    # The previous token, and where the text that is kept ends. A whole constraint statement counts as one token.
    before, end, margin = "\n", span.start, ""
    for token in scan(span.source.text, span.start, span.end):
        if token.start < end:
            continue
        if before == "\n" and (found := _MARGIN.match(span.source.text, end)):
            margin = " " * first_margin(span) * (end == span.start) + found[1]
            # A comment cannot follow a backslash.
            yield from [Edit(end, token.start, found[1])] if token.start in ends else []
        elif token.start in places:
            margin += ("\t" if "\t" in margin else INDENT) * (before == ":")
            place, same_line = places[token.start], " " if before == ":" else "; "
            gap = same_line if place.room < 0 else f"\n{margin}{origin(place.span)}"
            yield Edit(end - (before == ";"), token.start, gap)
        before, end = ("", ends[token.start]) if token.start in ends else (token.text, token.end)
