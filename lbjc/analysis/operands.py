"""Telling a formula's variables from its constants, and catching what only looks like one or the other."""

from __future__ import annotations

import ast
import re
from collections.abc import Collection, Mapping

from lbj._tools import DEEPEST_FORMULA
from lbjc.analysis.bodies import called_classifier, called_names, check_calls, constant_value, global_name, takes_one
from lbjc.analysis.graphs import Gathered
from lbjc.analysis.program import Classifier, Use
from lbjc.analysis.scope import Scope
from lbjc.diagnostics.catalogue import Problem
from lbjc.diagnostics.source import Span
from lbjc.syntax import formulas, nodes
from lbjc.syntax.formula_depth import depth_of
from lbjc.syntax.formulas import Formula
from lbjc.syntax.nesting import formula_too_deep
from lbjc.syntax.python import Code
from lbjc.syntax.scopes import dotted_name

_BY_IDENTITY = (ast.List, ast.Dict, ast.Set, ast.ListComp, ast.DictComp, ast.SetComp, ast.GeneratorExp, ast.Lambda)
_ARITHMETIC = ("sum", "abs", "max", "min")
_IN_TERMS = "in a rule, compare terms made with `+`, `-`, `*` and `sum(TERM for ... if F)`; no other Python takes them"
_IN_LOOKUPS = "a mapping takes one variable, as its whole index: `PARENT[{}(x)] :: label`"
_NO_EFFECT = (ast.Compare, ast.BoolOp, ast.UnaryOp, ast.Name)


def learned_callees(scope: Scope, classifiers: Mapping[str, Classifier]) -> Gathered[str, str]:
    """For a function or a hand-written classifier, one classifier with variables that it calls, if there is any."""

    def callees(caller: str) -> list[str]:
        classifier = classifiers.get(caller)
        if helper := scope.definition_named(caller):
            return [dotted_name(node.func) for node in ast.walk(helper) if isinstance(node, ast.Call)]
        if classifier is None or classifier.is_variable:
            return []
        called = (each for code in classifier.codes for each in called_names(code))
        return [*(use.name for use in classifier.parts), *called]

    return Gathered(callees, lambda name: [name] if scope.has_variables(name) else [], most=1)


def _is_in_arithmetic(code: Code, call: ast.AST) -> bool:
    calls = (node for node in code.walk() if isinstance(node, ast.Call) and dotted_name(node.func) in _ARITHMETIC)
    return any(call in ast.walk(node) for node in calls)


def _is_looked_up(code: Code, call: ast.AST) -> bool:
    indexes = [node.slice for node in code.walk() if isinstance(node, ast.Subscript)]
    indexes += [node for node in code.walk() if isinstance(node, ast.Call) and getattr(node.func, "attr", "") == "get"]
    return any(call in ast.walk(node) for node in indexes)


def _are_numbers(texts: Collection[str]) -> bool:
    return {*texts} <= {"true", "false"} or all(re.fullmatch(r"[-+]?[0-9]+", text) for text in texts)


