"""The runtime of packages that `lbjc build` generates.

The public names are those in `__all__` here and in `lbj.data`.
"""

from lbj._classifiers.base import Classifier
from lbj._classifiers.modes import clear_caches, is_training
from lbj._errors import DataError, FeatureError, LbjError, ModelError, NotTrained, TrainingError
from lbj._learners.networks import MultiLabelLearner, SparseNetworkLearner
from lbj._learners.perceptrons import MulticlassPerceptron, SparseAveragedPerceptron, SparsePerceptron
from lbj._learners.ridge import RidgeRegression
from lbj._metrics.report import LabelScore, Report

__all__ = [
    "Classifier",
    "DataError",
    "FeatureError",
    "LabelScore",
    "LbjError",
    "ModelError",
    "MultiLabelLearner",
    "MulticlassPerceptron",
    "NotTrained",
    "Report",
    "RidgeRegression",
    "SparseAveragedPerceptron",
    "SparseNetworkLearner",
    "SparsePerceptron",
    "TrainingError",
    "clear_caches",
    "is_training",
]
