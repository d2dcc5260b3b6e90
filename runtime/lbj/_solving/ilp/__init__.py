"""Exact inference by integer linear programming: the translation to rows, and HiGHS."""
