"""Checking constraints and inferences, and how they invoke one another."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Iterator, Mapping

from lbj._tools import record
from lbjc.analysis import library
from lbjc.analysis.arithmetic import with_terms
from lbjc.analysis.bodies import check_calls, check_returning, global_name
from lbjc.analysis.graphs import Gathered, components, cycles
from lbjc.analysis.invocations import CallGraph
from lbjc.analysis.learning import check_clauses, check_parameters
from lbjc.analysis.operands import OperandChecker, learned_callees
from lbjc.analysis.program import Classifier, LabelUse, Rules, Shaped, Use
from lbjc.analysis.scope import Scope
from lbjc.analysis.shapes import shaped_part
from lbjc.analysis.solvers import check_solver
from lbjc.diagnostics.catalogue import Problem
from lbjc.diagnostics.source import Span
from lbjc.syntax import formulas, nodes
from lbjc.syntax.formulas import Formula
from lbjc.syntax.nodes import value_text
from lbjc.syntax.python import Code
from lbjc.syntax.scopes import dotted_name

# Labels are checked against only so many of the classifiers that one parameter is given, to stay linear in time.
_MOST_PASSED = 100


@record
class _Invocation:
    name: str
    code: Code
    arguments: list[ast.expr]
    is_nested: bool


def check_rules(
    scope: Scope, classifiers: Mapping[str, Classifier], inputs: Mapping[str, Use], usings: Mapping[formulas.Using, Use]
) -> dict[str, Rules]:
    scope.rules.update({name: with_terms(scope, each) for name, each in scope.rules.items()})
    callees = learned_callees(scope, classifiers)
    checkers = {name: OperandChecker(scope, callees, each) for name, each in scope.rules.items()}
    invocations = {name: list(_invocations(scope, each)) for name, each in scope.rules.items()}
    behind = _classifiers_behind(scope, invocations)
    rules, built_in, shaped = {}, scope.library_rules, dict[str, Shaped | None]()
    for component in components(scope.rules, lambda name: [e.name for e in invocations[name] if e.name in scope.rules]):
        shaped |= {name: shaped_part(scope, shaped, scope.rules[name]) for name in component}
    for name, declaration in scope.rules.items():
        checker = checkers[name]
        labels = [
            LabelUse(classifier, label, span)
            for callee, label, span in checker.labels
            for classifier in behind((name, callee))
        ]
        labels += [use for each in invocations[name] for use in _labels_in_imported(scope, each)]
        for use in labels:
            _check_declared(scope, classifiers, use)
        rules[name] = Rules(
            declaration=declaration,
            variables=frozenset(checker.variables),
            maybe_variables=frozenset(checker.maybe_variables),
            lookups=checker.lookups,
            invoked=tuple(dict.fromkeys(each.name for each in invocations[name] if each.name not in built_in)),
            library={each.name: built_in[each.name] for each in invocations[name] if each.name in built_in},
            classifiers=tuple(checker.classifiers),
            inputs=inputs.get(name),
            usings={each: usings[each] for each in declaration.body.usings},
            shaped=shaped[name],
            patterns=tuple(dict.fromkeys(_patterns(scope, name, invocations[name], behind))),
            labels=tuple(labels),
            parameter_labels=tuple((callee, label) for callee, label, _ in checker.labels),
            constructors=tuple(checker.constructors),
        )
    call_graph = CallGraph(rules, scope.imported, classifiers)
    for name, declaration in scope.rules.items():
        for invocation in (each for each in invocations[name] if each.is_nested):
            if invocation.name in built_in:
                what = f"the factor {invocation.name}" if built_in[invocation.name] == library.CHAIN else None
            else:
                what = call_graph.unnestable(invocation.name)
            if what:
                scope.report(Problem.NESTED_STATEMENT.at(invocation.code.span, what=what))
        if isinstance(declaration, nodes.Inference):
            _check_inference(scope, call_graph, declaration)
            _check_not_circular(scope, call_graph, name)
            check_solver(scope, rules, declaration)
    inferences = [name for name, each in scope.rules.items() if isinstance(each, nodes.Inference)]
    for cycle in cycles(inferences, lambda name: [inner for inner in rules[name].invoked if inner in rules]):
        scope.report(Problem.INFERENCE_CYCLE.at(rules[cycle[0]].span, name=cycle[0], cycle=" -> ".join(cycle)))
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
            if isinstance(formula, formulas.Penalty) and isinstance(formula.weight, str) and not formula.using:
                _check_weight_word(scope, declaration.body.code, formula.weight, formula.span)
            if isinstance(formula, formulas.Penalty | formulas.Out | formulas.Objective) and (is_nested or is_conjunct):
                scope.report(Problem.NESTED_STATEMENT.at(formula.span, what=f"`{formula.span.text}`"))
            elif isinstance(formula, formulas.Invoke) and (name := _invoked(scope, formula.call)):
                assert isinstance(formula.call.expression, ast.Call)
                yield _Invocation(name, formula.call, formula.call.expression.args, is_nested)


def _check_weight_word(scope: Scope, body: Code, word: str, span: Span) -> None:
    if word in body.variables or (word in scope.names and word not in scope.classifiers and word not in scope.rules):
        advice = f"write `penalty ({word})` for your own, or rename it"
        scope.report(Problem.AMBIGUOUS_WORD.at(span, name=word, advice=advice))


def _invoked(scope: Scope, code: Code) -> str | None:
    """The constraint that is called, unless only running the code can tell."""
    call = code.expression
    assert isinstance(call, ast.Call)
    name = global_name(code, call.func)
    target = scope.find_rules(name) if name else None
    if target is not None or name in scope.library_rules:
        wanted = (
            [each.name.text for each in target.parameters] if target else library.RULES[scope.library_rules[name or ""]]
        )
        is_starred = any(isinstance(argument, ast.Starred) for argument in call.args)
        if call.keywords or (not is_starred and len(call.args) != len(wanted)):
            scope.report(Problem.ARGUMENT_COUNT.at(code.span, name=name, wanted=", ".join(wanted) or "no arguments"))
        return name
    if name and name in scope.names and not scope.is_unknowable(name):
        scope.report(Problem.NOT_A_CONSTRAINT.at(code.span_of(call.func), name=name))
    return None


def _classifiers_behind(
    scope: Scope, invocations: Mapping[str, list[_Invocation]]
) -> Gathered[tuple[str | None, str], str]:
    """For a constraint's callee, the classifiers that it can be: itself, or for a parameter, those passed for it."""
    parameters = {(owner, each.name.text) for owner, rules in scope.rules.items() for each in rules.parameters}
    passed: defaultdict[tuple[str | None, str], list[tuple[str | None, str]]] = defaultdict(list)
    for caller, calls in invocations.items():
        for call in (each for each in calls if each.name in scope.rules):
            for parameter, argument in zip(scope.rules[call.name].parameters, call.arguments, strict=False):
                if named := global_name(call.code, argument):
                    passed[call.name, parameter.name.text].append((None, named))
                elif (local := (caller, dotted_name(argument))) in parameters:
                    passed[call.name, parameter.name.text].append(local)
    return Gathered(
        lambda place: passed.get(place, ()), lambda place: [] if place in parameters else [place[1]], _MOST_PASSED
    )


