"""Learned classifiers as scikit-learn estimators. This needs the `sklearn` extra."""

from lbj._api.estimators import estimator

__all__ = ["estimator"]
