"""Finding a statement that ties more than two variables, which `Viterbi()` cannot solve.

Where the code leaves it open whether a statement is reached, or folds to a narrower one, it is passed over. The
runtime checks each head in any case.
"""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from enum import IntEnum
from typing import NamedTuple, TypeAlias

from lbj._tools import record
from lbjc.analysis.bodies import global_name
from lbjc.analysis.library import TAGGER_RULES
from lbjc.analysis.program import Program, Rules
from lbjc.diagnostics.source import Span
from lbjc.syntax import formulas, nodes
from lbjc.syntax.formulas import AND, IFF, IMPLIES, NOT, Formula
from lbjc.syntax.python import Code
from lbjc.syntax.scopes import dotted_name

_Imported: TypeAlias = Mapping[str, tuple[Program, str]]
# Each variable of a formula, by its text, with the Python names in that text. `_MANY` stands for the variables of a
# whole list.
_Tied: TypeAlias = dict[str, frozenset[str]]
_MANY: _Tied = {str(number): frozenset() for number in range(3)}
_KEEPING_LENGTH = frozenset({"enumerate", "len", "list", "pairwise", "range", "reversed", "sorted", "tuple", "zip"})
_EXITS = ast.Return | ast.Continue | ast.Break | ast.Raise
_DEEPEST_INVOCATION = 20


class Certainty(IntEnum):
    """How sure it is that a statement is reached."""

    # Reached only if the spec's module-level settings allow it.
    PERHAPS_NEVER = 0
    FOR_SOME_DATA = 1
    ALWAYS = 2


class WideStatement(NamedTuple):
    span: Span
    # What it is, as in "a factor over 3 variables".
    what: str
    is_certain: bool


@record
class _Context:
    rules: Rules
    # The other declarations of its spec.
    own: Mapping[str, Rules]
    imported: _Imported
    # The local names that hold as many objects as the data has, and those that hold classifiers with variables.
    lists: frozenset[str]
    classifiers: frozenset[str]
    reached: Certainty = Certainty.ALWAYS
    depth: int = 0

    def limited(self, reached: Certainty) -> _Context:
        return replace(self, reached=min(self.reached, reached))

    def binding(self, names: Iterable[str]) -> _Context:
        return replace(self, lists=self.lists.difference(names), classifiers=self.classifiers.difference(names))


def wide_statements(rules: Mapping[str, Rules], imported: _Imported, inference: Rules) -> list[WideStatement]:
    head = frozenset(each.name.text for each in inference.declaration.parameters)
    return list(_Search().body(_Context(inference, rules, imported, head, frozenset())))


