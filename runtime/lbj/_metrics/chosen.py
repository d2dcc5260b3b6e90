"""Which labels say that a candidate, such as a pair, is chosen."""

from typing import Any

from lbj._features.values import text_of
from lbj.data._span import Span

NOT_CHOSEN = frozenset({"false", "O", "none"})


def is_chosen(label: Any) -> bool:
    return label is not None and text_of(label) not in NOT_CHOSEN


def usual_not_chosen(candidate: object) -> str:
    """The label that `candidates` or `pairs` gives one that was not annotated."""
    return "O" if isinstance(candidate, Span) else "none"
