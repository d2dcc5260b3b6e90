"""Compiled features: expressions with `at`, applied classifiers or those of `lbj.text`, run as native code."""
