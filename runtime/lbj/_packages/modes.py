"""Whether the current thread is predicting, testing or extracting training examples.

Each mode has its own caches, so nothing computed from gold values can reach a prediction.
"""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any, Protocol

from lbj._features.labels import Labels
from lbj._packages.calls import this_call
from lbj._packages.memo import Memos


class Mode:
    def __init__(self, training: object = None) -> None:
        """`training` is the learner whose examples are being extracted, if any."""
        self.training = training
        # Whether any code has asked, and so may act differently in another mode.
        self.was_asked = False
        # By instance. The application's are kept by each instance itself, so that they are freed with it.
        self.memos: dict[object, Memos] = {}
        # The mode that holds inside a learned classifier's prediction.
        self.predicting: Mode | None = None if training is None else Mode()


# The only mode that is shared by threads, and that believes a `cachedin` value it did not write.
APPLICATION = Mode()


class RunningRules(Protocol):
    @property
    def is_predicting(self) -> bool:
        """Whether what runs now is a classifier's prediction or a factor's features, and not the rules' own code."""

    def labels_of(self, classifier: Any) -> Labels | None:
        """The labels that the inference has for it, if they are not the classifier's own."""

    def check_call(self, classifier: Any) -> None:
        """The rules' own code asks for its prediction, and not for a variable."""

    def predicting(self) -> AbstractContextManager[object]: ...


class _Current(threading.local):
    mode = APPLICATION
    # How many cached calls are under way.
    depth = 0
    # What is on its way out to the outermost of them.
    unwinding: BaseException | None = None
    # The head whose statements are running, if any.
    rules: RunningRules | None = None


current = _Current()


@contextmanager
def entered(mode: Mode) -> Iterator[None]:
    """All that runs inside counts as one call."""
    outer = current.mode
    current.mode = mode
    try:
        with this_call():
            yield
    finally:
        current.mode = outer


@contextmanager
def predicting() -> Iterator[None]:
    """For a classifier's own prediction, which neither training nor the rules that asked for it may affect."""
    rules = current.rules
    with entered(current.mode.predicting or current.mode), nullcontext() if rules is None else rules.predicting():
        yield


def is_training() -> bool:
    """Whether a learner's training examples are being extracted, in this thread."""
    return learner_in_training() is not None


def learner_in_training() -> object:
    mode = current.mode
    mode.was_asked = True
    return mode.training
