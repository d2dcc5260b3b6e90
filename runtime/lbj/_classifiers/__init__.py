"""The objects that a generated package exposes as its classifiers."""
