"""The commands that use the package as it was last built. Each one's docstring is its help."""

from __future__ import annotations

import contextlib
import json
from argparse import Namespace
from collections.abc import Iterator
from typing import TYPE_CHECKING, TextIO

from lbjc.cli.terminal import Terminal, output_to_stderr
from lbjc.diagnostics.render import inert

if TYPE_CHECKING:
    from lbjc.inspection.built import Built

_OBJECTS_AT_A_TIME = 512


@contextlib.contextmanager
def opened_package(options: Namespace) -> Iterator[tuple[Built, TextIO]]:
    """The package, and the stream for results, which nothing that the user's code prints can reach."""
    from lbjc.inspection.built import opened

    warn, has_from = Terminal(show_steps=False).warn, getattr(options, "objects", None) is not None
    with output_to_stderr() as results, opened(options.spec, options.output, warn, has_from=has_from) as built:
        yield built, results


def test(options: Namespace) -> None:
    """Score a built classifier or inference: each label's precision, recall and F1."""
    from lbjc.builder.figures import with_statements
    from lbjc.inspection.answers import tests

    with opened_package(options) as (built, results):
        reports = list(tests(built, options.name, options.objects))
        if options.json:
            print(
                json.dumps({name: each for report in reports for name, each in with_statements(report).items()}),
                file=results,
            )
        else:
            print(*reports, sep="\n\n", file=results)


def predict(options: Namespace) -> None:
    """Print one line of JSON for each object, with a built classifier's answer."""
    from lbjc.inspection.answers import Asked, predictions
    from lbjc.inspection.built import STANDARD_INPUT

    # Whoever writes a line to standard input may be waiting for its answer.
    at_a_time = 1 if options.objects == STANDARD_INPUT else _OBJECTS_AT_A_TIME
    with opened_package(options) as (built, results):
        asked = Asked(options.top, options.probabilities or options.approximate, options.approximate)
        for answers in predictions(built, options.name, options.objects, asked, at_a_time):
            print(*map(json.dumps, answers), sep="\n", file=results, flush=True)


def explain(options: Namespace) -> None:
    """Show why a built classifier gives its answer: the features, and the rules that overruled them."""
    from lbjc.cli import explanations
    from lbjc.inspection.explanation import explain

    with opened_package(options) as (built, results):
        explanation = explain(built, options.name, options.objects, options.index)
        if options.json:
            print(json.dumps(explanations.as_object(explanation)), file=results)
        else:
            print(*map(inert, explanations.as_text(explanation, options.top)), sep="\n", file=results)


def report(options: Namespace) -> None:
    """Write one self-contained HTML page about the built models."""
    from lbjc.report.page import write_report

    path = options.to or options.spec.with_suffix(".html")
    with opened_package(options) as (built, results):
        write_report(built, path, Terminal(show_steps=False), with_curves=not options.no_curves)
        print(inert(f"Wrote {path}"), file=results)


def package(options: Namespace) -> None:
    """Write a built package as a wheel, with its models, its resources and your modules."""
    import shlex

    from lbjc.shipping.ship import ship
    from lbjc.shipping.wheels import origin_of_lbjc, python_needed

    with opened_package(options) as (built, results):
        warn = Terminal(show_steps=False).warn
        shipped = ship(built, options.to, options.release, warn, keep=options.keep, feature_names=options.feature_names)
        lines = [f"Wrote {shipped.wheel}", *shipped.listing.lines()]
        lines.append(f"It requires {', '.join([f'Python{python_needed()}', *shipped.requirements.public])}.")
        if shipped.checked:
            lines.append(f"Away from this project, it gave the same answers for {', '.join(shipped.checked)}.")
        else:
            lines.append("Its models load away from this project, but no answers could be compared.")
            lines.append("A file that predictions read may be missing. Give the spec a `testFrom` to find out.")
        # Given by its path, so that pip never asks an index for a package of that name.
        command = shlex.join(["pip", "install", str(origin_of_lbjc() or "PATH/TO/lbjc.whl"), str(shipped.wheel)])
        private = ", ".join(shipped.requirements.private)
        lines += [
            f"It also needs {private}, which pip will not ask an index for. Install by path:",
            "",
            f"    {command}",
        ]
        print(*map(inert, lines), sep="\n", file=results)
