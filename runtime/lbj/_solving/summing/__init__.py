"""Sums over all the answers that obey the hard rules, each weighted by exp(objective)."""
