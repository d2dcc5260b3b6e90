"""Which module-level names a piece of Python reads and binds, on any version of Python."""

from __future__ import annotations

import ast
import symtable
from collections.abc import Iterator, Sequence
from typing import Any

from lbj._tools import record

# The alias leaves the name `annotations` to the spec.
_FUTURE_NAME = "__future_annotations__"
# From Python 3.12 on, these hold the parameters of a generic class or function, and run as it is defined.
_GENERIC_SCOPES = ("type parameter", "type parameters")


@record
class Names:
    reads: frozenset[str]
    # Those that are read as soon as the code runs, and not only when one of its functions is called.
    reads_at_once: frozenset[str]
    binds: frozenset[str]
    # The parameters and variables of its functions.
    variables: frozenset[str]


def as_module(statements: Sequence[ast.stmt], parameters: Sequence[str] | None = None) -> ast.Module:
    """The statements as a generated module holds them: in a function if they have `parameters`."""
    module = ast.parse(f"from __future__ import annotations as {_FUTURE_NAME}")
    if parameters is None:
        module.body += [each for each in statements if not is_future(each)]
    else:
        (function,) = ast.parse(f"def _({', '.join(parameters)}): pass").body
        assert isinstance(function, ast.FunctionDef)
        function.body = list(statements)
        module.body.append(function)
    return module


def is_future(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.ImportFrom) and statement.module == "__future__"


def dotted_name(node: ast.AST) -> str:
    """The text of a name such as `os.path`, or nothing for any other expression."""
    if isinstance(node, ast.Attribute):
        return (owner := dotted_name(node.value)) and f"{owner}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else ""


def names_in(statements: Sequence[ast.stmt], parameters: Sequence[str] | None = None) -> Names:
    top = symtable.symtable(ast.unparse(_skeleton(as_module(statements, parameters))), "<spec>", "exec")
    if parameters is not None:
        top = next(table for table in top.get_children() if table.get_name() == "_")
    reads: set[str] = set()
    at_once: set[str] = set()
    binds: set[str] = set()
    pending = [(top, True)]
    while pending:
        table, runs_at_once = pending.pop()
        for symbol in table.get_symbols():
            # is_global() takes any table called "top" for the module's.
            if (
                table.get_type() == "module"
                or symbol.is_declared_global()
                or not (symbol.is_local() or symbol.is_free())
            ):
                if symbol.is_referenced():
                    reads.add(symbol.get_name())
                    at_once.update([symbol.get_name()] if runs_at_once else [])
                if symbol.is_assigned() or symbol.is_imported():
                    binds.add(symbol.get_name())
        for child in table.get_children():
            is_inline = child.get_type() in ("class", *_GENERIC_SCOPES) or ".0" in child.get_identifiers()
            pending.append((child, runs_at_once and is_inline))
    copied = {name for each in statements if parameters is None for name in _copied_into_class(each)}
    return Names(
        frozenset(reads | copied),
        frozenset(at_once | copied),
        frozenset(binds - {_FUTURE_NAME}),
        frozenset(_locals(top)),
    )


def _skeleton(node: Any) -> Any:
    """A copy with the same names in the same scopes, which `symtable` reads rightly.

    From Python 3.12 on, it mixes a comprehension's variables with those around it, but not a generator's.
    Before that, some f-strings cannot be unparsed.
    """
    if isinstance(node, list):
        return [_skeleton(each) for each in node]
    if not isinstance(node, ast.AST):
        return node
    if isinstance(node, ast.ListComp | ast.SetComp | ast.DictComp):
        item = ast.Tuple([node.key, node.value]) if isinstance(node, ast.DictComp) else node.elt
        return ast.GeneratorExp(_skeleton(item), _skeleton(node.generators))
    if type(node).__name__ in ("JoinedStr", "FormattedValue", "TemplateStr", "Interpolation"):
        return ast.Tuple(_skeleton(list(ast.iter_child_nodes(node))))
    return ast.copy_location(type(node)(**{name: _skeleton(value) for name, value in ast.iter_fields(node)}), node)


def _locals(table: symtable.SymbolTable) -> Iterator[str]:
    if isinstance(table, symtable.Function) and ".0" not in table.get_identifiers():
        yield from table.get_locals()
    for child in table.get_children():
        yield from _locals(child)


def _copied_into_class(statement: ast.stmt) -> Iterator[str]:
    """In a class, `size = size` reads the module's name, though `symtable` calls it the class's own."""
    assigned: set[str] = set()
    for member in statement.body if isinstance(statement, ast.ClassDef) else ():
        if isinstance(member, ast.Assign | ast.AnnAssign):
            own = names_in([member])
            yield from (own.binds & own.reads_at_once) - assigned
        assigned |= {getattr(each, "id", None) or getattr(each, "name", "") for each in ast.walk(member)}
