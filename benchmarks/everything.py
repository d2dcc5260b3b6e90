"""Runs all the benchmarks, each in a process of its own, and prints one table."""

import argparse
import importlib
import subprocess
import sys
from pathlib import Path

from harness import add_options, print_heading

SCRIPTS = (
    "tagging",
    "classification",
    "languages",
    "learning",
    "inference",
    "hard",
    "assistant",
    "structure",
    "letters",
    "probabilities",
    "encoders",
    "exported_encoders",
    "labels",
    "losses",
    "aspects",
    "linking",
    "matchings_and_clusters",
    "documents",
    "rebuilding",
    "scale",
    "large_data",
    "pos_study",
    "srl_study",
    "coref_study",
    "parsing_study",
)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add_options(parser)
    parser.add_argument("--only", nargs="+", choices=SCRIPTS, default=SCRIPTS)
    options = parser.parse_args()
    print_heading()
    failures = 0
    for script in options.only:
        module = importlib.import_module(script)
        for benchmark in module.BENCHMARKS:
            command = [sys.executable, Path(module.__file__), options.data, f"--repeats={options.repeats}"]
            if subprocess.run([*command, "--only", benchmark.__name__, "--no-heading"], check=False).returncode:
                print(f"| {script}: {benchmark.__name__} | failed | | |", flush=True)
                failures += 1
    return bool(failures)


if __name__ == "__main__":
    sys.exit(main())
