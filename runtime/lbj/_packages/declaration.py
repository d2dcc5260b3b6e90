"""What every declaration of a spec is at run time.

Each is two objects. The `Declared` one is what users hold, and has only the members that the manual describes. Its
core, a `Declaration`, does the work, and is what the rest of the runtime and the compiler's tools use.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from types import FunctionType
from typing import Any, ClassVar, Protocol, Self, TypeVar

from lbj._errors import LbjError, TrainingError, brief
from lbj._features.extractor import Compiled, Extractor, WithWordRule
from lbj._locks import cached_property
from lbj._packages import modes
from lbj._packages.ahead import refusing_reuse
from lbj._packages.calls import outside_call, supplied
from lbj._packages.package import Package
from lbj._packages.store import Change, Store
from lbj._records import record
from lbj._storage.conventions import Conventions, word_rule_numbered
from lbj.data._frames import as_objects
from lbj.data._parts import as_parts
from lbj.data._skipped import with_skipped
from lbj.data._tokenizer import Tokenizer
from lbj.data._word_rules import LATEST

Core = TypeVar("Core", covariant=True)

_DATA_CLAUSES = {
    "from": "train_on",
    "tuneOn": "tune_on",
    "testFrom": "test_on",
    "calibrateOn": "calibrate_on",
    "unlabelled": "unlabelled",
}


class _Fold:
    def __repr__(self) -> str:
        return "lbj.FOLD"

    def __reduce__(self) -> str:
        return "FOLD"


FOLD: Any = _Fold()
"""What a reader yields between the folds of `cval K "manual"`. Everything else skips it."""


@record
class ClauseFunctions:
    """A declaration's `learn` clauses and its `testFrom`. Each is a function, which is called only if it is needed."""

    learner: Callable[[], object] | None = None
    train_on: Callable[[], object] | None = None
    rounds: Callable[[], int] | None = None
    depends: Callable[[], object] | None = None
    prune: Callable[[], tuple[Any, Any, Any]] | None = None
    validation: Callable[[], Mapping[str, Any]] | None = None
    tune_on: Callable[[], object] | None = None
    test_on: Callable[[], object] | None = None
    metric: Callable[[], object] | None = None
    calibrate_on: Callable[[], object] | None = None
    # The label, and the precision.
    abstain: Callable[[], tuple[Any, Any]] | None = None
    unlabelled: Callable[[], object] | None = None
    guide: Callable[[], Any] | None = None
    cycles: Callable[[], object] | None = None
    above: Callable[[], object] | None = None
    tokenizer: Callable[[], object] | None = None
    defer_to: Callable[[], Any] | None = None
    within: Callable[[], object] | None = None
    descriptions: Callable[[], object] | None = None
    voters: Callable[[], Sequence[Any]] | None = None
    # Whether any clause has a `{{ }}` set.
    is_tuned: bool = False


