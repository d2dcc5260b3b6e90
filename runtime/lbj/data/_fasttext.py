"""fastText's format: a text on each line, among whose words are its labels."""

import re
import warnings
from collections.abc import Iterator
from typing import Any, TextIO

from lbj._errors import DataError, brief
from lbj.data._text import PathLike, opened

_PREFIX = "__label__"
# doccano writes the annotators' comments after the text.
_COMMENT = re.compile(r"(?<!\S)__comment__", re.ASCII)
_QUOTED = re.compile(r'"((?:[^"]++|"")*+)"\s*')
# As in fastText, only ASCII white space parts words.
_WORD = re.compile(r"[^\s\0]+", re.ASCII)


def read_fasttext(
    path: PathLike, *, prefix: str = _PREFIX, encoding: str = "utf-8-sig", errors: str = "strict"
) -> Iterator[dict[str, Any]]:
    """A dict for each line that is not blank. `labels` is a tuple of the words that start with `prefix`, without it.

    `text` is the other words, with a space between them. doccano's comments are left out.
    """
    if not _WORD.fullmatch(prefix):
        raise DataError(f"prefix= for {path} must be the start of a word, such as {_PREFIX!r}, not {prefix!r}.")
    unlabelled = first_unlabelled = commented = first_commented = 0
    with opened(path, encoding, errors) as file:
        for number, line in _records(file):
            comment = _COMMENT.search(line) if "__comment__" in line and not prefix.startswith("__comment") else None
            if comment:
                commented, first_commented = commented + 1, first_commented or number
            if line.isspace() or not (words := _WORD.findall(line[: comment.start()] if comment else line)):
                continue
            labels = [_label(word, prefix, f"{path}:{number}") for word in words if _is_label(word, prefix)]
            if not labels:
                unlabelled, first_unlabelled = unlabelled + 1, first_unlabelled or number
            text = " ".join([word for word in words if not word.startswith(prefix)])
            yield {"text": text, "labels": tuple(dict.fromkeys(labels))}
    told = []
    if unlabelled:
        told.append(
            f"Lines with no label: {unlabelled}, first at {path}:{first_unlabelled}. A text must be on one "
            f"line. If labels do not start with {prefix!r}, pass prefix=."
        )
    if commented:
        told.append(
            f"Lines where __comment__ and all after it was left out: {commented}, first at {path}:{first_commented}."
        )
    if told:
        warnings.warn(f"{path}: {' '.join(told)}", stacklevel=1)


def _records(file: TextIO) -> Iterator[tuple[int, str]]:
    """Each line, with its number. doccano quotes one as a cell of CSV if it has a comma, a quote or a line break."""
    lines = enumerate(file, 1)
    for number, line in lines:
        if not line.startswith(f'"{_PREFIX}'):
            yield number, line
            continue
        parts, quotes = [line], line.count('"')
        while quotes % 2 and (following := next(lines, None)):
            parts.append(following[1])
            quotes += following[1].count('"')
        cell = _QUOTED.fullmatch("".join(parts))
        # A line that is not one whole cell is refused, for the quote that is joined to its label.
        yield number, cell[1].replace('""', '"') if cell else line


def _is_label(word: str, prefix: str) -> bool:
    """Or is meant for one. A short prefix of the user's own may well be inside a word."""
    return word.startswith(prefix) or (prefix == _PREFIX and prefix in word)


def _label(word: str, prefix: str, place: str) -> str:
    label = word.removeprefix(prefix)
    if not label:
        raise DataError(f"{place}: no label follows {prefix!r}. Remove any space after it.")
    if _PREFIX in label or "," in label or len(label.split()) > 1:
        raise DataError(
            f"{place}: {brief(word)} joins a label to something else. Only plain spaces and tabs part labels from "
            "the text, and a label cannot hold a comma. If the file was saved as CSV, use read_csv."
        )
    return label