def _patterns(
    scope: Scope, owner: str, invocations: list[_Invocation], behind: Gathered[tuple[str | None, str], str]
) -> Iterator[str]:
    """The runtime needs the patterns' names before it has a head, since they may add to a classifier's labels."""
    for each in invocations:
        if scope.library_rules.get(each.name) == "Patterns" and len(each.arguments) == 3:
            classifier, _, mapping = each.arguments
            names = [node for node in ast.walk(mapping) if isinstance(node, ast.Name)]
            own = {node.id for node in names if isinstance(node.ctx, ast.Store)}
            found = [name for name in behind((owner, dotted_name(classifier))) if scope.has_variables(name)]
            if isinstance(mapping, ast.Name) and mapping.id in {p.name.text for p in scope.rules[owner].parameters}:
                # If callers pass several classifiers, it is not known which gets which mapping.
                spelled = [*behind((owner, mapping.id))] if len(found) == 1 else []
            else:
                is_fixed = all(global_name(each.code, n) or n.id in own for n in names)
                spelled = [ast.unparse(mapping)] if is_fixed and not isinstance(mapping, ast.Starred) else []
            yield from (f"({name}, {text})" for name in found for text in spelled)


def _labels_in_imported(scope: Scope, invocation: _Invocation) -> Iterator[LabelUse]:
    if invocation.name in scope.imported:
        program, name = scope.imported[invocation.name]
        rules = program.rules[name]
        for parameter, argument in zip(rules.declaration.parameters, invocation.arguments, strict=False):
            if classifier := global_name(invocation.code, argument):
                compared = (label for callee, label in rules.parameter_labels if callee == parameter.name.text)
                yield from (LabelUse(classifier, label, invocation.code.span_of(argument)) for label in compared)


