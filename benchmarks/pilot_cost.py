"""A cold build, which ends by printing the processor seconds of its pilots and of the whole process.

python benchmarks/pilot_cost.py with|without MODULE SPEC [OPTIONS], where MODULE is the one that runs the spec's pilots.
"""

import importlib
import sys
import time

from lbjc.cli.main import main


def build(mode, module, *arguments):
    pilots, spent = importlib.import_module(module), []
    estimated = pilots.estimated

    def timed(*given):
        started = time.process_time()
        found = estimated(*given)
        spent.append(time.process_time() - started)
        return found

    pilots.estimated = {"with": timed, "without": lambda *_: None}[mode]
    status = main(["build", "--json", *arguments])
    print(sum(spent), time.process_time())
    return status


if __name__ == "__main__":
    sys.exit(build(*sys.argv[1:]))
