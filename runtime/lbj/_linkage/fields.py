"""A record's field, as text that is ready to be compared."""

from __future__ import annotations

import numbers
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

import regex

from lbj._errors import DataError, LbjError, brief, did_you_mean

Key: TypeAlias = str | int
Field: TypeAlias = Key | Sequence[Key] | Callable[[Any], object]

# The accents of Latin, Greek and Cyrillic letters. The marks of other scripts spell vowels, and are kept.
_ACCENTS = regex.compile("[\u0300-\u036f]")
_SEPARATORS = regex.compile(r"[^\p{L}\p{M}\p{N}\s]+")
_ASCII_SEPARATORS = bytes(code if chr(code).isalnum() or chr(code).isspace() else ord("-") for code in range(256))


def reader_of(owner: str, field: Any) -> Callable[[Any], str]:
    """The function from a record to the text of this field, which is empty if the field is blank."""
    if callable(field):
        return lambda record: _text_from(owner, record, _called(owner, field, record))
    if _is_key(field):
        return lambda record: _text_from(owner, record, _value(owner, record, field))
    if isinstance(field, list | tuple) and field and all(map(_is_key, field)):
        return lambda record: _text_from(owner, record, [_value(owner, record, key) for key in field])
    raise DataError(f"{owner} takes a field as a key, a list of keys or a function of a record, not {brief(field)}.")


def _is_key(field: object) -> bool:
    return isinstance(field, str | int) and not isinstance(field, bool)


def _called(owner: str, function: Callable[[Any], object], record: object) -> object:
    try:
        return function(record)
    except Exception as error:
        error.add_note(f"{owner} was reading the field of the record {brief(record)}.")
        raise


def _value(owner: str, record: Any, key: Key) -> object:
    """A mapping's item, a sequence's item by its position, or any other object's attribute."""
    is_item = isinstance(key, int) or hasattr(record, "keys")
    try:
        if isinstance(record, str):
            raise KeyError(key)
        return record[key] if is_item else getattr(record, str(key))
    except LbjError as error:
        # A row's own message has its file, its line and its columns.
        raise DataError(f"{error} {owner} needs it in the record {brief(record)}.") from None
    except (LookupError, AttributeError, TypeError):
        advice = did_you_mean(str(key), map(str, record)) if isinstance(record, Mapping) else ""
        advice = " To compare plain strings, give `str` as the field." if isinstance(record, str) else advice
        raise DataError(f"{owner} needs the field {key!r}, which the record {brief(record)} lacks.{advice}") from None


def _text_from(owner: str, record: object, value: Any) -> str:
    if type(value) is str:
        return value.strip()
    if isinstance(value, list | tuple | set | frozenset):
        parts = [text for each in value if (text := _text_from(owner, record, each))]
        return " ".join(parts if isinstance(value, list | tuple) else sorted(parts))
    # The missing values of pandas are known by name, so that it need not be imported.
    if value is None or type(value).__name__ in ("NAType", "NaTType"):
        return ""
    if isinstance(value, numbers.Number):
        # A frame turns a column of years into floats as soon as one is missing.
        return "" if (text := str(value)).lower() == "nan" else text.removesuffix(".0")
    # An object with no text of its own would be compared by its address.
    if isinstance(value, bytes | Mapping) or (text := str(value)) == object.__repr__(value):
        raise DataError(f"{owner} compares text and numbers, but the record {brief(record)} has {brief(value)}.")
    return text.strip()


def folded(text: str) -> str:
    """In lower case, with no accents, and with a hyphen for all that is not a letter, a digit or a space."""
    if text.isascii():
        return text.lower().encode().translate(_ASCII_SEPARATORS).decode()
    plain = _ACCENTS.sub("", unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", text).casefold()))
    return _SEPARATORS.sub("-", unicodedata.normalize("NFC", plain))


def words_in(folded_text: str) -> list[str]:
    return folded_text.replace("-", " ").split()
