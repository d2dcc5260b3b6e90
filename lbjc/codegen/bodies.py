"""The edits that turn a body's `sense` and `return` statements into plain Python."""

from __future__ import annotations

import ast
from collections import Counter
from collections.abc import Iterator

from lbjc.analysis.graphs import Gathered
from lbjc.analysis.program import Classifier, Program, Use, Written
from lbjc.codegen.names import Names
from lbjc.codegen.text import literal
from lbjc.syntax.nodes import Kind
from lbjc.syntax.python import Code, Edit
from lbjc.syntax.senses import Sense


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
        return f"{self._names.runtime}.in_context({literal(program.package)}, {literal(name)}, {function})"

    def checker(self, classifier: Classifier) -> str:
        """The start of a call that checks one of the classifier's values."""
        if classifier.returns.values is not None:
            return f"{self._names.private(classifier.name, 'values')}.one("
        return f"{self._names.runtime}.as_{classifier.returns.kind}({literal(classifier.name)}, "

    def checked_returns(self, classifier: Classifier, written: Written) -> Iterator[Edit]:
        if classifier.returns.kind is not Kind.MIXED:
            for node in written.body.returns:
                if node.value is not None:
                    yield from _around(written.body.code, node, node.value, f"return {self.checker(classifier)}", ")")

    def sensed_returns(self, classifier: Classifier, written: Written) -> Iterator[Edit]:
        """For a body whose every `return` is the last thing that it does."""
        code = written.body.code
        before, after = f"{self._names.out}.{classifier.returns.kind}({literal(classifier.name)}, ", ")"
        if classifier.returns.values is not None:
            before, after = before + self.checker(classifier), "))"
        for node in written.body.returns:
            if node.value is None or (isinstance(node.value, ast.Constant) and node.value.value is None):
                yield Edit(code.span_of(node).start, code.span_of(node).end, "pass")
            else:
                yield from _around(code, node, node.value, before, after)

    def array_senses(self, classifier: Classifier, written: Written) -> Iterator[Edit]:
        values, code = self._names.private("values"), written.body.code
        for sense in written.body.senses:
            before, after = f"{values}.append({self.checker(classifier)}", "))"
            if sense.is_all:
                item = self._names.private("item")
                items = f"{self._names.runtime}.array_items({literal(classifier.name)}, "
                before = f"{values}.extend({self.checker(classifier)}{item}) for {item} in {items}"
            yield Edit(sense.keyword.start, sense.keyword.end, before)
            yield Edit(sense.span.end, sense.span.end, after)
        for node in written.body.returns:
            yield Edit(code.span_of(node).start, code.span_of(node).end, f"return {values}")

    def senses(self, classifier: Classifier, written: Written) -> Iterator[Edit]:
        for sense in written.body.senses:
            if sense in written.sensed:
                yield from self._sense_classifier(classifier, written.body.code, sense, written.sensed[sense])
            else:
                yield from self._sense_value(classifier, sense)

    def absent_returns(self, written: Written) -> Iterator[Edit]:
        """`return None` is how a labeler of sets says that an object is unlabelled."""
        for node in written.body.returns:
            if node.value is not None:
                span = written.body.code.span_of(node)
                yield Edit(span.start, span.end, f"return {self._names.out}.absent()")

    def _sense_value(self, classifier: Classifier, sense: Sense) -> Iterator[Edit]:
        kind, check, after = classifier.returns.kind, "", ")"
        if classifier.returns.values is not None:
            values = self._names.private(classifier.name, "values")
            check, after = f"{values}.{'each' if sense.is_all else 'one'}(", "))"
        method = f"all_{kind}" if sense.is_all else f"named_{kind}" if sense.colon else "flag"
        call = f"{self._names.out}.{method}({literal(classifier.name)}, "
        yield Edit(sense.keyword.start, sense.keyword.end, call if sense.colon else call + check)
        if sense.colon:
            yield Edit(sense.colon.start, sense.colon.end, f", {check}")
        yield Edit(sense.span.end, sense.span.end, after)

    def _sense_classifier(self, classifier: Classifier, code: Code, sense: Sense, use: Use) -> Iterator[Edit]:
        assert isinstance(sense.value, ast.Call)
        argument, out, function = code.span_of(sense.value.args[0]), self._names.out, self.sense_function(use)
        if sense.colon:
            yield Edit(sense.keyword.start, sense.keyword.end, f"{out}.refer({literal(classifier.name)}, ")
            yield Edit(sense.colon.start, argument.start, f", {function}, ")
        else:
            yield Edit(sense.keyword.start, argument.start, f"{out}.each({function}, ")
        yield Edit(argument.end, sense.span.end, ")")


def _parts(place: tuple[Program, str]) -> list[tuple[Program, str]]:
    program, name = place
    return [use.origin or (program, use.name) for use in program.classifiers[name].parts]


def _around(code: Code, statement: ast.stmt, value: ast.expr, before: str, after: str) -> list[Edit]:
    outer, inner = code.span_of(statement), code.span_of(value)
    return [Edit(outer.start, inner.start, before), Edit(inner.end, outer.end, after)]
