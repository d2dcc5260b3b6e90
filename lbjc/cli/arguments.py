"""The commands' arguments. Each command imports what it needs when it runs, so that start-up is quick."""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from lbjc.cli import commands, inspecting, labels

_MOST_JOBS = 512
_FROM = """Python that gives the objects, such as "read_csv('new.csv')"; or - for JSON lines on standard input"""


def parse(arguments: Sequence[str] | None) -> argparse.Namespace:
    parser = _parser()
    options, extra = parser.parse_known_args(arguments)
    # argparse gives up on an optional name once it has passed an option.
    if extra and options.run in (inspecting.test, labels.compare) and options.name is None and extra[0].isidentifier():
        options.name = extra.pop(0)
    if extra:
        parser.error(f"unrecognized arguments: {' '.join(extra)}")
    return options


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

    init = command(commands.init, takes_spec=False)
    init.add_argument("folder", metavar="DIR", type=Path, help="where it goes")
    init.add_argument(
        "--template",
        choices=["tickets", "tagger", "linker"],
        default="tickets",
        help="tickets routes texts; tagger finds spans; linker links records",
    )
    build, watch, _ = map(command, (commands.build, commands.watch, commands.check))
    _add_inspecting(*map(command, (inspecting.test, inspecting.predict, inspecting.explain, inspecting.report)))
    _add_labels(*map(command, (labels.audit, labels.suggest, labels.compare)))
    package, graph, clean = map(command, (inspecting.package, commands.graph, commands.clean))
    package.add_argument("--to", metavar="DIR", type=Path, default=Path("dist"), help="where it goes; by default dist")
    package.add_argument("--version", dest="release", metavar="V", type=_version, default="0.1.0", help="the wheel's")
    package.add_argument(
        "--keep", metavar="NAME", action="append", default=[], help="ship a name or a file that would be left out"
    )
    package.add_argument(
        "--feature-names", action="store_true", help="ship the features' names, which quote the training data"
    )
    package.add_argument("-o", dest="output", metavar="DIR", type=Path, help="the package is under DIR")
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


def _add_inspecting(*parsers: argparse.ArgumentParser) -> None:
    test, predict, explain, report = parsers
    test.add_argument(
        "name", metavar="NAME", nargs="?", help="a classifier or an inference; by default, all with testFrom"
    )
    predict.add_argument("name", metavar="NAME", help="a classifier, a constraint or an inference")
    explain.add_argument("name", metavar="NAME", help="a classifier")
    for each in (test, predict, explain):
        each.add_argument("--from", dest="objects", metavar="EXPR", required=each is not test, help=_FROM)
    predict.add_argument("--top", metavar="K", type=_count, default=0, help="add the K best labels, with their scores")
    predict.add_argument("--probabilities", action="store_true", help="add each label's probability, or the K best's")
    predict.add_argument(
        "--approximate", action="store_true", help="add an inference's probabilities, estimated if they are hard to sum"
    )
    explain.add_argument("--index", metavar="N", type=_count, default=0, help="which object, counting from 0")
    explain.add_argument("--top", metavar="K", type=_count, default=8, help="list up to K features on each side")
    for each in (test, explain):
        each.add_argument("--json", action="store_true", help="print one JSON object")
    report.add_argument("--to", metavar="FILE", type=Path, help="the page; by default the spec's name, with .html")
    report.add_argument(
        "--no-curves", action="store_true", help="leave out what trains again: learning curves, and doubtful labels"
    )
    for each in parsers:
        each.add_argument("-o", dest="output", metavar="DIR", type=Path, help="the package is under DIR")


def _add_labels(*parsers: argparse.ArgumentParser) -> None:
    audit, suggest, compare = parsers
    for each, default in ((audit, 20), (suggest, 100)):
        each.add_argument("name", metavar="NAME", help="a classifier or an inference")
        each.add_argument(
            "--top", metavar="K", type=_count, default=default, help=f"list up to K; by default {default}"
        )
    audit.add_argument("--json", action="store_true", help="print one line of JSON for each")
    suggest.add_argument("--from", dest="objects", metavar="EXPR", required=True, help=_FROM)
    compare.add_argument(
        "old", metavar="OLD", type=Path, help="a copy of an earlier package, or the folder that holds one"
    )
    compare.add_argument(
        "name", metavar="NAME", nargs="?", help="a classifier or an inference; by default, all with testFrom"
    )
    compare.add_argument("--json", action="store_true", help="print one JSON object")
    for each in parsers:
        each.add_argument("-o", dest="output", metavar="DIR", type=Path, help="the package is under DIR")


def _count(text: str) -> int:
    if not text.isdecimal() or len(text) > 15:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number, 0 or more")
    return int(text)


def _define(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals or not name:
        raise argparse.ArgumentTypeError(f"{text!r} is not NAME=VALUE")
    return name, value


def _version(text: str) -> str:
    from packaging.version import InvalidVersion, Version

    try:
        return str(Version(text))
    except InvalidVersion:
        raise argparse.ArgumentTypeError(f"{text!r} is not a version, such as 1.2.0") from None


def _jobs(text: str) -> int:
    if not text.isdecimal() or not 1 <= int(text) <= _MOST_JOBS:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number of cores from 1 to {_MOST_JOBS}")
    return int(text)


class _ShowVersion(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        from importlib.metadata import version

        print(f"lbjc {version('lbjc')}")
        parser.exit()
