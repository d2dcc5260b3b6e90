"""The built-in learners, and how a model file names one."""

import dataclasses
from typing import Any

import numpy as np

from lbj._features.examples import Task
from lbj._learners.base import Learner
from lbj._learners.networks import MultiLabelLearner, SparseNetworkLearner
from lbj._learners.perceptrons import MulticlassPerceptron, SparseAveragedPerceptron, SparsePerceptron
from lbj._learners.ridge import RidgeRegression

LEARNERS: dict[str, type[Learner]] = {
    learner.__name__: learner
    for learner in (
        MulticlassPerceptron,
        MultiLabelLearner,
        RidgeRegression,
        SparseAveragedPerceptron,
        SparseNetworkLearner,
        SparsePerceptron,
    )
}

DEFAULTS: dict[Task, Learner] = {
    Task.LABEL: MulticlassPerceptron(),
    Task.LABEL_SET: MultiLabelLearner(),
    Task.NUMBER: RidgeRegression(),
}


def describe(value: Any) -> Any:
    """A learner, or one of its parameters, as JSON."""
    if not dataclasses.is_dataclass(value):
        return value.item() if isinstance(value, np.generic) else value
    built_in = next(kind for kind in type(value).__mro__ if kind in LEARNERS.values())
    parameters = {field.name: describe(getattr(value, field.name)) for field in dataclasses.fields(built_in)}
    return {"name": built_in.__name__, "parameters": parameters}


def from_description(description: Any) -> Any:
    """The inverse of `describe`."""
    if not isinstance(description, dict):
        return description
    parameters = {name: from_description(value) for name, value in description["parameters"].items()}
    return LEARNERS[description["name"]](**parameters)


def configured(learner: Any, /, **settings: Any) -> Any:
    """What `with learner { name = value }` means, for a class or an instance."""
    return learner(**settings) if callable(learner) else dataclasses.replace(learner, **settings)
