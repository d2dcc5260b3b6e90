"""Splitting new text as a model's training texts were split."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence
from typing import Any

from lbj._errors import LbjError, NotTrained, TrainingError, brief
from lbj._locks import cached_property
from lbj._packages.declaration import Declaration
from lbj._storage.conventions import Conventions, word_rule_numbered
from lbj._storage.migrations import UNRECORDED
from lbj.data._sentences import Sentence, Token, is_as_made, tokenizer_of
from lbj.data._survey import GIVEN, GIVEN_LIKE_OWN
from lbj.data._tokenizer import OWN, Tokenizer, mark_of
from lbj.data._word_rules import CHOSEN, LATEST

# The marks that do not say which tokenizer it was.
_UNKNOWN = frozenset({GIVEN, GIVEN_LIKE_OWN, UNRECORDED})
_ADVICE = "Name the tokenizer in the spec, as in `tokenizedby str.split`, and build again."


def check_named(name: str, tokenizer: Tokenizer | None, conventions: Conventions) -> None:
    """Refuse a `tokenizedby` that names another tokenizer than the one that split the training texts."""
    if tokenizer is not None and (met := conventions.tokenizers - _UNKNOWN) and mark_of(tokenizer) not in met:
        which = "lbjc's own tokenizer" if met == {OWN} else "another tokenizer"
        raise TrainingError(
            f"The training texts of {name} were split by {which}, and not by the one that `tokenizedby` names. "
            "Give the reader the same one, as in read_spans(path, tokenizer)."
        )


def splitter_of(core: Declaration) -> Splitter:
    splitter: Splitter | None = core.splitter
    if splitter is None or splitter.version is not core.instance.version:
        splitter = core.splitter = Splitter(core)
    return splitter


class Splitter:
    """Splits and checks the text given to one declaration, for one version of its models."""

    def __init__(self, core: Declaration) -> None:
        self.version, self._core, self._name = core.instance.version, core, core.name
        self._conventions, self._named = core.conventions(), core.tokenizer()
        # The last tokenizer that was found to be the model's.
        self._passed: object = None

    def prepared(self, items: Sequence[Any]) -> Sequence[Any]:
        """The items, with each string split into a sentence. A sentence that another tokenizer made is refused."""
        for item in items:
            if type(item) is not Sentence or tokenizer_of(item) is not self._passed:
                return [self.split(each) if isinstance(each, str) else self._checked(each) for each in items]
        return items

    def split(self, text: str) -> Sentence:
        return _sentence(text, *self._for_strings)

    @cached_property
    def _for_strings(self) -> tuple[Conventions, Tokenizer | None]:
        conventions, named = _of_package(self._core) if self._conventions is None else (self._conventions, self._named)
        met = conventions.tokenizers
        if named is None and not (met and met <= {OWN, GIVEN_LIKE_OWN}):
            raise LbjError(f"{self._name} cannot split a string, since {_reason(met)} Or give it a Sentence.")
        if named is not None and met - _UNKNOWN and mark_of(named) not in met:
            raise LbjError(
                f"{self._name} cannot split a string, since its model was trained with another tokenizer than "
                "`tokenizedby` names now. Build again."
            )
        return conventions, named

    @cached_property
    def _allowed(self) -> frozenset[str]:
        """The marks of the tokenizers whose sentences it takes. Empty if it cannot tell, and so takes any."""
        met = frozenset() if self._conventions is None else self._conventions.tokenizers
        if not met & _UNKNOWN:
            return met
        return frozenset() if self._named is None else (met - _UNKNOWN) | {mark_of(self._named)}

    def _checked(self, item: Any) -> Any:
        sentence = item[0].sentence if type(item) is list and item and isinstance(item[0], Token) else item
        tokenizer = tokenizer_of(sentence) if isinstance(sentence, Sentence) else None
        if tokenizer is None or tokenizer is self._passed or self._conventions is None:
            return item
        mark = mark_of(tokenizer)
        if self._allowed and mark not in self._allowed:
            raise LbjError(self._refusal(sentence, mark))
        if mark == OWN and self._conventions.word_rule != LATEST.number:
            return self._split_as_before(item, self._conventions) if item is sentence else item
        self._passed = tokenizer
        return item

    def _split_as_before(self, sentence: Sentence, conventions: Conventions) -> Sentence:
        """Split a sentence again by an older model's word rule, so that the model keeps its answers."""
        again = _sentence(sentence.text, conventions, None)
        if [(each.start, each.end) for each in again] == [(each.start, each.end) for each in sentence]:
            return sentence
        if not is_as_made(sentence):
            raise LbjError(
                f"{self._name} was trained when lbjc split {brief(sentence.text)} in another way. Build again."
            )
        vars(again).update({name: each for name, each in vars(sentence).items() if name not in ("tokens", "_columns")})
        return again

    def _refusal(self, sentence: Sentence, mark: str) -> str:
        which = "lbjc's own tokenizer" if mark == OWN else "another tokenizer"
        can_split = self._named is not None or self._allowed == {OWN}
        advice = "Give it the text itself." if can_split else f"Give Sentence.from_text the same one. Or: {_ADVICE}"
        return f"{sentence!r} was split by {which}, which did not split the training texts of {self._name}. {advice}"


def _sentence(text: str, conventions: Conventions, tokenizer: Tokenizer | None) -> Sentence:
    if tokenizer is not None or conventions.word_rule == LATEST.number:
        return Sentence.from_text(text, tokenizer)
    before = CHOSEN.set(word_rule_numbered(conventions.word_rule))
    try:
        return Sentence.from_text(text)
    finally:
        CHOSEN.reset(before)


def _reason(met: frozenset[str]) -> str:
    if UNRECORDED in met:
        return "an earlier lbjc stored its model, with no record of a tokenizer or of `tokenizedby`. Build again."
    if not met:
        return f"it did not learn from the tokens of lbj.data. {_ADVICE}"
    return f"its training texts were split by a tokenizer that the spec does not name. {_ADVICE}"


def _of_package(core: Declaration) -> tuple[Conventions, Tokenizer | None]:
    """A classifier that has no model may call those that have, so it splits text as they all do."""
    marks, named = set[str](), list[Tokenizer]()
    for each in core.package.declarations.values():
        with contextlib.suppress(NotTrained):
            if (found := each.conventions()) is not None and found.tokenizers:
                marks |= found.tokenizers
                named += filter(None, [each.tokenizer()])
    if named and len((marks - _UNKNOWN) | {*map(mark_of, named)}) > 1:
        raise LbjError(f"{core.name} cannot split a string, since its spec has several tokenizers. Give it a Sentence.")
    return Conventions(core.package.word_rule, frozenset(marks or {OWN})), core.tokenizer() or next(iter(named), None)
