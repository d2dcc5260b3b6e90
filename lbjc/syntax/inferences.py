"""Reading `constraint` and `inference` declarations."""

from __future__ import annotations

from typing import Any

from lbjc.diagnostics.catalogue import Problem
from lbjc.syntax import nodes
from lbjc.syntax.clauses import read_clauses, read_settings, read_value
from lbjc.syntax.formulas import RuleBody
from lbjc.syntax.python import Code
from lbjc.syntax.reader import Reader, is_usable
from lbjc.syntax.rules import parse_rules


def read_constraint(reader: Reader, node: Any, doc: str | None) -> nodes.Constraint:
    parameters = reader.parameters(reader.span(node.parameters))
    names: dict[str, nodes.Name] = {}
    for name in (parameter.name for parameter in parameters):
        if names.setdefault(name.text, name) is not name:
            reader.report(Problem.DUPLICATE_NAME.at(name.span, name=name.text, line=names[name.text].span.line))
    body = parse_rules(reader, reader.span(node.body).inside, list(names))
    return nodes.Constraint(reader.name(node.name), tuple(parameters), body, doc)


def read_inference(reader: Reader, node: Any, doc: str | None) -> nodes.Inference:
    name, head = reader.name(node.name), _parameter(reader, node.head)
    found = reader.by_keyword(clause for clause in node.clauses if clause.keyword)
    if "subjectto" in found:
        body = parse_rules(reader, reader.span(found["subjectto"].body).inside, [head.name.text])
    else:
        reader.report(Problem.NO_RULES.at(name.span, name=name.text))
        body = RuleBody(Code(name.span))
    normalizers = [
        (reader.name(clause.name) if clause.name else None, read_value(reader, reader.span(clause.normalizer)))
        for clause in node.clauses
        if clause.normalizer
    ]
    solver, test = found.get("with"), found.get("testFrom")
    return nodes.Inference(
        name=name,
        head=head,
        body=body,
        finders=tuple(_finder(reader, clause) for clause in node.clauses if clause.parameter),
        normalizers=tuple(normalizers),
        solver=solver and read_value(reader, reader.span(solver.value)),
        settings=read_settings(reader, solver and solver.settings),
        train_on=_training_data(reader, found["learn"]) if "learn" in found else None,
        test_on=test and read_value(reader, reader.span(test.value)),
        doc=doc,
    )


def _parameter(reader: Reader, node: Any) -> nodes.Parameter:
    name = reader.name(node.name)
    if not is_usable(name.text):
        reader.report(Problem.RESERVED_NAME.at(name.span, name=name.text))
        name = nodes.Name("_", name.span)
    return nodes.Parameter(reader.expression(reader.span(node.type)), name)


def _finder(reader: Reader, clause: Any) -> nodes.Finder:
    parameter = _parameter(reader, clause.parameter)
    return nodes.Finder(parameter, reader.body(clause.body, parameter.name.text))


def _training_data(reader: Reader, learn: Any) -> Code | None:
    for clause in learn.clauses:
        if clause.keyword in ("with", "testFrom", "allowed", "normalizedby", "depends"):
            reader.report(
                Problem.UNAVAILABLE.at(
                    reader.keyword_span(clause), what=f"`{clause.keyword}` in an inference's `learn`"
                )
            )
    train_on = read_clauses(reader, learn.clauses, "_").train_on
    if train_on is None:
        reader.report(
            Problem.SYNTAX.at(
                reader.keyword_span(learn), expected="`from`", found="none", hint="write `learn from HEADS end`"
            )
        )
    return train_on
