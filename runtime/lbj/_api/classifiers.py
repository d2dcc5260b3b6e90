"""Classifiers and tables."""

from __future__ import annotations

import os
from collections.abc import ItemsView, Iterable, Iterator, Mapping, ValuesView
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar, cast

from lbj._api.advice import advice_for
from lbj._classifiers.base import ClassifierCore
from lbj._classifiers.learned import DEFAULT_ROUNDS, LearnedCore
from lbj._classifiers.scored import ScoredCore
from lbj._classifiers.scoring import Scorer
from lbj._classifiers.table import TableCore
from lbj._classifiers.views import LexiconView, WeightsView, contributions
from lbj._classifiers.written import GeneratorCore, ValuedCore
from lbj._errors import LbjError, NotTrained, brief
from lbj._features.examples import Task
from lbj._features.labels import Labels
from lbj._features.values import Value
from lbj._metrics.measures import Metrics, metric_for
from lbj._metrics.report import Report
from lbj._packages import modes, pickling
from lbj._packages.calls import Function
from lbj._packages.declaration import Declared
from lbj._parameters import is_count
from lbj._storage.calibration import NoThreshold

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from lbj.data._span import Span

In = TypeVar("In", contravariant=True)
Out = TypeVar("Out")


class Portable(Declared):
    """A declaration that can be pickled, and so sent to other processes."""

    def __reduce__(self) -> tuple[Any, ...]:
        return pickling.reduce_declaration(self._core)

    if not TYPE_CHECKING:

        def __getattr__(self, member: str) -> Any:
            if member.startswith("_") or member == "name" or hasattr(type(self), member):
                return object.__getattribute__(self, member)
            raise NoMember(f"{self.name} has no `{member}`.{advice_for(self, self.name, member)}")


class Classifier(Portable, Function, Generic[In, Out]):
    """A function from an object to features, declared in a spec."""

    _core: ClassifierCore

    def __init__(self, *head: Any, **more: Any) -> None:
        super().__init__(*head, **more)
        # Generated code senses one classifier's features for another through this.
        self._sense = self._core.sense

    def __repr__(self) -> str:
        return f"<{self._core.returns} classifier {self._core.package.module}.{self.name}>"

    @property
    def __signature__(self) -> Any:
        import inspect

        return inspect.signature(lambda item, /: None)

    if TYPE_CHECKING:

        def __call__(self, item: In, /) -> Out: ...

    def batch(self, items: Iterable[In], /, *, threads: int = 1) -> list[Out]:
        """The result for each object. The results are the same for any number of `threads`."""
        return self._core.answer_all(items, threads)

    def features(self, item: In, /) -> dict[str, float]:
        """Each feature's readable name, with its strength. For a learned classifier, those that a prediction reads."""
        return self._core.features(item)

    @property
    def labels(self) -> tuple[Any, ...]:
        """The values that it can return: as declared, or else sorted. Those learned later come last."""
        return self._core.labels()

    def spans(self, sentence: Iterable[Any] | str, /) -> list[Span]:
        """The spans that its tags mark in a sentence, or the candidate spans that it chooses.

        Each has a `label`, `text`, `tokens`, `start`, `end` and `confidence`. A string is split as the training
        texts were.
        """
        from lbj._classifiers.spans import spans_of

        return spans_of(self._core, sentence)

    def spans_all(self, sentences: Iterable[Iterable[Any] | str], /, *, threads: int = 1) -> list[list[Span]]:
        """The spans of each sentence or string."""
        from lbj._classifiers.spans import spans_of_each

        return spans_of_each(self._core, sentences, threads)

    @property
    def is_training(self) -> bool:
        """Whether this classifier's training examples are being extracted, in this thread."""
        return modes.learner_in_training() is self._core

    def test(self, items: Iterable[In], /, metric: Metrics | None = None) -> Report:
        """Score the predictions for these objects against their gold values. `metric` adds figures."""
        core = self._core
        measure = core.metric if metric is None else metric_for(self.name, Task(core.returns), metric)
        return core.test(core.checked_objects(items, "test"), measure)


class Valued(Classifier[In, Out]):
    """A classifier of one value or of an array."""

    _kind = ValuedCore


class Generator(Classifier[In, dict[str, float]]):
    """A classifier of any number of named features."""

    _kind = GeneratorCore


class Dense(Classifier[In, "NDArray[np.float32]"]):
    """A classifier whose result is a vector."""

    @staticmethod
    def _kind(*head: Any, **more: Any) -> ClassifierCore:
        # Most packages have none.
        from lbj._classifiers.vectors import VectorCore

        return VectorCore(*head, **more)


