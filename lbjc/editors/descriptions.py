"""Symbols and diagnostics as the text that an editor shows."""

from __future__ import annotations

import re

from lbjc.diagnostics.diagnostic import Diagnostic
from lbjc.editors.symbols import Symbol

# Some editors show the backslashes, so only what could be markup gets one.
_MARKUP = re.compile(r"[\\`*\[\]<>&~|#$]|(?<![^\W_])_|_(?![^\W_])|^[-+=:]|(?<=\d)[.)](?=\s|$)|:(?=//)", re.MULTILINE)


def plain_text(symbol: Symbol) -> str:
    return "\n\n".join(filter(None, [symbol.signature, symbol.doc]))


def markdown(symbol: Symbol) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", symbol.signature))])
    return f"{fence}lbj\n{symbol.signature}\n{fence}\n\n{markdown_doc(symbol)}".rstrip()


def markdown_doc(symbol: Symbol) -> str:
    if symbol.is_markdown:
        return symbol.doc
    # Indentation would start a code block.
    return _MARKUP.sub(r"\\\g<0>", "\n".join(line.strip() for line in symbol.doc.splitlines()))


def full_message(diagnostic: Diagnostic) -> str:
    return "\n".join([diagnostic.message, *(f"note: {note}" for note in diagnostic.notes), f"hint: {diagnostic.hint}"])
