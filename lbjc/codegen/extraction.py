"""The function that senses the features of an expression.

For a learner it is fused: the bodies of its features are pasted into one function, so an example
costs one call. A body that needs a scope of its own, or a cache, is called instead.
"""

import itertools
from collections import Counter, deque
from collections.abc import Iterator

from lbjc.analysis.program import AllOf, Classifier, Features, Learned, Pairings, Program, Use, Written, uses_in
from lbjc.codegen.bodies import BodyWriter, may_be_soft
from lbjc.codegen.inlining import bound_names, can_inline, renaming
from lbjc.codegen.layout import call
from lbjc.codegen.names import Names
from lbjc.codegen.text import literal, origin, user_code
from lbjc.syntax.nodes import Kind, Shape

# The characters that learners may paste, or a spec with many would generate code of quadratic size. The rest is called.
_ROOM_FOR_ALL = 300_000
_LEAST_ROOM = 500
_CHARACTERS_TO_A_CALL = 50
_DEEPEST_PASTED = 8

# A line, or an expression to write there with the number of conjunctions around it.
_Step = str | tuple[Features, int]


def senses_its_parts(classifier: Classifier) -> bool:
    """Whether a composed classifier's features are its parts', and not its value under its own name."""
    is_checked_or_stored = classifier.returns.has_values or classifier.cache_field is not None
    return classifier.returns.shape is Shape.NAMED or classifier.returns.kind is Kind.REAL or not is_checked_or_stored


class ExtractionWriter:
    def __init__(self, program: Program, names: Names, bodies: BodyWriter, owner: Classifier) -> None:
        self._program, self._names, self._bodies = program, names, bodies
        definition = owner.definition
        assert isinstance(definition, Learned | Features)
        self._features = definition.features if isinstance(definition, Learned) else definition
        self._pastable = self._find_pastable() if isinstance(definition, Learned) else {}
        # A local variable must not hide a name that any of the function's parts reads.
        self._taken = {name for each in self._pastable.values() for code in each.codes for name in code.reads}
        self._numbers: Counter[str] = Counter()
        self._item = self._local(owner.parameter.name.text)
        self._names_of_item = {self._item}

    def write(self) -> tuple[str, str]:
        """The function's parameter and body. Without recursion, since pasted composites may chain to any depth."""
        lines: list[str] = []
        pending: list[_Step] = [(self._features, 0)]
        while pending:
            if isinstance(step := pending.pop(), str):
                lines.append(step)
            else:
                pending += reversed(list(self._steps(*step)))
        return self._item, "\n".join(lines)

    def _find_pastable(self) -> dict[str, Classifier]:
        """The nearest first, while there is room."""
        found: dict[str, Classifier] = {}
        room = max(_ROOM_FOR_ALL // self._program.learner_count, _LEAST_ROOM)
        pending = deque([(self._features, _DEEPEST_PASTED)])
        while pending:
            features, levels = pending.popleft()
            for use in uses_in(features):
                classifier = self._program.classifiers.get(use.name)
                if classifier is None or use.name in found or not levels:
                    continue
                if (size := _size_of(classifier, room)) <= room and _may_paste(self._program, classifier):
                    found[use.name], room = classifier, room - size
                    if isinstance(classifier.definition, Features):
                        pending.append((classifier.definition, levels - 1))
        return found

    def _local(self, wanted: str) -> str:
        name = wanted
        while name in self._taken or name in self._program.names or (name != wanted and name in self._names):
            self._numbers[wanted] += 1
            name = f"{wanted}_{self._numbers[wanted] + 1}"
        self._taken.add(name)
        return name

    def _steps(self, features: Features, depth: int) -> Iterator[_Step]:
        out = self._names.out
        if isinstance(features, Use):
            yield from self._use(features, depth)
        elif isinstance(features, AllOf):
            yield from ((part, depth) for part in features.parts)
        else:
            assert isinstance(features, Pairings)
            left, right = (self._names.private(side + f"_{depth + 1}" * bool(depth)) for side in ("left", "right"))
            yield f"{left} = {out}.mark()"
            yield features.parts[0], depth + 1
            for part in features.parts[1:]:
                yield f"{right} = {out}.mark()"
                yield part, depth + 1
                yield f"{origin(features.span)}{out}.conjoin({left}, {right})"

    def _use(self, use: Use, depth: int) -> Iterator[_Step]:
        # Pasting each only once keeps the function linear in the size of the spec.
        classifier = self._pastable.pop(use.name, None)
        definition = classifier and classifier.definition
        if isinstance(definition, Features):
            yield definition, depth
        elif classifier and isinstance(definition, Written) and (body := self._pasted(classifier, definition)):
            yield from (f"# {classifier.name}", *body)
        else:
            yield f"{origin(use.span)}{self._call(use)}"

    def _call(self, use: Use) -> str:
        names, classifier = self._names, self._program.classifiers.get(use.name)
        if (
            classifier is not None
            and isinstance(classifier.definition, Written)
            and _is_plain(self._program, classifier)
        ):
            if classifier.returns.shape is Shape.NAMED:
                return call(names.private(use.name, "features"), self._item, names.out)
            if classifier.returns.shape is Shape.ONE:
                value = f"{names.private(use.name, 'value')}({self._item})"
                return call(f"{names.out}.{classifier.returns.kind}", literal(use.name), value)
        return call(self._bodies.sense_function(use), self._item, names.out)

    def _pasted(self, classifier: Classifier, written: Written) -> list[str] | None:
        code, parameter = written.body.code, classifier.parameter.name.text
        own = bound_names(code)
        needs_name = parameter in own or (parameter in code.spelled and parameter not in self._names_of_item)
        local = {name: self._local(name) for name in sorted(own | ({parameter} if needs_name else set()))}
        renames = renaming(code, {name: new for name, new in local.items() if new != name})
        if renames is None:
            return None
        lines = [f"{local[parameter]} = {self._item}"] if needs_name else []
        if needs_name and parameter not in own:
            self._names_of_item.add(local[parameter])
        edits = [*self._bodies.senses(classifier, written), *self._bodies.sensed_returns(classifier, written)]
        return [*lines, user_code(code, [*renames, *edits]) or "pass"]


def _size_of(classifier: Classifier, room: int) -> int:
    """About how many characters pasting it adds. Counting stops once they are past `room`."""
    if not isinstance(classifier.definition, Features):
        return sum(code.span.end - code.span.start for code in classifier.codes)
    calls = itertools.islice(uses_in(classifier.definition), room // _CHARACTERS_TO_A_CALL + 1)
    return _CHARACTERS_TO_A_CALL * len(list(calls))


def _is_plain(program: Program, classifier: Classifier) -> bool:
    """Whether its body's result is its own. A cache may answer instead, and probabilities become a label."""
    return not classifier.is_cached and not may_be_soft(program, classifier)


def _may_paste(program: Program, classifier: Classifier) -> bool:
    definition, is_plain = classifier.definition, _is_plain(program, classifier)
    if isinstance(definition, Written):
        return is_plain and classifier.returns.shape is not Shape.ARRAY and can_inline(definition.body)
    return is_plain and isinstance(definition, Features) and senses_its_parts(classifier)
