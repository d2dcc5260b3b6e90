from . import data, text
from ._api.classifiers import Classifier
from ._aspects.learner import MultiAspect
from ._aspects.metric import WAM
from ._classifiers.normalizers import Log, Scale, Shift, Sigmoid, Softmax
from ._errors import (
    ConstraintError,
    DataError,
    FeatureError,
    LbjError,
    ModelError,
    NotTrained,
    SolverError,
    TrainingError,
)
from ._inference.solution import Solution
from ._joint.crf import CRF
from ._joint.custom import JointLearner
from ._joint.learners import HiddenMarkov, LocalPerceptron, StructuredPerceptron
from ._joint.vectors import Vector
from ._learners.linear.bayes import NaiveBayes
from ._learners.linear.gradients import AdaGrad, StochasticGradientDescent
from ._learners.linear.logistic import LogisticRegression
from ._learners.linear.margins import BinaryMIRA, PassiveAggressive, SparseConfidenceWeighted, SparseMIRA
from ._learners.linear.mux import MuxLearner
from ._learners.linear.networks import MultiLabelLearner, SparseNetworkLearner
from ._learners.linear.perceptrons import MulticlassPerceptron, SparseAveragedPerceptron, SparsePerceptron
from ._learners.linear.ridge import RidgeRegression
from ._learners.linear.scikit import SupportVectorMachine
from ._learners.linear.winnow import SparseWinnow
from ._learners.outside.custom import Feature, Features, Learner
from ._learners.outside.estimators import Sklearn
from ._metrics.clusters import BCubed
from ._metrics.measures import F1, MAE, R2, RMSE, Accuracy, ExactMatch, RelationF1, SpanF1
from ._metrics.report import LabelScore, Report
from ._packages.declaration import FOLD
from ._packages.instances import clear_caches
from ._packages.loading import load
from ._packages.modes import is_training
from ._solving.solvers import BeamSearch, Greedy, ILPInference, Viterbi
from ._statements import Infeasible

__all__ = [
    "CRF",
    "F1",
    "FOLD",
    "MAE",
    "R2",
    "RMSE",
    "WAM",
    "Accuracy",
    "AdaGrad",
    "BCubed",
    "BeamSearch",
    "BinaryMIRA",
    "Classifier",
    "ConstraintError",
    "DataError",
    "ExactMatch",
    "Feature",
    "FeatureError",
    "Features",
    "Greedy",
    "HiddenMarkov",
    "ILPInference",
    "Infeasible",
    "JointLearner",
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
    "RelationF1",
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
    "data",
    "is_training",
    "load",
    "text",
]
