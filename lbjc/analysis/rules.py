"""Checking constraints and inferences, and how they invoke one another."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from lbjc.analysis.bodies import called_names, check_calls, check_returning, global_name
from lbjc.analysis.graphs import cycle_through, reachable
from lbjc.analysis.learning import check_clauses, check_parameters
from lbjc.analysis.operands import OperandChecker
from lbjc.analysis.program import Classifier, Constrained, LabelUse, Program, Rules, Use
from lbjc.analysis.scope import Scope
from lbjc.diagnostics.catalogue import Problem, suggestion
from lbjc.syntax import formulas, nodes
from lbjc.syntax.formulas import Formula
from lbjc.syntax.parser import value_text
from lbjc.syntax.python import Code


@dataclass(frozen=True)
class _Invocation:
    name: str
    code: Code
    arguments: list[ast.expr]
    is_nested: bool


def check_rules(scope: Scope, classifiers: Mapping[str, Classifier], inputs: Mapping[str, Use]) -> dict[str, Rules]:
    checkers = {name: OperandChecker(scope, classifiers, each) for name, each in scope.rules.items()}
    invocations = {name: list(_invocations(scope, each)) for name, each in scope.rules.items()}
    rules = {}
    for name, declaration in scope.rules.items():
        checker = checkers[name]
        labels = [
            LabelUse(classifier, label, span)
            for callee, label, span in checker.labels
            for classifier in _classifiers_behind(scope, invocations, name, callee)
        ]
        labels += [use for each in invocations[name] for use in _labels_in_imported(scope, each)]
        for use in labels:
            _check_declared(scope, classifiers, use)
        rules[name] = Rules(
            declaration=declaration,
            variables=frozenset(checker.variables),
            maybe_variables=frozenset(checker.maybe_variables),
            invoked=tuple(dict.fromkeys(each.name for each in invocations[name])),
            classifiers=tuple(checker.classifiers),
            inputs=inputs.get(name),
            labels=tuple(labels),
            parameter_labels=tuple((callee, label) for callee, label, _ in checker.labels),
            constructors=tuple(checker.constructors),
        )
    for name, declaration in scope.rules.items():
        for invocation in invocations[name]:
            if invocation.is_nested and (what := _unnestable(scope, rules, invocation.name)):
                scope.report(Problem.NESTED_STATEMENT.at(invocation.code.span, what=what))
        if isinstance(declaration, nodes.Inference):
            _check_inference(scope, rules, declaration)
            _check_not_circular(scope, classifiers, rules, name)
    return rules


def _placed(formula: Formula, is_nested: bool, is_conjunct: bool) -> Iterator[tuple[Formula, bool, bool]]:
    """Each part, with whether it is inside a connective other than `/\\`, and whether inside one of those."""
    yield formula, is_nested, is_conjunct
    is_and = isinstance(formula, formulas.Connective) and formula.sign == formulas.AND
    is_forall = isinstance(formula, formulas.Quantified) and formula.keyword == "forall"
    for part in formulas.parts_of(formula):
        yield from _placed(part, is_nested or not (is_and or is_forall), is_conjunct or is_and)


def _invocations(scope: Scope, declaration: nodes.Invocable) -> Iterator[_Invocation]:
    for statement in declaration.body.statements:
        for formula, is_nested, is_conjunct in _placed(statement.formula, False, False):
            if isinstance(formula, formulas.Penalty | formulas.Out) and (is_nested or is_conjunct):
                scope.report(Problem.NESTED_STATEMENT.at(formula.span, what=f"`{formula.span.text}`"))
            elif isinstance(formula, formulas.Invoke) and (name := _invoked(scope, formula.call)):
                assert isinstance(formula.call.expression, ast.Call)
                yield _Invocation(name, formula.call, formula.call.expression.args, is_nested)


def _invoked(scope: Scope, code: Code) -> str | None:
    """The constraint that is called, unless only running the code can tell."""
    call = code.expression
    assert isinstance(call, ast.Call)
    name = global_name(code, call.func)
    target = scope.find_rules(name) if name else None
    if target is not None:
        is_starred = any(isinstance(argument, ast.Starred) for argument in call.args)
        if call.keywords or (not is_starred and len(call.args) != len(target.parameters)):
            wanted = ", ".join(each.name.text for each in target.parameters) or "no arguments"
            scope.report(Problem.ARGUMENT_COUNT.at(code.span, name=name, wanted=wanted))
        return name
    if name and name in scope.names and not scope.is_unknowable(name):
        scope.report(Problem.NOT_A_CONSTRAINT.at(code.span_of(call.func), name=name))
    return None


def _classifiers_behind(
    scope: Scope, invocations: Mapping[str, list[_Invocation]], owner: str, callee: str
) -> list[str]:
    """The classifiers that a callee can be: itself, or for a parameter, those that are passed for it."""

    def passed(place: tuple[str | None, str]) -> Iterator[tuple[str | None, str]]:
        constraint, name = place
        parameters = [each.name.text for each in scope.rules[constraint].parameters] if constraint else []
        if name not in parameters:
            return
        for caller, calls in invocations.items():
            for call in (each for each in calls if each.name == constraint):
                for argument in call.arguments[parameters.index(name) :][:1]:
                    named = global_name(call.code, argument)
                    yield (None, named) if named else (caller, ast.unparse(argument))

    is_parameter = any(each.name.text == callee for each in scope.rules[owner].parameters)
    start: tuple[str | None, str] = (owner if is_parameter else None, callee)
    return [name for constraint, name in reachable([start], passed) if constraint is None]


def _labels_in_imported(scope: Scope, invocation: _Invocation) -> Iterator[LabelUse]:
    if invocation.name in scope.imported:
        program, name = scope.imported[invocation.name]
        rules = program.rules[name]
        for parameter, argument in zip(rules.declaration.parameters, invocation.arguments, strict=False):
            if classifier := global_name(invocation.code, argument):
                compared = (label for callee, label in rules.parameter_labels if callee == parameter.name.text)
                yield from (LabelUse(classifier, label, invocation.code.span_of(argument)) for label in compared)


def _check_not_circular(
    scope: Scope, classifiers: Mapping[str, Classifier], rules: Mapping[str, Rules], name: str
) -> None:
    reached = reachable([name], lambda each: [inner for inner in rules[each].invoked if inner in rules])
    for code in (code for each in reached for code in rules[each].declaration.body.codes):
        for called in called_names(code):
            definition = getattr(classifiers.get(called), "definition", None)
            if isinstance(definition, Constrained) and definition.inference == name:
                local = definition.classifier.name
                scope.report(Problem.OWN_ANSWER.at(code.reads[called], name=called, inference=name, local=local))


def _check_declared(scope: Scope, classifiers: Mapping[str, Classifier], use: LabelUse) -> None:
    found = classifiers.get(use.classifier) or scope.find_classifier(use.classifier, use.span)
    texts = [value_text(value) for value in found.returns.values or ()] if found else []
    if texts and value_text(use.label) not in texts:
        hint = suggestion(value_text(use.label), texts)
        scope.report(
            Problem.UNKNOWN_LABEL.at(
                use.span, name=use.classifier, label=repr(use.label), labels=", ".join(texts), hint=hint
            )
        )


def _reached(scope: Scope, rules: Mapping[str, Rules], name: str, *, through_models: bool) -> list[nodes.Invocable]:
    """The declaration of `name`, and all that running it can reach, in this spec and in others."""
    seen: dict[nodes.Invocable, None] = {}
    pending: list[tuple[Mapping[str, Rules], Mapping[str, tuple[Program, str]], str]] = [(rules, scope.imported, name)]
    while pending:
        own, imported, name = pending.pop()
        if name in imported:
            program, name = imported[name]
            own, imported = program.rules, program.imported
        declaration = own[name].declaration
        if declaration not in seen and (through_models or not seen or not isinstance(declaration, nodes.Inference)):
            seen[declaration] = None
            pending += [(own, imported, inner) for inner in own[name].invoked]
    return list(seen)


def _formulas_of(declarations: list[nodes.Invocable]) -> list[Formula]:
    return [part for each in declarations for own in each.body.statements for part in formulas.walk(own.formula)]


def _unnestable(scope: Scope, rules: Mapping[str, Rules], name: str) -> str | None:
    """In words, if it adds to the objective or the variables, and so has no truth value."""
    first, *others = reached = _reached(scope, rules, name, through_models=True)
    if not isinstance(first, nodes.Constraint):
        return f"the {type(first).__name__.lower()} {name}"
    if any(not isinstance(each, nodes.Constraint) for each in others):
        return f"{name}, which invokes a factor or an inference,"
    has_any = any(isinstance(formula, formulas.Penalty | formulas.Out) for formula in _formulas_of(reached))
    return f"{name}, which has `penalty` or `out`," if has_any else None


def _check_inference(scope: Scope, rules: Mapping[str, Rules], inference: nodes.Inference) -> None:
    name = inference.name.text
    for code in inference.clause_codes:
        scope.check_reads(code)
        check_calls(scope, code)
    seen: set[str] = set()
    for finder in inference.finders:
        check_returning(scope, f"the head finder of {name}", finder.body)
        if finder.parameter.type_name in seen:
            scope.report(Problem.REPEATED_CLAUSE.at(finder.parameter.type.span, clause=finder.parameter.type_name))
        seen.add(finder.parameter.type_name)
    seen.clear()
    for target, code in inference.normalizers:
        clause = f"{target.text} normalizedby" if target else "normalizedby"
        if clause in seen:
            scope.report(Problem.REPEATED_CLAUSE.at(code.span, clause=clause))
        seen.add(clause)
        if target and (use := scope.classifier(target)) and not use.is_variable:
            scope.report(Problem.NOT_A_VARIABLE.at(use.span, name=use.name))
    _check_learning(scope, rules, inference)


def _check_learning(scope: Scope, rules: Mapping[str, Rules], inference: nodes.Inference) -> None:
    name, learning = inference.name.text, inference.learning
    if cycle := cycle_through(name, lambda each: [inner for inner in rules[each].invoked if inner in rules]):
        scope.report(Problem.INFERENCE_CYCLE.at(inference.name.span, name=name, cycle=" -> ".join(cycle)))
    own = _reached(scope, rules, name, through_models=False)
    weights = [part.weight for part in _formulas_of(own) if isinstance(part, formulas.Penalty)]
    check_clauses(scope, name, learning, [each for each in weights if isinstance(each, Code)])
    if inference.solver is not None:
        check_parameters(scope, inference.solver, inference.settings)
    if learning.train_on is None and "auto" in weights:
        scope.report(Problem.AUTO_WITHOUT_DATA.at(inference.name.span, name=name))
    if learning.learner is None and (what := _jointly_trained(own)):
        if learning.train_on is not None:
            scope.report(Problem.NO_JOINT_LEARNER.at(learning.train_on.span, name=name, what=what))
        elif inference.test_on is not None:
            scope.report(Problem.NEVER_TRAINED.at(inference.test_on.span, name=name, what=what, use="it is tested"))
    if learning.train_on is None:
        return
    for inner in _reached(scope, rules, name, through_models=True)[1:]:
        if isinstance(inner, nodes.Inference) and inner.learning.train_on is None and inner.name.text in rules:
            what = _jointly_trained(_reached(scope, rules, inner.name.text, through_models=False))
            if what:
                span, use = learning.train_on.span, f"{name} is trained"
                scope.report(Problem.NEVER_TRAINED.at(span, name=inner.name.text, what=what, use=use))


def _jointly_trained(own: list[nodes.Invocable]) -> str | None:
    """In words, what has weights that only a joint learner sets."""
    if any(isinstance(each, nodes.Factor) for each in own):
        return "factors"
    is_learned = any(isinstance(part, formulas.Penalty) and part.weight == "learn" for part in _formulas_of(own))
    return "`penalty learn`" if is_learned else None
