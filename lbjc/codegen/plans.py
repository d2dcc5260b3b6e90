"""The description of a feature expression that the runtime compiles: one with `at`, a part, or any of `lbj.text`."""

import ast

from lbjc.analysis.graphs import Gathered
from lbjc.analysis.program import (
    AllOf,
    Applied,
    Classifier,
    Features,
    Pairings,
    Program,
    Shifted,
    Text,
    Use,
    Vector,
    walk,
)
from lbjc.codegen.bodies import BodyWriter
from lbjc.codegen.layout import call, group, wrappable
from lbjc.codegen.names import Names
from lbjc.codegen.text import expression, literal, origin
from lbjc.syntax.python import Code

_Place = tuple[Program, str]


class PlanWriter:
    def __init__(self, program: Program, names: Names, bodies: BodyWriter) -> None:
        self._program, self._names, self._bodies = program, names, bodies
        self._compiled = Gathered(_composites_in, _compiled_forms, most=1)

    def is_needed(self, classifier: Classifier) -> bool:
        return bool(self._compiled((self._program, classifier.name)))

    def write(self, features: Features, parameter: str, object_type: str | None = None) -> str:
        """`object_type` is the parameter's type, if that may be a span or a pair, or "..." if it is unknown."""
        if isinstance(features, AllOf | Pairings):
            parts = group("[", [self.write(part, parameter, object_type) for part in features.parts], "]")
            return f"{self._names.runtime}.{type(features).__name__}({parts})"
        if isinstance(features, Shifted):
            operand, offsets = self.write(features.operand, parameter, object_type), expression(features.offsets)
            return self._call("At", operand, offsets, *([f"of={object_type}"] if object_type else []))
        if isinstance(features, Text):
            writers = {"Embedding": self._embedding, "Similarity": self._similarity}
            return writers.get(features.name, self._text)(features, parameter)
        use = features if isinstance(features, Use) else features.use
        program, name = use.origin or (self._program, use.name)
        arguments = [origin(use.span) + literal(name), self._bodies.sense_function(use)]
        if isinstance(features, Applied):
            arguments += [self._part(features.part, parameter), *["cached=True"] * program.classifiers[name].cached]
        return self._call("Applied", *arguments)

    def _embedding(self, text: Text, parameter: str) -> str:
        spelled, given = ", ".join(map(text_of, text.arguments)), [*map(expression, text.arguments)]
        if len(given) == 1:
            sense = self._call("embedding", self._names.package, literal(spelled), *given)
        else:
            sense = self._call(
                "exported_embedding", self._names.package, literal(spelled), f"lambda: {call('', *given)}"
            )
        name = origin(text.span) + literal(f"Embedding[{spelled}]")
        return self._call("Applied", name, sense, *([self._part(text.part, parameter)] if text.part else []))

    def _similarity(self, text: Text, parameter: str) -> str:
        """Call `Similarity` by the spec's name for it, so that a wheel keeps that import and its requirements."""
        (field,), name = text.arguments, literal(f"Similarity[{text_of(text.arguments[0])}]")
        pair, sink, kept = map(self._names.private, ("pair", "sink", "field"))
        sensing = call(f"{sink}.all_real", name, call(text.spelled, pair, kept))
        sense = f"lambda {pair}, {sink}, {kept}=({expression(field)}): {origin(text.span)}{sensing}"
        part = [self._part(text.part, parameter)] if text.part else []
        return self._call("Applied", origin(text.span) + name, sense, *part)

    def _text(self, text: Text, parameter: str) -> str:
        arguments = [origin(text.span) + literal(text.name), *([self._part(text.part, parameter)] if text.part else [])]
        if text.arguments:
            arguments.append(group("arguments=[", map(expression, text.arguments), "]"))
        if len(text.arguments) == 1:
            # Two mappings or lists give different features for one part.
            label = f"{text_of(text.part) if text.part else parameter}, {text_of(text.arguments[0])}"
            arguments.append(f"label={literal(label)}")
        return self._call("Text", *arguments)

    def _part(self, code: Code, parameter: str) -> str:
        arguments = [literal(text_of(code)), f"lambda {parameter}: {wrappable(expression(code))}"]
        match code.expression:
            case ast.Attribute() as node if path := _attributes_from(parameter, node):
                arguments.append(f"attribute={literal('.'.join(path))}")
            case ast.Subscript(ast.Name(name), ast.Constant(key)) if name == parameter and type(key) in (str, int):
                arguments.append(f"key={literal(key)}")
        return self._call("Part", *arguments)

    def _call(self, kind: str, *arguments: str) -> str:
        return call(f"{self._names.runtime}.{kind}", *arguments)


def _attributes_from(parameter: str, node: ast.expr) -> list[str]:
    """`p.first.form` reads "first" and then "form". The list is empty for any other kind of expression."""
    path: list[str] = []
    while isinstance(node, ast.Attribute):
        path, node = [node.attr, *path], node.value
    return path if isinstance(node, ast.Name) and node.id == parameter else []


def text_of(code: Code) -> str:
    """The same however it is laid out, since models store it."""
    assert code.expression is not None
    return ast.unparse(code.expression)


def _composites_in(place: _Place) -> list[_Place]:
    program, name = place
    features = program.classifiers[name].features
    uses = (each for each in (walk(features) if features else ()) if isinstance(each, Use))
    places = (use.origin or (program, use.name) for use in uses)
    return [(owner, own) for owner, own in places if isinstance(owner.classifiers[own].definition, Features | Vector)]


def _compiled_forms(place: _Place) -> list[str]:
    if isinstance(place[0].classifiers[place[1]].definition, Vector):
        # Only a plan computes vectors in batches.
        return [place[1]]
    features = place[0].classifiers[place[1]].features
    is_compiled = features and any(isinstance(each, Applied | Shifted | Text) for each in walk(features))
    return [place[1]] if is_compiled else []
