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

    def edited(self, edits: Iterable[Edit]) -> bytes:
        """A replacement that has too few lines is padded."""
        content = bytearray(self._bytes)
        for node, new in sorted(edits, key=lambda edit: -self._extent(edit[0]).start):
            if lost := self.of(node).count("\n") - new.count("\n"):
                is_statement = isinstance(node, ast.stmt)
                new = new.replace(" ", " " + "\\\n" * lost, 1) if is_statement else f"({new}" + "\n" * lost + ")"
            content[self._extent(node)] = new.encode()
        return content.decode().encode(self._encoding)


def moved_imports(text: Text, moved: Collection[str], home: str) -> Iterator[Edit]:
    """The top-level modules in `moved` are now inside the package `home`."""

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


def detached(text: Text, moved: Collection[str], home: str) -> Iterator[Edit]:
    """For a generated module: no way back to the spec's folder, and the new names of the specs that it imports."""
    assignments = [each for each in text.tree.body if isinstance(each, ast.Assign)]
    package = ""
    for target, value in ((ast.unparse(each.targets[0]), each.value) for each in assignments):
        if isinstance(value, ast.Call) and not package:
            package = target
            yield next(each.value for each in value.keywords if each.arg == "spec_folder"), '"."'
        elif isinstance(value, ast.Dict) and target.startswith(f"{package}.borrowed["):
            for key in value.keys:
                if isinstance(key, ast.Constant) and str(key.value).partition(".")[0] in moved:
                    yield key, repr(f"{home}.{key.value!s}")
