"""The built-in learners, and how a model file names one."""

import dataclasses
from typing import Any

import numpy as np

from lbj._features.examples import Task
from lbj._learners.base import Algorithm
from lbj._learners.linear.bayes import NaiveBayes
from lbj._learners.linear.gradients import AdaGrad, StochasticGradientDescent
from lbj._learners.linear.margins import BinaryMIRA, PassiveAggressive, SparseConfidenceWeighted, SparseMIRA
from lbj._learners.linear.mux import MuxLearner
from lbj._learners.linear.networks import MultiLabelLearner, SparseNetworkLearner
from lbj._learners.linear.perceptrons import MulticlassPerceptron, SparseAveragedPerceptron, SparsePerceptron
from lbj._learners.linear.ridge import RidgeRegression
from lbj._learners.linear.scikit import LogisticRegression, SupportVectorMachine
from lbj._learners.linear.winnow import SparseWinnow

# Those whose parameters are plain data, so that a model file holds all of them.
LEARNERS: dict[str, type[Algorithm]] = {
    learner.__name__: learner
    for learner in (
        AdaGrad,
        BinaryMIRA,
        LogisticRegression,
        MulticlassPerceptron,
        MultiLabelLearner,
        MuxLearner,
        NaiveBayes,
        PassiveAggressive,
        RidgeRegression,
        SparseAveragedPerceptron,
        SparseConfidenceWeighted,
        SparseMIRA,
        SparseNetworkLearner,
        SparsePerceptron,
        SparseWinnow,
        StochasticGradientDescent,
        SupportVectorMachine,
    )
}

DEFAULTS: dict[Task, Algorithm] = {
    Task.LABEL: MulticlassPerceptron(),
    Task.LABEL_SET: MultiLabelLearner(),
    Task.NUMBER: RidgeRegression(),
}


def describe(value: Any) -> Any:
    """A learner, or one of its parameters, as JSON. One that only its spec can make has no parameters."""
    if not isinstance(value, Algorithm):
        return value.item() if isinstance(value, np.generic) else value
    built_in: Any = next((kind for kind in type(value).__mro__ if kind in LEARNERS.values()), None)
    if built_in is None:
        return {"name": type(value).__name__}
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
    return LEARNERS[description["name"]](**parameters)
