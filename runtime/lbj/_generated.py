"""All that generated packages import.

Packages outlive the release that wrote them. A name here, and each argument that it takes, keeps
its meaning for as long as its package format is read.
"""

import importlib
from typing import TYPE_CHECKING, Any

from lbj._api.classifiers import Generator, Learned, Scored, Table, Valued
from lbj._classifiers.written import array_items, conjunction_value, in_context
from lbj._features.labels import Values
from lbj._features.sink import Sink
from lbj._features.sink import discrete_value as as_discrete
from lbj._features.values import as_real
from lbj._grids import Nested, one_in, one_of
from lbj._packages.package import Package
from lbj._parameters import configured

if TYPE_CHECKING:
    from lbj._api.inferences import Constrained, Constraint, Factor, Inference
    from lbj._inference.grounder import Grounder

__all__ = [
    "Any",
    "Constrained",
    "Constraint",
    "Factor",
    "Generator",
    "Grounder",
    "Inference",
    "Learned",
    "Nested",
    "Package",
    "Scored",
    "Sink",
    "Table",
    "Valued",
    "Values",
    "array_items",
    "as_discrete",
    "as_real",
    "configured",
    "conjunction_value",
    "in_context",
    "one_in",
    "one_of",
]


def __getattr__(name: str) -> Any:
    """A package with no rules need not load all that solves them."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(
        importlib.import_module("lbj._inference.grounder" if name == "Grounder" else "lbj._api.inferences"), name
    )
