"""The expressions and bodies that the templates are given for each unit of a program. Every string here is Python."""

import ast
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import field
from typing import NamedTuple

from lbj._tools import record
from lbjc.analysis.program import (
    Applied,
    Classifier,
    Constrained,
    Features,
    Learned,
    Pairings,
    Program,
    Rules,
    Text,
    Use,
    Vector,
    Written,
)
from lbjc.codegen.bodies import BodyWriter, may_be_soft
from lbjc.codegen.extraction import ExtractionWriter, senses_its_parts
from lbjc.codegen.layout import call, group, wrappable
from lbjc.codegen.learning import ClauseWriter
from lbjc.codegen.names import Names
from lbjc.codegen.plans import PlanWriter
from lbjc.codegen.rules import RulesView
from lbjc.codegen.text import expression, literal, origin
from lbjc.syntax import nodes
from lbjc.syntax.nodes import Kind, Shape


@record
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
    # The name and the revision of each encoder, as the spec spells it.
    encoders: Mapping[str, tuple[str, str]] = field(default_factory=dict)
    # The same for those that the package carries: the name, the form, the version and the file.
    exports: Mapping[str, tuple[str, str, str, str]] = field(default_factory=dict)
    points: Mapping[str, Mapping[str, tuple[int, str]]] = field(default_factory=dict)
    # The parts of each model's features, by their labels.
    features: Mapping[str, Mapping[str, Sequence[str]]] = field(default_factory=dict)


class Function(NamedTuple):
    name: str
    # None for a plan, whose body is its expression.
    parameters: list[str] | None
    returns: str
    body: str


def views_of(program: Program, names: Names, bindings: Bindings) -> Iterator[tuple[str, object, object, str | None]]:
    """Each unit, after the name of its template; then its view, if it needs one, and its documentation."""
    bodies = BodyWriter(program, names)
    plans = PlanWriter(program, names, bodies)
    for unit in program.units:
        if isinstance(unit, Classifier):
            kind = Written if isinstance(unit.definition, Features) else type(unit.definition)
            yield kind.__name__.lower(), unit, ClassifierView(program, names, bindings, bodies, plans, unit), unit.doc
        elif isinstance(unit, Rules):
            yield type(unit.declaration).__name__.lower(), unit, RulesView(program, names, unit), unit.declaration.doc
        else:
            yield type(unit).__name__.removesuffix("Block").lower(), unit, None, getattr(unit, "doc", None)


