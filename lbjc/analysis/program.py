"""What analysis hands to code generation and to the builder.

In a program, an inline body is a hidden classifier of its own. So a feature expression holds only
uses of classifiers, and a labeler is always one classifier.
"""

from __future__ import annotations

import ast
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TypeAlias

from lbj._tools import entity, record
from lbjc.analysis.graphs import components
from lbjc.diagnostics.source import Source, Span
from lbjc.syntax import nodes
from lbjc.syntax.formulas import Using
from lbjc.syntax.python import Code
from lbjc.syntax.senses import Body, Sense


@record
class Use:
    """A classifier, as this spec spells it."""

    name: str
    returns: nodes.ReturnType
    span: Span
    # Where an imported one is declared: the program, and its name there.
    origin: tuple[Program, str] | None = field(default=None, repr=False)
    # Whether it has scores for labels, so that its calls in a formula are variables.
    is_variable: bool = False


@record
class AllOf:
    parts: tuple[Features, ...]


@record
class Pairings:
    parts: tuple[Features, ...]
    span: Span


@record
class Applied:
    """A classifier, given a part of the object."""

    use: Use
    part: Code


@record
class Text:
    """One of `lbj.text`, by its name there and as this spec spells it. Without a part, it is given the object."""

    name: str
    spelled: str
    returns: nodes.ReturnType
    part: Code | None
    arguments: tuple[Code, ...]
    span: Span


@record
class Shifted:
    operand: Features
    offsets: Code


Features: TypeAlias = Use | AllOf | Pairings | Applied | Text | Shifted


@record
class Written:
    body: Body
    # The statements that sense another classifier's features.
    sensed: Mapping[Sense, Use]
    # The same for those of `lbj.text` that give several features.
    counted: Mapping[Sense, str] = field(default_factory=dict)


@record
class Learned:
    features: Features


@record
class Scores:
    body: Body
    batch_size: Code | None


@record
class Vector:
    body: Body
    batch_size: Code | None
    is_stored: bool


@record
class Constrained:
    inference: str
    classifier: Use
    finder: str | None  # the type whose head finder serves, unless the object is the head


@dataclass(frozen=True, eq=False)
class Classifier:
    name: str  # for a hidden one, such as `Context#2`, not an identifier
    span: Span
    returns: nodes.ReturnType
    parameter: nodes.Parameter
    definition: Written | Learned | Scores | Vector | Constrained | Features
    labeler: Use | None = None
    doc: str | None = None
    cached: bool = False
    cache_field: str | None = None
    # Those of its `learn`. Other classifiers may have only a `testFrom`.
    clauses: nodes.LearnClauses = field(default_factory=nodes.LearnClauses)
    voters: tuple[Use, ...] = ()

    @property
    def test_on(self) -> Code | None:
        return self.clauses.test_on

    @property
    def is_cached(self) -> bool:
        return self.cached or self.cache_field is not None

    @property
    def is_variable(self) -> bool:
        return isinstance(self.definition, Learned | Scores) and self.returns.kind is nodes.Kind.DISCRETE

    @property
    def codes(self) -> list[Code]:
        match self.definition:
            case Written(body):
                return [body.code]
            case Scores(body, size) | Vector(body, size):
                own = [size, self.clauses.calibrate_on, self.clauses.defer_to, self.clauses.within]
                return [body.code, *filter(None, own), *self.clauses.abstain]
            case Learned(features):
                return [*self.clauses.codes, *codes_in(features)]
            case Constrained():
                return []
        return list(codes_in(self.definition))

    @property
    def features(self) -> Features | None:
        """The expression that it is made of, or that it learns from."""
        if isinstance(self.definition, Learned):
            return self.definition.features
        return self.definition if isinstance(self.definition, Features) else None

    @property
    def parts(self) -> list[Use]:
        """The classifiers whose features become its own, or its model's input."""
        match self.definition:
            case Written(_, sensed):
                return list(sensed.values())
            case Learned(features):
                return list(uses_in(features))
            case Scores() | Vector() | Constrained():
                return []
        return list(uses_in(self.definition))


@record
class LabelUse:
    """A literal label that a formula compares a classifier with."""

    classifier: str
    label: nodes.Value
    span: Span


@record
class Shaped:
    """The part of a body that can be grounded once for each length of head."""

    # By their places at the top of the body: its statements, and those that must still run for each head.
    statements: tuple[int, ...]
    rest: tuple[int, ...]
    comes_first: bool
    # The module-level names that it reads.
    reads: tuple[str, ...]
    # The rules treat alike all tokens that are farther than this from the ends. None if there is no such distance.
    reach: int | None


