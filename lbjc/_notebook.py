"""`%%lbj`: a notebook's cell as a spec."""

from __future__ import annotations

import re
import sys
from pathlib import Path
from typing import Any

from lbj import LbjError
from lbj._tools import package_of
from lbjc._api import built

# It takes the place of the cell's first line, so that the lines of both have the same numbers.
_HEADER = "# Written by a %%lbj cell. Edit the cell, not this file.\n"


class CellFailed(LbjError):
    def _render_traceback_(self) -> list[str]:
        """IPython shows this in place of a traceback, which would only lead through lbjc."""
        return [f"{self}\n"]


class Cells:
    def __init__(self, shell: Any) -> None:
        self._shell = shell
        # What each cell last bound.
        self._bound: dict[str, dict[str, object]] = {}

    def lbj(self, line: str, cell: str) -> None:
        """`%%lbj name` builds the cell as the spec name.lbj, and binds its declarations."""
        if not (name := line.strip()).isidentifier():
            raise CellFailed("Give the cell a name, and nothing else, as in `%%lbj intents`.")
        spec = Path(f"{name}.lbj")
        _write(spec, _HEADER + cell)

        def in_cell(text: str) -> str:
            return re.sub(rf"(?m)^{re.escape(spec.name)}:(\d+):(\d+):", rf"%%lbj {name}, line \1, column \2:", text)

        try:
            instance = built(spec, [], lambda text: sys.stdout.write(in_cell(text)), shows_steps=True)
        except LbjError as error:
            kept = "\nIts names still stand for the last build that succeeded." * (name in self._bound)
            if {*re.findall(r"`(\w+)` is not defined", str(error))} & self._shell.user_ns.keys():
                kept = f"\nA cell cannot see the notebook's variables. Save data to a file, and read that.{kept}"
            raise CellFailed(in_cell(str(error)) + kept) from None
        names = self._shell.user_ns
        for old, value in self._bound.get(name, {}).items():
            if names.get(old) is value:
                del names[old]
        own = package_of(instance)
        declared = {key: each.public for key, each in own.declarations.items() if key.isidentifier()} if own else {}
        self._bound[name] = {**declared, instance.__name__: instance}
        self._shell.push(self._bound[name])


def _write(spec: Path, text: str) -> None:
    try:
        if spec.exists() and spec.read_bytes().splitlines()[:1] != [_HEADER.strip().encode()]:
            raise CellFailed(f"{spec} is here already, and no cell wrote it. Give the cell another name.")
        spec.write_text(text, encoding="utf-8")
    except OSError as error:
        raise CellFailed(f"The cell cannot be saved as {spec}: {error.strerror}.") from None
