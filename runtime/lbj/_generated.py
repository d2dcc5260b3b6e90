"""All that generated packages import.

Packages outlive the release that wrote them. A name here, and each argument that it takes, keeps
its meaning for as long as its package format is read.
"""

from typing import Any

from lbj._classifiers.learned import Learned
from lbj._classifiers.package import Package
from lbj._classifiers.scored import Scored
from lbj._classifiers.table import Table
from lbj._classifiers.written import Generator, Valued, array_items, conjunction_value, in_context
from lbj._features.sink import Sink
from lbj._features.sink import discrete_value as as_discrete
from lbj._features.values import as_real
from lbj._inference.constrained import Constrained
from lbj._inference.constraint import Constraint
from lbj._inference.inference import Inference
from lbj._inference.invocable import Factor
from lbj._learners.recipes import Nested, one_in, one_of
from lbj._logic.grounder import Grounder
from lbj._models.labels import Values
from lbj._parameters import configured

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
