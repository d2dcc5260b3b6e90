"""All that generated packages import.

Packages outlive the release that wrote them. A name here, and each argument that it takes, keeps
its meaning for as long as its package format is read.
"""

import importlib
from typing import TYPE_CHECKING, Any

from lbj._api.classifiers import Dense, Generator, Learned, Scored, Table, Valued
from lbj._classifiers.labelled import as_gold
from lbj._classifiers.written import applied_value, array_items, conjunction_value, in_context, sense_counts
from lbj._features.labels import Values
from lbj._features.sink import Sink
from lbj._features.sink import discrete_value as as_discrete
from lbj._features.values import as_real
from lbj._grids import Nested, one_in, one_of
from lbj._packages.omissions import omit_names, omitted
from lbj._packages.package import Package
from lbj._parameters import configured

if TYPE_CHECKING:
    from lbj._api.inferences import Constrained, Constraint, Factor, Inference
    from lbj._inference.grounder import Grounder
    from lbj._inference.invocables import Shaped
    from lbj._plans.encoders import embedding, exported_embedding
    from lbj._plans.expressions import AllOf, Applied, At, Pairings, Part, Text
    from lbj._plans.plan import Plan

__all__ = [
    "AllOf",
    "Any",
    "Applied",
    "At",
    "Constrained",
    "Constraint",
    "Dense",
    "Factor",
    "Generator",
    "Grounder",
    "Inference",
    "Learned",
    "Nested",
    "Package",
    "Pairings",
    "Part",
    "Plan",
    "Scored",
    "Shaped",
    "Sink",
    "Table",
    "Text",
    "Valued",
    "Values",
    "applied_value",
    "array_items",
    "as_discrete",
    "as_gold",
    "as_real",
    "configured",
    "conjunction_value",
    "embedding",
    "exported_embedding",
    "in_context",
    "omit_names",
    "omitted",
    "one_in",
    "one_of",
    "sense_counts",
]


_HOMES = {
    **dict.fromkeys(["Constrained", "Constraint", "Factor", "Inference"], "lbj._api.inferences"),
    **dict.fromkeys(["AllOf", "Applied", "At", "Pairings", "Part", "Text"], "lbj._plans.expressions"),
    **dict.fromkeys(["embedding", "exported_embedding"], "lbj._plans.encoders"),
    "Grounder": "lbj._inference.grounder",
    "Plan": "lbj._plans.plan",
    "Shaped": "lbj._inference.invocables",
}


def __getattr__(name: str) -> Any:
    """A package with no rules need not load all that solves them."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)
