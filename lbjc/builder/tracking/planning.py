"""Whether a step must run, and why. Nothing here touches the disk."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import field
from typing import Any

from lbj._tools import record

# In a dry run, the digest of what a stale step would make.
PENDING = "pending"

_MOST_REASONS = 3
_SUBJECTS = {
    "entry": "whether {} exists",
    "file": "{}",
    "folder": "the folder {}",
    "model": "the model of {}",
    "module": "{}",
    "name": "{}",
    "own": "its {}",
    "package": "the version of {}",
    "scratch": "a file that the spec wrote",
    "status": "the size or time of {}",
    "tool": "{}",
    "unseen": "{}",
    "variable": "the environment variable {}",
    "written": "{}",
}


@record
class Record:
    """A finished step."""

    # What was known to matter beforehand, and what was seen to be used as it ran.
    ingredients: Mapping[str, str]
    observed: Mapping[str, str]
    output: str
    summary: str
    facts: Any = field(default=None)
    # The runtime's warnings as it ran, which are repeated when it is skipped.
    notices: Sequence[str] = ()


def reasons(
    record: Record | None, ingredients: Mapping[str, str], observed: Mapping[str, str], package: str
) -> list[str]:
    """Why the step must run: none if `record` still holds. `observed` is the present state of what it saw."""
    if record is None:
        return ["it has not run before, or its cache is gone"]
    then, now = {**record.observed, **record.ingredients}, {**observed, **ingredients}
    changed = [label for label in now if label in then and then[label] != now[label]]
    found = [f"{_subject(label, package)} {'may change' if now[label] == PENDING else 'changed'}" for label in changed]
    found = found or [f"it now uses {_subject(label, package)}" for label in now if label not in then]
    gone = (label for label in record.ingredients if label not in ingredients)
    return list(dict.fromkeys(found or [f"it no longer uses {_subject(label, package)}" for label in gone]))


def in_words(found: list[str]) -> str:
    more = f", and {len(found) - _MOST_REASONS} more" if len(found) > _MOST_REASONS else ""
    return ", ".join(found[:_MOST_REASONS]) + more if found else "up to date"


def changes_in_words(keys: Iterable[str]) -> str | None:
    found = [f"{_subject(key, '')} changed" for key in keys]
    return in_words(found) if found else None


def _subject(label: str, package: str) -> str:
    kind, _, name = label.partition(":")
    if kind == "name" and "#" in name:
        name = f"an inline body of {name.partition('#')[0]}"
    return _SUBJECTS[kind].format(name.replace(f"{package}.", "") if kind in ("name", "model") else name)
