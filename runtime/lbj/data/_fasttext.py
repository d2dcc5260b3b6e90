"""fastText's format: a text on each line, among whose words are its labels."""

import re
import warnings
from collections.abc import Iterator
from typing import Any

from lbj._errors import DataError, brief
from lbj.data._text import PathLike, opened

_PREFIX = "__label__"
# As in fastText, only ASCII white space parts words.
_WORD = re.compile(r"[^\s\0]+", re.ASCII)


def read_fasttext(
    path: PathLike, *, prefix: str = _PREFIX, encoding: str = "utf-8-sig", errors: str = "strict"
) -> Iterator[dict[str, Any]]:
    """A dict for each line that is not blank. `labels` is a tuple of the words that start with `prefix`, without it.

    `text` is the other words, with a space between them.
    """
    if not _WORD.fullmatch(prefix):
        raise DataError(f"prefix= for {path} must be the start of a word, such as {_PREFIX!r}, not {prefix!r}.")
    unlabelled = first_unlabelled = 0
    with opened(path, encoding, errors) as file:
        for number, line in enumerate(file, 1):
            if line.isspace() or not (words := _WORD.findall(line)):
                continue
            labels = [_label(word, prefix, f"{path}:{number}") for word in words if _is_label(word, prefix)]
            if not labels:
                unlabelled, first_unlabelled = unlabelled + 1, first_unlabelled or number
            text = " ".join([word for word in words if not word.startswith(prefix)])
            yield {"text": text, "labels": tuple(dict.fromkeys(labels))}
    if unlabelled:
        warnings.warn(
            f"{path}: Lines with no label: {unlabelled}, first at {path}:{first_unlabelled}. A text must be on one "
            f"line. If labels do not start with {prefix!r}, pass prefix=.",
            stacklevel=1,
        )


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
