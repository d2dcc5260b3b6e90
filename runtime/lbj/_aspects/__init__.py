"""Aspect-guided classification: a label is predicted through its parts."""
