"""What the readers share: opening a text file, and reporting what goes wrong while it is read."""

import gzip
import io
import itertools
import os
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TextIO, TypeAlias, cast

from lbj._errors import DataError, brief

PathLike: TypeAlias = str | os.PathLike[str]

# How workbooks begin. Some encodings would let one pass as nonsense.
OLD_WORKBOOK = b"\xd0\xcf\x11\xe0\xa1\xb1"
_WORKBOOKS = (b"PK\x03\x04", OLD_WORKBOOK)


class BadLine(Exception):
    """What is wrong with a line. The reader that catches it adds the file and the line's number."""


@contextmanager
def opened(path: PathLike, encoding: str, errors: str, newline: str | None = None) -> Iterator[TextIO]:
    opener = gzip.open if os.fspath(path).lower().endswith(".gz") else open
    try:
        with opener(path, "rt", encoding=encoding, errors=errors, newline=newline) as file:
            if cast(io.BufferedReader, file.buffer).peek(1).startswith(_WORKBOOKS):
                raise DataError(
                    f"{path} is not text, but an Excel workbook, another Office file or a zip archive. "
                    "Read a workbook with read_excel, or save it as CSV. Unpack an archive."
                )
            yield file
    except UnicodeError as error:
        raise DataError(
            f"{path} is not {encoding} text ({error}). "
            'Pass encoding= with the one it was saved in, such as encoding="cp1252" or "utf-16". '
            "If it is compressed, or is not text at all, unpack or export it first."
        ) from None
    except (KeyError, IndexError):
        raise
    except LookupError as error:
        raise DataError(f"{path} cannot be read: {error}. Check encoding= and errors=.") from None
    except (OSError, EOFError, zlib.error) as error:
        raise unreadable(path, error) from None


def unreadable(path: PathLike, error: Exception) -> DataError:
    return DataError(f"{path} cannot be read: {getattr(error, 'strerror', None) or error}.")


def column_names(columns: str | Iterable[str]) -> tuple[str, ...]:
    """Names from a list, or from one string with spaces or commas between them."""
    return tuple(columns.replace(",", " ").split() if isinstance(columns, str) else columns)


def without_unused(names: tuple[str, ...]) -> tuple[str, ...]:
    """Blanks the name `_` if it is repeated. A single `_` is a column like any other."""
    return tuple("" if name == "_" else name for name in names) if names.count("_") > 1 else names


def brief_mapping(mapping: Mapping[Any, Any], most: int) -> str:
    """A dict's `repr`, cut short. `brief` would sort its keys."""
    shown = [f"{brief(key)}: {brief(value)}" for key, value in itertools.islice(mapping.items(), most)]
    return "{" + ", ".join(shown) + (", ...}" if len(mapping) > most else "}")
