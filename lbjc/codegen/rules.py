"""Constraints, factors and inferences. A body becomes a function that tells a grounder what it reaches."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from lbjc.analysis.program import Program, Rules
from lbjc.codegen.factors import factor_arguments, factor_body
from lbjc.codegen.formulas import FormulaWriter
from lbjc.codegen.learning import ClauseWriter
from lbjc.codegen.names import Names
from lbjc.codegen.pieces import Function, View, annotation, expression, thunks
from lbjc.codegen.text import literal, origin, user_code
from lbjc.diagnostics.source import Span
from lbjc.syntax import formulas, nodes
from lbjc.syntax.formulas import Formula, Statement
from lbjc.syntax.python import Code, Edit
from lbjc.syntax.scanner import Kind, scan

_LINE_END = re.compile(r"[^\S\n]*(?:#|\n|\Z)")


class RulesWriter:
    def __init__(self, program: Program, names: Names, rules: Rules) -> None:
        self._program, self._names, self._rules = program, names, rules
        self._declaration, self._g = rules.declaration, names.grounder
        # Each statement's variable, with its definition.
        self._statements: dict[str, str] = {}
        self._keys = 0
        self._loops = [node for node in rules.declaration.body.code.walk() if isinstance(node, ast.For)]

    def view(self) -> View:
        names, declaration, name = self._names, self._declaration, self._rules.name
        parameters = [f"{self._g}: {names.runtime}.Grounder", *map(self._typed, declaration.parameters)]
        ground = Function(names.private(name, "ground"), ", ".join(parameters), "None", self._body())
        arguments = {"ground": ground.name, "statements": f"[{', '.join(self._statements)}]"}
        for argument, listed in (("constraints", self._rules.invoked), ("classifiers", self._rules.classifiers)):
            arguments |= {argument: f"lambda: [{', '.join(listed)}]"} if listed else {}
        kind, generic, finders = type(declaration).__name__, "", {}
        if isinstance(declaration, nodes.Factor):
            arguments |= factor_arguments(names, self._rules, declaration)
        if isinstance(declaration, nodes.Inference):
            generic = f"[{annotation(self._program, names, declaration.head)}]"
            finders = {
                finder.parameter.type_name: self._finder(number, finder)
                for number, finder in enumerate(declaration.finders, 1)
            }
            arguments |= self._clauses(declaration, finders)
        if declaration.doc:
            arguments["doc"] = literal(declaration.doc)
        return View(
            template="declaration",
            origin=origin(self._rules.span),
            variable=name,
            annotation=f"{names.runtime}.{kind}{generic}",
            constructor=f"{names.runtime}.{kind}",
            arguments=(names.package, literal(name), *(f"{key}={value}" for key, value in arguments.items())),
            functions=(ground, *finders.values()),
            code="\n".join(f"{variable} = {definition}" for variable, definition in self._statements.items()),
            doc=declaration.doc,
        )

    def _body(self) -> str:
        declaration = self._declaration
        if not isinstance(declaration, nodes.Factor):
            return user_code(declaration.body.code, list(map(self._edit, declaration.body.statements))) or "pass"
        names = tuple(each.name.text for each in declaration.parameters)
        text = f"{self._rules.name} <- {', '.join(_on_one_line(each.span) for each in declaration.variables)}"
        self._statement(self._rules.span.line, f"factor {text}", names, ['kind="factor"'])
        return factor_body(self._names, self._rules, declaration)

    def _typed(self, parameter: nodes.Parameter) -> str:
        return f"{parameter.name.text}: {annotation(self._program, self._names, parameter)}"

    def _finder(self, number: int, finder: nodes.Finder) -> Function:
        name = self._names.private(self._rules.name, "head", str(number))
        return Function(name, self._typed(finder.parameter), f"{self._names.runtime}.Any", user_code(finder.body.code))

    def _clauses(self, inference: nodes.Inference, finders: dict[str, Function]) -> dict[str, str]:
        arguments = {}
        if finders:
            arguments["finders"] = f"{{{', '.join(f'{literal(kind)}: {each.name}' for kind, each in finders.items())}}}"
        if inference.normalizers:
            pairs = (f"{name.text if name else None}: {expression(code)}" for name, code in inference.normalizers)
            arguments["normalizers"] = f"lambda: {{{', '.join(pairs)}}}"
        if inference.solver is not None:
            arguments["solver"] = ClauseWriter(self._names).configured(inference.solver, inference.settings)
        return arguments | ClauseWriter(self._names).arguments(inference.learning) | thunks(test_on=inference.test_on)

    def _edit(self, statement: Statement) -> Edit:
        writer = FormulaWriter(self._names, self._rules, statement.span)
        text = self._stated(writer, statement, statement.formula, tuple(self._bound_at(statement)), None)
        ends_line = _LINE_END.match(statement.span.source.text, statement.end)
        return Edit(statement.span.start, statement.end, text if ends_line else f"{text};")

    def _bound_at(self, statement: Statement) -> Iterator[str]:
        """The parameters, and the variables of the loops around the statement."""
        code = self._declaration.body.code
        yield from (parameter.name.text for parameter in self._declaration.parameters)
        for loop in self._loops:
            if code.span_of(loop.body[0]).start <= statement.span.start < code.span_of(loop.body[-1]).end:
                targets = (node for node in ast.walk(loop.target) if isinstance(node, ast.Name))
                yield from (node.id for node in targets if isinstance(node.ctx, ast.Store))

    def _stated(
        self,
        writer: FormulaWriter,
        statement: Statement,
        formula: Formula,
        bound: tuple[str, ...],
        weight: str | formulas.Penalty | None,
    ) -> str:
        """An expression that states the formula. `weight` is Python, or a penalty whose weight is in the model."""
        g = self._g
        match formula:
            case formulas.Quantified("forall", _, target, names, items, body):
                inner = self._stated(writer, statement, body, (*bound, *names), weight)
                return f"[{inner} for {target} in {writer.iterable(items)}]"
            case formulas.Penalty(written, body) if formula.is_tuned or not isinstance(written, Code):
                return self._stated(writer, statement, body, bound, formula)
            case formulas.Penalty(Code() as written, body):
                if not isinstance(body, formulas.Quantified) or isinstance(written.expression, ast.Constant):
                    return self._stated(writer, statement, body, bound, writer.python(written))
                # The weight is evaluated once, outside the loops.
                name, value = self._names.private("weight"), writer.python(written)
                return f"({name} := ({value}), {self._stated(writer, statement, body, bound, name)})"
            case formulas.Out(call):
                return f"{g}.out({writer.call_parts(call)})"
            case formulas.Invoke(call) if weight is None:
                return f"{g}.invoke({writer.call_parts(call)})"
            case formulas.Connective(formulas.AND, parts) if weight is None and _invokes(formula):
                # Stated part by part, the invoked constraints keep their own statements and penalties.
                stated = [self._stated(writer, statement, part, bound, None) for part in parts]
                return f"({' and '.join(f'({each} or True)' if each.startswith('[') else each for each in stated)})"
        names = tuple(dict.fromkeys(bound))
        more = self._keyed(weight) if isinstance(weight, formulas.Penalty) else []
        variable = self._statement(statement.span.line, _on_one_line(statement.span), names, more)
        method, first = ("require", "") if weight is None else ("auto", "") if more else ("penalty", f"{weight}, ")
        return f"{g}.{method}({variable}, {first}{', '.join([writer.formula(formula, is_whole=True), *names])})"

    def _keyed(self, penalty: formulas.Penalty) -> list[str]:
        self._keys += 1
        key = f"{self._program.package}.{self._rules.name}#{self._keys}"
        if isinstance(penalty.weight, Code):
            weight = ClauseWriter(self._names, f"{key}.").tunable(penalty.weight)
            return [f"key={literal(key)}", 'kind="tuned"', f"weight=lambda: {weight}"]
        return [f"key={literal(key)}", f"kind={literal(penalty.weight)}"]

    def _statement(self, line: int, text: str, names: tuple[str, ...], more: list[str]) -> str:
        name = self._rules.name
        facts = [*map(literal, (name, line, text, *names)), *more]
        definition = f"{self._names.package}.statement({', '.join(facts)})"
        variable = self._names.private(name, str(len(self._statements) + 1))
        self._statements[variable] = definition
        return variable


def _invokes(formula: Formula) -> bool:
    return any(isinstance(part, formulas.Invoke) for part in formulas.walk(formula))


def _on_one_line(span: Span) -> str:
    """Its text, without its comments and line breaks."""
    text, end = "", span.start
    for token in scan(span.source.text, span.start, span.end):
        if token.kind is not Kind.NEWLINE:
            text, end = text + " " * (token.start > end) + token.text, token.end
    return text
