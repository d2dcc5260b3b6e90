"""Calling a function in a new Python process.

The child imports the function, and then reads its pickled arguments from standard input. So it can be started ahead of
time. It leaves the pickled result in a file, since its output belongs to the code that it runs.
"""

from __future__ import annotations

import contextlib
import importlib
import pickle
import pkgutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

_INTERRUPTED = 130


class Child:
    def __init__(self, function: str, scratch: Path, *, preload: Sequence[str] = (), **options: Any) -> None:
        """`function` is spelled "module:name". `options` are those of `subprocess.Popen`.

        The result passes through the folder `scratch`. The modules in `preload` are imported before the call.
        """
        self._result = scratch / "result"
        command = [sys.executable, "-P", "-m", __name__, function, str(self._result), *preload]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, **options)

    def call(self, *arguments: object) -> None:
        """Start the call, without waiting for its end."""
        assert self.process.stdin is not None
        self._result.unlink(missing_ok=True)
        # If the child has died, that shows in its lack of a result.
        with contextlib.suppress(BrokenPipeError), self.process.stdin as pipe:
            pipe.write(pickle.dumps(arguments))

    def result(self) -> Any:
        """What the function returned, once the process has ended. None if it did not return."""
        self.process.wait()
        with contextlib.suppress(FileNotFoundError, EOFError, pickle.UnpicklingError):
            return pickle.loads(self._result.read_bytes())
        return None


def _serve(name: str, result: str, *preload: str) -> None:
    function = pkgutil.resolve_name(name)
    for module in preload:
        importlib.import_module(module)
    # The input is empty if the parent has gone without making the call.
    if arguments := sys.stdin.buffer.read():
        # The file is opened first, since the function may change the working folder or restrict what can be opened.
        with Path(result).open("wb") as file:
            file.write(pickle.dumps(function(*pickle.loads(arguments))))


if __name__ == "__main__":
    try:
        _serve(*sys.argv[1:])
    except KeyboardInterrupt:
        raise SystemExit(_INTERRUPTED) from None