def _check_not_circular(scope: Scope, call_graph: CallGraph, name: str) -> None:
    for called, definition, span in call_graph.answers_asked(name):
        if definition.inference == name:
            scope.report(Problem.OWN_ANSWER.at(span, name=called, inference=name, local=definition.classifier.name))


def _check_declared(scope: Scope, classifiers: Mapping[str, Classifier], use: LabelUse) -> None:
    found = classifiers.get(use.classifier) or scope.find_classifier(use.classifier, use.span)
    texts = found.returns.by_text if found else {}
    if texts and value_text(use.label) not in texts:
        hint = scope.suggestion(value_text(use.label), texts)
        scope.report(
            Problem.UNKNOWN_LABEL.at(
                use.span, name=use.classifier, label=repr(use.label), labels=", ".join(texts), hint=hint
            )
        )


def _check_inference(scope: Scope, call_graph: CallGraph, inference: nodes.Inference) -> None:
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
    _check_learning(scope, call_graph, inference)


def _check_learning(scope: Scope, call_graph: CallGraph, inference: nodes.Inference) -> None:
    name, learning = inference.name.text, inference.learning
    tuned = [code for _, code in inference.normalizers if code.sets]
    check_clauses(scope, name, learning, [*call_graph.tuned_weights(name), *tuned])
    if learning.unlabelled is not None and learning.learner is None:
        scope.report(Problem.CLAUSE_NEEDS_ANOTHER.at(learning.unlabelled.span, clause="unlabelled", needed="with"))
    if tuned and learning.learner is not None:
        scope.report(Problem.TUNED_JOINT_NORMALIZER.at(tuned[0].span, name=name))
    if inference.solver is not None:
        check_parameters(scope, inference.solver, inference.settings)
    if not learning.has_data and call_graph.has_auto(name):
        scope.report(Problem.AUTO_WITHOUT_DATA.at(inference.name.span, name=name))
    if learning.learner is None and (what := call_graph.jointly_trained(name)):
        if learning.train_on is not None:
            scope.report(Problem.NO_JOINT_LEARNER.at(learning.train_on.span, name=name, what=what))
        elif inference.test_on is not None:
            scope.report(Problem.NEVER_TRAINED.at(inference.test_on.span, name=name, what=what, use="it is tested"))
    if learning.train_on is not None:
        span, use = learning.train_on.span, f"{name} is trained"
        for inner in call_graph.untrained_models(name):
            scope.report(Problem.NEVER_TRAINED.at(span, name=inner, what=call_graph.jointly_trained(inner), use=use))
