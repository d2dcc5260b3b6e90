"""Running a network in one way, whatever the application has done with PyTorch."""

from __future__ import annotations

import contextlib
import functools
import os
import sys
from collections.abc import Iterator
from pathlib import Path

# Linux sets this flag, the ninth field of a process's `stat`, from a fork until an exec.
_PF_FORKNOEXEC = 0x40
_IMPORTED_IN = os.getpid()


@functools.cache
def _may_have_lost_threads(process: int) -> bool:
    """Whether this process may have inherited PyTorch through a fork.

    GNU OpenMP then waits for ever for the parent's threads. The kernel is asked too, since the fork may have come
    before this module was imported.
    """
    if sys.platform != "linux" or "torch" not in sys.modules:
        return False
    flags = int(Path("/proc/self/stat").read_bytes().rpartition(b")")[2].split()[6])
    return process != _IMPORTED_IN or bool(flags & _PF_FORKNOEXEC)


@contextlib.contextmanager
def plain_torch() -> Iterator[None]:
    """On the CPU, in the model's own precision, and on one thread if more would hang."""
    needs_one_thread = _may_have_lost_threads(os.getpid())
    import torch

    if needs_one_thread and torch.get_num_threads() > 1:
        torch.set_num_threads(1)
    # Naming a device slows each operation, so it is named only where the default is another.
    device = contextlib.nullcontext() if torch.empty(0).is_cpu else torch.device("cpu")
    with device, torch.autocast("cpu", enabled=False):
        yield
