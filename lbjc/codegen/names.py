"""Names for generated functions and variables, which cannot collide with the user's."""

import re
import unicodedata
from collections.abc import Container

from lbjc.analysis.program import Program
from lbjc.syntax.scanner import WORD


def unused(wanted: str, taken: Container[str]) -> str:
    name, number = wanted, 1
    while name in taken:
        number += 1
        name = f"{wanted}_{number}"
    return name


class Names:
    def __init__(self, program: Program) -> None:
        self._taken = set(re.findall(WORD, unicodedata.normalize("NFKC", program.source.text))) | program.names
        self._given: dict[tuple[str, ...], str] = {}
        self.runtime = self.private("lbj")
        self.package = self.private("package")
        self.out = self.private("out")
        self.grounder = self.private("g")

    def private(self, *words: str) -> str:
        """The same words always give the same name."""
        if words not in self._given:
            name = unused("_" + "_".join(words).replace("#", "_").lstrip("_"), self._taken)
            self._taken.add(name)
            self._given[words] = name
        return self._given[words]

    def classifier(self, name: str) -> str:
        return self.private(name) if "#" in name else name

    def __contains__(self, name: object) -> bool:
        """Whether the spec spells this anywhere, or it has been given out."""
        return name in self._taken
