"""The runtime of packages that `lbjc build` generates.

The public names are those in `__all__` here and in `lbj.data`.
"""

from lbj._aspects.learner import MultiAspect
from lbj._aspects.metric import WAM
from lbj._classifiers.base import Classifier
from lbj._classifiers.modes import clear_caches, is_training
from lbj._classifiers.normalizers import Log, Scale, Shift, Sigmoid, Softmax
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
from lbj._joint.learners import HiddenMarkov, LocalPerceptron, StructuredPerceptron
from lbj._joint.vectors import Vector
from lbj._learners.bayes import NaiveBayes
from lbj._learners.custom import Feature, Features, Learner
from lbj._learners.estimators import Sklearn
from lbj._learners.gradients import AdaGrad, StochasticGradientDescent
from lbj._learners.margins import BinaryMIRA, PassiveAggressive, SparseConfidenceWeighted, SparseMIRA
from lbj._learners.mux import MuxLearner
from lbj._learners.networks import MultiLabelLearner, SparseNetworkLearner
from lbj._learners.perceptrons import MulticlassPerceptron, SparseAveragedPerceptron, SparsePerceptron
from lbj._learners.ridge import RidgeRegression
from lbj._learners.scikit import LogisticRegression, SupportVectorMachine
from lbj._learners.winnow import SparseWinnow
from lbj._logic.statements import Infeasible
from lbj._metrics.measures import F1, MAE, R2, RMSE, Accuracy, SpanF1
from lbj._metrics.report import LabelScore, Report
from lbj._models.dataset import FOLD
from lbj._solving.solvers import BeamSearch, Greedy, ILPInference, Viterbi

__all__ = [
    "F1",
    "FOLD",
    "MAE",
    "R2",
    "RMSE",
    "WAM",
    "Accuracy",
    "AdaGrad",
    "BeamSearch",
    "BinaryMIRA",
    "Classifier",
    "ConstraintError",
    "DataError",
    "Feature",
    "FeatureError",
    "Features",
    "Greedy",
    "HiddenMarkov",
    "ILPInference",
    "Infeasible",
    "LabelScore",
    "LbjError",
    "Learner",
    "LocalPerceptron",
    "Log",
    "LogisticRegression",
    "ModelError",
    "MultiAspect",
    "MultiLabelLearner",
    "MulticlassPerceptron",
    "MuxLearner",
    "NaiveBayes",
    "NotTrained",
    "PassiveAggressive",
    "Report",
    "RidgeRegression",
    "Scale",
    "Shift",
    "Sigmoid",
    "Sklearn",
    "Softmax",
    "Solution",
    "SolverError",
    "SpanF1",
    "SparseAveragedPerceptron",
    "SparseConfidenceWeighted",
    "SparseMIRA",
    "SparseNetworkLearner",
    "SparsePerceptron",
    "SparseWinnow",
    "StochasticGradientDescent",
    "StructuredPerceptron",
    "SupportVectorMachine",
    "TrainingError",
    "Vector",
    "Viterbi",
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
