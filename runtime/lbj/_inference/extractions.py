"""The spans and the relations that an answer chooses among its candidates."""

from __future__ import annotations

import contextlib
from array import array
from collections.abc import Hashable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple, TypeAlias

from lbj._classifiers.scoring import Scorer
from lbj._classifiers.spans import in_text_order, relabelled
from lbj._errors import LbjError, SolverError
from lbj._inference.inference import InferenceCore
from lbj._inference.marginals import Marginals
from lbj._inference.variables import Variable, values_of
from lbj._locks import cached_property
from lbj._metrics.chosen import is_chosen
from lbj._metrics.tags import meaning_of, spans_in
from lbj._packages.declaration import core_of
from lbj._packages.memo import key_for
from lbj._statements import Infeasible
from lbj.data import Pair, Span, Token
from lbj.data._skipped import is_candidate

Tables: TypeAlias = Mapping[Scorer, Mapping[Hashable, Variable]]


class _Type(NamedTuple):
    label: Any
    # None if tags gave it, or if it is the span's own.
    variable: Variable | None = None


class EndTypes:
    """The types that one answer gives to the ends of its pairs."""

    def __init__(self, tables: Tables, assignment: array[int]) -> None:
        self._assignment = assignment
        self._tables = [own for classifier, own in tables.items() if own and not classifier.is_multi]

    def of(self, span: Span) -> _Type:
        """A span's type: its variable's value, or else the type that the answer's tags mark, or else its own label."""
        variables = (own[key] for key in [key_for(span)] for own in self._tables if key in own)
        found = [_Type(each.value_in(self._assignment), each) for each in variables]
        if found:
            # A classifier that only says whether it is a span comes after one that says which kind.
            return min(found, key=lambda each: isinstance(each.label, bool))
        if span.confidence is None and self._tagged is not None:
            return _Type(self._tagged.get((span.first, span.last), "O"))
        return _Type(span.label)

    def as_annotated(self, pairs: Iterable[Any]) -> Iterator[tuple[Span, Any]]:
        """Each end with its type, for a test. A correct type gets the annotation's name, not the labeler's."""
        for end in (end for pair in pairs for end in (pair.first, pair.second)):
            label, variable = self.of(end)
            is_right = variable and variable.scorer.labeler is not None and variable.scorer.gold()(end) == label
            yield end, end.label if is_right and is_chosen(label) else label

    @cached_property
    def _tagged(self) -> dict[tuple[Any, Any], str] | None:
        """The types of the spans that the answer's tags mark, by their first and last tokens."""
        for own in self._tables:
            variables = list(own.values())
            if all(isinstance(each.item, Token) for each in variables) and all(map(meaning_of, variables[0].labels)):
                variables.sort(key=lambda each: (id(each.item.sentence), each.item.index))
                breaks = [place for place, each in enumerate(variables) if each.item.index == 0]
                marked = spans_in(values_of(variables, self._assignment), "RelationF1", breaks)
                return {(variables[first].item, variables[stop - 1].item): kind for first, stop, kind in marked}
        return None


class Extraction:
    """One head's answer, with its confidences."""

    def __init__(self, inference: InferenceCore, head: object) -> None:
        self._marginals: Marginals | None = None
        # The sum may be too hard, or the answer may have to break a rule. Any other fault arises again in solving.
        with contextlib.suppress(SolverError, Infeasible):
            self._marginals = inference.kept_marginals(head)
        solved = core_of(inference.kept_solution(head) if self._marginals is None else self._marginals.solution)
        self._tables, self._assignment = solved.tables, solved.assignment

    def spans(self, classifier: Scorer, sentence: object, least: float) -> list[Span]:
        chosen = self._chosen(classifier, sentence, least)
        return sorted((relabelled(*each) for each in chosen), key=in_text_order)

    def relations(self, classifier: Scorer, sentence: object, least: float) -> list[Pair]:
        types = EndTypes(self._tables, self._assignment)

        def typed(end: Span) -> Span:
            label, variable = types.of(end)
            return relabelled(end, label, end.confidence if variable is None else self._confidence(variable, label))

        found = [
            Pair(typed(pair.first), typed(pair.second), label=label, confidence=confidence)
            for pair, label, confidence in self._chosen(classifier, sentence, least)
        ]
        return sorted(found, key=lambda pair: (in_text_order(pair.first), in_text_order(pair.second)))

    def _chosen(self, classifier: Scorer, sentence: object, least: float) -> Iterator[tuple[Any, Any, float | None]]:
        """The chosen candidates of this sentence, except any whose confidence is below `least`."""
        variables = list(self._tables.get(classifier, {}).values())
        if variables and not is_candidate(variables[0].item):
            raise LbjError(f"The objects of {classifier.name} are not the spans of lbj.data, or pairs of those.")
        for variable, label in zip(variables, values_of(variables, self._assignment), strict=True):
            if is_chosen(label) and variable.item.sentence is sentence:
                confidence = self._confidence(variable, label)
                if confidence is None or confidence >= least:
                    yield variable.item, label, confidence

    def _confidence(self, variable: Variable, label: Any) -> float | None:
        return (
            None if self._marginals is None else min(self._marginals[variable.scorer.public, variable.item][label], 1.0)
        )
