"""Writing, building and importing small projects."""

import contextlib
import importlib
import io
import json
import os
import subprocess
import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path

from lbjc.cli.main import main

ROOT = Path(__file__).resolve().parent.parent

# A spec whose objects are pairs of a text and its label.
TEXTS = """
    python {
        DATA = [("good fine", "up"), ("bad poor", "down"), ("good great", "up"), ("awful bad", "down")]
    }
    discrete% Words(tuple x) <- { senseall x[0].split() }
    discrete Label(tuple x) <- { return x[1] }
"""
MOOD = TEXTS + "    discrete Mood(tuple x) <- learn Label using Words from DATA testFrom DATA end\n"

# The same kind of objects, with three labels, and hard enough that learners differ.
NOISY = """
    import random
    python {
        def sample(seed):
            chance = random.Random(seed)
            word = lambda label: f"{chance.choice([label, label, 0, 1, 2])}-{int(chance.expovariate(0.1))}"
            return [(" ".join(word(label) for _ in range(4)), label) for label in chance.choices(range(3), k=150)]
        DATA, DEV = sample(0), sample(1)
    }
    discrete% Words(tuple x) <- { senseall x[0].split() }
    discrete Label(tuple x) <- { return x[1] }
"""


@dataclass
class Result:
    status: int
    out: str
    err: str


class Project:
    def __init__(self, folder):
        self.folder = folder

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text).lstrip("\n"), encoding="utf-8")
        return path

    def lbjc(self, *arguments):
        """Runs the command in this process."""
        self.forget_modules()
        out, err = io.StringIO(), io.StringIO()
        with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
            try:
                status = main([str(argument) for argument in arguments])
            except SystemExit as stop:
                status = stop.code
        return Result(status, out.getvalue(), err.getvalue())

    def report(self, *options, name="spec.lbj"):
        """Builds a spec that is already written, and returns its JSON."""
        result = self.lbjc("build", name, "--json", *options)
        assert result.status == 0, result.err
        return json.loads(result.out)

    def build(self, spec, *options):
        """Writes and builds spec.lbj, and imports its package."""
        self.write("spec.lbj", spec)
        self.metrics = self.report(*options)["metrics"]
        return self.load()

    def fail(self, spec, *options):
        """The messages of a build that must fail."""
        self.write("spec.lbj", spec)
        result = self.lbjc("build", "spec.lbj", *options)
        assert result.status == 1, result.out
        assert "Traceback" not in result.err
        return result.err

    def load(self, package="spec_lbj"):
        self.forget_modules()
        importlib.invalidate_caches()
        return importlib.import_module(package)

    def python(self, *arguments, cwd=None, **environment):
        """Runs Python in another process, with this folder on its path."""
        environment = {**os.environ, "PYTHONPATH": str(self.folder), **environment}
        command = [sys.executable, *(textwrap.dedent(str(argument)) for argument in arguments)]
        done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True, timeout=120)
        return Result(done.returncode, done.stdout, done.stderr)

    def pip(self, *arguments):
        return self.python(
            "-m",
            "pip",
            *arguments,
            "--no-index",
            "--isolated",
            "--root-user-action=ignore",
            "--disable-pip-version-check",
        )

    def models(self, package="spec_lbj"):
        return {path.name: path.read_bytes() for path in (self.folder / package / "models").iterdir()}

    def forget_modules(self):
        for name, module in list(sys.modules.items()):
            # A namespace package has only its folders.
            place = vars(module).get("__file__") or getattr(vars(module).get("__path__"), "_path", [""])[0]
            if str(place).startswith(str(self.folder)):
                del sys.modules[name]
