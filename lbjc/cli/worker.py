"""One build of `lbjc watch`: python -m lbjc.cli.worker RESULT-FILE BUILD-ARGUMENT..."""

import json
import sys
from pathlib import Path

import lbjc.builder.build  # noqa: F401 (loaded while waiting)
from lbjc.builder.events import Outcome
from lbjc.builder.tracking.inputs import is_on_disk
from lbjc.cli.main import main

if __name__ == "__main__":
    outcome = Outcome()
    # The input ends with no line if the watcher has gone.
    if sys.stdin.readline():
        try:
            raise SystemExit(main(["build", *sys.argv[2:]], outcome))
        finally:
            inputs = {key: content for key, content in outcome.inputs.items() if is_on_disk(key)}
            told = {"inputs": inputs, "rewritable": outcome.rewritable, "metrics": outcome.metrics}
            Path(sys.argv[1]).write_text(json.dumps(told))
