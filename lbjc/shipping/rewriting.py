"""Changing a module's text for its place in a wheel. Each line keeps its number, since line maps count on that."""

from __future__ import annotations

import ast
import importlib.util
import io
import itertools
import re
import tokenize
from collections.abc import Collection, Iterable, Iterator
from typing import TypeAlias

# A node, and the text to put in its place.
Edit: TypeAlias = tuple[ast.expr | ast.stmt, str]

_SEMICOLON = re.compile(rb"(?:[ \t]|\\\n)*;")


class Text:
    def __init__(self, content: bytes) -> None:
        self._encoding = tokenize.detect_encoding(io.BytesIO(content).readline)[0]
        text = importlib.util.decode_source(content)
        # `ast` counts columns in UTF-8.
        self.tree, self._bytes = ast.parse(text), text.encode()
        self._starts = [0, *itertools.accumulate(len(line) + 1 for line in self._bytes.split(b"\n"))]

    def _extent(self, node: ast.expr | ast.stmt) -> slice:
        assert node.end_lineno is not None and node.end_col_offset is not None
        start, end = self._starts[node.lineno - 1], self._starts[node.end_lineno - 1]
        return slice(start + node.col_offset, end + node.end_col_offset)

    def of(self, node: ast.expr | ast.stmt) -> str:
        return self._bytes[self._extent(node)].decode()

    def edited(self, edits: Iterable[Edit], removed: Iterable[ast.stmt] = ()) -> bytes:
        """The text with `edits` made, and the top-level statements in `removed` taken out.

        A replacement that has too few lines is padded.
        """
        changes = [*map(self._removal, removed)]
        for node, new in edits:
            if lost := self.of(node).count("\n") - new.count("\n"):
                is_statement = isinstance(node, ast.stmt)
                new = new.replace(" ", " " + "\\\n" * lost, 1) if is_statement else f"({new}" + "\n" * lost + ")"
            changes.append((self._extent(node), new.encode()))
        content = bytearray(self._bytes)
        for extent, replacement in sorted(changes, key=lambda change: -change[0].start):
            content[extent] = replacement
        return content.decode().encode(self._encoding)

    def _removal(self, node: ast.stmt) -> tuple[slice, bytes]:
        extent = self._extent(node)
        if decorators := getattr(node, "decorator_list", None):
            extent = slice(self._bytes.rindex(b"\n@", 0, self._extent(decorators[0]).start) + 1, extent.stop)
        lines = b"\n" * self._bytes.count(b"\n", extent.start, extent.stop)
        # Beside a semicolon, some statement must remain.
        is_alone = not node.col_offset and not _SEMICOLON.match(self._bytes, extent.stop)
        return extent, lines if is_alone else b"(" + lines + b")"

    def without_comments(self) -> bytes:
        lines = self._bytes.decode().split("\n")
        for token in tokenize.generate_tokens(io.StringIO(self._bytes.decode()).readline):
            if token.type == tokenize.COMMENT:
                row, column = token.start
                lines[row - 1] = lines[row - 1][:column].rstrip()
        return "\n".join(lines).encode()


def moved_imports(text: Text, moved: Collection[str], home: str) -> Iterator[Edit]:
    """Edits that make imports of the top-level modules in `moved` find them inside the package `home`."""

    def is_moved(name: str) -> bool:
        return name.partition(".")[0] in moved

    def statements(alias: ast.alias) -> list[str]:
        if not is_moved(alias.name):
            return [f"import {ast.unparse(alias)}"]
        (parent, _, last), top = f"{home}.{alias.name}".rpartition("."), alias.name.partition(".")[0]
        whole = f"from {parent} import {last} as {alias.asname or top}"
        # `import a.b` loads both, and binds the first.
        return [whole] if alias.asname or top == alias.name else [whole, f"from {home} import {top}"]

    for node in ast.walk(text.tree):
        if isinstance(node, ast.ImportFrom) and not node.level and is_moved(node.module or ""):
            yield node, re.sub(r"^from[\s\\]+", lambda start: f"{start[0]}{home}.", text.of(node))
        elif isinstance(node, ast.Import) and any(is_moved(alias.name) for alias in node.names):
            yield node, "; ".join(each for alias in node.names for each in statements(alias))
