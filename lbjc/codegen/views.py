"""What the templates are told about each unit of a program. Every string here is Python."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from lbjc.analysis.program import (
    Classifier,
    Constrained,
    Features,
    Learned,
    Program,
    Rules,
    Scores,
    Unit,
    Use,
    Written,
    uses_in,
)
from lbjc.codegen.bodies import BodyWriter
from lbjc.codegen.extraction import ExtractionWriter, senses_its_parts
from lbjc.codegen.learning import ClauseWriter
from lbjc.codegen.names import Names
from lbjc.codegen.pieces import Function, View, annotation, expression, thunks
from lbjc.codegen.rules import RulesWriter
from lbjc.codegen.text import literal, origin, user_code
from lbjc.syntax import nodes
from lbjc.syntax.nodes import Kind, Shape

_CLASSES: dict[type, str] = {Learned: "Learned", Scores: "Scored", Constrained: "Constrained"}


@dataclass(frozen=True)
class Bindings:
    """What a build adds to a program. Paths are relative to the package, or absolute."""

    spec_folder: str = ".."
    # For each param that -D sets: its text, and optionally what that means as a path.
    overrides: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    resources: Mapping[str, str] = field(default_factory=dict)
    models: Mapping[str, str] = field(default_factory=dict)
    # The labels that training met, which give their classifiers' types.
    labels: Mapping[str, Sequence[nodes.Value]] = field(default_factory=dict)
    # A digest of each name's definition; and for each model, those of the other packages' names that it relies on.
    versions: Mapping[str, str] = field(default_factory=dict)
    borrowed: Mapping[str, Mapping[str, str]] = field(default_factory=dict)


class ViewWriter:
    def __init__(self, program: Program, names: Names, bindings: Bindings) -> None:
        self._program, self._names, self._bindings = program, names, bindings
        self._bodies = BodyWriter(program, names)
        self._any = f"{names.runtime}.Any"

    def view(self, unit: Unit) -> View:
        if isinstance(unit, nodes.PythonBlock):
            return View("python", code=user_code(unit.code))
        if isinstance(unit, Classifier):
            return self._classifier(unit)
        if isinstance(unit, Rules):
            return RulesWriter(self._program, self._names, unit).view()
        name = unit.name.text
        if isinstance(unit, nodes.Table):
            given = (self._names.package, literal(name), f"lambda: {expression(unit.code)}")
            return View(
                "constant", origin(unit.name.span), name, "", f"{self._names.runtime}.Table", given, doc=unit.doc
            )
        if isinstance(unit, nodes.Param):
            overrides = map(literal, self._bindings.overrides.get(name, ()))
            constructor, arguments = "param", (literal(name), expression(unit.code), *overrides)
        else:
            constructor, arguments = "resource", (literal(self._bindings.resources.get(name, unit.path)),)
        constructor = f"{self._names.package}.{constructor}"
        return View("constant", origin(unit.name.span), name, "", constructor, arguments, doc=unit.doc)

    def _classifier(self, classifier: Classifier) -> View:
        names, returns, definition = self._names, classifier.returns, classifier.definition
        functions = self._functions(classifier)
        arguments = {"returns": literal(str(returns))} | {role: function.name for role, function in functions.items()}
        declared = ""
        if returns.values is not None:
            arguments["values"] = names.private(classifier.name, "values")
            listed = ", ".join(map(literal, (classifier.name, *returns.values)))
            declared = f"{arguments['values']} = {names.runtime}.Values({listed})"
        if classifier.labeler is not None:
            arguments["labeler"] = f"lambda: {names.classifier(classifier.labeler.name)}"
        arguments |= self._clauses(classifier, classifier.clauses)
        if isinstance(definition, Scores):
            arguments |= thunks(batch_size=definition.batch_size)
        elif isinstance(definition, Constrained):
            arguments |= {
                "inference": f"lambda: {definition.inference}",
                "classifier": f"lambda: {definition.classifier.name}",
            }
            arguments |= {"finder": literal(definition.finder)} if definition.finder else {}
        options = {"cached": classifier.cached, "field": classifier.cache_field, "doc": classifier.doc}
        arguments |= {option: literal(value) for option, value in options.items() if value}

        kind = _CLASSES.get(type(definition), "Valued")
        types = f"{self._item_type(classifier.parameter)}, {self._result_type(classifier)}"
        if kind == "Valued" and returns.shape is Shape.NAMED:
            kind, types = "Generator", self._item_type(classifier.parameter)
        return View(
            template="declaration",
            origin=origin(classifier.span),
            variable=names.classifier(classifier.name),
            annotation=f"{names.runtime}.{kind}[{types}]",
            constructor=f"{names.runtime}.{kind}",
            arguments=(
                names.package,
                literal(classifier.name),
                *(f"{key}={value}" for key, value in arguments.items()),
            ),
            functions=tuple(functions.values()),
            code=declared,
            doc=classifier.doc,
        )

    def _functions(self, classifier: Classifier) -> dict[str, Function]:
        """The classifier's functions, by the constructor's argument that takes each."""
        definition, shape = classifier.definition, classifier.returns.shape
        if isinstance(definition, Written):
            return {"sense" if shape is Shape.NAMED else "compute": self._written(classifier, definition)}
        if isinstance(definition, Scores):
            item = self._item_type(classifier.parameter)
            parameter = f"{classifier.parameter.name.text}: {f'list[{item}]' if definition.batch_size else item}"
            return {
                "score": Function(
                    self._names.private(classifier.name, "scores"),
                    parameter,
                    self._any,
                    user_code(definition.body.code),
                )
            }
        if isinstance(definition, Constrained):
            return {}
        functions = {}
        if not isinstance(definition, Learned) and shape is not Shape.NAMED:
            functions["compute"] = self._composed_value(classifier, definition)
        if isinstance(definition, Learned) or senses_its_parts(classifier):
            extraction = ExtractionWriter(self._program, self._names, self._bodies, classifier).write()
            role = "extract" if isinstance(definition, Learned) else "sense"
            functions[role] = self._sensing(classifier, extraction.parameter, extraction.body)
        return functions

    def _written(self, classifier: Classifier, written: Written) -> Function:
        code, parameter = written.body.code, classifier.parameter.name.text
        if classifier.returns.shape is Shape.NAMED:
            return self._sensing(
                classifier,
                parameter,
                user_code(code, [*self._bodies.senses(classifier, written), *self._bodies.absent_returns(written)]),
            )
        if classifier.returns.shape is Shape.ONE:
            return self._valued(
                classifier, parameter, user_code(code, self._bodies.checked_returns(classifier, written))
            )
        values = self._names.private("values")
        body = user_code(code, self._bodies.array_senses(classifier, written))
        return self._valued(classifier, parameter, f"{values}: {self._any} = []\n{body}\nreturn {values}")

    def _composed_value(self, classifier: Classifier, features: Features) -> Function:
        item = self._names.private("item")
        calls = ", ".join(f"{self._names.classifier(use.name)}({item})" for use in uses_in(features))
        if not isinstance(features, Use):
            calls = f"{self._names.runtime}.conjunction_value({literal(classifier.name)}, {calls})"
        if classifier.returns.values is not None:
            check = "each" if classifier.returns.shape is Shape.ARRAY else "one"
            calls = f"{self._names.private(classifier.name, 'values')}.{check}({calls})"
        return self._valued(classifier, item, f"{origin(classifier.span)}return {calls}")

    def _sensing(self, classifier: Classifier, parameter: str, body: str) -> Function:
        names = self._names
        parameters = f"{parameter}: {self._item_type(classifier.parameter)}, {names.out}: {names.runtime}.Sink"
        return Function(names.private(classifier.name, "features"), parameters, "None", body or "pass")

    def _valued(self, classifier: Classifier, parameter: str, body: str) -> Function:
        parameters = f"{parameter}: {self._item_type(classifier.parameter)}"
        return Function(self._names.private(classifier.name, "value"), parameters, self._any, body)

    def _clauses(self, classifier: Classifier, clauses: nodes.Clauses) -> dict[str, str]:
        arguments = ClauseWriter(self._names).arguments(clauses)
        if any(code.sets for code in clauses.codes):
            arguments["is_tuned"] = "True"
        if clauses.allowed is not None:
            arguments["allowed"] = f"lambda {classifier.parameter.name.text}: {expression(clauses.allowed)}"
        return arguments

    def _item_type(self, parameter: nodes.Parameter) -> str:
        return annotation(self._program, self._names, parameter)

    def _result_type(self, classifier: Classifier) -> str:
        returns = classifier.returns
        source = classifier.definition.classifier if isinstance(classifier.definition, Constrained) else classifier
        values = returns.values or source.returns.values or self._bindings.labels.get(source.name, ())
        kinds = sorted({type(value).__name__ for value in values})
        is_scored = type(classifier.definition) in _CLASSES
        one = "float" if returns.kind is Kind.REAL else " | ".join(kinds) or self._any
        if returns.shape is Shape.ONE:
            return one
        return f"frozenset[{one}]" if is_scored else f"list[{one}]"
