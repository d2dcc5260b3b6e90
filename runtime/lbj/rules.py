"""Constraints that the solver knows as wholes. Each follows `@`, and takes a classifier and its candidates."""

from lbj._global_constraints import clusters, connects, intervals, matching, tree
from lbj._inference.global_rules import rule_for

__all__ = ["Clusters", "Connects", "Disjoint", "Matching", "Nested", "Tree"]

Clusters = rule_for(clusters.Clusters)
Connects = rule_for(connects.Connects)
Disjoint = rule_for(intervals.Disjoint)
Matching = rule_for(matching.Matching)
Nested = rule_for(intervals.Nested)
Tree = rule_for(tree.Tree)
