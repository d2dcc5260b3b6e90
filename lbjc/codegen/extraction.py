"""The function that senses the features of an expression.

For a learner it is fused: the bodies of its features are pasted into one function, so an example
costs one call. A body that needs a scope of its own, or a cache, is called instead.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from lbjc.analysis.graphs import reachable
from lbjc.analysis.program import AllOf, Classifier, Features, Learned, Program, Use, Written, uses_in
from lbjc.codegen.bodies import BodyWriter
from lbjc.codegen.inlining import bound_names, can_inline, renaming
from lbjc.codegen.names import Names, unused
from lbjc.codegen.text import literal, origin, user_code
from lbjc.syntax.nodes import Kind, Shape


@dataclass(frozen=True)
class Extraction:
    parameter: str
    body: str


def senses_its_parts(classifier: Classifier) -> bool:
    """Whether a composed classifier's features are its parts', and not its value under its own name."""
    is_checked_or_stored = classifier.returns.values is not None or classifier.cache_field is not None
    return classifier.returns.shape is Shape.NAMED or classifier.returns.kind is Kind.REAL or not is_checked_or_stored


class ExtractionWriter:
    def __init__(self, program: Program, names: Names, bodies: BodyWriter, owner: Classifier) -> None:
        self._program, self._names, self._bodies = program, names, bodies
        definition = owner.definition
        assert isinstance(definition, Learned | Features)
        self._features = definition.features if isinstance(definition, Learned) else definition
        self._pastable = self._find_pastable() if isinstance(definition, Learned) else {}
        # A local variable must not hide a name that any of the function's parts reads.
        self._taken = {name.partition(".")[0] for name in program.names}
        self._taken.update(name for each in self._pastable.values() for code in each.codes for name in code.reads)
        self._item = self._local(owner.parameter.name.text)
        self._names_of_item = {self._item}

    def write(self) -> Extraction:
        return Extraction(self._item, "\n".join(self._lines(self._features, 0)) or "pass")

    def _find_pastable(self) -> dict[str, Classifier]:
        def pastable(features: Features) -> Iterator[Classifier]:
            for use in uses_in(features):
                classifier = self._program.classifiers.get(use.name)
                if classifier is not None and _may_paste(classifier):
                    yield classifier

        def inner(classifier: Classifier) -> Iterator[Classifier]:
            definition = classifier.definition
            return pastable(definition) if isinstance(definition, Features) else iter(())

        return {classifier.name: classifier for classifier in reachable(pastable(self._features), inner)}

    def _local(self, wanted: str) -> str:
        name = wanted
        while name in self._taken or (name != wanted and name in self._names):
            self._taken.add(name)
            name = unused(wanted, self._taken)
        self._taken.add(name)
        return name

    def _lines(self, features: Features, depth: int) -> Iterator[str]:
        out = self._names.out
        if isinstance(features, Use):
            yield from self._use(features, depth)
        elif isinstance(features, AllOf):
            for part in features.parts:
                yield from self._lines(part, depth)
        else:
            suffix = [str(depth + 1)] if depth else []
            left, right = self._names.private("left", *suffix), self._names.private("right", *suffix)
            yield f"{left} = {out}.mark()"
            yield from self._lines(features.parts[0], depth + 1)
            for part in features.parts[1:]:
                yield f"{right} = {out}.mark()"
                yield from self._lines(part, depth + 1)
                yield f"{origin(features.span)}{out}.conjoin({left}, {right})"

    def _use(self, use: Use, depth: int) -> Iterator[str]:
        # Pasting each only once keeps the function linear in the size of the spec.
        classifier = self._pastable.pop(use.name, None)
        definition = classifier and classifier.definition
        if isinstance(definition, Features):
            yield from self._lines(definition, depth)
        elif classifier and isinstance(definition, Written) and (body := self._pasted(classifier, definition)):
            yield f"# {classifier.name}"
            yield from body
        else:
            yield f"{origin(use.span)}{self._call(use)}"

    def _call(self, use: Use) -> str:
        names, classifier = self._names, self._program.classifiers.get(use.name)
        if classifier is not None and isinstance(classifier.definition, Written) and not classifier.is_cached:
            if classifier.returns.shape is Shape.NAMED:
                return f"{names.private(use.name, 'features')}({self._item}, {names.out})"
            if classifier.returns.shape is Shape.ONE:
                value = f"{names.private(use.name, 'value')}({self._item})"
                return f"{names.out}.{classifier.returns.kind}({literal(use.name)}, {value})"
        return f"{self._bodies.sense_function(use)}({self._item}, {names.out})"

    def _pasted(self, classifier: Classifier, written: Written) -> list[str] | None:
        code, parameter = written.body.code, classifier.parameter.name.text
        own = bound_names(code)
        lines = []
        needs_name = parameter in own or (parameter in code.spelled and parameter not in self._names_of_item)
        local = {name: self._local(name) for name in sorted(own | ({parameter} if needs_name else set()))}
        renames = renaming(code, {name: new for name, new in local.items() if new != name})
        if renames is None:
            return None
        if needs_name:
            lines.append(f"{local[parameter]} = {self._item}")
            self._names_of_item.update([] if parameter in own else [local[parameter]])
        edits = [*self._bodies.senses(classifier, written), *self._bodies.sensed_returns(classifier, written)]
        return [*lines, user_code(code, [*renames, *edits]) or "pass"]


def _may_paste(classifier: Classifier) -> bool:
    definition = classifier.definition
    if classifier.is_cached or not isinstance(definition, Written | Features):
        return False
    if isinstance(definition, Written):
        return classifier.returns.shape is not Shape.ARRAY and can_inline(definition.body)
    return senses_its_parts(classifier)
