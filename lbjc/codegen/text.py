"""Generated text that remembers its way back to the spec.

While a module is put together, a line that came from the spec carries a marker with its line
number. `finish` strips the markers and turns them into the line map. A spec cannot hold a NUL, so
nothing that a user writes can pass for one.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterable

from lbjc.diagnostics.source import Span
from lbjc.syntax.python import Code, Edit, first_margin
from lbjc.syntax.scanner import Kind, scan

_MARKER = re.compile("\0(\\d+)[=]?\0")
# Starts a line inside a string, whose white space is the user's text.
_VERBATIM = re.compile("\0\\d+=\0")
INDENT = "    "


def origin(span: Span) -> str:
    """Makes the line that holds it point at `span`."""
    return f"\0{span.line}\0"


def user_code(code: Code, edits: Iterable[Edit] = ()) -> str:
    """The user's own text, edited, without its margin or the blank lines around it."""
    span = code.span
    text, origins = _edited(span, sorted([*code.edits, *edits], key=lambda edit: (edit.start, edit.end)))
    tokens = [token for token in scan(text) if token.kind is not Kind.NEWLINE]
    if not tokens:
        return ""
    in_strings: set[int] = set()
    first = counted = 0
    for token in tokens:
        if token.kind is Kind.STRING and "\n" in token.text:
            first, counted = first + text.count("\n", counted, token.start), token.start
            in_strings.update(range(first + 1, first + token.text.count("\n") + 1))
    lines = text.split("\n")
    first_code = text.count("\n", 0, tokens[0].start)
    if first_code == 0:
        lines[0] = " " * first_margin(span) + lines[0]
    margins = [_margin(line) for line in lines]
    # Python takes only indentation that means the same whether a tab is 8 columns or 1.
    tab = INDENT if not any(" " in each for number, each in enumerate(margins) if number not in in_strings) else " "
    widths = [len(each.rpartition("\f")[2].replace("\t", tab)) for each in margins]
    written = [number for number, line in enumerate(lines) if line.strip()]
    marked = []
    for number in range(written[0], written[-1] + 1):
        line = lines[number]
        if number in in_strings:
            marked.append(f"\0{origins[number]}=\0{line}")
        else:
            own, indentation = margins[number], " " * (widths[number] - widths[first_code])
            marker = "" if _MARKER.match(line, len(own)) else f"\0{origins[number]}\0"
            marked.append(f"{indentation}{marker}{line[len(own) :]}")
    return "\n".join(marked).rstrip(" \t")


def _margin(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t\f"))]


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


def indented(text: str, levels: int = 1) -> str:
    """Like Jinja's `indent`, but the insides of strings stay as they are."""
    margin = INDENT * levels
    return "\n".join(line if _VERBATIM.match(line) else margin + line for line in text.split("\n"))


def literal(value: object) -> str:
    """Python for a string, a number, a bool or None."""
    if isinstance(value, str) and value.isprintable() and '"' not in value:
        return json.dumps(value, ensure_ascii=False)
    return repr(value)


def docstring(text: str) -> str:
    is_plain = all(line.isprintable() for line in text.split("\n")) and not re.search(r'\\|"""|"$', text)
    return f'"""{text}"""' if is_plain else literal(text)


def finish(marked: str) -> tuple[str, list[tuple[int, int, int]]]:
    """The plain text, and its line map: runs of a first line, that line in the spec, and a length."""
    lines: list[str] = []
    runs: list[tuple[int, int, int]] = []
    for number, line in enumerate(marked.split("\n"), 1):
        plain = _MARKER.sub("", line)
        lines.append(plain if plain.strip() or _VERBATIM.match(line) else "")
        if marker := _MARKER.search(line):
            first, spec_line, count = runs[-1] if runs else (0, 0, 0)
            if (first + count, spec_line + count) == (number, int(marker[1])):
                runs[-1] = first, spec_line, count + 1
            else:
                runs.append((number, int(marker[1]), 1))
    return "\n".join(lines), runs
