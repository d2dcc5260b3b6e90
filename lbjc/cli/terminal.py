"""Progress, steps and diagnostics, as a person sees them."""

from __future__ import annotations

import os
import sys
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, redirect_stdout
from typing import TYPE_CHECKING, TextIO

from lbjc.builder.events import Item, Step
from lbjc.diagnostics.diagnostic import Diagnostic
from lbjc.diagnostics.render import inert, render

if TYPE_CHECKING:
    from lbj._tools import Progress

# In seconds. A step is called slow after the first, and in a log each later line waits twice as long, up to the second.
FIRST_WAIT, _LONGEST_WAIT = 10.0, 60.0


def show_diagnostics(diagnostics: Iterable[Diagnostic]) -> None:
    colour = sys.stderr.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    for diagnostic in diagnostics:
        print(render(diagnostic, colour=colour), file=sys.stderr)


@contextmanager
def output_to_stderr() -> Iterator[TextIO]:
    """Keeps what the user's code prints, from C and from child processes too, out of the stream that it gives."""
    stdout = sys.stdout
    stdout.flush()
    with open(os.dup(1), "w", encoding=stdout.encoding, errors=stdout.errors) as saved:  # noqa: PTH123
        os.dup2(2, 1)
        try:
            with redirect_stdout(sys.stderr):
                yield saved if stdout is sys.__stdout__ else stdout
        finally:
            stdout.flush()
            os.dup2(saved.fileno(), 1)


@contextmanager
def _logged(title: str) -> Iterator[Progress]:
    """A thread writes the lines, since one hard problem may take minutes and report nothing."""
    started, finished, done, reason = time.monotonic(), threading.Event(), "running", ""

    def note(share: float, remark: str = "") -> None:
        nonlocal done, reason
        done, reason = f"{int(100 * share)}% done", f"; {remark}" if remark else reason

    def write() -> None:
        wait = FIRST_WAIT
        while not finished.wait(wait):
            print(
                inert(f"{title}: {done} after {time.monotonic() - started:.0f} s{reason}"), file=sys.stderr, flush=True
            )
            wait = min(2 * wait, _LONGEST_WAIT)

    (writer := threading.Thread(target=write, daemon=True)).start()
    try:
        yield note
    finally:
        finished.set()
        writer.join()


class Terminal:
    """Watches a build. Progress is a bar if standard error is a terminal, and else a line now and then."""

    def __init__(self, *, show_steps: bool) -> None:
        self._show_steps = show_steps

    @contextmanager
    def counting(self, title: str, items: Iterable[Item]) -> Iterator[Iterable[Item]]:
        if not sys.stderr.isatty():
            with _logged(title):
                yield items
            return
        from tqdm import tqdm

        with tqdm(items, desc=title, unit=" examples", unit_scale=True, leave=False) as bar:
            yield bar

    @contextmanager
    def working(self, title: str) -> Iterator[Progress]:
        if not sys.stderr.isatty():
            with _logged(title) as progress:
                yield progress
            return
        from tqdm import tqdm

        with tqdm(
            desc=title, total=1000, leave=False, bar_format="{l_bar}{bar}| {elapsed}<{remaining}{postfix}"
        ) as bar:

            def show(share: float, remark: str = "") -> None:
                if remark and bar.format_dict["elapsed"] > FIRST_WAIT:
                    bar.set_postfix_str(inert(remark), refresh=False)
                bar.update(round(1000 * share) - bar.n)

            yield show

    def finished(self, step: Step) -> None:
        if step.ran:
            told = f"{step.summary} ({step.seconds:.2f} s), because {step.reason}"
        else:
            told = f"would run, because {step.reason}" if step.is_stale else step.reason
        if self._show_steps:
            print(inert(f"{step.stage:<7} {step.name}: {told}"), flush=True)

    def waiting(self, reason: str) -> None:
        print(f"Waiting for {reason}.", file=sys.stderr)

    def warn(self, diagnostic: Diagnostic) -> None:
        show_diagnostics([diagnostic])
