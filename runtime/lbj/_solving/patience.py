"""When a long computation must stop."""

import math
import time


class OutOfTime(Exception):
    pass


def is_past(deadline: float) -> bool:
    """On the monotonic clock. As this is Python, a compiled loop that asks gives other threads and Ctrl-C a turn."""
    return time.monotonic() >= deadline


def share(deadline: float, tasks: int) -> float:
    """The deadline for the first of so many tasks, which share the time that is left equally."""
    if deadline == math.inf:
        return deadline
    now = time.monotonic()
    return min(now + (deadline - now) / tasks, deadline)


def check(deadline: float) -> None:
    if is_past(deadline):
        raise OutOfTime
