"""The errors that the runtime raises on purpose."""

import contextlib
import difflib
import itertools
import reprlib
from collections.abc import Iterable, Mapping
from typing import Any


class LbjError(Exception):
    """The base of every error that the runtime raises on purpose."""


class DataError(LbjError):
    """A data file cannot be read as it was asked to be."""


class FeatureError(LbjError):
    """A classifier produced a value that its return type does not allow."""


class ModelError(LbjError):
    """A model is missing, damaged, or not this classifier's."""


class NotTrained(ModelError):
    """A learned classifier was used before it had a model."""


class TrainingError(LbjError):
    """A learner cannot be trained with these parameters or examples."""


class ConstraintError(LbjError):
    """A constraint or an inference was given something that it cannot use."""


class SolverError(LbjError):
    """The solver failed, or ran out of time before it had any answer."""


# Tracebacks then show the names to catch.
for _error in (LbjError, *LbjError.__subclasses__(), NotTrained):
    _error.__module__ = "lbj"


class MissingKey(LbjError, KeyError):
    """A failed look-up, which `except KeyError` catches too."""

    def __str__(self) -> str:
        # KeyError would print the message in quotes.
        return str(self.args[0])


# In characters: for an end of a pair, for one of a pair in a collection, and for a field of an end.
_LONGEST_END, _LONGEST_INNER_END, _LONGEST_FIELD = 130, 80, 50
_MOST_FIELDS = 12


class _Brief(reprlib.Repr):
    """`reprlib` cuts out the middle of a long text, which for a pair is where its second end is named."""

    def repr_instance(self, x: Any, level: int) -> str:
        text = super().repr_instance(x, level)
        # A message about one fault must not fail on an object's odd attributes.
        with contextlib.suppress(Exception):
            if len(text) >= self.maxother and level > 0:
                parts = [self._end(x.first, level), self._end(x.second, level)]
                more = {
                    name: each for name, each in getattr(x, "__dict__", {}).items() if name not in ("first", "second")
                }
                others = ", ".join(f"{name}={self.repr1(each, 0)}" for name, each in more.items())
                return f"{type(x).__name__}({', '.join(parts + [_start_of(others, 24)] * bool(more))})"
        return text

    def _end(self, end: object, level: int) -> str:
        if isinstance(end, Mapping):
            # In their own order, and each cut short, so that one long text does not hide the id.
            fields = itertools.islice(end.items(), _MOST_FIELDS)
            shown = (f"{key!r}: {_start_of(self.repr1(each, level - 1), _LONGEST_FIELD)}" for key, each in fields)
            text = "{" + ", ".join(shown) + ", ..." * (len(end) > _MOST_FIELDS) + "}"
        else:
            text = self.repr1(end, level - 1)
        return _start_of(text, _LONGEST_END if level == self.maxlevel else _LONGEST_INNER_END)


def _start_of(text: str, longest: int) -> str:
    """Shorten a text, keeping its closing quote or bracket."""
    return text if len(text) <= longest else f"{text[: longest - 4]}...{text[-1]}"


_BRIEF = _Brief()
_BRIEF.maxstring = _BRIEF.maxother = 160


def brief(value: object) -> str:
    """A `repr` short enough for a message."""
    return _BRIEF.repr(value)


def closest(word: str, candidates: Iterable[str]) -> str | None:
    """The candidate that `word` most likely misspells."""
    by_folded = {candidate.lower(): candidate for candidate in sorted(candidates)}
    matches = difflib.get_close_matches(word.lower(), by_folded, n=1, cutoff=0.66)
    return by_folded[matches[0]] if matches else None


def did_you_mean(word: str, candidates: Iterable[str]) -> str:
    """A sentence to append to a message, or nothing."""
    match = closest(word, candidates)
    return "" if match is None else f" Did you mean {match!r}?"
