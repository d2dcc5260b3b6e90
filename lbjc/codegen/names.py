"""Names for generated functions and variables, which cannot collide with the user's."""

import ast
import itertools
import re
import unicodedata

from lbjc.analysis.program import Program
from lbjc.syntax.nodes import Parameter
from lbjc.syntax.scanner import WORD


class Names:
    def __init__(self, program: Program) -> None:
        self._taken = set(re.findall(WORD, unicodedata.normalize("NFKC", program.source.text))) | program.names
        self._program = program
        self._given: dict[tuple[str, ...], str] = {}
        self.runtime, self.package, self.out, self.grounder = map(self.private, ("lbj", "package", "out", "g"))
        self.any = f"{self.runtime}.Any"

    def private(self, *words: str) -> str:
        """The same words always give the same name."""
        if words not in self._given:
            wanted = "_" + "_".join(words).replace("#", "_").lstrip("_")
            numbered = (f"{wanted}_{number}" for number in itertools.count(2))
            self._given[words] = next(each for each in itertools.chain([wanted], numbered) if each not in self._taken)
            self._taken.add(self._given[words])
        return self._given[words]

    def classifier(self, name: str) -> str:
        return self.private(name) if "#" in name else name

    def annotation(self, parameter: Parameter) -> str:
        written, program = parameter.type.expression, self._program
        if written is None or parameter.type in program.undefined_types:
            return self.any
        is_bare = isinstance(written, ast.Name) and written.id == "Classifier" and written.id in program.implicit_names
        return f"Classifier[{self.any}, {self.any}]" if is_bare else ast.unparse(written)

    def typed(self, parameter: Parameter) -> str:
        return f"{parameter.name.text}: {self.annotation(parameter)}"

    def __contains__(self, name: object) -> bool:
        """Whether the spec spells this anywhere, or it has been given out."""
        return name in self._taken
