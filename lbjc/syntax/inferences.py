"""Reading `constraint`, `factor` and `inference` declarations."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from lbjc.diagnostics.catalogue import Problem
from lbjc.diagnostics.diagnostic import Failure
from lbjc.syntax import nodes
from lbjc.syntax.clauses import read_clauses, read_settings, read_tunable, read_value, with_outer
from lbjc.syntax.formulas import Out, RuleBody, Statement
from lbjc.syntax.keywords import CALIBRATION, CLASSIFIER_CLAUSES, TOKENIZER
from lbjc.syntax.python import Code
from lbjc.syntax.reader import Reader, is_usable
from lbjc.syntax.rules import parse_rules
from lbjc.syntax.scanner import Kind, scan


def _parameters(reader: Reader, node: Any) -> tuple[tuple[nodes.Parameter, ...], list[str]]:
    parameters = reader.parameters(reader.span(node.parameters))
    names: dict[str, nodes.Name] = {}
    for name in (parameter.name for parameter in parameters):
        if names.setdefault(name.text, name) is not name:
            reader.report(Problem.DUPLICATE_NAME.at(name.span, name=name.text, line=names[name.text].span.line))
    return tuple(parameters), list(names)


def read_factor(
    reader: Reader, node: Any, doc: str | None, read_features: Callable[[Any, str], nodes.Expression]
) -> nodes.Factor:
    name, (parameters, names) = reader.name(node.name), _parameters(reader, node)
    # Its function names the factor, so a parameter must not hide it.
    for hiding in (each.name for each in parameters if each.name.text == name.text):
        reader.report(Problem.DUPLICATE_NAME.at(hiding.span, name=name.text, line=name.span.line))
    if node.features and not names:
        reader.report(Problem.BAD_PARAMETER.at(reader.span(node.parameters), hint="`using` reads the last one"))
    features = read_features(node.features, names[-1]) if node.features and names else None
    variables = tuple(reader.expression(reader.span(each), *names, is_plain=True) for each in node.variables)
    # They are indented as they are copied, which would change such a string.
    for token in (token for each in variables for token in scan(reader.source.text, each.span.start, each.span.end)):
        if token.kind is Kind.STRING and "\n" in token.text:
            reason, hint = "a factor cannot hold a string of several lines", "make it a `param`"
            reader.report(Problem.PYTHON_SYNTAX.at(reader.source.span(token.start), reason=reason, hint=hint))
    outs = tuple(Statement(Out(each, each.span), each.span, each.span.end) for each in variables if each.is_valid)
    return nodes.Factor(name, parameters, variables, features, RuleBody(Code(name.span), outs), doc)


def read_constraint(reader: Reader, node: Any, doc: str | None) -> nodes.Constraint:
    parameters, names = _parameters(reader, node)
    body = parse_rules(reader, reader.span(node.body).inside, names)
    return nodes.Constraint(reader.name(node.name), parameters, body, doc)


def read_inference(reader: Reader, node: Any, doc: str | None) -> nodes.Inference:
    name, head = reader.name(node.name), _parameter(reader, node.head)
    found = reader.by_keyword(clause for clause in node.clauses if clause.keyword and clause.keyword != "expect")
    if "subjectto" in found:
        body = parse_rules(reader, reader.span(found["subjectto"].body).inside, [head.name.text])
    else:
        for place in (reader.span(clause.parameter) for clause in node.clauses if clause.parameter):
            if place.text.split() == ["subject", "to"]:
                raise Failure(Problem.NO_RULES.at(place, name=name.text, hint="write `subjectto`, as one word"))
        reader.report(Problem.NO_RULES.at(name.span, name=name.text))
        body = RuleBody(Code(name.span))
    normalizers = [
        (reader.name(clause.name) if clause.name else None, read_tunable(reader, reader.span(clause.normalizer)))
        for clause in node.clauses
        if clause.normalizer
    ]
    learning = _learning(reader, found["learn"]) if "learn" in found else nodes.LearnClauses()
    shared = (*CALIBRATION, *TOKENIZER, "testingMetric")
    expectations = [clause for clause in node.clauses if clause.keyword == "expect"]
    outer = read_clauses(reader, [*(found[word] for word in shared if word in found), *expectations], "_")
    solver, test = found.get("with"), found.get("testFrom")
    return nodes.Inference(
        name=name,
        head=head,
        body=body,
        finders=tuple(_finder(reader, clause) for clause in node.clauses if clause.parameter),
        normalizers=tuple(normalizers),
        solver=solver and read_value(reader, reader.span(solver.value)),
        settings=read_settings(reader, solver and solver.settings),
        learning=with_outer(learning, outer, reader.report),
        test_on=test and read_value(reader, reader.span(test.value)),
        doc=doc,
    )


def _parameter(reader: Reader, node: Any) -> nodes.Parameter:
    name = reader.name(node.name)
    if not is_usable(name.text):
        reader.report(Problem.RESERVED_NAME.at(name.span, name=name.text))
        name = nodes.Name("_", name.span)
    return nodes.Parameter(reader.expression(reader.span(node.type), is_plain=True), name)


def _finder(reader: Reader, clause: Any) -> nodes.Finder:
    parameter = _parameter(reader, clause.parameter)
    return nodes.Finder(parameter, reader.body(clause.body, parameter.name.text))


def _learning(reader: Reader, learn: Any) -> nodes.LearnClauses:
    for clause in (each for each in learn.clauses if each.keyword in CLASSIFIER_CLAUSES):
        advice = CLASSIFIER_CLAUSES[clause.keyword].advice
        reader.report(Problem.MISPLACED_CLAUSE.at(reader.keyword_span(clause), clause=clause.keyword, advice=advice))
    clauses = read_clauses(reader, learn.clauses, "_")
    if not clauses.has_data:
        hint = "write `learn from HEADS end`"
        reader.report(Problem.SYNTAX.at(reader.keyword_span(learn), expected="`from`", found="none", hint=hint))
    return clauses
