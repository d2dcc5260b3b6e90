"""Learners whose scores are weights times features, and their kernels."""