class Declaration:
    # Holds the trained state. None for a declaration that cannot be trained.
    store: Store[Any] | None = None
    # What splits the strings that it is given, once it has been asked for.
    splitter: Any = None

    def __init__(self, public: Any, package: Package, name: str, **clauses: Any) -> None:
        self.public, self.package, self.name, self.clauses = public, package, name, ClauseFunctions(**clauses)
        self.instance = package.origin.instance
        package.declarations[name] = self

    def given(self, keyword: str) -> Iterable[Any]:
        """What a clause that names data gives, such as `from`. It may be `Parts`."""
        given = with_skipped(lambda: outside_call(getattr(self.clauses, _DATA_CLAUSES[keyword])))
        return objects_in(given, f"{self.name}'s `{keyword}` clause")

    def objects(self, keyword: str) -> Iterable[Any]:
        return supplied(self.given(keyword))

    def read(self, keyword: str) -> list[Any]:
        """A clause's objects as a test would see them, without the marks between folds."""
        with modes.entered(modes.Mode()):
            objects = refusing_reuse(self.objects(keyword), f"{self.name} keeps the objects of `{keyword}`")
            return [each for each in objects if each is not FOLD]

    def weighs(self, classifier: Any) -> bool:
        """Whether it has weights of its own for this classifier, as an inference may."""
        return False

    def conventions(self) -> Conventions | None:
        """The conventions of the model that gives its answers, or None if no model does."""
        return None

    def tokenizer(self) -> Tokenizer | None:
        """What the `tokenizedby` clause that governs it gives."""
        return self.own_tokenizer

    @cached_property
    def own_tokenizer(self) -> Tokenizer | None:
        if self.clauses.tokenizer is None:
            return None
        if not callable(given := self.clauses.tokenizer()):
            raise LbjError(
                f"{self.name}'s `tokenizedby` clause gives {brief(given)}, "
                "but it needs a function from a text to its tokens, such as str.split."
            )
        return given

    @property
    def full_name(self) -> str:
        return f"{self.package.name}.{self.name}"

    def others(self) -> list[Declaration]:
        """The other declarations of its instance."""
        return [
            each for own in self.package.companions() for each in list(own.declarations.values()) if each is not self
        ]

    def check_may_change(self, replacement: Any = None) -> None:
        """Refuse to change a model on which a promise rests. Only a build can find its threshold."""
        promising = [each for each in self.others() if each.promise and each._relies_on(self)]  # noqa: SLF001
        if self.promise and (replacement is None or replacement.calibration.fitted is None):
            promising.append(self)
        for each in promising:
            raise TrainingError(
                f"The model of {self.name} cannot be changed here, since {each.name} would lose the {each.promise} "
                "promises. Add the new data to the spec, and build again."
            )

    @property
    def promise(self) -> str | None:
        if self.clauses.abstain is not None:
            return "precision that its `abstain`"
        return None if self.clauses.defer_to is None else "accuracy that its `deferto`"

    def _relies_on(self, other: Declaration) -> bool:
        return self.store is not None and other.full_name in self.store.load().calibration.sources

    def adopt(self, change: Change) -> None:
        """Take the state that another process sent."""
        revision, content = change
        assert self.store is not None
        with self.store.training:
            if revision != self.store.revision:
                self.store.replace(content and self.store.decode(content, "the pickled model"), revision)


class Extractors(dict[int, Extractor]):
    """A declaration's, by the number of the word rule that a model was trained with."""

    def __init__(self, package: Package, name: str, sense: Callable[..., None]) -> None:
        self._package, self._name, self._sense = package, name, sense

    def __missing__(self, rule: int) -> Extractor:
        is_plain = rule == self._package.word_rule
        sense = self._sense if is_plain else WithWordRule(self._sense, word_rule_numbered(rule))
        return self.setdefault(rule, Extractor(self._name, sense))


def _with_word_rule(number: int, arguments: dict[str, Any]) -> dict[str, Any]:
    """The functions of an earlier package keep the rule that it was built with."""
    rule = word_rule_numbered(number)
    return {
        name: WithWordRule(each, rule, gives_way=True) if isinstance(each, FunctionType | Compiled) else each
        for name, each in arguments.items()
    }


def objects_in(given: Any, source: str) -> Iterable[Any]:
    given = as_parts(given)
    if isinstance(given, str | bytes) or not (hasattr(given, "__iter__") or hasattr(given, "__getitem__")):
        raise LbjError(f"{source} gives {brief(given)}, but it needs an iterable of objects, such as read_csv(path).")
    objects: Iterable[Any] = as_objects(given)
    return objects


class Declared:
    _kind: ClassVar[Callable[..., Declaration]]
    _core: Any

    def __init__(self, package: Package, name: str, /, *arguments: Any, doc: str | None = None, **named: Any) -> None:
        self.name = self.__name__ = name
        self.__doc__ = doc
        named = named if package.word_rule == LATEST.number else _with_word_rule(package.word_rule, named)
        self._core = type(self)._kind(self, package, name, *arguments, **named)  # noqa: SLF001

    def __repr__(self) -> str:
        return f"<{type(self).__name__.lower()} {self._core.package.module}.{self.name}>"

    def __deepcopy__(self, memo: object) -> Self:
        return self


class _HasCore(Protocol[Core]):
    @property
    def _core(self) -> Core: ...


def core_of(public: _HasCore[Core]) -> Core:
    return public._core  # noqa: SLF001
