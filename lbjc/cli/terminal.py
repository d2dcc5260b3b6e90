"""Progress, steps and diagnostics, as a person sees them."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, redirect_stdout
from typing import TextIO

from lbjc.builder.events import Item, Step
from lbjc.diagnostics.diagnostic import Diagnostic
from lbjc.diagnostics.render import inert, render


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


class Terminal:
    """Watches a build. Progress bars appear only when standard error is a terminal."""

    def __init__(self, *, show_steps: bool) -> None:
        self._show_steps = show_steps

    @contextmanager
    def counting(self, title: str, items: Iterable[Item]) -> Iterator[Iterable[Item]]:
        if not sys.stderr.isatty():
            yield items
            return
        from tqdm import tqdm

        with tqdm(items, desc=title, unit=" examples", unit_scale=True, leave=False) as bar:
            yield bar

    @contextmanager
    def working(self, title: str) -> Iterator[Callable[[float], None]]:
        if not sys.stderr.isatty():
            yield lambda share: None
            return
        from tqdm import tqdm

        with tqdm(desc=title, total=1000, leave=False, bar_format="{l_bar}{bar}| {elapsed}<{remaining}") as bar:

            def show(share: float) -> None:
                bar.update(round(1000 * share) - bar.n)

            yield show

    def finished(self, step: Step) -> None:
        if step.ran:
            told = f"{step.summary} ({step.seconds:.2f} s), because {step.reason}"
        else:
            told = f"would run, because {step.reason}" if step.is_stale else step.reason
        if self._show_steps:
            print(inert(f"{step.stage:<8}{step.name}: {told}"), flush=True)

    def waiting(self, reason: str) -> None:
        print(f"Waiting for {reason}.", file=sys.stderr)

    def warn(self, diagnostic: Diagnostic) -> None:
        show_diagnostics([diagnostic])
