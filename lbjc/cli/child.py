"""One build for another Python process: python -m lbjc.cli.child REQUEST-FILE RESULT-FILE"""

import json
import pickle
import sys
from pathlib import Path

from lbjc.builder.events import Outcome
from lbjc.cli.arguments import parse
from lbjc.diagnostics.diagnostic import Diagnostic, Failure

if __name__ == "__main__":
    options = parse(["build", *json.loads(Path(sys.argv[1]).read_bytes())])
    options.outcome = Outcome()
    errors: tuple[Diagnostic, ...] = ()
    try:
        options.run(options)
    except Failure as failure:
        errors = failure.diagnostics
    except KeyboardInterrupt:
        raise SystemExit(130) from None
    Path(sys.argv[2]).write_bytes(pickle.dumps((options.outcome.packages, errors)))
