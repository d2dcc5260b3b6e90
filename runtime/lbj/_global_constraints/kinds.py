"""The global constraints that can be nodes of formulas. A node holds its kind's place here."""

from lbj._global_constraints.base import GlobalConstraint
from lbj._global_constraints.clusters import Clusters
from lbj._global_constraints.connects import Connects
from lbj._global_constraints.intervals import Disjoint, Nested
from lbj._global_constraints.tree import Tree

KINDS: tuple[type[GlobalConstraint], ...] = (Clusters, Tree, Connects, Disjoint, Nested)
