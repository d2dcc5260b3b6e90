"""`Inference(Name)`: a classifier whose answers obey an inference's rules."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from lbj._classifiers.base import ClassifierCore
from lbj._classifiers.candidates import candidates
from lbj._classifiers.marks import Chance, Marked, marked_by
from lbj._classifiers.scoring import Scorer
from lbj._classifiers.span_objects import spans_at
from lbj._classifiers.spans import whole_sentence
from lbj._classifiers.splitting import splitter_of
from lbj._classifiers.written import sense_result
from lbj._errors import LbjError
from lbj._inference.chain_answers import spans_along
from lbj._inference.extractions import EndTypes, Extraction
from lbj._inference.grouping import SENTENCE_OF, grouped_by_head, whole_sentences
from lbj._inference.heads import GroundHead
from lbj._inference.inference import InferenceCore
from lbj._inference.marginals import Marginals, chance_among
from lbj._inference.passes import Decoded
from lbj._inference.solution import Solution
from lbj._inference.tagger import Tagger, Wanted
from lbj._locks import cached_property
from lbj._metrics.chosen import is_chosen
from lbj._metrics.measures import Metric, members_of, metrics_for_labels, together
from lbj._packages import modes
from lbj._packages.caching import remembering
from lbj._packages.calls import this_call
from lbj._packages.declaration import core_of
from lbj._packages.memo import key_for
from lbj._packages.results import home_of
from lbj._storage.conventions import Conventions
from lbj.data._pairs import Pair
from lbj.data._sentences import Sentence
from lbj.data._skipped import is_pair_of_spans
from lbj.data._span import Span
from lbj.data._tokenizer import Tokenizer

if TYPE_CHECKING:
    from numpy.typing import NDArray

_LABELS, _MARGINALS, _SPANS = Wanted(), Wanted(marginals=True), Wanted(spans=True)


class ConstrainedCore(ClassifierCore):
    def __init__(
        self,
        *head: Any,
        returns: str,
        inference: Callable[[], Any],
        classifier: Callable[[], Any],
        finder: str | None = None,
        cached: bool = False,
        field: str | None = None,
        **declaration: Any,
    ) -> None:
        """`finder` names the inference's head finder. Without one, the object is the head."""
        super().__init__(*head, returns=returns, **declaration)
        self._get_inference, self._get_unconstrained, self.finder = inference, classifier, finder
        self._has_field = field is not None
        self.compute = remembering(self.instance, self.name, self._answer, cached, field)
        self.sense = sense_result(self.name, returns, self.compute)

    @cached_property
    def inference(self) -> InferenceCore:
        inference: InferenceCore = core_of(self._get_inference())
        return inference

    @cached_property
    def unconstrained(self) -> Scorer:
        scorer: Scorer = core_of(self._get_unconstrained())
        return scorer

    def labels(self) -> tuple[Any, ...]:
        owned = self.inference.objective.labels(self.unconstrained)
        return self.unconstrained.labels() if owned is None else owned.values

    def local(self, item: Any, /) -> Any:
        classifier, objective = self.unconstrained, self.inference.objective
        with modes.predicting():
            if objective.is_owned(classifier):
                return classifier.best_of(objective.row(classifier, item))
            return classifier.local(item)

    def gold(self) -> Callable[[Any], Any]:
        return self.unconstrained.gold() if self.labeler is None else super().gold()

    @cached_property
    def metric(self) -> Metric | None:
        own, shared = members_of(self.unconstrained.metric), members_of(self.inference.metric)
        with contextlib.suppress(LbjError):
            shared = metrics_for_labels(shared, self.labels(), of_spans=self.takes_spans, of_pairs=self.takes_pairs)
        return together([*shared, *own])

    def conventions(self) -> Conventions | None:
        return self.inference.objective.conventions_of(self.unconstrained)

    def tokenizer(self) -> Tokenizer | None:
        return self.inference.tokenizer()

    def head_of(self, item: Any) -> object:
        return item if self.finder is None else self.inference.finders[self.finder](item)

    def _head_for_one(self, item: Any) -> object:
        """If the head can change while the object does not, the object's result cannot be kept."""
        head = self.head_of(item)
        if head is not None and home_of(head) is not home_of(item):
            this_call().unsteady_reads += 1
        return head

    def _answer(self, item: Any) -> Any:
        if modes.current.mode.predicting is not None or modes.current.rules is not None:
            with modes.predicting():
                return self._answer_predicting(item)
        return self._answer_predicting(item)

    def _answer_predicting(self, item: Any) -> Any:
        if (head := self._head_for_one(item)) is None or self.threshold:
            return self._weighed(item, None if head is None else self.inference.kept_marginals(head))
        return self._checked(core_of(self.inference.kept_solution(head)).value(self.unconstrained, item))

    def _weighed(self, item: Any, marginals: Marginals | None) -> Any:
        """Its answer, or the label of `abstain`. An object with no head has no marginals."""
        answer = self._checked(self.local(item) if marginals is None else marginals.solution[self.public, item])
        if self.abstention and self.threshold and self._chances(item, marginals)[answer] < self.threshold:
            return self.abstention()[0]
        return answer

    @property
    def abstention(self) -> Callable[[], tuple[Any, Any]] | None:
        return self.inference.clauses.abstain

    @property
    def threshold(self) -> float:
        if self.inference.clauses.abstain is None:
            return 0.0
        return self.inference.objective.model.calibration.thresholds.get(self.unconstrained.name, 0.0)

    def probabilities(self, item: Any, /) -> dict[Any, float]:
        """One sum serves every object of a head, as one solve does."""
        with modes.predicting():
            head = self._head_for_one(item)
            return self._chances(item, None if head is None else self.inference.kept_marginals(head))

    def _chances(self, item: Any, marginals: Marginals | None) -> dict[Any, float]:
        if marginals is not None:
            return marginals[self.public, item]
        objective = self.inference.objective
        with modes.predicting():
            return self.unconstrained.by_label(objective.row(self.unconstrained, item), objective.sharpness)

    def probabilities_all(self, items: Iterable[Any], threads: int) -> NDArray[np.float64]:
        with this_call().on(threads), modes.predicting():
            listed, labels = self._listed(self.checked_objects(items, "probabilities_all")), self.labels()
            found = np.empty((len(listed), len(labels)))
            for places, result in self._results(listed, None, _MARGINALS, threads, self.inference.each_marginals):
                if isinstance(places, slice):
                    found[places] = result.marginals()
                    continue
                for place in places:
                    item, is_decoded = listed[place], isinstance(result, Decoded)
                    known = result.chances((self.unconstrained.public, item)) if is_decoded else None
                    chances = known or self._chances(item, None if is_decoded else result)
                    found[place] = [chances.get(label, 0.0) for label in labels]
        return found

    def chance_among(self, items: Sequence[Any]) -> Chance:
        return self._chance_among(items, self.inference.grounded)

    def _chance_among(self, items: Sequence[Any], grounded: Callable[[object], GroundHead]) -> Chance:
        with modes.predicting():
            heads = [*map(self.head_of, items)]
            return chance_among(grounded, self.inference.objective, self.unconstrained, items, heads)

    # Spans

    def marked_in(self, tokens: list[Any]) -> list[Marked]:
        if (head := self._head_of_all(tokens)) is None:
            return super().marked_in(tokens)
        decoded = (tagger := self._tagger(_SPANS)) and tagger.one(head, _SPANS)
        return decoded.spans() if decoded and decoded.tokens == tuple(tokens) else self._marked_in_head(head, tokens)

    def spans_of_sentences(self, sentences: Sequence[Sentence], threads: int) -> Iterable[list[Span] | None]:
        is_plain = self._heads_are_sentences and not self._has_field and not self.abstention
        if not is_plain or (tagger := self._tagger(_SPANS)) is None:
            return super().spans_of_sentences(sentences, threads)
        if len(sentences) == 1:
            batches: Iterable[Any] = [(sentences, [tagger.one(sentences[0], _SPANS)])]
        else:
            batches = tagger.batches(sentences, _SPANS, threads)
        return [
            self._spans_in_general(head) if decoded is None else decoded.span_objects(head)
            for heads, results in batches
            for head, decoded in zip(heads, results, strict=True)
        ]

    def _spans_in_general(self, sentence: Sentence | None) -> list[Span] | None:
        """The spans of a sentence that the fast pass over chains could not decode."""
        if sentence is None or whole_sentences(tokens := list(sentence.tokens)) != [sentence]:
            return None
        return spans_at(sentence, tuple(tokens), self._marked_in_head(sentence, tokens))

    def _head_of_all(self, tokens: list[Any]) -> object:
        """The one head of all these tokens, if its solution is all there is to their answers. Otherwise None."""
        if self.finder is None or self._has_field or self.abstention:
            return None
        groups = self.by_head(tokens, None)
        return groups[0][0] if len(groups) == 1 else None

    def _marked_in_head(self, head: object, tokens: list[Any]) -> list[Marked]:
        """The spans marked in a head, which is grounded once for both the tags and their confidences."""
        with modes.predicting():
            ground = self.inference.grounded(head, is_timed=True)
            solved = core_of(self.inference.answer(ground))
            tags = [self._checked(solved.value(self.unconstrained, each)) for each in tokens]
            found = spans_along(ground, self.unconstrained, tokens, solved.assignment)
        return (
            marked_by(self.name, tags, lambda: self._chance_among(tokens, lambda _: ground)) if found is None else found
        )

    # Candidate spans, and relations

    @property
    def takes_spans(self) -> bool:
        return self.finder == "Span"

    @property
    def takes_pairs(self) -> bool:
        return self.finder == "Pair"

    def spans_by_inference(self, sentence: Sentence) -> list[Span]:
        with modes.predicting():
            found = self._extraction(sentence)
            return [] if found is None else found.spans(self.unconstrained, sentence, self.threshold)

    def relations(self, given: Sentence | str) -> list[Pair]:
        if not self.takes_pairs or self.returns != "discrete":
            raise LbjError(f"{self.name} has no relations, since it does not give one label to a Pair of spans.")
        with this_call(), modes.predicting():
            sentence = whole_sentence(self, splitter_of(self).prepared([given])[0], "relations")
            found = self._extraction(sentence)
            return [] if found is None else found.relations(self.unconstrained, sentence, self.threshold)

    def _extraction(self, sentence: Sentence) -> Extraction | None:
        """The finder is asked for the head of some candidate of this sentence."""
        if not (runs := candidates(sentence, 1)):
            return None
        head = self.head_of(runs[0] if self.takes_spans else Pair(runs[0], runs[-1]))
        # Another head may change while the sentence does not.
        this_call().unsteady_reads += head is not sentence
        return None if head is None else Extraction(self.inference, head)

    def end_types(self, items: Sequence[Any], answers: Sequence[Any]) -> dict[Any, Any]:
        answered = zip(items, answers, strict=True)
        chosen = [each for each, label in answered if is_chosen(label) and is_pair_of_spans(each)]
        found: dict[Any, Any] = {}
        with modes.entered(modes.Mode()), modes.predicting():
            for head, places in self.by_head(chosen, None):
                if head is not None:
                    solved = core_of(self.inference.kept_solution(head))
                    found |= dict(EndTypes(solved.tables, solved.assignment).as_annotated(chosen[at] for at in places))
        return found

    # Batches

    def _tagger(self, wanted: Wanted) -> Tagger | None:
        tagger = self.inference.tagger(wanted)
        if tagger is None or tagger.tags.scorer is not self.unconstrained:
            return None
        return (
            tagger
            if self.declared is None or tagger.tags.labels.by_text.keys() <= self.declared.by_text.keys()
            else None
        )

    @cached_property
    def _heads_are_sentences(self) -> bool:
        return self.finder is not None and self.inference.finders[self.finder] is SENTENCE_OF

    def _listed(self, items: Iterable[Any]) -> list[Any]:
        return items if type(items) is list else list(self.gathered(items))

    def _results(
        self,
        items: list[Any],
        positions: Callable[[int], int] | None,
        wanted: Wanted,
        threads: int,
        general: Callable[[list[Any], list[int] | None], Iterator[Any]],
    ) -> Iterator[tuple[Iterable[int] | slice, Any]]:
        """Some objects' places, with what the compiled way or the general way gives for their head, if they have one.

        The places are a slice if the result is a pass's, and the objects are just its tokens.
        """
        tagger = self._tagger(wanted) if items else None
        if tagger is not None and self._heads_are_sentences and (sentences := whole_sentences(items)):
            this_call().unsteady_reads += 1
            stop = 0
            for heads, results in tagger.batches(sentences, wanted, threads, general):
                for head, result in zip(heads, results, strict=True):
                    start, stop = stop, stop + len(head.tokens)
                    yield slice(start, stop) if type(result) is Decoded else range(start, stop), result
            return
        groups = self.by_head(items, positions)
        heads = [head for head, _ in groups if head is not None]
        batches = [(heads, general(heads, None))] if tagger is None else tagger.batches(heads, wanted, threads, general)
        found = itertools.chain.from_iterable(each for _, each in batches)
        yield from ((places, None if head is None else next(found)) for head, places in groups)

    def _checked(self, answer: Any) -> Any:
        if self.declared is not None:
            for label in answer if isinstance(answer, frozenset) else [answer]:
                self.declared.index(self.name, label)
        return answer

    def batch(self, items: Iterable[Any], positions: Callable[[int], int] | None, threads: int = 1) -> list[Any]:
        """Each head is solved once, and nothing is kept."""
        if self._has_field:
            return super().batch(items, positions)
        listed = self._listed(items)
        if not self.threshold:
            return self.all_chosen(listed, positions, threads)
        answers: list[Any] = [None] * len(listed)
        with modes.predicting():
            for head, places in self.by_head(listed, positions):
                marginals = None if head is None else self.inference.marginals(head)
                for place in places:
                    answers[place] = self._weighed(listed[place], marginals)
        return answers

    def all_chosen(
        self, items: Sequence[Any], positions: Callable[[int], int] | None = None, threads: int = 1
    ) -> list[Any]:
        answers: list[Any] = [None] * len(items)
        with modes.predicting():
            for places, result in self._results(
                self._listed(items), positions, _LABELS, threads, self.inference.each_solution
            ):
                if isinstance(places, slice):
                    answers[places] = result.labels()
                    continue
                for place in places:
                    answers[place] = self._chosen(result, items[place])
        return answers if self.declared is None else [*map(self._checked, answers)]

    def _chosen(self, result: Decoded | Solution | None, item: Any) -> Any:
        classifier = self.unconstrained
        if not isinstance(result, Decoded):
            return self.local(item) if result is None else core_of(result).value(classifier, item)
        label = result.label_of(classifier, item)
        return classifier.best_of(self.inference.objective.row(classifier, item)) if label is None else label

    def without_own_rules(self, items: Sequence[Any]) -> list[Any]:
        """The answers that its inference's rules are to be compared with."""
        answers, grounding = [*map(self.local, items)], replace(self.inference.grounding, is_test=True)
        with modes.predicting():
            groups = [each for each in self.by_head(items, None) if each[0] is not None]
            for (_, places), ground in zip(
                groups, GroundHead.each(grounding, [each[0] for each in groups]), strict=True
            ):
                values = ground.without_own_rules(self.inference.built_in_solver)
                for place in places:
                    if variable := ground.grounder.tables.get(self.unconstrained, {}).get(key_for(items[place])):
                        answers[place] = variable.value_in(values)
        return answers

    def by_head(self, items: Sequence[Any], positions: Callable[[int], int] | None) -> list[tuple[object, list[int]]]:
        """Each head, or None, with the places of its objects."""
        # The heads that a finder gives may be any objects, so whoever asked for these answers cannot keep its own.
        this_call().unsteady_reads += 1
        finder = None if self.finder is None else self.inference.finders[self.finder]
        return grouped_by_head(self.name, finder, items, positions)
