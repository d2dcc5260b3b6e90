"""Whether a module's file has been edited since it was imported.

Python does not keep the text that it ran. So where lbj did not see the import, it compares the module with the file.
"""

from __future__ import annotations

import ast
import contextlib
import importlib.machinery
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from types import CodeType, FunctionType, ModuleType
from typing import Any

_LITERAL_TYPES = (bool, int, float, complex, str, bytes, tuple, list, set, dict)
# The methods that change a list, a set or a dict in place.
_MUTATORS = {*dir(list), *dir(set), *dir(dict)} - {*dir(tuple), *dir(frozenset), *dir(Mapping)}


def has_other_functions(module: ModuleType, text: bytes) -> bool:
    """Whether any of the module's functions or methods has other instructions than `text` gives it."""

    def instructions(code: CodeType) -> object:
        constants = [instructions(each) if isinstance(each, CodeType) else each for each in code.co_consts]
        return code.co_code, code.co_names, constants

    # Another loader, such as pytest's, may have changed the code as it compiled it.
    if type(module.__loader__) is not importlib.machinery.SourceFileLoader:
        return False
    try:
        compiled = [compile(text, "", "exec", dont_inherit=True)]
    except SyntaxError:
        return True
    written = defaultdict(list)
    for code in compiled:
        compiled += [each for each in code.co_consts if isinstance(each, CodeType)]
        written[code.co_qualname].append(instructions(code))
    codes = (each.__code__ for each in _functions_in(module))
    own = (each for each in codes if each.co_filename == module.__file__ and each.co_qualname in written)
    return any(instructions(each) not in written[each.co_qualname] for each in own)


def _functions_in(module: ModuleType) -> Iterator[FunctionType]:
    """A module's functions, including its classes' methods and the functions behind the usual decorators."""
    values = list(vars(module).values())
    # `type` is used throughout, since `isinstance` would run the code of a lazy proxy.
    values += [member for each in values if issubclass(type(each), type) for member in vars(each).values()]
    seen = set()
    for each in values:
        if id(each) in seen:
            continue
        seen.add(id(each))
        if type(each) is FunctionType:
            yield each
        if type(each) is FunctionType or type(each).__module__ in ("builtins", "functools"):
            inner = () if type(each) is ModuleType else ("__wrapped__", "fget", "func")
            values += [getattr(each, name) for name in inner if hasattr(each, name)]


def has_other_constants(module: ModuleType, text: bytes) -> bool:
    """Whether the module lacks a top-level name of `text`, or holds another value than a literal or a default there.

    A computed value cannot be compared without running the module again.
    """
    try:
        tree = ast.parse(text)
    except (SyntaxError, ValueError):
        return True
    names, writes = vars(module), Counter(_written_names(tree))
    for statement in tree.body:
        match statement:
            case (
                ast.Assign(targets=[ast.Name(id=name)], value=value)
                | ast.AnnAssign(target=ast.Name(id=name), value=ast.expr() as value)
            ) if writes[name] == 1:
                if name not in names or _differs(value, names[name]):
                    return True
            case ast.FunctionDef(name=name) | ast.ClassDef(name=name) if writes[name] == 1:
                if name not in names or _has_other_defaults(statement, names[name]):
                    return True
    return False


def _written_names(tree: ast.Module) -> Iterator[str]:
    """A name for each place that binds it, deletes it, or changes its value in place."""
    for node in ast.walk(tree):
        match node:
            case (
                ast.Name(id=name, ctx=ast.Store() | ast.Del())
                | ast.Subscript(value=ast.Name(id=name), ctx=ast.Store() | ast.Del())
                | ast.FunctionDef(name=name)
                | ast.ClassDef(name=name)
            ):
                yield name
            case ast.Attribute(value=ast.Name(id=name), attr=method) if method in _MUTATORS:
                yield name
            case ast.alias():
                yield node.asname or node.name


def _has_other_defaults(statement: ast.AST, function: Any) -> bool:
    if not isinstance(statement, ast.FunctionDef) or statement.decorator_list or type(function) is not FunctionType:
        return False
    written = [*statement.args.defaults, *filter(None, statement.args.kw_defaults)]
    present = [*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()]
    return len(written) != len(present) or any(map(_differs, written, present))


def _differs(written: ast.expr, value: object) -> bool:
    with contextlib.suppress(ValueError, TypeError):
        literal = ast.literal_eval(written)
        # None and empty containers are placeholders, which other modules fill in.
        if type(literal) in _LITERAL_TYPES and literal not in ([], {}, set()):
            return type(value) is not type(literal) or bool(value != literal)
    return False
