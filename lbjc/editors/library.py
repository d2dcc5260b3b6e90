"""The runtime's names, described by the runtime itself. It is the only code that is imported."""

from __future__ import annotations

import dataclasses
import functools
import inspect
from pathlib import Path
from types import ModuleType
from typing import Any

import lbj
import lbj.data
import lbj.linkage
import lbj.rules
import lbj.text
from lbj._tools import Algorithm, Declared, JointAlgorithm, Metric, Normalizer, Solver
from lbjc.analysis.library import CLASSIFIERS, MODULE_OF, example_of
from lbjc.analysis.scope import LIBRARY_NAMES
from lbjc.editors.symbols import Category, Symbol

MODULES = {"lbj": lbj, "lbj.data": lbj.data, "lbj.linkage": lbj.linkage, "lbj.rules": lbj.rules, "lbj.text": lbj.text}

_CATEGORIES: dict[type, Category] = {
    Algorithm: Category.LEARNER,
    JointAlgorithm: Category.JOINT_LEARNER,
    Solver: Category.SOLVER,
    Metric: Category.METRIC,
    Normalizer: Category.NORMALIZER,
    object: Category.CLASS,
}
_WIDEST_SIGNATURE = 80


@functools.cache
def implicit_names() -> dict[str, Symbol]:
    """What is in scope without an import."""
    return {
        **{name: described(name, getattr(lbj, name)) for name in sorted(LIBRARY_NAMES)},
        "Path": Symbol("Path", Category.CLASS, "from pathlib import Path"),
        "true": Symbol("true", Category.CONSTANT, "true = True"),
        "false": Symbol("false", Category.CONSTANT, "false = False"),
    }


@functools.cache
def attributes(owner: Any) -> dict[str, Symbol]:
    """The public attributes of one of the runtime's modules or classes."""
    if isinstance(owner, ModuleType):
        return {name: described(name, getattr(owner, name)) for name in owner.__all__}
    if not isinstance(owner, type):
        return {}
    fields = [name for base in owner.__mro__ for name in inspect.get_annotations(base)]
    names = {*dir(owner), *fields, *(["name"] if issubclass(owner, Declared) else [])}
    return {name: described(name, getattr(owner, name, None)) for name in sorted(names) if not name.startswith("_")}


def file_of(thing: Any) -> Path | None:
    try:
        return Path(inspect.getfile(thing))
    except TypeError:
        return None


def described(name: str, thing: Any) -> Symbol:
    if isinstance(thing, ModuleType):
        return Symbol(name, Category.MODULE, f"import {name}", _doc(thing), is_markdown=True, runtime=thing)
    if isinstance(thing, property | functools.cached_property):
        return Symbol(name, Category.VARIABLE, name, _doc(thing), is_markdown=True)
    if not callable(thing):
        return Symbol(name, Category.VARIABLE, name)
    if name in CLASSIFIERS and thing.__module__ == MODULE_OF[name]:
        return _text_classifier(name, thing)
    category = Category.FUNCTION
    if isinstance(thing, type):
        category = next(category for base, category in _CATEGORIES.items() if issubclass(thing, base))
    parameters = _parameters(thing)
    arguments = tuple(
        Symbol(each.name, Category.ARGUMENT, str(each), _doc(thing), is_markdown=True)
        for each in parameters or ()
        if each.kind in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY)
    )
    signature = f"class {name}" if parameters is None else _signature(name, parameters)
    return Symbol(name, category, signature, _doc(thing), is_markdown=True, runtime=thing, arguments=arguments)


def _text_classifier(name: str, function: Any) -> Symbol:
    signature = f"{CLASSIFIERS[name].returns} {name}({', '.join(inspect.signature(function).parameters)})"
    doc = f"{_doc(function)}\n\nFor example, `{example_of(name)}`."
    return Symbol(name, Category.CLASSIFIER, signature, doc, is_markdown=True, runtime=function)


def _doc(thing: Any) -> str:
    return inspect.getdoc(thing) or ""


class _Verbatim(str):
    """Shown in a signature without quotes."""

    def __repr__(self) -> str:
        return str(self)


def _parameters(thing: Any) -> list[inspect.Parameter] | None:
    """None for a class that users do not call."""
    if isinstance(thing, type) and issubclass(thing, Declared):
        return None
    try:
        return [_readable(each) for each in inspect.signature(thing).parameters.values() if each.name != "self"]
    except (TypeError, ValueError):
        return None


def _readable(parameter: inspect.Parameter) -> inspect.Parameter:
    if isinstance(parameter.annotation, str):
        parameter = parameter.replace(annotation=_Verbatim(parameter.annotation))
    if dataclasses.is_dataclass(parameter.default):
        parameter = parameter.replace(default=_Verbatim(f"{type(parameter.default).__name__}()"))
    return parameter


def _signature(name: str, parameters: list[inspect.Parameter]) -> str:
    parts = [str(each) for each in parameters]
    kinds = [each.kind for each in parameters]
    if inspect.Parameter.KEYWORD_ONLY in kinds and inspect.Parameter.VAR_POSITIONAL not in kinds:
        parts.insert(kinds.index(inspect.Parameter.KEYWORD_ONLY), "*")
    line = f"{name}({', '.join(parts)})"
    return line if len(line) <= _WIDEST_SIGNATURE else "\n".join([f"{name}(", *(f"    {part}," for part in parts), ")"])
