"""What every declaration of a spec is at run time.

Each is two objects. The `Declared` one is what users hold, and has only the members that the manual describes. Its
core, a `Declaration`, does the work, and is what the rest of the runtime and the compiler's tools use.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Any, ClassVar, Protocol, Self, TypeVar

from lbj._errors import LbjError, TrainingError, brief
from lbj._packages import modes
from lbj._packages.ahead import unrefilled
from lbj._packages.calls import outside_call, supplied
from lbj._packages.package import Package
from lbj._packages.store import Change, Store
from lbj._records import record
from lbj.data._frames import as_objects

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
    # Whether any clause has a `{{ }}` set.
    is_tuned: bool = False


class Declaration:
    # Holds the trained state. None for a declaration that cannot be trained.
    store: Store[Any] | None = None

    def __init__(self, public: Any, package: Package, name: str, **clauses: Any) -> None:
        self.public, self.package, self.name, self.clauses = public, package, name, ClauseFunctions(**clauses)
        self.instance = package.origin.instance
        package.declarations[name] = self

    def objects(self, keyword: str) -> Iterable[Any]:
        """What a clause that names data gives, such as `from`."""
        given = outside_call(getattr(self.clauses, _DATA_CLAUSES[keyword]))
        return supplied(objects_in(given, f"{self.name}'s `{keyword}` clause"))

    def read(self, keyword: str) -> list[Any]:
        """A clause's objects as a test would see them, without the marks between folds."""
        with modes.entered(modes.Mode()):
            objects = unrefilled(self.objects(keyword), f"{self.name} keeps the objects of `{keyword}`")
            return [each for each in objects if each is not FOLD]

    def weighs(self, classifier: Any) -> bool:
        """Whether it has weights of its own for this classifier, as an inference may."""
        return False

    @property
    def full_name(self) -> str:
        return f"{self.package.name}.{self.name}"

    def others(self) -> list[Declaration]:
        """The other declarations of its instance."""
        return [
            each for own in self.package.companions() for each in list(own.declarations.values()) if each is not self
        ]

    def check_may_change(self, replacement: Any = None) -> None:
        """Refuse to change a model on which `abstain` has promised a precision. Only a build can find its threshold."""
        promising = [each for each in self.others() if each.clauses.abstain is not None and each._relies_on(self)]  # noqa: SLF001
        if self.clauses.abstain is not None and (replacement is None or replacement.calibration.fitted is None):
            promising.append(self)
        for each in promising:
            raise TrainingError(
                f"The model of {self.name} cannot be changed here, since {each.name} would lose the precision that "
                "its `abstain` promises. Add the new data to the spec, and build again."
            )

    def _relies_on(self, other: Declaration) -> bool:
        return self.store is not None and other.full_name in self.store.load().calibration.sources

    def adopt(self, change: Change) -> None:
        """Take the state that another process sent."""
        revision, content = change
        assert self.store is not None
        with self.store.training:
            if revision != self.store.revision:
                self.store.replace(content and self.store.decode(content, "the pickled model"), revision)


def objects_in(given: Any, source: str) -> Iterable[Any]:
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
