"""What each declaration of a program uses."""

from collections.abc import Iterator

from lbjc.analysis.graphs import reachable
from lbjc.analysis.program import Program


def edges(main: Program) -> Iterator[tuple[str, list[str]]]:
    """Each declaration, with those that it uses directly or through inline bodies and Python helpers."""
    for program in main.with_imports():
        constants = [each.name.text for each in program.params] + [each.name.text for each in program.resources]
        declared = [
            *constants,
            *program.tables,
            *(name for name in program.classifiers if "#" not in name),
            *program.rules,
        ]
        shown = {*declared, *program.imported}

        def through_helpers(name: str, program: Program = program, shown: set[str] = shown) -> list[str]:
            return [] if name in shown else sorted(program.mentions.get(name, ()))

        for name in declared:
            uses = reachable(sorted(program.mentions.get(name, ())), through_helpers)
            yield name, sorted(each for each in uses if each in shown)