class ClassifierView:
    def __init__(
        self, program: Program, names: Names, bindings: Bindings, bodies: BodyWriter, plans: PlanWriter, own: Classifier
    ) -> None:
        self._plans = plans
        self._program, self._names, self._bindings, self._bodies, self._own = program, names, bindings, bodies, own
        self.parameter, self.item_type = own.parameter.name.text, names.annotation(own.parameter)
        # The variables that are defined before it, each with its constructor and arguments.
        listed = {} if own.returns.values is None else {names.private(own.name, "values"): own.returns.values}
        self.constants = {name: (f"{names.runtime}.Values", [*map(literal, each)]) for name, each in listed.items()}
        if (code := own.returns.listing) is not None and isinstance(code.expression, ast.Set):
            lists = (each.value if isinstance(each, ast.Starred) else ast.List([each]) for each in code.expression.elts)
            parts = [origin(code.span) + ast.unparse(each) for each in lists]
            self.constants = {names.private(own.name, "values"): (f"{names.runtime}.Values.listed", parts)}

    @property
    def types(self) -> str:
        """The arguments of its generic class."""
        own, returns, is_scored = self._own, self._own.returns, not isinstance(self._own.definition, Written | Features)
        source = own.definition.classifier if isinstance(own.definition, Constrained) else own
        values = returns.values or source.returns.values or self._bindings.labels.get(source.name, ())
        kinds = ["float"] if returns.kind is Kind.REAL else sorted({type(value).__name__ for value in values})
        one = " | ".join(kinds) or self._names.any
        if isinstance(own.definition, Vector) or (returns.shape is Shape.NAMED and not is_scored):
            return f"[{self.item_type}]"
        result = one if returns.shape is Shape.ONE else f"{'frozenset' if is_scored else 'list'}[{one}]"
        return f"[{self.item_type}, {result}]"

    def value(self) -> Function | None:
        own, names, definition, parameter = self._own, self._names, self._own.definition, self.parameter
        if own.returns.shape is Shape.NAMED:
            return None
        if isinstance(definition, Written):
            body = self._bodies.value(own, definition)
        elif isinstance(definition, Features):
            parameter = parameter if own.codes else names.private("item")
            calls = [self._value_of(each, parameter) for each in _operands(definition)]
            if isinstance(definition, Pairings):
                calls = [call(f"{names.runtime}.conjunction_value", literal(own.name), *calls)]
            for values in self.constants:
                calls = [call(f"{values}.{'each' if own.returns.shape is Shape.ARRAY else 'one'}", *calls)]
            body = f"{origin(own.span)}return {calls[0]}"
        return Function(names.private(own.name, "value"), [f"{parameter}: {self.item_type}"], self._names.any, body)

    def _value_of(self, operand: Features, item: str) -> str:
        names = self._names
        if isinstance(operand, Text):
            return call(
                operand.spelled, expression(operand.part) if operand.part else item, *map(expression, operand.arguments)
            )
        if isinstance(operand, Applied):
            absent = ["[]"] if operand.use.returns.shape is Shape.ARRAY else []
            return call(f"{names.runtime}.applied_value", operand.use.name, expression(operand.part), *absent)
        assert isinstance(operand, Use)
        return f"{names.classifier(operand.name)}({item})"

    def features(self) -> Function | None:
        """The function that adds its features, or its model's input, to a sink."""
        own, names, definition = self._own, self._names, self._own.definition
        if isinstance(definition, Written) and own.returns.shape is Shape.NAMED:
            parameter, body = self.parameter, self._bodies.features(own, definition)
        elif own.features and (isinstance(definition, Learned) or senses_its_parts(own)):
            if self._plans.is_needed(own):
                return Function(
                    names.private(own.name, "features"),
                    None,
                    "",
                    self._plans.write(own.features, self.parameter, self._type_for_at()),
                )
            parameter, body = ExtractionWriter(self._program, names, self._bodies, own).write()
        else:
            return None
        parameters = [f"{parameter}: {self.item_type}", f"{names.out}: {names.runtime}.Sink"]
        return Function(names.private(own.name, "features"), parameters, "None", body)

    def _type_for_at(self) -> str | None:
        """Python for its parameter's type, if that may be a span or a pair. A penalty's object has none declared."""
        name = self._own.parameter.type_name
        return "..." if not name else self.item_type if name in self._program.candidate_types else None

    def keywords(self) -> dict[str, str]:
        own, clauses = self._own, self._own.clauses
        voters = [self._names.classifier(each.name) for each in own.voters]
        return {
            "values": next(iter(self.constants), ""),
            "labeler": f"lambda: {self._names.classifier(own.labeler.name)}" if own.labeler else "",
            "is_labeler": "True" if may_be_soft(self._program, own) else "",
            "voters": f"lambda: {group('[', voters, ']')}" if voters else "",
            "has_features": "True" if not own.labeler and self._has_features() else "",
            **ClauseWriter(self._names).arguments(clauses),
            "is_tuned": "True" if any(code.sets for code in clauses.codes) else "",
            "allowed": f"lambda {self.parameter}: {wrappable(expression(clauses.allowed))}" if clauses.allowed else "",
            "weight": f"lambda {self.parameter}: {wrappable(expression(clauses.weight))}" if clauses.weight else "",
            "cached": "True" if own.cached else "",
            "field": literal(own.cache_field) if own.cache_field else "",
        }

    def _has_features(self) -> bool:
        """Whether it is learned, from anything but `using {}`."""
        if not isinstance(self._own.definition, Learned):
            return False
        features = self._own.definition.features
        used = self._program.classifiers.get(features.name) if isinstance(features, Use) else None
        return not (used and isinstance(used.definition, Written) and not used.definition.body.code.span.text.strip())


def _operands(features: Features) -> list[Features]:
    return (
        [each for part in features.parts for each in _operands(part)] if isinstance(features, Pairings) else [features]
    )
