"""All that is read differently from an earlier format. Later formats have otherwise only added to what is stored."""

from __future__ import annotations

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any


def spec_folder(package_format: int, way: Path) -> Path:
    """Where the way from a package to its spec leads. Format 1 wrote it without following symbolic links."""
    return Path(os.path.normpath(way) if package_format == 1 else os.path.realpath(way))


def state_decoders(unused: dict[str, Any]) -> dict[str, Callable[[Any], object]]:
    """For the tags in a learner's state that are no longer written. Model format 1 stored each array by itself."""
    return {"array": lambda name: unused.pop(name).copy()}
