"""Arguments and exit statuses. Each command imports what it needs when it runs, so that start-up is quick."""

from __future__ import annotations

import argparse
import gc
import io
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn

from lbjc.builder.events import Outcome
from lbjc.cli import commands
from lbjc.cli.terminal import show_diagnostics
from lbjc.diagnostics.diagnostic import Failure

_MOST_JOBS = 512
_FAULT = 1
_INTERRUPTED = 130
_BROKEN_PIPE = 141


def run() -> NoReturn:
    """The command itself."""
    status = main()
    # Or Python would search all that is left of the training data for cycles, on its way out.
    gc.freeze()
    raise SystemExit(status)


def main(arguments: Sequence[str] | None = None, outcome: Outcome | None = None) -> int:
    options = _parser().parse_args(arguments, argparse.Namespace(outcome=outcome or Outcome()))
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


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="lbjc", description="Compile a .lbj spec into a trained Python package.", allow_abbrev=False
    )
    parser.add_argument("--version", action=_ShowVersion, nargs=0, help="show the version and exit")
    subparsers = parser.add_subparsers(title="commands", required=True, metavar="COMMAND")

    def command(run: Any, *, takes_spec: bool = True) -> argparse.ArgumentParser:
        summary = run.__doc__
        subparser = subparsers.add_parser(run.__name__, help=summary, description=summary, allow_abbrev=False)
        if takes_spec:
            subparser.add_argument("spec", metavar="SPEC", type=Path, help="the .lbj file")
        subparser.set_defaults(run=run)
        return subparser

    build, watch, _, graph, clean = map(
        command, (commands.build, commands.watch, commands.check, commands.graph, commands.clean)
    )
    # Editors' clients often add this flag.
    command(commands.lsp, takes_spec=False).add_argument("--stdio", action="store_true", help="the only transport")
    for each in (build, watch, graph):
        each.add_argument(
            "-D", dest="defines", metavar="NAME=VALUE", type=_define, action="append", default=[], help="set a param"
        )
    for each in (build, watch, graph, clean):
        each.add_argument("-o", dest="output", metavar="DIR", type=Path, help="the package goes under DIR")
    for each in (build, watch):
        each.add_argument("--force", action="store_true", help="run every step, though it is up to date")
        each.add_argument("--dry-run", action="store_true", help="say which steps would run and why, and write nothing")
        each.add_argument(
            "--no-train", action="store_true", help="generate the code, and keep only the models that are up to date"
        )
        each.add_argument("-j", dest="jobs", metavar="N", type=_jobs, default=1, help="use up to N cores")
        each.add_argument("--scheduler", metavar="ADDRESS", help="train on the workers of this Dask scheduler")
        each.add_argument("--json", action="store_true", help="print the steps and metrics as one JSON object")
    watch.add_argument("--poll", action="store_true", help="look for changes twice a second, as network drives need")
    graph.add_argument("--format", choices=["text", "dot"], default="text", help="dot is Graphviz")
    return parser


def _define(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals or not name:
        raise argparse.ArgumentTypeError(f"{text!r} is not NAME=VALUE")
    return name, value


def _jobs(text: str) -> int:
    if not text.isdecimal() or not 1 <= int(text) <= _MOST_JOBS:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number of cores from 1 to {_MOST_JOBS}")
    return int(text)


class _ShowVersion(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        from importlib.metadata import version

        print(f"lbjc {version('lbjc')}")
        parser.exit()
