"""Wrapping long lines, and mapping each line back to the spec.

While a module is put together, its text holds markers: for the spec's line that some code came from, and for the
places where a line may be wrapped. Each starts with a NUL, which a spec cannot hold, so nothing that a user writes
can pass for one. `finish` acts on them, once every line's indentation is known.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass

WIDTH, INDENT = 120, "    "
ORIGIN = re.compile("\0\\d+\1")
# Starts a line inside a string, whose white space is the user's text.
VERBATIM = re.compile("\0\\d+=\1")
# A group stays on one line, or is wrapped at all its breaks. What follows `<` or `>` is written only if it is wrapped.
OPEN, BREAK, CLOSE = "\0<\1", "\0|\1", "\0>,\1"
_PIECES = re.compile("(\0[^\1]*\1|\n)")


@dataclass
class _Line:
    text: str = ""
    origin: int = 0
    # The origin of the line that it was wrapped from, which serves if it has none of its own.
    inherited: int = 0
    is_verbatim: bool = False


def group(opener: str, parts: Iterable[str], closer: str, comma: str = ",") -> str:
    """Its first line points where its first part from the spec does."""
    inside = f"{comma}{BREAK}".join(parts)
    first = ORIGIN.search(inside)
    return f"{first[0] if first else ''}{opener}{OPEN}{inside}\0>{comma}\1{closer}" if inside else opener + closer


def call(function: str, *arguments: str) -> str:
    return group(f"{function}(", arguments, ")")


def wrappable(*parts: str, comma: str = "") -> str:
    """A group that has brackets only if it is wrapped."""
    return f"\0<(\1{(comma + BREAK).join(parts)}\0>{comma})\1"


def packed(items: Iterable[object]) -> str:
    """Indented, with as many to a line as fit."""
    lines: list[str] = []
    for item in map("{},".format, items):
        lines.append(f"{lines.pop()} {item}" if lines and len(lines[-1]) + len(item) < WIDTH else INDENT + item)
    return "\n".join(lines)


def finish(marked: str) -> tuple[str, list[tuple[int, int, int]]]:
    """The plain text, and its line map: runs of a first line, that line in the spec, and a length."""
    lines = _wrapped(list(filter(None, _PIECES.split(marked))))
    runs: list[tuple[int, int, int]] = []
    for number, line in enumerate(lines, 1):
        if origin := line.origin or line.inherited:
            first, spec_line, count = runs[-1] if runs else (0, 0, 0)
            if (first + count, spec_line + count) == (number, origin):
                runs[-1] = first, spec_line, count + 1
            else:
                runs.append((number, origin, 1))
    return "\n".join(line.text if line.text.strip() or line.is_verbatim else "" for line in lines), runs


def _wrapped(pieces: list[str]) -> list[_Line]:
    lines = [_Line()]
    # For each open group: the margin of its first line, or None if it stays on that line.
    margins: list[str | None] = []
    for at, piece in enumerate(pieces):
        line, mark, origin = lines[-1], piece[1:-1], lines[-1].origin or lines[-1].inherited
        if piece == "\n":
            lines.append(_Line(INDENT * len(margins)))
        elif piece[0] != "\0":
            line.text += piece
        elif mark[0].isdigit():
            line.origin = line.origin or int(mark.rstrip("="))
            if mark.endswith("="):
                line.text, line.is_verbatim = "", True
        elif mark[0] == "<" and (margins[-1:] == [None] or _fits(pieces, at, line)):
            margins.append(None)
        elif mark[0] == "<":
            # Indenting the deepest formulas in full would make a module quadratic in size.
            margins.append(" " * min(len(line.text) - len(line.text.lstrip(" ")), WIDTH // 2))
            line.text += mark[1:]
            lines.append(_Line(f"{margins[-1]}{INDENT}", inherited=origin))
        elif (margin := margins[-1] if piece == BREAK else margins.pop()) is None:
            line.text += " " * (piece == BREAK)
        elif piece == BREAK:
            lines.append(_Line(margin + INDENT, inherited=origin))
        else:
            line.text += "," * ("," in mark and not line.text.endswith(","))
            lines.append(_Line(margin + mark.lstrip(">,"), inherited=origin))
    return lines


def _fits(pieces: list[str], start: int, line: _Line) -> bool:
    """Whether a group, with what follows up to the next break, is short enough and from one line of the spec."""
    room, depth, origin = WIDTH - len(line.text), 1, line.origin
    for piece in (pieces[at] for at in range(start + 1, len(pieces))):
        if piece[0] not in "\0\n":
            room -= len(piece)
        elif ORIGIN.match(piece):
            origin = origin or int(piece[1:-1])
            if depth and origin != int(piece[1:-1]):
                return False
        elif not depth or piece == "\n":
            return not depth and room >= piece.startswith("\0>,")
        else:
            room, depth = room - (piece == BREAK), depth + (piece[1] == "<") - (piece[1] == ">")
        if room < 0:
            return False
    return True