class _Search:
    def __init__(self) -> None:
        self._seen: set[tuple[object, ...]] = set()

    def body(self, at: _Context) -> Iterator[WideStatement]:
        if (key := (at.rules, at.lists, at.classifiers, at.reached)) not in self._seen:
            self._seen.add(key)
            body = at.rules.declaration.body
            yield from self._block(body.code.statements, {each.span.start: each for each in body.statements}, at)

    def _block(
        self, block: Iterable[ast.stmt], stated: Mapping[int, formulas.Statement], at: _Context
    ) -> Iterator[WideStatement]:
        code = at.rules.declaration.body.code
        for node in block:
            after = at
            if isinstance(node, ast.Expr) and (statement := stated.get(code.span_of(node).start)):
                yield from self._statement(statement.formula, statement.span, at, is_hard=True)
                continue
            if isinstance(node, ast.If):
                after = _guarded(node.test, at)
                yield from self._block(node.body, stated, after)
                yield from self._block(node.orelse, stated, after)
            elif isinstance(node, ast.For):
                yield from self._block(node.body, stated, _looping(_stored(node.target), node.iter, at))
            if any(isinstance(each, _EXITS) for each in ast.walk(node)):
                at = after.limited(Certainty.FOR_SOME_DATA if isinstance(node, ast.If) else Certainty.PERHAPS_NEVER)
            is_list = (
                isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name) and _is_long(node.value, at)
            )
            at = replace(at, lists=at.lists | _stored(node)) if is_list else at.binding(_stored(node))

    def _statement(self, formula: Formula, span: Span, at: _Context, *, is_hard: bool) -> Iterator[WideStatement]:
        if at.reached is Certainty.PERHAPS_NEVER:
            return
        match formula:
            case formulas.Quantified("forall", _, _, names, items, body):
                yield from self._statement(body, span, _looping(names, items.expression, at), is_hard=is_hard)
            case formulas.Penalty(_, body):
                yield from self._statement(body, span, at, is_hard=False)
            case formulas.Connective(formulas.AND, parts) if is_hard:
                for part in parts:
                    yield from self._statement(part, span, at, is_hard=True)
                    if _is_constant(part, at) and isinstance(part, formulas.Truth):
                        at = _guarded(part.operand.expression, at)
            case formulas.Invoke(call) if is_hard:
                yield from self._invocation(call, span, at)
            case _ if len(_tied(formula, at, is_positive=True, may_split=is_hard)) > 2:
                yield WideStatement(span, "a rule over more than two variables", False)

    def _invocation(self, code: Code, span: Span, at: _Context) -> Iterator[WideStatement]:
        call = code.expression
        assert isinstance(call, ast.Call)
        name, is_certain = global_name(code, call.func) or "", at.reached is Certainty.ALWAYS
        if (built_in := at.rules.library.get(name)) is not None and built_in not in TAGGER_RULES:
            # Only `Tree` is certain to be wide. With few pairs the other structures become plain rules, which may form
            # a chain.
            yield WideStatement(span, f"the structure {built_in}", is_certain and built_in == "Tree")
        program, there = at.imported.get(name, (None, name))
        own, imported = (program.rules, program.imported) if program else (at.own, at.imported)
        if (rules := own.get(there)) is None or at.depth == _DEEPEST_INVOCATION:
            return
        given = list(zip(rules.declaration.parameters, call.args, strict=False))
        if isinstance(rules.declaration, nodes.Factor):
            if (count := len({ast.unparse(each.expression or call) for each in rules.declaration.variables})) > 2:
                # A factor of several objects might be given the same one twice.
                objects = [ast.unparse(each) for parameter, each in given if parameter.type_name != "Classifier"]
                if len({*objects}) == len(objects):
                    yield WideStatement(span, f"a factor over {count} variables", is_certain and len(given) == 1)
            return
        lists = (each.name.text for each, value in given if each.type_name == "Sentence" or _is_long(value, at))
        known = {*at.classifiers, *at.rules.classifiers}
        classifiers = frozenset(each.name.text for each, value in given if dotted_name(value) in known)
        yield from self.body(_Context(rules, own, imported, frozenset(lists), classifiers, at.reached, at.depth + 1))


def _names(node: ast.AST | None) -> frozenset[str]:
    return frozenset(each.id for each in (ast.walk(node) if node else ()) if isinstance(each, ast.Name))


def _stored(node: ast.AST) -> frozenset[str]:
    return frozenset(e.id for e in ast.walk(node) if isinstance(e, ast.Name) and not isinstance(e.ctx, ast.Load))


def _is_setting(test: ast.expr | None, at: _Context) -> bool:
    """Whether module-level names alone may decide the test, whatever the data is."""
    if isinstance(test, ast.BoolOp):
        return any(_is_setting(each, at) for each in test.values)
    return _names(test).isdisjoint(at.rules.declaration.body.local_names)


def _guarded(test: ast.expr | None, at: _Context) -> _Context:
    # The test may be there to keep a list short.
    at = replace(at, lists=frozenset()) if "len" in _names(test) else at
    return at.limited(Certainty.PERHAPS_NEVER if _is_setting(test, at) else Certainty.FOR_SOME_DATA)


def _looping(names: Iterable[str], items: ast.expr | None, at: _Context) -> _Context:
    inner = at.binding(names := frozenset(names))
    inner = replace(inner, lists=inner.lists | names) if getattr(items, "attr", "") == "sentences" else inner
    return inner if _is_long(items, at) else inner.limited(Certainty.FOR_SOME_DATA)


