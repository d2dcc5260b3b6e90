"""Asking a classifier's voters about its objects."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from lbj._blame import blame
from lbj._classifiers.base import ClassifierCore
from lbj._classifiers.scoring import Scorer
from lbj._classifiers.written import GeneratorCore, each_item
from lbj._errors import FeatureError, brief, did_you_mean
from lbj._features.labels import check_not_mixed
from lbj._features.sink import Sink
from lbj._features.values import Value, as_discrete, text_of
from lbj._packages.declaration import core_of


class UndeclaredVote(FeatureError):
    def __init__(self, message: str, voter: int) -> None:
        """`voter` is the classifier's place in the `votedby` clause."""
        super().__init__(message)
        self.voter = voter


class Ballot(NamedTuple):
    """All that is known of an object's label."""

    # Pairs of a voter's number and a label's, in order.
    votes: tuple[tuple[int, int], ...]
    # The number of the labeler's label, or for a set those of its labels. None if it gave none.
    known: int | frozenset[int] | None


class Poll:
    """Objects that get the same votes share one ballot, so the label model's work does not grow with the data."""

    def __init__(self, classifier: Scorer) -> None:
        assert classifier.clauses.voters is not None
        self._classifier = classifier
        self._cores: list[ClassifierCore] = [*map(core_of, classifier.clauses.voters())]
        # Each voter's number, by its classifier's place in the clause and its own name.
        self.voters: dict[tuple[int, str], int] = {}
        self.labels: list[Value] = list(classifier.declared.values) if classifier.declared else []
        self._by_text = {text_of(label): number for number, label in enumerate(self.labels)}
        self._by_value = {label: label for label in self.labels}
        self.ballots: dict[Ballot, int] = {}

    def silent(self) -> list[tuple[int, str]]:
        """The classifiers that have cast no vote, each with its place in the clause."""
        heard = {place for place, _ in self.voters}
        return [(place, core.name) for place, core in enumerate(self._cores) if place not in heard]

    def ballot_of(self, item: Any, gold: Any, position: int | None) -> int:
        """The number of the object's ballot. `gold` is what the labeler gave."""
        try:
            votes = {
                (self.voters.setdefault((place, name), len(self.voters)), self._voted(place, name, label))
                for place, core in enumerate(self._cores)
                for name, label in self._votes_of(core, item)
            }
            is_set = gold is not None and self._classifier.is_multi
            known = frozenset(map(self.number, gold)) if is_set else None if gold is None else self.number(gold)
        except Exception as error:
            blame(error, self._classifier.name, item, position)
            raise
        return self.ballots.setdefault(Ballot(tuple(sorted(votes)), known), len(self.ballots))

    def number(self, label: Value) -> int:
        name, declared = self._classifier.name, self._classifier.declared
        if declared is not None:
            return declared.index(name, label)
        if (number := self._by_text.get(text := text_of(label))) is None:
            check_not_mixed(name, label, self._by_value.setdefault(label, label))
            number = self._by_text[text] = len(self.labels)
            self.labels.append(label)
        elif type(label) is not type(self.labels[number]):
            raise FeatureError(
                f"The votes and labels of {name} mix {self.labels[number]!r} with {label!r}. Use one type."
            )
        return number

    def _voted(self, place: int, voter: str, label: Value) -> int:
        if self._classifier.declared is not None and text_of(label) not in self._by_text:
            raise UndeclaredVote(
                f"{voter} votes for {brief(label)}, which is not among the declared values of {self._classifier.name}: "
                f"{brief(self.labels)}.{did_you_mean(text_of(label), self._by_text)} For no vote, give None.",
                place,
            )
        return self.number(label)

    def _votes_of(self, core: ClassifierCore, item: Any) -> list[tuple[str, Value]]:
        if isinstance(core, GeneratorCore):
            core.uncached_sense(item, sink := _VoteSink(self._classifier.is_multi))
            if sink.mark():
                raise FeatureError(f"{core.name} is a voter, so it must sense votes, as in `sense name: label`.")
            return sink.votes
        if (answer := core.compute(item)) is None or (core.abstention and answer == core.abstention()[0]):
            return []
        if isinstance(answer, list):
            return [(f"{core.name}:{place}", each) for place, each in enumerate(answer) if each is not None]
        if isinstance(answer, frozenset):
            return [(core.name, each) for each in sorted(answer, key=text_of)]
        return [(core.name, answer)]


class _VoteSink(Sink):
    """Collects the names and values that a `discrete%` voter senses, without turning them into keys."""

    def __init__(self, is_multi: bool) -> None:
        self._is_multi = is_multi
        self.votes: list[tuple[str, Value]] = []

    def _vote(self, owner: str, name: object, label: object) -> None:
        if (label := as_discrete(owner, label)) is not None:
            self.votes.append((owner if name is None else f"{owner}:{name}", label))

    def discrete(self, owner: str, value: object, /) -> None:
        self._vote(owner, None, value)

    def flag(self, owner: str, name: object, /) -> None:
        """Plain names are one voter's set of labels. Where only one label can be right, each is a voter of its own."""
        self._vote(owner, None if self._is_multi else name, name)

    def named_discrete(self, owner: str, name: object, value: object, /) -> None:
        if name is not None:
            self._vote(owner, name, value)

    def all_discrete(self, owner: str, items: Iterable[object] | None, /) -> None:
        if isinstance(items, Mapping):
            for name, value in items.items():
                self.named_discrete(owner, name, value)
        else:
            for name in each_item(owner, items):
                self.flag(owner, name)

    def refer(self, owner: str, name: object, sense: Callable[[Any, Sink], None], item: Any, /) -> None:
        if name is not None:
            first = len(self.votes)
            sense(item, self)
            self.votes[first:] = [(f"{owner}:{name}({voter})", label) for voter, label in self.votes[first:]]
