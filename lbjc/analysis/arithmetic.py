"""Finding the arithmetic in a body's formulas, and taking its Python apart into terms.

A comparison that reads no variable stays plain Python.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from dataclasses import replace

from lbjc.analysis.bodies import called_classifier, takes_one
from lbjc.analysis.scope import Scope
from lbjc.diagnostics.catalogue import Problem
from lbjc.diagnostics.source import Span
from lbjc.syntax import formulas, nodes
from lbjc.syntax.formula_parser import loop_names_at
from lbjc.syntax.formulas import Arithmetic, Formula, Truth
from lbjc.syntax.keywords import COUNTERS, OBJECTIVES
from lbjc.syntax.python import Code, mask, parse_expression

_COMPARING = {ast.Lt: "<", ast.LtE: "<=", ast.Eq: "==", ast.NotEq: "!=", ast.GtE: ">=", ast.Gt: ">"}
_SIGNS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.UAdd: "+", ast.USub: "-"}
_OBJECTIVE = re.compile(rf"({'|'.join(OBJECTIVES)})\s*(?=[-+(\[])")


def with_terms(scope: Scope, declaration: nodes.Invocable) -> nodes.Invocable:
    if isinstance(declaration, nodes.Factor):
        return declaration
    lowering, body = _Lowering(scope, declaration), declaration.body
    statements = tuple(replace(each, formula=lowering.formula(each.formula)) for each in body.statements)
    return replace(declaration, body=replace(body, statements=statements))


class _Lowering:
    def __init__(self, scope: Scope, declaration: nodes.Invocable) -> None:
        self.scope = scope
        self.classifier_parameters = {
            each.name.text for each in declaration.parameters if each.type_name == "Classifier"
        }
        self.aliases = {*self._aliases(declaration.body)}

    def _aliases(self, body: formulas.RuleBody) -> Iterator[str]:
        """The local names that are bound from code which passes classifiers about, as in `for each in (A, B)`."""
        for code in body.codes:
            for node in code.walk():
                if isinstance(node, ast.For | ast.comprehension | ast.Assign):
                    targets, value = (
                        (node.targets, node.value) if isinstance(node, ast.Assign) else ([node.target], node.iter)
                    )
                    names = (each for target in targets for each in ast.walk(target) if isinstance(each, ast.Name))
                    yield from (each.id for each in names if self._passes_classifier(code, value))
        for part in (part for statement in body.statements for part in formulas.walk(statement.formula)):
            if isinstance(part, formulas.Quantified) and part.items.expression is not None:
                yield from part.names if self._passes_classifier(part.items, part.items.expression) else ()

    def _passes_classifier(self, code: Code, value: ast.expr) -> bool:
        used = {node.func for node in ast.walk(value) if isinstance(node, ast.Call)}
        used |= {node.value for node in ast.walk(value) if isinstance(node, ast.Attribute)}
        names = (node.id for node in ast.walk(value) if isinstance(node, ast.Name) and node not in used)
        return any(
            name in self.classifier_parameters or (name in code.reads and self.scope.has_variables(name))
            for name in names
        )

    def formula(self, formula: Formula, per_unit: Span | None = None) -> Formula:
        """`per_unit` is the penalty that will measure it, if any."""
        if isinstance(formula, Truth | Arithmetic):
            return self._objective(formula) or _Reader(self, formula).whole(per_unit)
        is_forall = isinstance(formula, formulas.Quantified) and formula.keyword == "forall"
        if per_unit and not is_forall and getattr(formula, "keyword", "") not in (*COUNTERS, "distinct"):
            self.scope.report(Problem.NO_UNIT.at(per_unit))
        match formula:
            case formulas.Connective(_, parts):
                return replace(formula, parts=tuple(map(self.formula, parts)))
            case formulas.Quantified():
                return replace(formula, body=self.formula(formula.body, per_unit if is_forall else None))
            case formulas.Penalty(weight, body, span, is_per_unit):
                if is_per_unit and weight == "auto":
                    self.scope.report(
                        Problem.NO_UNIT.at(span, hint="`auto` counts instances; write `learn`, or a number")
                    )
                return replace(formula, body=self.formula(body, span if is_per_unit else None))
            case formulas.Objective(_, term):
                return replace(formula, term=self._term(term))
        return formula

    def _term(self, formula: Formula) -> Formula:
        if isinstance(formula, Truth | Arithmetic):
            reader = _Reader(self, formula)
            return reader.term(reader.root)
        return formulas.Indicator(self.formula(formula))

    def _objective(self, formula: Truth | Arithmetic) -> Formula | None:
        """`minimize -x` and `maximize (a + b)` are Python too, so they are objectives unless that name is defined."""
        code, spans, parts = _pieces(formula)
        found = _OBJECTIVE.match(code.span.text)
        if not found or found[1] not in code.reads or found[1] in self.scope.names:
            return None
        source, start = code.span.source, code.span.start
        masks, rest = [mask(each.start, each.end) for each in spans], source.span(start + found.end(), code.span.end)
        term = Arithmetic(parse_expression(rest, _locals(code), masks=masks, is_plain=True), spans, parts)
        return formulas.Objective(found[1], self._term(term), source.span(start, start + len(found[1])))


def _pieces(formula: Truth | Arithmetic) -> tuple[Code, tuple[Span, ...], tuple[Formula, ...]]:
    return (formula.operand, (), ()) if isinstance(formula, Truth) else (formula.code, formula.spans, formula.parts)


def _is_equality(node: ast.AST) -> bool:
    return isinstance(node, ast.Compare) and all(isinstance(each, ast.Eq | ast.NotEq) for each in node.ops)


def _locals(code: Code) -> list[str]:
    return sorted(code.variables.difference(code.reads))


class _Reader:
    """Reads one operand's syntax tree."""

    def __init__(self, lowering: _Lowering, formula: Truth | Arithmetic) -> None:
        self._lowering, self._scope, self._formula = lowering, lowering.scope, formula
        self._code, spans, parts = _pieces(formula)
        assert self._code.expression is not None
        self.root = self._code.expression
        by_extent = {(span.start, span.end): part for span, part in zip(spans, parts, strict=True)}
        masked = (node for node in self._code.walk() if isinstance(node, ast.Tuple) and not node.elts) if parts else ()
        self._masked: dict[ast.AST, Formula] = {
            node: by_extent[extent] for node in masked if (extent := self._extent(node)) in by_extent
        }

    def _extent(self, node: ast.AST) -> tuple[int, int]:
        span = self._code.span_of(node)
        return span.start, span.end

    def whole(self, per_unit: Span | None) -> Formula:
        if self._is_comparison(self.root) and (per_unit or self._varies(self.root)):
            return self._compared(self.root)
        if per_unit:
            self._scope.report(Problem.NO_UNIT.at(per_unit))
        return self._formula if isinstance(self._formula, Truth) else self._condition(self.root)

    def _is_variable(self, node: ast.AST) -> bool:
        if not isinstance(node, ast.Call) or not takes_one(node):
            return False
        use = called_classifier(self._scope, self._code, node)
        name = getattr(node.func.value if isinstance(node.func, ast.Subscript) else node.func, "id", "")
        # `each(x) == each(y)` compares predictions, whatever their labels are.
        is_compared_whole = isinstance(self.root, ast.Compare) and node in (self.root.left, *self.root.comparators)
        is_alias = name in self._lowering.aliases and not (is_compared_whole and _is_equality(self.root))
        return use.is_variable if use else is_alias or name in self._lowering.classifier_parameters

    def _varies(self, node: ast.AST) -> bool:
        return any(each in self._masked or self._is_variable(each) for each in ast.walk(node))

    def _may_vary(self, node: ast.AST) -> bool:
        """A local name or an item of a collection may turn out to be a classifier."""
        callees = (each.func for each in ast.walk(node) if isinstance(each, ast.Call) and takes_one(each))
        return self._varies(node) or any(
            isinstance(each, ast.Subscript) or (isinstance(each, ast.Name) and each.id not in self._code.reads)
            for each in callees
        )

    def _is_comparison(self, node: ast.AST) -> bool:
        """One with a string is a mistake for `::`, which the operand's own check explains."""
        if not isinstance(node, ast.Compare) or not all(type(each) in _COMPARING for each in node.ops):
            return False
        return not any(isinstance(getattr(each, "value", 0), str) for each in (node.left, *node.comparators))

    def _compared(self, node: ast.AST) -> Formula:
        assert isinstance(node, ast.Compare)
        signs = tuple(_COMPARING[type(each)] for each in node.ops)
        return formulas.Compared(signs, tuple(map(self.term, (node.left, *node.comparators))))

    def _condition(self, node: ast.expr) -> Formula:
        if node in self._masked:
            return self._lowering.formula(self._masked[node])
        if self._is_comparison(node) and self._varies(node):
            return self._compared(node)
        is_not = isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not)
        if (is_not or isinstance(node, ast.BoolOp)) and self._varies(node):
            advice = "write `/\\`, `\\/` and `!` between formulas"
            self._scope.report(Problem.PYTHON_CONNECTIVE.at(self._code.span_of(node), word="Python", advice=advice))
            return Truth(Code(self._code.span_of(node)))
        return Truth(self._python(node, Problem.NOT_COMPARED))

    def term(self, node: ast.expr) -> Formula:
        if node in self._masked or (self._is_comparison(node) and self._varies(node)):
            return formulas.Indicator(self._condition(node))
        if self._may_vary(node):
            match node:
                case ast.UnaryOp(sign, operand) if type(sign) in _SIGNS:
                    return formulas.Operation((_SIGNS[type(sign)],), (self.term(operand),))
                case ast.BinOp(_, sign, _) if type(sign) in _SIGNS:
                    return self._operation(node)
                case ast.Call(ast.Name("sum"), [ast.GeneratorExp() | ast.ListComp() as listed], []):
                    return self._total(listed)
        return formulas.Number(self._python(node, Problem.NOT_A_TERM))

    def _operation(self, node: ast.BinOp) -> Formula:
        """A run of signs that bind alike is one node, so that a long sum is not deep."""
        kinds = (ast.Add, ast.Sub) if isinstance(node.op, ast.Add | ast.Sub) else (ast.Mult, ast.Div)
        place, pairs = self._code.span_of(node), []
        first: ast.expr = node
        while isinstance(first, ast.BinOp) and isinstance(first.op, kinds) and self._may_vary(first):
            pairs.append((_SIGNS[type(first.op)], first.right))
            first = first.left
        signs, parts = zip(("", first), *reversed(pairs), strict=True)
        varying = [sign for sign, part in zip(signs, parts, strict=True) if self._varies(part)]
        if ast.Mult in kinds and (len(varying) > 1 or "/" in varying):
            self._scope.report(Problem.PRODUCT_OF_VARIABLES.at(place))
        return formulas.Operation(signs, tuple(map(self.term, parts)))

    def _total(self, listed: ast.GeneratorExp | ast.ListComp) -> Formula:
        clauses: list[Formula] = []
        for loop in listed.generators:
            clauses.append(formulas.Loop(ast.unparse(loop.target), self._python(loop.iter, Problem.NOT_A_TERM)))
            clauses += map(self._condition, loop.ifs)
        return formulas.Total(self.term(listed.elt), tuple(clauses))

    def _python(self, node: ast.expr, problem: Problem) -> Code:
        """It is that problem if it has a formula inside."""
        span = self._code.span_of(node)
        if any(each in self._masked for each in ast.walk(node)):
            self._scope.report(problem.at(span))
            return Code(span)
        return parse_expression(span, [*{*_locals(self._code), *loop_names_at(self._code, span)}], is_plain=True)
