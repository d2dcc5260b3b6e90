"""Notes on an exception that give the line of the spec, and the object at fault."""

from __future__ import annotations

import traceback
from collections.abc import Mapping
from types import FrameType, FunctionType, TracebackType
from typing import Protocol

from lbj._errors import brief
from lbj._records import record

# The variable of a generated module that holds its package.
PACKAGE = "__lbj_package__"


class LineMap(Protocol):
    spec: str
    # The warnings that have been given, each as a classifier's name and a line.
    warned: set[tuple[str, int]]

    def spec_lines(self) -> Mapping[int, int]: ...


@record
class Culprit:
    """The object that a classifier failed on, and its position among those it was given."""

    classifier: str
    shown: str
    position: int | None

    def __str__(self) -> str:
        which = "" if self.position is None else f"example {self.position + 1:,}, "
        return f"{self.classifier} was given {which}{self.shown}"


def blame(error: BaseException, classifier: str, item: object, position: int | None = None) -> None:
    """Add notes that give the spec line and the object at fault. Inner calls come first, and win."""
    culprit = Culprit(classifier, brief(item), position)
    earlier = culprit_of(error)
    if earlier is None:
        place = _innermost_place(error.__traceback__)
        if place is not None:
            error.add_note(place)
    elif position is None or earlier.position is not None:
        return
    error.add_note(str(culprit))
    vars(error)["_lbj_culprit"] = culprit


def raise_in(function: FunctionType, error: BaseException) -> None:
    """Raise it as if from the function's first line. Compiled code has no frame that would lead to the spec."""
    code = function.__code__
    raising = compile("raise error", code.co_filename, "exec").replace(co_firstlineno=code.co_firstlineno)
    exec(raising, function.__globals__, {"error": error})


def culprit_of(error: BaseException) -> Culprit | None:
    return vars(error).get("_lbj_culprit")


def line_in_spec(frame: FrameType, generated: int) -> tuple[LineMap, int] | None:
    package = frame.f_globals.get(PACKAGE)
    line = package and package.spec_lines().get(generated)
    return (package, line) if package and line else None


def _innermost_place(trace: TracebackType | None) -> str | None:
    places = (line_in_spec(*each) for each in reversed(list(traceback.walk_tb(trace))))
    return next((f"{each[0].spec}:{each[1]}: raised from this line of the spec" for each in places if each), None)
