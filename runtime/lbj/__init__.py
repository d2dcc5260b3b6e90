"""The runtime of packages that `lbjc build` generates.

The public names are those in `__all__` here and in `lbj.data`.
"""

from lbj._classifiers.base import Classifier
from lbj._classifiers.modes import clear_caches, is_training
from lbj._classifiers.normalizers import Log, Scale, Sigmoid, Softmax
from lbj._errors import (
    ConstraintError,
    DataError,
    FeatureError,
    LbjError,
    ModelError,
    NotTrained,
    SolverError,
    TrainingError,
)
from lbj._inference.solution import Solution
from lbj._learners.networks import MultiLabelLearner, SparseNetworkLearner
from lbj._learners.perceptrons import MulticlassPerceptron, SparseAveragedPerceptron, SparsePerceptron
from lbj._learners.ridge import RidgeRegression
from lbj._logic.statements import Infeasible
from lbj._metrics.report import LabelScore, Report
from lbj._solving.exact import ILPInference

__all__ = [
    "Classifier",
    "ConstraintError",
    "DataError",
    "FeatureError",
    "ILPInference",
    "Infeasible",
    "LabelScore",
    "LbjError",
    "Log",
    "ModelError",
    "MultiLabelLearner",
    "MulticlassPerceptron",
    "NotTrained",
    "Report",
    "RidgeRegression",
    "Scale",
    "Sigmoid",
    "Softmax",
    "Solution",
    "SolverError",
    "SparseAveragedPerceptron",
    "SparseNetworkLearner",
    "SparsePerceptron",
    "TrainingError",
    "clear_caches",
    "is_training",
]

# Tracebacks then show the names to catch.
for _error in (
    LbjError,
    ConstraintError,
    DataError,
    FeatureError,
    Infeasible,
    ModelError,
    NotTrained,
    SolverError,
    TrainingError,
):
    _error.__module__ = __name__