def _is_long(items: ast.expr | None, at: _Context) -> bool:
    """Whether the length of `items` grows with the data."""
    match items:
        case ast.Name(name):
            return name in at.lists
        case ast.Attribute(owner, name):
            return name != "labels" and (name in ("sentence", "tokens") or _is_long(owner, at))
        case ast.Subscript(whole, ast.Slice(lower, upper, None)):
            is_from_start = lower is None or isinstance(lower, ast.Constant)
            return is_from_start and (upper is None or isinstance(upper, ast.UnaryOp)) and _is_long(whole, at)
        case ast.Call(ast.Name(name), [_, *_] as arguments) if name in _KEEPING_LENGTH:
            return all(_is_long(each, at) for each in arguments if not isinstance(each, ast.Constant)) and any(
                _is_long(each, at) for each in arguments
            )
    return False


def _variables(formula: Formula, at: _Context) -> _Tied:
    calls = ((each, at.rules.lookups.get(each, each.expression)) for each in formulas.operands_of(formula))
    return {
        ast.unparse(call): _names(call)
        for code, call in calls
        if isinstance(call, ast.Call)
        and (global_name(code, call.func) in at.rules.classifiers or getattr(call.func, "id", "") in at.classifiers)
    }


def _is_constant(formula: Formula, at: _Context) -> bool:
    return isinstance(formula, formulas.Truth | formulas.Equal | formulas.Has) and not _variables(formula, at)


def _tied(formula: Formula, at: _Context, *, is_positive: bool, may_split: bool) -> _Tied:
    """The variables of the formula's widest part. A hard statement is split wherever it is a conjunction."""
    parts = formulas.parts_of(formula)
    match formula:
        case formulas.Connective(sign) if sign != IFF:
            constants = [each for each in parts if _is_constant(each, at)]
            tests = [code.expression for each in constants for code in formulas.operands_of(each)[:1]]
            for test in tests:
                at = _guarded(test, at)
            if at.reached is Certainty.PERHAPS_NEVER:
                return {}
            flips = [sign == NOT or (sign == IMPLIES and not place) for place in range(len(parts))]
            found = [
                _tied(each, at, is_positive=is_positive != flip, may_split=may_split)
                for each, flip in zip(parts, flips, strict=True)
            ]
            if may_split and (sign == AND) == is_positive:
                return max(found, key=len)
            return {text: names for each in found for text, names in each.items()}
        case formulas.Quantified(keyword, count, _, names, items, body):
            inner = _tied(body, at.binding(names), is_positive=is_positive, may_split=may_split)
            is_conjunction = is_positive if keyword == "forall" else not is_positive or _may_mean_all(count)
            is_wide = not (may_split and is_conjunction) and _ties_many(inner, names, items, [body], at)
            return _MANY if is_wide else inner
        case formulas.Total(term, clauses):
            loops = [each for each in clauses if isinstance(each, formulas.Loop)]
            targets = {loop: _names(ast.parse(loop.target)) for loop in loops}
            inside = at.binding(name for own in targets.values() for name in own)
            inner = _all_tied([each for each in (term, *clauses) if each not in loops], inside)
            return _MANY if any(_ties_many(inner, targets[each], each.items, parts, at) for each in loops) else inner
        case formulas.Compared() if may_split:
            is_all = any(isinstance(each, formulas.Number) and _may_mean_all(each.operand) for each in parts)
            return {} if is_all or not is_positive else _all_tied(parts, at)
        case formulas.Objective():
            # Each addend is a rule of its own.
            return {}
    return _variables(formula, at) | _all_tied(parts, at)


def _all_tied(parts: Iterable[Formula], at: _Context) -> _Tied:
    return {text: names for each in parts for text, names in _tied(each, at, is_positive=True, may_split=False).items()}


def _may_mean_all(bound: Code | None) -> bool:
    """Whether a count's bound may be zero or all the items. Such a count splits into one rule for each item."""
    return bound is not None and (getattr(bound.expression, "value", None) == 0 or "len" in bound.spelled)


def _ties_many(inner: _Tied, names: Iterable[str], items: Code, parts: Iterable[Formula], at: _Context) -> bool:
    """Whether a loop ties a different variable for each of many items. A constant test in it may select only a few."""
    own = frozenset(names)
    if inner is not _MANY and all(own.isdisjoint(each) for each in inner.values()):
        return False
    inside = at.binding(own)
    is_filtered = any(_is_constant(each, inside) for part in parts for each in formulas.walk(part))
    listed = {*map(ast.unparse, getattr(items.expression, "elts", ()))}
    return not is_filtered and (len(listed) > 2 or _is_long(items.expression, at))
