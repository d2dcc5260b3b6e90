"""The builds that run in a child process. Each takes the arguments of `lbjc build`."""

from __future__ import annotations

import traceback
from collections.abc import Sequence
from typing import Any

from lbjc.builder.events import Outcome
from lbjc.builder.tracking.inputs import is_on_disk
from lbjc.cli.arguments import parse
from lbjc.cli.main import main
from lbjc.diagnostics.diagnostic import Diagnostic, Failure


def for_python(arguments: Sequence[str]) -> tuple[Sequence[str], Sequence[Diagnostic]]:
    """For `lbjc.build` and `%%lbj`: the packages' folders, and the errors, which are not shown."""
    options = parse(["build", *arguments])
    options.outcome = outcome = Outcome()
    try:
        options.run(options)
    except Failure as failure:
        return outcome.packages, failure.diagnostics
    return outcome.packages, ()


def for_watcher(arguments: Sequence[str]) -> dict[str, Any]:
    """For `lbjc watch`, which needs to know what the build read even if it crashed."""
    outcome, succeeded = Outcome(), False
    try:
        succeeded = main(["build", *arguments], outcome) == 0
    except (Exception, SystemExit):
        traceback.print_exc()
    inputs = {key: content for key, content in outcome.inputs.items() if is_on_disk(key)}
    return {"succeeded": succeeded, "inputs": inputs, "rewritable": outcome.rewritable, "metrics": outcome.metrics}
