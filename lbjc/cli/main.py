"""Running a command, and its exit status."""

from __future__ import annotations

import gc
import io
import os
import sys
import warnings
from collections.abc import Callable, Sequence
from typing import NoReturn

from lbjc.builder.events import Outcome
from lbjc.cli.arguments import parse
from lbjc.cli.terminal import show_diagnostics
from lbjc.diagnostics.diagnostic import Failure
from lbjc.diagnostics.render import inert
from lbjc.syntax.packages import own_folders

_FAULT = 1
_INTERRUPTED = 130
_BROKEN_PIPE = 141


def run() -> NoReturn:
    """The command itself."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            # The shell closed it.
            setattr(sys, name, open(os.devnull, mode))  # noqa: PTH123, SIM115
    warnings.formatwarning = _plain_if_own(warnings.formatwarning)
    status = main()
    # Or Python would search all that is left of the training data for cycles, on its way out.
    gc.freeze()
    raise SystemExit(status)


def _plain_if_own(usual: Callable[..., str]) -> Callable[..., str]:
    """A line of lbj's own source would tell the user nothing."""
    # Each step that reads a file warns of it, and Python forgets what it has shown whenever a filter changes.
    shown: set[str] = set()

    def formatted(message: object, category: type[Warning], file: str, *more: object) -> str:
        if not file.startswith(tuple(own_folders())):
            return usual(message, category, file, *more)
        if (text := str(message)) in shown:
            return ""
        shown.add(text)
        return f"warning: {inert(text)}\n"

    return formatted


def main(arguments: Sequence[str] | None = None, outcome: Outcome | None = None) -> int:
    options = parse(arguments)
    options.outcome = outcome or Outcome()
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A label that the locale cannot spell must not fail a finished build.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        options.run(options)
        sys.stdout.flush()
    except Failure as failure:
        show_diagnostics(failure.diagnostics)
        return _FAULT
    except KeyboardInterrupt:
        print("lbjc: interrupted", file=sys.stderr)
        return _INTERRUPTED
    except BrokenPipeError:
        # Python flushes standard output again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _BROKEN_PIPE
    return 0
