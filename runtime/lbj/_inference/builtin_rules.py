"""What the library's own constraints and factors have in common."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from lbj._classifiers.scoring import Scorer
from lbj._errors import ConstraintError, brief
from lbj._inference.invocables import RuleSet
from lbj._inference.solution import scorer_of
from lbj._packages.declaration import Declared
from lbj._packages.instances import Instance
from lbj._packages.package import FORMAT, Origin, Package


@functools.cache
def _package(module: str) -> Package:
    package = Package(module, __file__, format=FORMAT, spec=module, spec_folder=".", models={})
    # Built-in rules have no state, so they get an instance of their own, apart from every package's.
    del package.origin.packages[module]
    package.origin = Origin(Instance())
    return package


class Builtin(Declared):
    def __init__(
        self, module: str, kind: Callable[..., RuleSet], name: str, ground: Callable[..., None], doc: str, **more: Any
    ) -> None:
        self.name = self.__name__ = name
        self.__module__, self.__doc__, self._ground = module, doc, ground
        self._core = kind(self, _package(module), name, ground=ground, **more)

    def __repr__(self) -> str:
        return f"<{self.__module__}.{self.name}>"

    def __reduce__(self) -> str:
        return self.name


def check_classifier(rule: str, classifier: object) -> None:
    scorer = scorer_of(classifier)
    if not isinstance(scorer, Scorer) or scorer.returns != "discrete" or scorer.public is not classifier:
        raise ConstraintError(
            f"{rule} takes a learned or `scores` classifier of one label first, not {brief(classifier)}."
        )
