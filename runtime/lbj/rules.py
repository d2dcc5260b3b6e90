"""Constraints that the solver knows as wholes. Each follows `@`, and takes a classifier and its candidate pairs."""

from lbj._global_constraints import clusters, connects, matching, tree
from lbj._inference.global_rules import rule_for

__all__ = ["Clusters", "Connects", "Matching", "Tree"]

Clusters = rule_for(clusters.Clusters)
Connects = rule_for(connects.Connects)
Matching = rule_for(matching.Matching)
Tree = rule_for(tree.Tree)
