"""Checking a hand-written body against its return type."""

from __future__ import annotations

import ast

from lbjc.analysis import library
from lbjc.analysis.program import Use, Written
from lbjc.analysis.scope import Scope
from lbjc.diagnostics.catalogue import Problem
from lbjc.syntax.expressions import literal_value
from lbjc.syntax.nodes import Kind, ReturnType, Shape, Value, value_text
from lbjc.syntax.python import Code
from lbjc.syntax.senses import Body, Sense


def check_body(scope: Scope, name: str, returns: ReturnType, body: Body) -> Written:
    code = body.code
    results = [node.value for node in body.returns if node.value is not None]
    if returns.shape is Shape.ONE:
        check_returning(scope, name, body, returns)
        for result in results:
            _check_value(scope, name, returns, code, result)
        return Written(body, {})
    scope.check_reads(code)
    check_calls(scope, code)
    if not body.senses and not results and any(not isinstance(each, ast.Pass | ast.Raise) for each in code.statements):
        scope.report(Problem.NOTHING_SENSED.at(code.span_of(code.statements[0]), name=name))
    for result in results:
        if not (isinstance(result, ast.Constant) and result.value is None):
            scope.report(Problem.RETURN_IN_GENERATOR.at(code.span_of(result), name=name, declared=returns))
    sensed = {sense: use for sense in body.senses if (use := _check_sense(scope, name, returns, code, sense))}
    called = {sense: _called_text(scope, code, sense.value) for sense in body.senses if returns.shape is Shape.NAMED}
    counted = {sense: name for sense, name in called.items() if name and library.CLASSIFIERS[name].returns.shape}
    return Written(body, sensed, counted)


def check_returning(scope: Scope, name: str, body: Body, returns: ReturnType | None = None) -> None:
    """Check a body that gives its result by `return`."""
    code = body.code
    scope.check_reads(code)
    check_calls(scope, code)
    has_exit = any(node.value for node in body.returns) or any(isinstance(node, ast.Raise) for node in code.walk())
    if body.senses:
        hint = None if returns else "use `return`"
        scope.report(Problem.SENSE_IN_SINGLE.at(body.senses[0].span, name=name, declared=returns or "whole", hint=hint))
    elif code.is_valid and not has_exit:
        scope.report(Problem.NO_RESULT.at(code.span.source.span(code.span.start - 1), name=name))


def global_name(code: Code, node: ast.expr) -> str | None:
    """The dotted name that `node` spells, if it starts with a module-level one."""
    root = node
    while isinstance(root, ast.Attribute):
        root = root.value
    return ast.unparse(node) if isinstance(root, ast.Name) and root.id in code.reads else None


def called_classifier(scope: Scope, code: Code, node: ast.AST) -> Use | None:
    """The classifier that `node` is a call of, if any."""
    if isinstance(node, ast.Call) and (name := global_name(code, node.func)):
        return scope.find_classifier(name, code.span_of(node.func))
    return None


def check_calls(scope: Scope, code: Code) -> None:
    for node in code.walk():
        if isinstance(node, ast.Call) and called_classifier(scope, code, node) and not takes_one(node):
            scope.report(Problem.PARAMETER_COUNT.at(code.span_of(node)))
        elif isinstance(node, ast.Call) and (name := _called_text(scope, code, node)):
            signature, is_known = library.CLASSIFIERS[name], ast.Starred not in map(type, node.args)
            extra = len(node.args) - len(signature.example)
            if is_known and (node.keywords or not 0 <= extra <= bool(signature.options)):
                place, example = code.span_of(node), library.example_of(name)
                scope.report(Problem.WRONG_ARGUMENTS.at(place, name=name, wanted=signature.wanted, example=example))


def _called_text(scope: Scope, code: Code, node: ast.AST) -> str | None:
    """The classifier of `lbj.text` that `node` is a call of, if any."""
    return scope.library.get(global_name(code, node.func) or "") if isinstance(node, ast.Call) else None


def takes_one(call: ast.Call) -> bool:
    return len(call.args) == 1 and not call.keywords and not isinstance(call.args[0], ast.Starred)


def _check_sense(scope: Scope, name: str, returns: ReturnType, code: Code, sense: Sense) -> Use | None:
    use, word = called_classifier(scope, code, sense.value), sense.keyword.text
    # With no space after it, as in `sense[0].append(x)`.
    if word in code.variables or word in scope.names:
        advice = f"put a space after the keyword, or write `({word})` for your own"
        scope.report(Problem.AMBIGUOUS_WORD.at(sense.keyword, name=word, advice=advice))
    if sense.is_all:
        return None
    if returns.shape is Shape.ARRAY and (sense.colon or (use and use.returns.shape is not Shape.ONE)):
        scope.report(Problem.NAMED_IN_ARRAY.at(sense.span, name=name, declared=returns))
    elif use is not None and returns.kind not in (use.returns.kind, Kind.MIXED):
        hint = "declare it as `mixed%`" if returns.shape is Shape.NAMED else f"declare it as `{use.returns.kind}[]`"
        scope.report(Problem.TYPE_MISMATCH.at(use.span, name=name, declared=returns, actual=use.returns, hint=hint))
    else:
        _check_value(scope, name, returns, code, sense.value)
    return use if returns.shape is Shape.NAMED else None


def _check_value(scope: Scope, name: str, returns: ReturnType, code: Code, node: ast.expr) -> None:
    if isinstance(node, ast.IfExp):
        _check_value(scope, name, returns, code, node.body)
        _check_value(scope, name, returns, code, node.orelse)
    elif isinstance(node, ast.Tuple):
        scope.report(Problem.SEVERAL_VALUES.at(code.span_of(node)))
    elif returns.values is not None:
        value = constant_value(scope, code, node)
        if value is not None and value_text(value) not in returns.by_text:
            hint = scope.suggestion(value_text(value), returns.by_text)
            scope.report(Problem.VALUE_NOT_DECLARED.at(code.span_of(node), value=repr(value), name=name, hint=hint))


def constant_value(scope: Scope, code: Code, node: ast.expr) -> Value | None:
    """Like `literal_value`, where the spec may have its own `true` or `false`."""
    is_own = isinstance(node, ast.Name) and (node.id in scope.names or node.id not in code.reads)
    return None if is_own else literal_value(node)


def called_names(code: Code) -> list[str]:
    """The module-level names that it calls."""
    calls = (node.func for node in code.walk() if isinstance(node, ast.Call))
    return [name for callee in calls if (name := global_name(code, callee))]
