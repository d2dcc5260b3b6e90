"""From a constraint and its objects to ground formulas."""
