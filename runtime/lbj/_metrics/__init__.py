"""Scoring predictions against gold values."""