class Scored(Classifier[In, Out]):
    """A classifier that scores each label, and predicts from the scores."""

    _kind: ClassVar[Any] = ScoredCore
    _core: Scorer

    def local(self, item: In, /) -> Out:
        """The plain prediction, for use inside a constraint."""
        return cast("Out", self._core.local(item))

    def scores(self, item: In, /) -> dict[Any, float]:
        """The score of each label that this object may get."""
        return self._core.scores(item)

    def probabilities(self, item: In, /) -> dict[Any, float]:
        """The probability of each label. For a set of labels, it is that of the label being in the set."""
        return self._core.probabilities(item)

    def probabilities_all(self, items: Iterable[In], /, *, threads: int = 1) -> NDArray[np.float64]:
        """A row for each object, in the order of `labels`."""
        return self._core.probabilities_all(items, threads)

    @property
    def threshold(self) -> float:
        """The confidence below which it abstains."""
        if self._core.clauses.abstain is None:
            raise NoThreshold(self.name)
        return self._core.calibration.thresholds.get(self.name, 0.0)

    def top(self, item: In, /, k: int = 1) -> list[tuple[Any, float]]:
        """The `k` best labels with their scores, best first."""
        if not is_count(k, 0):
            raise LbjError(f"{self.name}.top needs k to be a whole number, 0 or more, not {brief(k)}.")
        return sorted(self.scores(item).items(), key=lambda pair: -pair[1])[:k]

    def value_of(self, item: In, /, allowed: Iterable[Value] | None) -> Out:
        """The best label among `allowed`."""
        scores = self.scores(item)
        labels = Labels(scores)
        among = [labels.values[index] for index in self._core.among(labels, allowed, at_least_one=True)]
        return cast("Out", max(among, key=scores.__getitem__))


class NoMember(LbjError, AttributeError):
    """`hasattr` is then false."""


class _LearnersMembers:
    def __getattr__(self: Any, name: str) -> Any:
        """A learner may add members to the classifiers that it trains."""
        if name.startswith("_") or hasattr(type(self), name):
            return object.__getattribute__(self, name)
        try:
            kind = self._core.store.load().fit.kind
        except NotTrained:
            kind = type(self._core.learner_at({}))
        if hasattr(type(members := kind.members(self._core)), name):
            return getattr(members, name)
        raise NoMember(
            f"{self.name} has no `{name}`, and its learner does not add one.{advice_for(self, self.name, name)}"
        )


if TYPE_CHECKING:
    from lbj._aspects.members import AspectMembers as _Members
else:
    _Members = _LearnersMembers


class Learned(_Members, Scored[In, Out]):
    """A classifier whose model is loaded at its first use, and can go on learning."""

    if TYPE_CHECKING:
        # That of the members' class would otherwise come first.
        def __init__(self, *head: Any, **more: Any) -> None: ...

    _kind = LearnedCore
    _core: LearnedCore

    def explain(self, item: In, /, label: Value | None = None) -> dict[str, float]:
        """What each feature adds to the score of `label`, by default the best one, largest first."""
        if label is None and self._core.has_variables:
            if not (best := self.top(item, 1)):
                raise LbjError(f"{self.name} allows this object no label, so say which to explain, with label=.")
            label = best[0][0]
        return contributions(self.weights, label, self.features(item))

    @property
    def weights(self) -> WeightsView:
        """The weights, to read and write as `weights[label, feature]`."""
        return WeightsView(self._core.model_or_blank, self._core.store)

    @property
    def lexicon(self) -> LexiconView:
        """Each feature met in training: its readable name, with its id."""
        return LexiconView(self._core.model_or_blank().lexicon)

    @property
    def learner(self) -> Any:
        """The algorithm, with its parameters. Your own learner, or an estimator, is the trained one."""
        return self._core.model_or_blank().fit.shown()

    def learn(self, item: In, /) -> None:
        """Take one online step on a labelled object, or skip an unlabelled one. If it fails, the model is as it was."""
        self._core.learn(item)

    def train(self, items: Iterable[In], /, rounds: int = DEFAULT_ROUNDS) -> None:
        """Go on training, for `rounds` passes over these objects. The old model serves until that has succeeded."""
        self._core.train(self._core.checked_objects(items, "train"), rounds)

    def forget(self) -> None:
        """Drop all that was learned, in this process. Tuned parameters stay."""
        self._core.forget()

    def save(self, path: str | os.PathLike[str], /) -> None:
        """Write the model to one file, atomically."""
        self._core.store.save(path)

    def load(self, path: str | os.PathLike[str], /) -> None:
        """Replace the model with one that `save` wrote. No code runs from the file."""
        self._core.store.restore(path)


class Table(Portable, Mapping[Any, Any]):
    """A mapping that the build computes, and the package carries."""

    _kind = TableCore
    _core: TableCore
    # A declaration is one object, whatever it holds.
    __eq__, __hash__ = object.__eq__, object.__hash__

    def __init__(self, *head: Any, **more: Any) -> None:
        super().__init__(*head, **more)
        self._store = self._core.store

    def __getitem__(self, key: Any) -> Any:
        return (self._store.state or self._store.load()).entries[key]

    def __contains__(self, key: object) -> bool:
        return key in (self._store.state or self._store.load()).entries

    def get(self, key: Any, default: Any = None, /) -> Any:
        return (self._store.state or self._store.load()).entries.get(key, default)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._store.load().entries)

    def __len__(self) -> int:
        return len(self._store.load().entries)

    def values(self) -> ValuesView[Any]:
        return self._store.load().entries.values()

    def items(self) -> ItemsView[Any, Any]:
        return self._store.load().entries.items()
