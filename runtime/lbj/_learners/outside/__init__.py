"""Learners from outside lbj: the user's own, and scikit-learn's estimators."""
