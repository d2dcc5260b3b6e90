"""The errors that the runtime raises on purpose."""

import difflib
import reprlib
from collections.abc import Iterable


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


_BRIEF = reprlib.Repr()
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
