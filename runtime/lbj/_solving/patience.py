"""When a long computation must stop."""

import time


class OutOfTime(Exception):
    pass


def is_past(deadline: float) -> bool:
    """On the monotonic clock. Compiled loops ask now and then: as this is Python, other threads and Ctrl-C get a turn."""
    return time.monotonic() >= deadline


def check(deadline: float) -> None:
    if is_past(deadline):
        raise OutOfTime
