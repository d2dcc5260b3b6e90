"""All that generated packages import.

Packages outlive the release that wrote them. A name here, and each argument that it takes, keeps
its meaning for as long as its package format is read.
"""

import importlib
from typing import TYPE_CHECKING, Any

from lbj._classifiers.learned import Learned
from lbj._classifiers.scored import Scored
from lbj._classifiers.table import Table
from lbj._classifiers.written import Generator, Valued, array_items, conjunction_value, in_context
from lbj._features.labels import Values
from lbj._features.sink import Sink
from lbj._features.sink import discrete_value as as_discrete
from lbj._features.values import as_real
from lbj._grids import Nested, one_in, one_of
from lbj._packages.package import Package
from lbj._parameters import configured

if TYPE_CHECKING:
    from lbj._inference.constrained import Constrained
    from lbj._inference.constraint import Constraint
    from lbj._inference.grounder import Grounder
    from lbj._inference.inference import Inference
    from lbj._inference.invocable import Factor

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

_MODULES = {
    "Constrained": "constrained",
    "Constraint": "constraint",
    "Factor": "invocable",
    "Grounder": "grounder",
    "Inference": "inference",
}


def __getattr__(name: str) -> Any:
    """A package with no rules need not load all that solves them."""
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"lbj._inference.{_MODULES[name]}"), name)