class OperandChecker:
    """Checks one constraint's or inference's body."""

    def __init__(self, scope: Scope, learned_callees: Gathered[str, str], declaration: nodes.Invocable) -> None:
        self._scope, self._report, self._learned_callees = scope, scope.report, learned_callees
        self._classifier_parameters = {
            each.name.text for each in declaration.parameters if each.type_name == "Classifier"
        }
        self._is_factor = isinstance(declaration, nodes.Factor)
        self.variables: set[Code] = set()
        self.maybe_variables: set[Code] = set()
        # The operands that index a mapping by a call which is, or may be, a variable.
        self.lookups: dict[Code, ast.Call] = {}
        # For each callee, as it is spelled, the literal labels that it is compared with.
        self.labels: list[tuple[str, nodes.Value, Span]] = []
        self.classifiers: dict[str, None] = {}
        self.constructors: list[tuple[str, Span]] = []
        body = declaration.body
        operands = set()
        for formula in (part for statement in body.statements for part in formulas.walk(statement.formula)):
            for operand in formulas.operands_of(formula):
                self._classify(operand, formula)
                operands.add(operand)
            self._note_labels(formula)
        calls = self.variables | self.maybe_variables | self.lookups.keys()
        for statement in body.statements:
            if depth_of(statement.formula, self.variables, calls) > DEEPEST_FORMULA:
                self._report(*formula_too_deep(statement.span).diagnostics)
        for code in body.codes:
            scope.check_reads(code)
            check_calls(scope, code)
            self._note_classifiers(code)
            self._check_python(code, code.expression if code in operands else None, is_body=code is body.code)
        for operand in sorted(operands, key=lambda each: each.span.start):
            self._check_helpers(operand)

    def _check_helpers(self, operand: Code) -> None:
        """Inside a larger expression, a helper is suspect only if it calls one of this body's own classifiers."""
        for call in (node for node in operand.walk() if isinstance(node, ast.Call)):
            callee = global_name(operand, call.func)
            if not callee or self._scope.has_variables(callee) or not (learned := self._learned_callees(callee)):
                continue
            if call is operand.expression or learned[0] in self.classifiers:
                self._report(Problem.HIDDEN_PREDICTION.at(operand.span_of(call.func), name=callee, learned=learned[0]))

    def _note_classifiers(self, code: Code) -> None:
        """Those that are called or passed on. `Tag.local(t)` and `Tag.labels` make no variable."""
        owners = {node.value for node in code.walk() if isinstance(node, ast.Attribute)}
        for node in code.walk():
            name = (
                global_name(code, node) if isinstance(node, ast.Name | ast.Attribute) and node not in owners else None
            )
            if name and (use := self._scope.find_classifier(name, code.span)) and use.is_variable:
                self.classifiers[name] = None

    def _variable_name(self, code: Code, node: ast.AST) -> str | None:
        """The callee, if `node` is a call that is meant as a variable."""
        if (
            isinstance(node, ast.Call)
            and isinstance(node.func, ast.Name)
            and node.func.id in self._classifier_parameters
        ):
            return node.func.id
        use = called_classifier(self._scope, code, node)
        return use.name if use is not None and use.is_variable else None

    def _constant_name(self, code: Code, node: ast.AST) -> str | None:
        """The classifier whose value a constant is: a hand-written one, or one asked for `.local`."""
        name = (isinstance(node, ast.Call) and global_name(code, node.func)) or ""
        use = self._scope.find_classifier(name.removesuffix(".local"), code.span)
        return use.name if use else None

    def _constraint_name(self, code: Code, node: ast.AST | None) -> str | None:
        name = global_name(code, node.func) if isinstance(node, ast.Call) else None
        return name if name and self._scope.find_rules(name) else None

    def _check_python(self, code: Code, operand: ast.expr | None, *, is_body: bool) -> None:
        bare = {node.value for node in code.walk() if isinstance(node, ast.Expr)} if is_body else set()
        # A constraint may be asked about in an `if` or an assignment. Elsewhere it was meant to be enforced.
        stated = {node for whole in (*bare, operand) if whole for node in ast.walk(whole)}
        for node in code.walk():
            name = self._variable_name(code, node)
            if node in stated and (constraint := self._constraint_name(code, node)):
                self._report(Problem.MISSING_AT.at(code.span_of(node), name=constraint))
            elif node in bare and (name or called_classifier(self._scope, code, node) or isinstance(node, _NO_EFFECT)):
                self._report(Problem.MISSING_SEMICOLON.at(code.span_of(node)))
            elif name and node is not operand and node is not self.lookups.get(code):
                use = called_classifier(self._scope, code, node)
                hint = f"write `{name}(x) has label`" if use and use.returns.shape is nodes.Shape.NAMED else None
                hint = hint or (_IN_LOOKUPS.format(name) if _is_looked_up(code, node) else None)
                hint = hint or (_IN_TERMS if _is_in_arithmetic(code, node) else None)
                self._report(Problem.PREDICTION_IN_CONSTRAINT.at(code.span_of(node), name=name, hint=hint))
        for node in code.own_nodes() if is_body else ():
            if isinstance(node, ast.Yield | ast.YieldFrom) or (isinstance(node, ast.Return) and node.value):
                self._report(Problem.RESULT_IN_CONSTRAINT.at(code.span_of(node)))

    def _classify(self, operand: Code, formula: Formula) -> None:
        call = operand.expression
        use = called_classifier(self._scope, operand, call) if call else None
        if isinstance(formula, formulas.Out) and (
            (use and not use.is_variable) or not (isinstance(call, ast.Call) and takes_one(call))
        ):
            self._report(Problem.NOT_A_VARIABLE.at(operand.span, name=use.name if use else "this"))
        if call and (name := global_name(operand, call)) and self._scope.find_classifier(name, operand.span):
            self._report(Problem.PARAMETER_COUNT.at(operand.span, hint=f"write `{name}(x)`"))
        if not isinstance(call, ast.Call):
            self._note_lookup(operand, formula)
            return
        if not takes_one(call):
            return
        if use is None:
            self.maybe_variables.add(operand)
        elif use.is_variable:
            self.variables.add(operand)
            self._check_comparison(use, operand, formula)
        if self._variable_name(operand, call):
            self._check_object(operand, call.args[0])

    def _note_lookup(self, operand: Code, formula: Formula) -> None:
        calls = [each for each in formulas.indexing_calls(operand) if takes_one(each)]
        certain = [each for each in calls if self._variable_name(operand, each)]
        # A local name, or an item of a collection, may turn out to be a classifier.
        possible = [
            each
            for each in calls
            if isinstance(each.func, ast.Subscript)
            or (isinstance(each.func, ast.Name) and each.func.id not in operand.reads)
        ]
        if isinstance(formula, formulas.Label) and not (certain or possible) and operand.is_valid:
            found = f"`{operand.span.text}`"
            self._report(Problem.FORMULA_SYNTAX.at(operand.span, expected="a classifier's call", found=found))
        if isinstance(formula, formulas.Out) or not (certain or possible):
            return
        call = self.lookups[operand] = (certain or possible)[0]
        if certain:
            self._check_object(operand, call.args[0])
        if (use := called_classifier(self._scope, operand, call)) and use.returns.shape is nodes.Shape.NAMED:
            advice = "only one label can be an index; write a rule for each label, with `has`"
            self._report(Problem.WRONG_COMPARISON.at(use.span, name=use.name, declared=use.returns, advice=advice))

    def _check_comparison(self, use: Use, operand: Code, formula: Formula) -> None:
        is_multi = use.returns.shape is nodes.Shape.NAMED
        advice = None
        if isinstance(formula, formulas.Has):
            advice = None if is_multi and operand is formula.left else f"write `{use.name}(x) :: label`"
        elif is_multi and self._is_factor:
            advice = "a factor's variables have one label each"
        elif is_multi and not isinstance(formula, formulas.Out):
            advice = f"write `{use.name}(x) has label`"
        elif isinstance(formula, formulas.Truth) and not use.returns.by_text.keys() <= {"true", "false"}:
            advice = f"it is not Boolean, so write `{use.name}(x) :: label`"
        elif isinstance(formula, formulas.Number) and not _are_numbers(use.returns.by_text):
            advice = "it is no number, so compare it with `::` or `!:`; in brackets, that counts as 1 or 0"
        if advice:
            self._report(Problem.WRONG_COMPARISON.at(use.span, name=use.name, declared=use.returns, advice=advice))

    def _check_object(self, operand: Code, node: ast.expr) -> None:
        if isinstance(node, ast.Tuple):
            for element in node.elts:
                self._check_object(operand, element)
        elif isinstance(node, _BY_IDENTITY):
            self._report(Problem.FRESH_OBJECT.at(operand.span_of(node)))
        elif isinstance(node, ast.Call) and (name := global_name(operand, node.func)):
            plain = self._scope.definition_named(name)
            if (
                isinstance(plain, ast.ClassDef)
                and not plain.bases
                and not plain.decorator_list
                and "__eq__" not in ast.dump(plain)
            ):
                self._report(Problem.FRESH_OBJECT.at(operand.span_of(node)))
            else:
                self.constructors.append((name, operand.span_of(node)))

    def _note_labels(self, formula: Formula) -> None:
        if not isinstance(formula, formulas.Equal | formulas.Has):
            return
        for variable, other in ((formula.left, formula.right), (formula.right, formula.left)):
            call, value = variable.expression, other.expression
            if call and value and (name := self._variable_name(variable, call) or self._constant_name(variable, call)):
                for node in value.elts if isinstance(value, ast.Set | ast.List | ast.Tuple) else [value]:
                    if (label := constant_value(self._scope, other, node)) is not None:
                        self.labels.append((name, label, other.span_of(node)))
