"""JSON, and JSON with a record on each line."""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any, TextIO

from lbj._errors import DataError, brief, did_you_mean
from lbj.data._text import PathLike, opened

_BLOCK = 65536
# Text that is cut short fails, or passes for a shorter number, within this many characters of the cut.
_MARGIN = 16
_NOT_SPACE = re.compile(r"[^ \t\r\n]")
_LIST_OF_STRING = re.compile(r'\[\s*"')
_DECODER = json.JSONDecoder()


def read_jsonl(path: PathLike, *, encoding: str = "utf-8-sig", errors: str = "strict") -> Iterator[Any]:
    """The JSON value on each line that is not blank."""
    with opened(path, encoding, errors) as file:
        for number, line in enumerate(file, 1):
            if line.isspace():
                continue
            try:
                record = _DECODER.decode(line)
            except (ValueError, RecursionError) as error:
                raise DataError(
                    f"{path}:{number}: {brief(line.strip())} is not one JSON value: {_cause(error)}. "
                    "If the whole file is one list or object, use read_json."
                ) from None
            yield record


def read_json(
    path: PathLike, key: str | None = None, *, encoding: str = "utf-8-sig", errors: str = "strict"
) -> Iterator[Any]:
    """Each item of the list that the file holds, or of the list under `key` in the object that it holds."""
    with opened(path, encoding, errors) as file:
        cursor = _Cursor(path, file)
        if cursor.peek() == "{":
            yield from _items_under(key, cursor)
        elif cursor.peek() != "[":
            raise cursor.unexpected("a list or an object")
        elif key is not None:
            raise cursor.fault(f"the file holds a list, which has no key {key!r}. Leave out key=")
        else:
            yield from cursor.items()
            cursor.finish()


def placed_records(
    path: PathLike, encoding: str, errors: str, if_not_json: Callable[[], Iterator[tuple[str, Any]]]
) -> Iterator[tuple[str, Any]]:
    """The items of a list, or else the values that follow one another, each with its place for a message.

    A list that starts with a string is itself a record. A file that starts with no bracket is left to `if_not_json`.
    """
    with opened(path, encoding, errors) as file:
        cursor = _Cursor(path, file)
        if cursor.peek() not in ("", "[", "{"):
            yield from if_not_json()
            return
        if cursor.peek() == "[" and not cursor.is_at(_LIST_OF_STRING):
            # Such a list is often all on one line.
            yield from ((f"{path}, record {number}", item) for number, item in enumerate(cursor.items(), 1))
            cursor.finish()
        while cursor.peek():
            yield cursor.place(), cursor.value()


class _Cursor:
    """A place in a JSON file. It steps over the outer brackets, and leaves each record to `json`."""

    def __init__(self, path: PathLike, file: TextIO) -> None:
        self.path, self._file = path, file
        self._text, self._position, self._lines_dropped = "", 0, 0

    def peek(self) -> str:
        """Moves to the next character that is not a space, and returns it. At the end it is empty."""
        while not (found := _NOT_SPACE.search(self._text, self._position)):
            self._position = len(self._text)
            if not self._read_more():
                return ""
        self._position = found.start()
        return found[0]

    def is_at(self, pattern: re.Pattern[str]) -> bool:
        return pattern.match(self._text, self._position) is not None

    def take(self, allowed: str) -> str:
        sign = self.peek()
        if not sign or sign not in allowed:
            raise self.unexpected(" or ".join(map(repr, allowed)))
        self._position += 1
        return sign

    def value(self) -> Any:
        self.peek()
        while True:
            try:
                value, end = _DECODER.raw_decode(self._text, self._position)
            except json.JSONDecodeError as error:
                may_be_cut = error.pos + _MARGIN > len(self._text) or error.msg.startswith("Unterminated")
                if not (may_be_cut and self._read_more()):
                    self._position = error.pos
                    raise self.fault(f"this is not JSON: {_cause(error)}, at {self._ahead()}") from None
            except (ValueError, RecursionError) as error:
                raise self.fault(f"this record cannot be read: {_cause(error)}") from None
            else:
                if end + _MARGIN <= len(self._text) or not self._read_more():
                    self._position = end
                    return value

    def items(self) -> Iterator[Any]:
        for _ in self._members("[", "]"):
            yield self.value()

    def keys(self) -> Iterator[str]:
        """Each key of an object. The caller must move past its value."""
        for _ in self._members("{", "}"):
            if self.peek() != '"':
                raise self.unexpected("a key in double quotes")
            key = self.value()
            self.take(":")
            yield key

    def skip(self) -> None:
        """Moves past a value. A list is never held whole, as it may be another split of the corpus."""
        for _ in self.items() if self.peek() == "[" else [self.value()]:
            pass

    def finish(self) -> None:
        if self.peek():
            raise self.fault("more follows the first JSON value. If there is a record on each line, use read_jsonl")

    def unexpected(self, wanted: str) -> DataError:
        return self.fault(f"expected {wanted}, but found {self._ahead()}")

    def fault(self, cause: str) -> DataError:
        return DataError(f"{self.place()}: {cause}.")

    def place(self) -> str:
        line = self._lines_dropped + self._text.count("\n", 0, self._position) + 1
        return f"{self.path}:{line}"

    def _members(self, opening: str, closing: str) -> Iterator[None]:
        self.take(opening)
        if self.peek() == closing:
            self.take(closing)
            return
        yield
        while self.take("," + closing) == ",":
            yield

    def _ahead(self) -> str:
        ahead = self._text[self._position : self._position + 30]
        return repr(ahead) if ahead else "the end of the file"

    def _read_more(self) -> bool:
        # Doubling keeps the cost of parsing a long record again in proportion to its length.
        more = self._file.read(max(_BLOCK, len(self._text) - self._position))
        if more:
            self._lines_dropped += self._text.count("\n", 0, self._position)
            self._text, self._position = self._text[self._position :] + more, 0
        return bool(more)


def _items_under(wanted: str | None, cursor: _Cursor) -> Iterator[Any]:
    keys: list[str] = []
    for key in cursor.keys():  # noqa: SIM118 (not a dict)
        if key != wanted:
            cursor.skip()
        elif key in keys:
            raise cursor.fault(f"the key {key!r} is there twice")
        elif cursor.peek() != "[":
            raise cursor.unexpected(f"a list under the key {key!r}")
        else:
            yield from cursor.items()
        keys.append(key)
    cursor.finish()
    if wanted not in keys:
        listed = (
            f"Its keys are {', '.join(map(brief, keys[:50]))}{', ...' * (len(keys) > 50)}." if keys else "It is empty."
        )
        if wanted is None:
            raise DataError(f"{cursor.path} holds an object, not a list. {listed} Pass key= to pick a list.")
        raise DataError(f"{cursor.path} has no key {wanted!r}. {listed}{did_you_mean(str(wanted), keys)}")


def _cause(error: Exception) -> str:
    if isinstance(error, json.JSONDecodeError):
        return error.msg[0].lower() + error.msg[1:].removesuffix(" at").removesuffix(" starting")
    return "it is nested too deeply" if isinstance(error, RecursionError) else "a number has too many digits"
