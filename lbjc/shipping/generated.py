"""A generated module, taken apart and written again for a wheel."""

from __future__ import annotations

import ast
import importlib
import json
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path, PurePath

from lbj._tools import Package, Part
from lbjc.builder.tracking.inputs import digest
from lbjc.builder.tracking.modules import is_library
from lbjc.codegen.layout import packed
from lbjc.shipping.rewriting import Edit, Text, moved_imports
from lbjc.shipping.statements import IMPORTS, Statement
from lbjc.syntax.scopes import dotted_name

# The clauses that only a build evaluates, by the names of the arguments that carry them.
_BUILD_CLAUSES = {
    "train_on": "from",
    "test_on": "testFrom",
    "tune_on": "tuneOn",
    "calibrate_on": "calibrateOn",
    "unlabelled": "unlabelled",
    "guide": "guidedby",
    "voters": "votedby",
    "depends": "depends",
    "descriptions": "describedby",
}
# A folder that no package has. Its name is what an error shows.
_NOWHERE = "not-in-the-wheel"
# "No module named 'lbj'" would send its reader to an index, where that name is anyone's.
_RUNTIME_IMPORT = """\
try:
    from lbj import _generated as {runtime}
except ModuleNotFoundError as error:
    if error.name != "lbj":
        raise
    raise ImportError(
        f"{{__name__}} needs lbjc. Install that from its own wheel or folder. "
        "It is on no public index, so a package called lbjc or lbj there is someone else's."
    ) from None
"""


