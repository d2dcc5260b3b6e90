"""The built-in learners, and how a model file names one. They are those that `lbj` exports."""

import dataclasses
from typing import Any

import numpy as np

import lbj
from lbj._features.examples import Task
from lbj._learners.base import Algorithm

_DEFAULTS = {Task.LABEL: "MulticlassPerceptron", Task.LABEL_SET: "MultiLabelLearner", Task.NUMBER: "RidgeRegression"}


def named(name: str) -> type[Algorithm] | None:
    found = getattr(lbj, name) if name in lbj.__all__ else None
    return found if isinstance(found, type) and issubclass(found, Algorithm) else None


def default_for(task: Task) -> Algorithm:
    learner: Algorithm = getattr(lbj, _DEFAULTS[task])()
    return learner


def describe(value: Any) -> Any:
    """A learner, or one of its parameters, as JSON. One that only its spec can make has no parameters."""
    if not isinstance(value, Algorithm):
        return value.item() if isinstance(value, np.generic) else value
    built_in: Any = next((kind for kind in type(value).__mro__ if named(kind.__name__) is kind), None)
    if built_in is None or not value.is_plain:
        return {"name": value.name}
    parameters = {field.name: describe(getattr(value, field.name)) for field in dataclasses.fields(built_in)}
    return {"name": built_in.__name__, "parameters": parameters}


def is_whole(description: Any) -> bool:
    return "parameters" in description


def is_built_in(learner: Algorithm) -> bool:
    """Whether its description is enough to make it again, with none of the user's code."""
    return is_whole(describe(learner))


def from_description(description: Any) -> Any:
    """The inverse of `describe`, for a whole description."""
    if not isinstance(description, dict):
        return description
    parameters = {name: from_description(value) for name, value in description["parameters"].items()}
    if (kind := named(description["name"])) is None or not kind.is_plain:
        raise KeyError(description["name"])
    return kind(**parameters)
