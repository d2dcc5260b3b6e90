"""Opening a text file, and reporting what goes wrong while it is read."""

import gzip
import os
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TextIO, TypeAlias

from lbj._errors import DataError

PathLike: TypeAlias = str | os.PathLike[str]


@contextmanager
def opened(path: PathLike, encoding: str, errors: str, newline: str | None = None) -> Iterator[TextIO]:
    opener = gzip.open if os.fspath(path).lower().endswith(".gz") else open
    try:
        with opener(path, "rt", encoding=encoding, errors=errors, newline=newline) as file:
            yield file
    except UnicodeError as error:
        raise DataError(
            f"{path} is not {encoding} text ({error}). "
            'Pass encoding= with the one it was saved in, such as encoding="cp1252" or "utf-16".'
        ) from None
    except (OSError, EOFError, zlib.error) as error:
        raise DataError(f"{path} cannot be read: {getattr(error, 'strerror', None) or error}.") from None


def column_names(columns: str | Iterable[str]) -> tuple[str, ...]:
    """Names from a list, or from one string with spaces or commas between them."""
    return tuple(columns.replace(",", " ").split() if isinstance(columns, str) else columns)
