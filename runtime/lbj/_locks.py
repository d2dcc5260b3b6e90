"""Locks that a forked child can take, whichever thread held them as it was forked, and doing without locks."""

import os
import threading
import weakref
from typing import TYPE_CHECKING

_locks: "weakref.WeakSet[ForkSafeLock]" = weakref.WeakSet()


class ForkSafeLock:
    """It is reentrant."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        _locks.add(self)

    def __enter__(self) -> None:
        self._lock.acquire()

    def __exit__(self, *error: object) -> None:
        self._lock.release()

    def free(self) -> None:
        # Only the thread that forked goes on in the child. It keeps the locks that it holds itself.
        if self._lock.acquire(blocking=False):
            self._lock.release()
        else:
            self._lock = threading.RLock()


if TYPE_CHECKING:
    from functools import cached_property as cached_property
else:

    class cached_property:
        """Python 3.11's own has one lock for all of a class's objects, on which a forked child can wait for ever."""

        def __init__(self, compute):
            self._compute, self.__doc__ = compute, compute.__doc__

        def __set_name__(self, owner, name):
            self._name = name

        def __get__(self, holder, owner=None):
            # Of threads that compute it together, all get the first one's value.
            return self if holder is None else vars(holder).setdefault(self._name, self._compute(holder))


def _free_all() -> None:
    for lock in _locks:
        lock.free()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_free_all)
