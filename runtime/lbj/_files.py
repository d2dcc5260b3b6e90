"""Writing a file so that readers see all of the old one or all of the new."""

import os
from pathlib import Path


def write_atomically(path: Path, content: bytes, *, modified: float | None = None) -> None:
    """Replace `path` with `content`, optionally with the modification time `modified`."""
    partial = path.with_name(f".{path.name}.{os.urandom(6).hex()}.partial")
    try:
        with partial.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        if modified is not None:
            os.utime(partial, (modified, modified))
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
