"""The user's text and values as Python, with the markers that lead back to the spec."""

import ast
import json
import re
from collections.abc import Iterable, Mapping

from lbjc.codegen.layout import INDENT, ORIGIN, VERBATIM, wrappable
from lbjc.diagnostics.source import Span
from lbjc.syntax.python import Code, Edit, first_margin
from lbjc.syntax.scanner import Kind, scan


def origin(span: Span) -> str:
    """Makes the line that holds it point at `span`."""
    return f"\0{span.line}\1"


def expression(code: Code, edits: Iterable[Edit] = (), *, node: ast.expr | None = None) -> str:
    """The user's expression, or one node of it, in brackets if it could be misread as one of a call's arguments."""
    span = code.span if node is None else code.span_of(node)
    outer = [each for each in scan(span.source.text, span.start, span.end) if not each.depth and each.text != "\n"]
    text = user_code(code, edits, span.source.span(span.start, outer[-1].end))
    is_bare = isinstance(node or code.expression, ast.Tuple | ast.GeneratorExp | ast.NamedExpr)
    return f"({text})" if is_bare and [each.text for each in outer] != ["(", ")"] else text


def user_code(code: Code, edits: Iterable[Edit] = (), part: Span | None = None, margin: str | None = None) -> str:
    """The user's own text, edited, without its margin or the blank lines around it. `margin` is its first line's."""
    span = part or code.span
    text, origins = _edited(span, sorted([*code.edits, *edits], key=lambda edit: (edit.start, edit.end)))
    tokens = [token for token in scan(text) if token.kind is not Kind.NEWLINE]
    if not tokens:
        return ""
    line_ends = {found.start(): number for number, found in enumerate(re.finditer("\n", text), 1)}
    in_strings = {line_ends[each.start + found.start()] for each in tokens for found in re.finditer("\n", each.text)}
    lines, first_code = text.split("\n"), text.count("\n", 0, tokens[0].start)
    if first_code == 0:
        lines[0] = (" " * first_margin(span) if margin is None else margin) + lines[0]
    margins = [line[: len(line) - len(line.lstrip(" \t\f"))] for line in lines]
    # Python takes only indentation that means the same whether a tab is 8 columns or 1.
    tab = INDENT if not any(" " in each for number, each in enumerate(margins) if number not in in_strings) else " "
    widths = [len(each.rpartition("\f")[2].replace("\t", tab)) for each in margins]
    written = [number for number, line in enumerate(lines) if line.strip()]
    marked = []
    for number in range(written[0], written[-1] + 1):
        if number in in_strings:
            marked.append(f"\0{origins[number]}=\1{lines[number]}")
        else:
            line, indentation = lines[number][len(margins[number]) :], " " * (widths[number] - widths[first_code])
            marked.append(indentation + (line if ORIGIN.match(line) else f"\0{origins[number]}\1{line}"))
    return "\n".join(marked).rstrip(" \t")


def _edited(span: Span, edits: list[Edit]) -> tuple[str, list[int]]:
    """The new text, and the spec's line for each of its lines."""
    source, position = span.source, span.start
    pieces, origins = [], [span.line]
    for edit in [*edits, Edit(span.end, span.end, "")]:
        pieces += [source.text[position : edit.start], edit.text]
        origins += range(source.line_of(position) + 1, source.line_of(edit.start) + 1)
        origins += [source.line_of(edit.start)] * edit.text.count("\n")
        position = edit.end
    return "".join(pieces), origins


def indented(text: str, margin: str = INDENT) -> str:
    """Like Jinja's `indent`, but the insides of strings stay as they are."""
    return "\n".join(line if VERBATIM.match(line) else margin + line for line in text.split("\n"))


def literal(value: object) -> str:
    """Python for a string, a number, a bool or None."""
    if isinstance(value, str) and value.isprintable() and '"' not in value:
        return json.dumps(value, ensure_ascii=False)
    return repr(value)


def long_literal(text: str) -> str:
    """Python for a string, in pieces if it is too long for a line."""
    pieces = re.findall(r"(?s).{1,90}(?:\s|\Z)|.{1,90}", text) if len(literal(text)) > 111 else [text]
    return wrappable(*map(literal, pieces)) if pieces[1:] else literal(text)


def entries(mapping: Mapping[str, str]) -> list[str]:
    return [f"{literal(key)}: {literal(value)}" for key, value in sorted(mapping.items())]


def docstring(text: str) -> str:
    is_plain = all(line.isprintable() for line in text.split("\n")) and not re.search(r'\\|"""|"$', text)
    return f'"""{text}"""' if is_plain else literal(text)
