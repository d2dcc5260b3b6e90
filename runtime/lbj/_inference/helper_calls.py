"""What classifiers learn of the rules that are calling them.

A helper that calls one of the problem's own classifiers gets its prediction, which the solver cannot change.
That is seldom what was meant, so it draws a warning.
"""

from __future__ import annotations

import itertools
import sys
import traceback
import warnings
from types import FrameType

from lbj._blame import LineMap, line_in_spec
from lbj._classifiers.scoring import Scorer
from lbj._features.labels import Labels
from lbj._inference.grounder import Grounder

# A call that passes through one of these is for a classifier's own prediction, or for a factor's features.
_PREDICTING = frozenset(
    {"lbj._classifiers.scoring", "lbj._classifiers.learned", "lbj._inference.constrained", "lbj._inference.objective"}
)


class RunningRules:
    __slots__ = ("_direct", "_grounder", "constants")

    def __init__(self, grounder: Grounder) -> None:
        self._grounder = grounder
        # Each classifier that a helper called, with the line of the rule that called the helper.
        self.constants: dict[Scorer, tuple[LineMap, int] | None] = {}
        # Those that a rule called itself, but where no variable can stand.
        self._direct: tuple[Scorer, ...] = ()

    def labels_of(self, classifier: Scorer) -> Labels | None:
        return self._grounder.objective.labels(classifier)

    def note_call(self, classifier: Scorer) -> None:
        if self._grounder.is_scoring or classifier in self.constants:
            return
        stack = (frame for frame, _ in traceback.walk_stack(sys._getframe(2)))
        frames = list(itertools.takewhile(lambda frame: _module_of(frame) != "lbj._inference.grounding", stack))
        if _PREDICTING.isdisjoint(map(_module_of, frames)):
            self.constants[classifier] = _innermost_rule(frames, self._grounder)
            caller = [each for each in frames if each.f_code.co_name not in ("<genexpr>", "<listcomp>")][:1]
            self._direct += (classifier,) * (_innermost_rule(caller, self._grounder) is not None)

    def warn_of_constants(self) -> None:
        for classifier, place in self.constants.items():
            if place is None or not (self._grounder.tables.get(classifier) or classifier in self._direct):
                continue
            (package, line), name = place, classifier.name
            if (name, line) not in package.warned:
                package.warned.add((name, line))
                how = "indirectly" if classifier in self._direct else "through a helper"
                message = (
                    f"This rule calls {name} {how}, so it gets a constant, which the solver cannot change. "
                    f"Write {name}(x) in the rule itself, or {name}.local(x) in the helper if the constant is meant."
                )
                warnings.warn_explicit(message, UserWarning, package.spec, line)


def _module_of(frame: FrameType) -> object:
    return frame.f_globals.get("__name__")


def _innermost_rule(frames: list[FrameType], grounder: Grounder) -> tuple[LineMap, int] | None:
    """Only the functions that rules compile to have the grounder."""
    rules = (frame for frame in frames if any(each is grounder for each in frame.f_locals.values()))
    return next(filter(None, (line_in_spec(frame, frame.f_lineno) for frame in rules)), None)
