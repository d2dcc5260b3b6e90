"""Checking applied classifiers, those of `lbj.text`, and `at`."""

from __future__ import annotations

import ast

from lbjc.analysis import library
from lbjc.analysis.bodies import check_calls
from lbjc.analysis.program import Applied, Text, Use, literal_numbers
from lbjc.analysis.scope import Scope
from lbjc.diagnostics.catalogue import Problem
from lbjc.syntax import nodes
from lbjc.syntax.python import Code
from lbjc.syntax.scopes import names_in

_NOT_STRINGS = frozenset({"Document", "Row", "Sentence", "Span", "Token", "dict", "float", "int", "list", "tuple"})


def lower_applied(scope: Scope, applied: nodes.Applied, parameter: nodes.Parameter) -> Use | Applied | Text | None:
    """None if a fault was reported."""
    name, arguments = applied.name, applied.arguments
    for code in arguments:
        scope.check_reads(code)
        check_calls(scope, code)
    if not all(code.is_valid for code in arguments):
        return None
    if name.text in scope.library:
        return _lower_text(scope, applied, parameter)
    if isinstance(scope.find_rules(name.text), nodes.Inference):
        inner = getattr(arguments[0].expression, "func", None) if arguments else None
        hint = f"write `{name.text}({ast.unparse(inner) if inner else 'Name'})`, with no argument, as the whole body"
        scope.report(Problem.NOT_A_CLASSIFIER.at(name.span, name=name.text, hint=hint))
        return None
    if (use := scope.classifier(name)) is None:
        return None
    if len(arguments) != 1:
        scope.report(Problem.PARAMETER_COUNT.at(applied.span))
        return None
    return use if _is_name(arguments[0], parameter) else Applied(use, arguments[0])


def _is_name(code: Code, parameter: nodes.Parameter) -> bool:
    return isinstance(code.expression, ast.Name) and code.expression.id == parameter.name.text


def _lower_text(scope: Scope, applied: nodes.Applied, parameter: nodes.Parameter) -> Text | None:
    name = scope.library[applied.name.text]
    signature, part, more = library.CLASSIFIERS[name], next(iter(applied.arguments), None), applied.arguments[1:]
    part = None if part is None or _is_name(part, parameter) else part
    if signature.takes_token:
        is_misfit = parameter.type_name == "str" if part is None else getattr(part.expression, "attr", "") == "form"
    elif signature.takes_span:
        is_misfit = part is None and parameter.type_name in {"str", "Pair", *_NOT_STRINGS} - {"Sentence", "Span"}
    elif signature.takes_pair:
        is_misfit = part is None and parameter.type_name in {"str", *_NOT_STRINGS} - {"tuple"}
    else:
        is_taken = name == "Lookup" or (name, parameter.type_name) == ("Embedding", "Token")
        is_misfit = part is None and parameter.type_name in _NOT_STRINGS and not is_taken
    needed = len(signature.example) - 1
    for option in (code.expression for code in more[needed:]):
        is_misfit |= isinstance(option, ast.Constant) and option.value not in signature.options
    if is_misfit or not needed <= len(more) <= needed + bool(signature.options) or not _may_fit(signature, more):
        example = library.example_of(name)
        scope.report(Problem.WRONG_ARGUMENTS.at(applied.span, name=name, wanted=signature.wanted, example=example))
        return None
    for code in more:
        _check_constant(scope, code, parameter)
    return Text(name, applied.name.text, signature.returns, part, more, applied.span)


def _may_fit(signature: library.Signature, arguments: tuple[Code, ...]) -> bool:
    """Only literals can be judged here."""
    if signature.takes_pair:
        constants = (code.expression for code in arguments if isinstance(code.expression, ast.Constant))
        return all(type(each.value) in (str, int) for each in constants)
    if not signature.has_lengths:
        if signature.returns.kind is nodes.Kind.REAL:
            return all(isinstance(getattr(code.expression, "value", ""), str | ast.AST) for code in arguments)
        return not any(isinstance(code.expression, ast.Constant) for code in arguments)
    literals = [ast.literal_eval(code.expression or "") for code in arguments if literal_numbers(code) is not None]
    return all(type(each) is int and each > 0 for each in literals) and literals == sorted(literals)


def check_offsets(scope: Scope, offsets: Code, parameter: nodes.Parameter) -> None:
    scope.check_reads(offsets)
    _check_constant(scope, offsets, parameter)
    numbers = literal_numbers(offsets)
    if numbers is not None and ({*map(type, numbers)} != {int} or len({*numbers}) < len(numbers)):
        scope.report(Problem.BAD_OFFSETS.at(offsets.span))


def _check_constant(scope: Scope, code: Code, parameter: nodes.Parameter) -> None:
    name = parameter.name.text
    if code.is_valid and name in names_in(code.statements).reads:
        scope.report(Problem.VARYING_ARGUMENT.at(code.span, parameter=name))
