"""The lbjc compiler: syntax -> analysis -> codegen -> builder -> cli.

Its public interface is the `lbjc` command, `lbjc.build`, and `%load_ext lbjc`. Applications import `lbj`.
"""

import os as _os
import typing as _typing

__all__ = ["build"]


def build(spec: str | _os.PathLike[str], /, *, params: _typing.Mapping[str, object] | None = None) -> _typing.Any:
    """Build a spec as `lbjc build` does, and return a new instance of its package, as `lbj.load` does.

    `params` sets the spec's params. A build that fails raises `lbj.LbjError`, with the diagnostics as its message.
    """
    from lbjc._api import build_and_load

    return build_and_load(spec, params or {})


def load_ipython_extension(shell: _typing.Any) -> None:
    """What `%load_ext lbjc` calls."""
    from lbjc._notebook import Cells

    shell.register_magic_function(Cells(shell).lbj, "cell")
