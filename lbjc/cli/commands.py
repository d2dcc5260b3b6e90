"""The commands. Each one's docstring is its help."""

from __future__ import annotations

import dataclasses
import gc
import json
from argparse import Namespace
from contextlib import nullcontext
from pathlib import Path

from lbjc.builder.events import Outcome, Request
from lbjc.cli.terminal import Terminal, output_to_stderr, show_diagnostics


def build(options: Namespace) -> None:
    """Compile a spec, train its classifiers and report on them."""
    from lbjc.builder.build import build

    # The libraries' objects last as long as the process, so the collector need not visit them again.
    gc.freeze()
    request = Request(options.spec, dict(options.defines), options.output, train=not options.no_train)
    with output_to_stderr() if options.json else nullcontext():
        outcome = build(request, Terminal(show_steps=not options.json))
    if options.json:
        print(json.dumps(_as_json(outcome)))
        return
    reports = [*outcome.reports.values(), *outcome.inference_reports.values()]
    for report in reports:
        print(f"\n{report}")
    if reports:
        print()
    for folder in outcome.packages:
        print(f"Wrote {folder.relative_to(Path.cwd()) if folder.is_relative_to(Path.cwd()) else folder}")


def check(options: Namespace) -> None:
    """Report all of a spec's static errors, without running any of its code."""
    from lbjc.analysis.loader import load

    _, warnings = load(options.spec)
    show_diagnostics(warnings)


def _as_json(outcome: Outcome) -> dict[str, object]:
    steps = [
        {
            "name": step.name,
            "stage": step.stage,
            "ran": step.ran,
            "reason": step.reason,
            "seconds": round(step.seconds, 3),
        }
        for step in outcome.steps
    ]
    metrics = {name: dict(report.metrics) for name, report in outcome.reports.items()}
    statements = {}
    for name, tested in outcome.inference_reports.items():
        statements[name] = [dataclasses.asdict(counts) for counts in tested.statements]
        for classifier, report in tested.constrained.items():
            local = {f"local_{metric}": value for metric, value in tested.local[classifier].metrics.items()}
            metrics[report.name] = {**report.metrics, **local}
    return {"steps": steps, "metrics": metrics} | ({"statements": statements} if statements else {})
