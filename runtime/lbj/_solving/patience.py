"""When a long computation must stop."""

import time


class OutOfTime(Exception):
    pass


def is_past(deadline: float) -> bool:
    """On the monotonic clock. As this is Python, a compiled loop that asks gives other threads and Ctrl-C a turn."""
    return time.monotonic() >= deadline


def check(deadline: float) -> None:
    if is_past(deadline):
        raise OutOfTime
