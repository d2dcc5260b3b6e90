"""Putting blocks of Python in the place of a body's constraint statements."""

import ast
import re
from collections.abc import Callable, Iterator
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


def spliced(body: RuleBody, parameters: tuple[str, ...], write: Callable[[Formula, Place], str]) -> str:
    places = {place.span.start: place for place in _places(body.code, parameters)}
    blocks = [write(each.formula, replace(places[each.span.start], span=each.span)) for each in body.statements]
    # The blocks go in last, when the user's tabs and margin are gone.
    edits = [Edit(each.span.start, each.end, f"\0@{at}\1") for at, each in enumerate(body.statements)]
    text = user_code(body.code, [*edits, *_line_breaks(body, places)])
    return _PLACEHOLDER.sub(lambda found: indented(blocks[int(found[2])], found[1]), text)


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
