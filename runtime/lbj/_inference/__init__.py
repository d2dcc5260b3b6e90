"""Constraints and inferences, as applications call them."""
