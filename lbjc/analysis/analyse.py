"""All the checks of one spec, from top to bottom."""

from __future__ import annotations

import ast
from collections.abc import Mapping

from lbjc.analysis.bodies import called_names, check_calls
from lbjc.analysis.classifiers import lower, lower_inputs, lower_usings
from lbjc.analysis.expectations import check_expectations
from lbjc.analysis.graphs import cycles, cyclic_groups
from lbjc.analysis.order import definition_order, mentions_of
from lbjc.analysis.program import Classifier, Learned, Program, Rules, Unit, Use, uses_on_the_object
from lbjc.analysis.rules import check_rules
from lbjc.analysis.scope import Report, Scope
from lbjc.analysis.votes import check_votes
from lbjc.diagnostics.catalogue import Problem
from lbjc.paths import spec_folder
from lbjc.syntax import nodes
from lbjc.syntax.formulas import Using
from lbjc.syntax.python import Code


def analyse(spec: nodes.Spec, specs: Mapping[str, Program | None], report: Report) -> Program:
    """The program, which is fit to generate only if no error was reported."""
    scope = Scope(spec, specs, report)
    setup: list[Unit] = []
    classifiers: dict[str, Classifier] = {}
    inputs: dict[str, Use] = {}
    usings: dict[Using, Use] = {}
    undefined_types: set[Code] = set()
    for item in spec.items:
        types = (parameter.type for parameter in _parameters(item))
        undefined_types.update(each for each in types if not scope.check_reads(each, Problem.UNDEFINED_TYPE))
        if isinstance(item, nodes.Classifier):
            classifiers |= {each.name: each for each in lower(scope, item) if each.name not in classifiers}
        elif isinstance(item, nodes.Factor) and item.features is not None:
            hidden = lower_inputs(scope, item)
            classifiers |= {each.name: each for each in hidden}
            inputs[item.name.text] = Use(hidden[-1].name, hidden[-1].returns, hidden[-1].span)
        elif isinstance(item, nodes.Constraint | nodes.Inference):
            hidden, wholes = lower_usings(scope, item)
            classifiers |= {each.name: each for each in hidden}
            usings |= wholes
        elif isinstance(item, nodes.Param | nodes.Table | nodes.PythonBlock):
            code = item.code
            scope.check_reads(code)
            check_calls(scope, code)
            setup.append(item)
        elif isinstance(item, nodes.Resource):
            setup.append(item)
    rules = check_rules(scope, classifiers, inputs, usings)
    units = [*setup, *classifiers.values(), *rules.values()]
    mentions = mentions_of(units)
    _check_cycles(classifiers, report)
    _check_cache_fields(classifiers, report)
    _check_used(rules, mentions, report)
    check_votes(scope, classifiers)
    for unit in list[Classifier | Rules]([*classifiers.values(), *rules.values()]):
        check_expectations(scope, unit)
    return Program(
        source=spec.source,
        folder=spec_folder(spec.source.path),
        package=scope.package(),
        imports=tuple(item.code for item in spec.items if isinstance(item, nodes.Import)),
        imported_specs=tuple(program for program in specs.values() if program is not None),
        implicit_names=tuple(sorted(scope.implicit_names)),
        units=tuple(definition_order(units, report)),
        classifiers=classifiers,
        rules=rules,
        names=frozenset(scope.names),
        imported=scope.imported,
        undefined_types=frozenset(undefined_types),
        library=scope.library,
        library_rules=scope.library_rules,
        mentions=mentions,
    )


def _parameters(item: nodes.Item) -> list[nodes.Parameter]:
    if isinstance(item, nodes.Inference):
        return [item.head, *(finder.parameter for finder in item.finders)]
    if isinstance(item, nodes.Constraint | nodes.Factor):
        return list(item.parameters)
    return [item.parameter] if isinstance(item, nodes.Classifier) else []


def _check_used(rules: Mapping[str, Rules], mentions: Mapping[str, frozenset[str]], report: Report) -> None:
    """A spec with no inference may be a library of rules for others."""
    if any(isinstance(each.declaration, nodes.Inference) for each in rules.values()):
        used = {name for owner, names in mentions.items() for name in names if name != owner}
        for name, each in rules.items():
            if isinstance(each.declaration, nodes.Constraint) and name not in used:
                report(Problem.UNUSED_CONSTRAINT.at(each.span, name=name))


def _check_cache_fields(classifiers: Mapping[str, Classifier], report: Report) -> None:
    for name, classifier in classifiers.items():
        labeler = classifier.labeler and classifiers.get(classifier.labeler.name)
        if classifier.cache_field and labeler:
            read = {node.attr for code in labeler.codes for node in code.walk() if isinstance(node, ast.Attribute)}
            if classifier.cache_field.rpartition(".")[2] in read:
                report(Problem.CACHED_IN_GOLD.at(classifier.span, name=name, field=classifier.cache_field))


def _check_cycles(classifiers: Mapping[str, Classifier], report: Report) -> None:
    def components(name: str) -> list[str]:
        """Those that are run on the same object, whatever it is."""
        classifier = classifiers[name]
        parts = uses_on_the_object(classifier.features) if classifier.features else ()
        return [use.name for use in parts if use.name in classifiers]

    def uncached_callees(name: str) -> list[str]:
        classifier = classifiers[name]
        called = [use.name for use in classifier.parts] + [
            name for code in classifier.codes for name in called_names(code)
        ]
        return [name for name in called if name in classifiers and not classifiers[name].is_cached]

    for cycle in cycles(classifiers, components):
        report(Problem.COMPOSITE_CYCLE.at(classifiers[cycle[0]].span, name=cycle[0], cycle=" -> ".join(cycle)))
    for name in cyclic_groups(classifiers, uncached_callees).keys() - cyclic_groups(classifiers, components):
        if isinstance(classifiers[name].definition, Learned):
            report(Problem.UNCACHED_RECURSION.at(classifiers[name].span, name=name))