class Generated:
    def __init__(self, package: Package, text: Text) -> None:
        self.package = package
        first = next(each for each in text.tree.body if _called(each).endswith(".Package"))
        # The module's own names for its package and for the runtime.
        self._package_name, self._runtime = _target(first), _called(first).partition(".")[0]
        clauses = list(self._build_clauses(text))
        self.build_code = [Statement(node := ast.Expr(each), node) for each, _ in clauses]
        self._text = Text(text.edited((each, f"{self._runtime}.omitted({what!r})") for each, what in clauses))
        self.statements = [part for each in self._text.tree.body for part in _parts(each)]

    def _build_clauses(self, text: Text) -> Iterator[tuple[ast.expr, str]]:
        for name, call in filter(None, map(self._declared, text.tree.body)):
            if dotted_name(call.func).endswith(".Table"):
                yield call.args[2], f"The expression of {name}"
            for each in (each for each in call.keywords if each.arg in _BUILD_CLAUSES):
                yield each.value, f"{name}'s `{_BUILD_CLAUSES[str(each.arg)]}` clause"
        for node in ast.walk(text.tree):
            if isinstance(node, ast.Call) and dotted_name(node.func) == f"{self._runtime}.exported_embedding":
                yield node.args[2], "The model that an encoder was exported from"

    def _declared(self, node: ast.stmt) -> tuple[str, ast.Call] | None:
        """The name and the call of a classifier, a rule or a table."""
        call = getattr(node, "value", None)
        if not (isinstance(call, ast.Call) and _called(node).startswith(f"{self._runtime}.") and call.args[1:]):
            return None
        name = getattr(call.args[1], "value", None)
        return (
            (name, call)
            if dotted_name(call.args[0]) == self._package_name and name in self.package.declarations
            else None
        )

    def is_declaration(self, statement: Statement) -> bool:
        """Whether it makes the package, a classifier or a rule. A table is only data."""
        if _target(statement.node) == self._package_name:
            return True
        return self._declared(statement.node) is not None and not _called(statement.node).endswith(".Table")

    def own_values(self) -> set[str]:
        """The names that it gives to data, as opposed to functions, classes and imports."""
        names = (name for each in self.statements if not isinstance(each.node, IMPORTS) for name in each.defines)
        return {name for name in names if not callable(self.package.namespace.get(name))} - {
            self._package_name,
            "true",
            "false",
        }

    def tables(self) -> list[str]:
        return [_target(each.node) for each in self.statements if _called(each.node) == f"{self._runtime}.Table"]

    def params(self) -> dict[str, bool]:
        """Each param's name, and whether `-D` set it."""
        return {name: bool(call.args[2:]) for name, call in self._calls(self._text, "param").items()}

    def resources(self) -> dict[str, str]:
        """Each resource's path in the package, by its name."""
        return {name: ast.literal_eval(call.args[0]) for name, call in self._calls(self._text, "resource").items()}

    def features(self) -> tuple[dict[str, Part], dict[str, list[str]]]:
        """The record of its models' features: each part by its label, and each model's labels."""
        for call in (each.value for each in self._text.tree.body if isinstance(each, ast.Expr)):
            if isinstance(call, ast.Call) and dotted_name(call.func) == f"{self._package_name}.check_features":
                given = {each.arg: ast.literal_eval(each.value) for each in call.keywords}
                return {label: Part(*each) for label, each in given["parts"].items()}, given["models"]
        return {}, {}

    def _calls(self, text: Text, method: str) -> dict[str, ast.Call]:
        """The call in each statement of the form `NAME = _package.method(...)`, by the name."""
        found = (
            each
            for each in text.tree.body
            if isinstance(each, ast.Assign) and _called(each) == f"{self._package_name}.{method}"
        )
        return {_target(each): each.value for each in found if isinstance(each.value, ast.Call)}

    def pruned(self, kept: Collection[Statement]) -> Text:
        """The module with only the `kept` statements. Comments go too, since they may describe the others."""
        removed: list[ast.stmt] = []
        edits: list[Edit] = []
        parts: dict[ast.stmt, list[Statement]] = {}
        for each in self.statements:
            parts.setdefault(each.whole, []).append(each)
        previous = None
        for whole, own in parts.items():
            left = [each.node for each in own if each in kept]
            is_docstring = isinstance(whole, ast.Expr) and isinstance(whole.value, ast.Constant)
            if not left or (is_docstring and removed[-1:] == [previous]) or self._is_record(whole):
                removed.append(whole)
            elif len(left) < len(own):
                edits.append((whole, "; ".join(map(ast.unparse, left))))
            previous = whole
        return Text(Text(self._text.edited(edits, removed)).without_comments())

    def _is_record(self, node: ast.stmt) -> bool:
        """Whether the statement is a build record. `shipped` rewrites those, since a digest can give away a secret.

        It needs no `borrowed`, since a wheel's specs are never built apart.
        """
        target = _target(node)
        is_record = target == f"{self._package_name}.versions" or target.startswith(f"{self._package_name}.borrowed[")
        return is_record or _called(node) in (f"{self._package_name}.map_lines", f"{self._package_name}.check_features")

    def shipped(
        self,
        text: Text,
        *,
        omitted: Collection[str],
        models: Mapping[str, str],
        resources: Mapping[str, str],
        parts: Mapping[str, Part],
        read: Collection[Path],
        moved: Collection[str],
        home: str,
    ) -> bytes:
        """The whole module, from its `pruned` text. `read` is what the build read, and `moved` go inside `home`."""
        first = next(each for each in text.tree.body if _target(each) == self._package_name)
        given = {each.arg: each.value for each in ast.walk(first) if isinstance(each, ast.keyword)}
        edits: list[Edit] = [
            (given["spec_folder"], '"."'),
            (given["models"], json.dumps(models, ensure_ascii=False, sort_keys=True)),
            *((call.args[0], repr(resources[name])) for name, call in self._calls(text, "resource").items()),
            *self._without_paths(text, read),
            *moved_imports(text, moved, home),
        ]
        lines = text.edited(edits).decode().rstrip("\n").split("\n")
        future = next(each for each in text.tree.body if isinstance(each, ast.ImportFrom))
        added = _RUNTIME_IMPORT.format(runtime=self._runtime).split("\n")
        lines[future.lineno : future.lineno] = ["# mypy: ignore-errors", *added]
        lines += ["", ""]
        if omitted:
            lines += [f"{self._runtime}.omit_names(", packed([self._package_name, *map(repr, sorted(omitted))]), ")"]
        # This version lets the runtime notice that the wheel was upgraded under a running process.
        lines.append(f'{self._package_name}.versions = {{"*": "{digest(repr(lines))}"}}')
        if parts:
            labels = {name: [*filter(parts.__contains__, each)] for name, each in self.features()[1].items()}
            lines += [f"{self._package_name}.check_features({self.package.name!r}, parts={{"]
            lines += [packed(f"{label!r}: {[*part]!r}" for label, part in parts.items()), "}, models={"]
            lines += [packed(f"{name!r}: {each!r}" for name, each in labels.items()), "})"]
        runs = [(first + len(added) + 1, line, count) for first, line, count in self._line_runs()]
        return "\n".join([*lines, f"{self._package_name}.map_lines(", packed(runs), ")", ""]).encode()

    def _line_runs(self) -> list[tuple[int, int, int]]:
        last = next(each for each in self._text.tree.body if _called(each) == f"{self._package_name}.map_lines")
        return [ast.literal_eval(each) for each in ast.walk(last) if isinstance(each, ast.Tuple)]

    def _without_paths(self, text: Text, read: Collection[Path]) -> Iterator[Edit]:
        """Edits that replace the build machine's paths in params with paths that do not exist."""
        for name, call in self._calls(text, "param").items():
            value, defined = self.package.namespace.get(name), call.args[2:]
            if isinstance(value, PurePath):
                if defined or not (value.is_relative_to(self.package.folder) or is_library(str(value))):
                    yield call, f"{self._package_name}.resource({f'{_NOWHERE}/{value.name}'!r})"
            elif isinstance(value, str) and without_path(value, read) != value:
                yield call, repr(without_path(value, read))
            elif defined and isinstance(value, dict | list | tuple | set | frozenset):
                given = ast.parse(ast.literal_eval(defined[0]).strip(), mode="eval")
                for each in ast.walk(given):
                    if isinstance(each, ast.Constant) and isinstance(each.value, str):
                        each.value = without_path(each.value, read)
                yield defined[0], repr(ast.unparse(given))


def without_path(value: str, read: Collection[Path]) -> str:
    path = Path(value)
    return f"{_NOWHERE}/{path.name}" if len(path.parts) > 1 and path in read else value


def _called(node: ast.stmt) -> str:
    """The `f` of `f(...)`, or of `name = f(...)`."""
    value = getattr(node, "value", None)
    return dotted_name(value.func) if isinstance(value, ast.Call) else ""


def _target(node: ast.stmt) -> str:
    return ast.unparse(node.targets[0]) if isinstance(node, ast.Assign) else ""


def _parts(node: ast.stmt) -> Iterator[Statement]:
    if not isinstance(node, IMPORTS):
        yield Statement(node, node)
    elif isinstance(node, ast.Import):
        yield from (Statement(ast.Import([alias]), node) for alias in node.names)
    elif node.names[0].name != "*":
        yield from (Statement(ast.ImportFrom(node.module, [alias], node.level), node) for alias in node.names)
    else:
        module = importlib.import_module(str(node.module))
        public = getattr(module, "__all__", [name for name in vars(module) if not name.startswith("_")])
        yield Statement(node, node, frozenset(public))
