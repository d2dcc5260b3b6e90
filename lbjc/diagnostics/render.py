"""Diagnostics as text for a terminal."""

import unicodedata

from lbjc.diagnostics.diagnostic import Diagnostic, Severity
from lbjc.diagnostics.source import Span

_COLOURS = {Severity.ERROR: "1;31", Severity.WARNING: "1;33"}
_WIDEST = 160


def render(diagnostic: Diagnostic, *, colour: bool = False) -> str:
    def painted(text: str) -> str:
        return f"\x1b[{_COLOURS[diagnostic.severity]}m{text}\x1b[0m" if colour else text

    span = diagnostic.span
    place = inert(f"{span.source.path}:{span.line}:{span.column}")
    lines = [f"{place}: {painted(f'{diagnostic.severity}:')} {inert(diagnostic.message)}"]
    gutter = " " * len(str(span.line))
    before, marked, after = _excerpt(span)
    if span != span.source.whole_file and (before + marked + after).strip():
        lines.append(f"  {span.line} | {before}{marked}{after}".rstrip())
        lines.append(f"  {gutter} | {' ' * _width(before)}{painted('^' * max(1, _width(marked)))}")
    lines += [f"  {gutter} = note: {inert(note)}" for note in diagnostic.notes]
    lines.append(f"  {gutter} = hint: {inert(diagnostic.hint)}")
    return "\n".join(lines)


def inert(text: str) -> str:
    """Text that cannot drive the terminal."""
    return "".join(
        char.encode("unicode_escape").decode() if unicodedata.category(char) in ("Cc", "Cs") else char for char in text
    )


def _excerpt(span: Span) -> tuple[str, str, str]:
    """The span's first line, cut at the span's ends."""
    line, start = span.source.lines[span.line - 1], span.column - 1
    end = min(start + max(0, span.end - span.start), start + _WIDEST)
    before, after = line[:start], line[end:]
    if len(before) > _WIDEST:
        before = "..." + before[-_WIDEST // 2 :]
    if len(after) > _WIDEST:
        after = after[: _WIDEST // 2] + "..."
    before, marked, after = (inert(part.replace("\t", "    ")) for part in (before, line[start:end], after))
    return before, marked, after


def _width(text: str) -> int:
    wide = sum(unicodedata.east_asian_width(char) in "WF" for char in text)
    return len(text) + wide - sum(unicodedata.combining(char) > 0 for char in text)
