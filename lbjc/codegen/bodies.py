"""The edits that turn a body's `sense` and `return` statements into plain Python."""

import ast
from collections import Counter
from collections.abc import Iterator

from lbjc.analysis.graphs import Gathered
from lbjc.analysis.program import Classifier, Program, Use, Written
from lbjc.codegen.layout import BREAK, CLOSE, OPEN, call
from lbjc.codegen.names import Names
from lbjc.codegen.text import literal, user_code
from lbjc.diagnostics.source import Span
from lbjc.syntax.nodes import Kind, Shape
from lbjc.syntax.python import Edit
from lbjc.syntax.senses import Body


class BodyWriter:
    def __init__(self, program: Program, names: Names) -> None:
        self._program, self._names = program, names
        declared = Counter(name for each in program.with_imports() for name in each.classifiers)
        # For an imported classifier, a part whose features could be taken for those of a namesake in another spec.
        self._ambiguous = Gathered(_parts, lambda place: [place[1]] if declared[place[1]] > 1 else [], most=1)

    def sense_function(self, use: Use) -> str:
        """Python for the function that adds a classifier's features to a sink."""
        function = f"{self._names.classifier(use.name)}._sense"
        if use.origin is None or not self._ambiguous(use.origin):
            return function
        program, name = use.origin
        return call(f"{self._names.runtime}.in_context", literal(program.package), literal(name), function)

    def value(self, classifier: Classifier, written: Written) -> str:
        """The body of the function that computes one value, or an array of them."""
        body, names, name, kind = written.body, self._names, literal(classifier.name), classifier.returns.kind
        method, function = ("gold", "as_gold") if may_be_soft(self._program, classifier) else ("one", f"as_{kind}")
        check, span_of = (
            self._listed(classifier, method) or _start(f"{names.runtime}.{function}", name),
            body.code.span_of,
        )
        if classifier.returns.shape is Shape.ONE:
            checked = (node for node in body.returns if node.value and kind is not Kind.MIXED)
            pairs = (_passing(span_of(node), f"return {check}", span_of(node.value)) for node in checked)
            return user_code(body.code, [edit for pair in pairs for edit in pair])
        values, item, items = names.private("values"), names.private("item"), f"{names.runtime}.array_items"
        edits = _replacing(body, body.returns, f"return {values}")
        for sense in body.senses:
            each = f"{values}.extend({check}{item}{CLOSE}) for {item} in {_start(items, name)}"
            edits += [Edit(sense.span.start, sense.keyword.end, each if sense.is_all else f"{values}.append({check}")]
            edits += [Edit(sense.span.end, sense.span.end, f"{CLOSE}))")]
        return f"{values}: {names.any} = []\n{user_code(body.code, edits)}\nreturn {values}"

    def features(self, classifier: Classifier, written: Written) -> str:
        """`return None` is how a labeler of sets says that an object is unlabelled."""
        body, absent = written.body, f"return {self._names.out}.absent()"
        returns = _replacing(body, [node for node in body.returns if node.value], absent)
        return user_code(body.code, [*self.senses(classifier, written), *returns])

    def sensed_returns(self, classifier: Classifier, written: Written) -> Iterator[Edit]:
        """For a body whose every `return` is the last thing that it does."""
        span_of, start = written.body.code.span_of, self._sink(classifier.returns.kind, classifier)
        for node in written.body.returns:
            if node.value is None or (isinstance(node.value, ast.Constant) and node.value.value is None):
                yield from _replacing(written.body, [node], "pass")
            else:
                yield from _passing(span_of(node), start + self._listed(classifier), span_of(node.value))

    def senses(self, classifier: Classifier, written: Written) -> Iterator[Edit]:
        kind = classifier.returns.kind
        for sense in written.body.senses:
            value = sense.span.source.span((sense.colon or sense.keyword).end, sense.span.end)
            method = f"all_{kind}" if sense.is_all else f"named_{kind}" if sense.colon else "flag"
            check = "golds" if classifier.name in self._program.labelers else "each"
            start, inner = self._sink(method, classifier), self._listed(classifier, check if sense.is_all else "one")
            if use := written.sensed.get(sense):
                assert isinstance(sense.value, ast.Call)
                value, inner = written.body.code.span_of(sense.value.args[0]), f"{self.sense_function(use)},{BREAK}"
                start = self._sink("refer", classifier) if sense.colon else _start(f"{self._names.out}.each")
            elif name := written.counted.get(sense):
                inner = f"{self._names.runtime}.sense_counts({literal(name)}),{BREAK}"
                start = self._sink("refer", classifier) if sense.colon else _start(f"{self._names.out}.each")
            if sense.colon:
                yield Edit(sense.span.start, sense.keyword.end, start)
                yield from _passing(value.source.span(sense.colon.start, sense.span.end), f",{BREAK}{inner}", value, 1)
            else:
                yield from _passing(sense.span, start + inner, value)

    def _sink(self, method: str, classifier: Classifier) -> str:
        return _start(f"{self._names.out}.{method}", literal(classifier.name))

    def _listed(self, classifier: Classifier, method: str = "one") -> str:
        """The start of a call that checks against the classifier's declared values, if it has any."""
        is_free = not classifier.returns.has_values
        return "" if is_free else _start(f"{self._names.private(classifier.name, 'values')}.{method}")


def may_be_soft(program: Program, classifier: Classifier) -> bool:
    """Whether it is a labeler whose body may return each label's probability."""
    is_written = isinstance(classifier.definition, Written) and str(classifier.returns) == "discrete"
    return is_written and classifier.name in program.labelers


def _start(function: str, *arguments: str) -> str:
    """A call, up to its last argument, which is the user's text."""
    return f"{function}({OPEN}" + "".join(f"{argument},{BREAK}" for argument in arguments)


def _passing(whole: Span, start: str, value: Span, already_open: int = 0) -> list[Edit]:
    """Keeps only `value`, as the last argument of the calls that `start` opens."""
    closers = f"{CLOSE})" * (already_open + start.count(OPEN) - start.count(CLOSE))
    return [Edit(whole.start, value.start, start), Edit(value.end, whole.end, closers)]


def _replacing(body: Body, returns: list[ast.Return], text: str) -> list[Edit]:
    return [Edit(span.start, span.end, text) for span in map(body.code.span_of, returns)]


def _parts(place: tuple[Program, str]) -> list[tuple[Program, str]]:
    program, name = place
    return [use.origin or (program, use.name) for use in program.classifiers[name].parts]