@entity
class Rules:
    """A constraint, a factor or an inference, with what was found out about its body."""

    declaration: nodes.Invocable
    # Operands that are certainly variables, and those that are if their callee turns out to have scores.
    variables: frozenset[Code]
    maybe_variables: frozenset[Code]
    # Operands that index a mapping by such a call, each with that call.
    lookups: Mapping[Code, ast.Call]
    # What it invokes by name, and the classifiers with variables that it names.
    invoked: tuple[str, ...]
    # Those of `lbj.text` that it invokes: each name as it is spelled here, and as it is there.
    library: Mapping[str, str]
    classifiers: tuple[str, ...]
    labels: tuple[LabelUse, ...]
    # The same by the callee's spelling, for specs that pass it a classifier.
    parameter_labels: tuple[tuple[str, nodes.Value], ...]
    # Calls that build a variable's object: the callee, and the call.
    constructors: tuple[tuple[str, Span], ...]
    # A factor's `using`.
    inputs: Use | None = None
    # The same for each `penalty learn using`.
    usings: Mapping[Using, Use] = field(default_factory=dict)
    shaped: Shaped | None = None
    # The classifier and the mapping of each `@Patterns` whose mapping does not depend on the head, as Python.
    patterns: tuple[str, ...] = ()

    @property
    def features(self) -> list[Use]:
        """The hidden classifiers whose features it has weights for."""
        return [self.inputs] if self.inputs else list(self.usings.values())

    @property
    def name(self) -> str:
        return self.declaration.name.text

    @property
    def span(self) -> Span:
        return self.declaration.name.span

    @property
    def clauses(self) -> nodes.LearnClauses:
        return self.declaration.learning if isinstance(self.declaration, nodes.Inference) else nodes.LearnClauses()

    @property
    def test_on(self) -> Code | None:
        return self.declaration.test_on if isinstance(self.declaration, nodes.Inference) else None

    @property
    def codes(self) -> list[Code]:
        declaration = self.declaration
        if not isinstance(declaration, nodes.Inference):
            return declaration.body.codes
        return [*declaration.body.codes, *declaration.clause_codes, *declaration.learning.codes]


Unit: TypeAlias = nodes.Param | nodes.Table | nodes.Resource | nodes.PythonBlock | Classifier | Rules


@entity
class Program:
    source: Source
    folder: Path  # the spec's, absolute
    package: str
    imports: tuple[Code, ...]
    imported_specs: tuple[Program, ...]
    # Names that are in scope without an import, and are used.
    implicit_names: tuple[str, ...]
    # In an order in which Python can define them.
    units: tuple[Unit, ...]
    classifiers: Mapping[str, Classifier]
    rules: Mapping[str, Rules]
    # Every module-level name; where the imported declarations come from; and the types that are not defined.
    names: frozenset[str]
    imported: Mapping[str, tuple[Program, str]]
    undefined_types: frozenset[Code]
    # The names of `lbj.text`, by their spellings here.
    library: Mapping[str, str]
    library_rules: Mapping[str, str]
    # For each module-level name and hidden classifier, those that its definition mentions.
    mentions: Mapping[str, frozenset[str]]

    @property
    def params(self) -> list[nodes.Param]:
        return [unit for unit in self.units if isinstance(unit, nodes.Param)]

    @cached_property
    def declarations(self) -> dict[str, Classifier | Rules]:
        return {**self.classifiers, **self.rules}

    @cached_property
    def labelers(self) -> set[str]:
        """The names of the classifiers that give gold values, and so may give probabilities."""
        return {each.labeler.name for each in self.classifiers.values() if each.labeler}

    @cached_property
    def candidate_types(self) -> set[str]:
        """`Span` and `Pair`, and the names that it imports them as."""
        blocks = [*self.imports, *(unit.code for unit in self.units if isinstance(unit, nodes.PythonBlock))]
        aliases = (node for code in blocks for node in code.walk() if isinstance(node, ast.alias))
        return {"Span", "Pair"} | {each.asname or each.name for each in aliases if each.name in ("Span", "Pair")}

    @cached_property
    def learner_count(self) -> int:
        return sum(isinstance(each.definition, Learned) for each in self.classifiers.values())

    @cached_property
    def tables(self) -> dict[str, nodes.Table]:
        return {unit.name.text: unit for unit in self.units if isinstance(unit, nodes.Table)}

    @property
    def resources(self) -> list[nodes.Resource]:
        return [unit for unit in self.units if isinstance(unit, nodes.Resource)]

    def with_imports(self) -> list[Program]:
        """The specs that it imports, however indirectly, each after its own imports; and then itself."""
        return [each for (each,) in components([self], lambda program: program.imported_specs)]


def walk(features: Features) -> Iterator[Features]:
    """Itself and all that is in it, in order."""
    yield features
    if isinstance(features, AllOf | Pairings):
        for part in features.parts:
            yield from walk(part)
    elif isinstance(features, Applied | Shifted):
        yield from walk(features.use if isinstance(features, Applied) else features.operand)


def uses_in(features: Features) -> Iterator[Use]:
    return (each for each in walk(features) if isinstance(each, Use))


def uses_on_the_object(features: Features) -> Iterator[Use]:
    """Those that are given neither a part of it nor a neighbour."""
    if isinstance(features, Use):
        yield features
    elif isinstance(features, AllOf | Pairings):
        for part in features.parts:
            yield from uses_on_the_object(part)
    elif isinstance(features, Shifted) and 0 in (literal_numbers(features.offsets) or ()):
        yield from uses_on_the_object(features.operand)


def literal_numbers(code: Code) -> list[object] | None:
    """The items of a literal, or the literal itself. None if it must be evaluated."""
    try:
        value = ast.literal_eval(code.expression) if code.expression else None
    except (ValueError, TypeError, OverflowError):
        return None
    return None if not code.is_valid else list(value) if isinstance(value, list | tuple | set) else [value]


def codes_in(features: Features) -> Iterator[Code]:
    for each in walk(features):
        if isinstance(each, Applied | Text) and each.part is not None:
            yield each.part
        yield from each.arguments if isinstance(each, Text) else [each.offsets] if isinstance(each, Shifted) else ()
