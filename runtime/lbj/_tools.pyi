from ._api.inferences import Constraint
from ._blame import blame, culprit_of
from ._classifiers.base import ClassifierCore, Tested
from ._classifiers.learned import LearnedCore
from ._classifiers.normalizers import Normalizer
from ._classifiers.scoring import Scorer
from ._classifiers.table import TableCore
from ._errors import brief, closest
from ._features.examples import Task
from ._features.labels import Labels
from ._features.lexicon import Lexicon
from ._features.names import BIAS, name_of
from ._features.values import Value, sort_key, text_of
from ._files import is_held, staged, write_atomically
from ._grids import checked_range, current
from ._inference.audit import Audit, InferenceReport, StatementCounts, audit, in_words, metrics_of, statement_table
from ._inference.constrained import ConstrainedCore
from ._inference.inference import InferenceCore
from ._inference.objective import Objective
from ._inference.rulings import Ruling, ruling_on
from ._joint.learners import JointLearner
from ._learners.base import Algorithm, Columns, Progress, Row
from ._learners.library import describe, is_built_in
from ._learners.linear.weights import Weights
from ._limits import DEEPEST_BRACKETS, DEEPEST_FORMULA, DEEPEST_QUANTIFIERS, DEEPEST_SYNTAX, SPEC_SIZE
from ._logic.formulas import LAYOUT
from ._metrics.measures import Metric, default_metric
from ._metrics.report import printable
from ._packages.declaration import Declaration, Declared, core_of, objects_in
from ._packages.instances import Instance
from ._packages.modes import Mode, entered
from ._packages.package import BY_IMPORT, RESOURCES, Origin, Package, Unbuilt, package_of
from ._parameters import check_names
from ._solving.solvers import Solver
from ._storage.file import SUFFIX
from ._training.classifiers import ClassifierTrainer, pruned
from ._training.folds import Validation
from ._training.inferences import InferenceTrainer, statement_number
from ._training.recipes import Recipe
from ._training.trainer import Extraction, Fitted, Fitting, HeldOut, Scores, Trainer
from .data._sentences import words_of

__all__ = [
    "BIAS",
    "BY_IMPORT",
    "DEEPEST_BRACKETS",
    "DEEPEST_FORMULA",
    "DEEPEST_QUANTIFIERS",
    "DEEPEST_SYNTAX",
    "LAYOUT",
    "RESOURCES",
    "SPEC_SIZE",
    "SUFFIX",
    "Algorithm",
    "Audit",
    "ClassifierCore",
    "ClassifierTrainer",
    "Columns",
    "ConstrainedCore",
    "Constraint",
    "Declaration",
    "Declared",
    "Extraction",
    "Fitted",
    "Fitting",
    "HeldOut",
    "InferenceCore",
    "InferenceReport",
    "InferenceTrainer",
    "Instance",
    "JointLearner",
    "Labels",
    "LearnedCore",
    "Lexicon",
    "Metric",
    "Mode",
    "Normalizer",
    "Objective",
    "Origin",
    "Package",
    "Progress",
    "Recipe",
    "Row",
    "Ruling",
    "Scorer",
    "Scores",
    "Solver",
    "StatementCounts",
    "TableCore",
    "Task",
    "Tested",
    "Trainer",
    "Unbuilt",
    "Validation",
    "Value",
    "Weights",
    "audit",
    "blame",
    "brief",
    "check_names",
    "checked_range",
    "closest",
    "core_of",
    "culprit_of",
    "current",
    "default_metric",
    "describe",
    "entered",
    "in_words",
    "is_built_in",
    "is_held",
    "metrics_of",
    "name_of",
    "objects_in",
    "package_of",
    "printable",
    "pruned",
    "ruling_on",
    "sort_key",
    "staged",
    "statement_number",
    "statement_table",
    "text_of",
    "words_of",
    "write_atomically",
]
