"""All that the compiler's tools use of the runtime, beyond its public names. It may change with any release.

Each name is imported at its first use, so that `lbjc check` does not load NumPy.
"""

# ruff: noqa: F401

import importlib
import re
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from lbj._api.inferences import Constraint
    from lbj._blame import blame, culprit_of
    from lbj._classifiers.base import ClassifierCore, Tested
    from lbj._classifiers.digested import without_feature_names
    from lbj._classifiers.learned import LearnedCore
    from lbj._classifiers.normalizers import Normalizer
    from lbj._classifiers.scoring import Scorer
    from lbj._errors import brief, closest
    from lbj._features.examples import Task
    from lbj._features.labels import Labels
    from lbj._features.lexicon import Lexicon
    from lbj._features.names import BIAS, name_of
    from lbj._features.values import Value, sort_key, text_of
    from lbj._files import is_held, staged, write_atomically
    from lbj._grids import checked_range, current
    from lbj._inference.audit import InferenceReport, StatementCounts, audit, in_words, metrics_of, statement_table
    from lbj._inference.constrained import ConstrainedCore
    from lbj._inference.explanations import Ruling, ruling_on
    from lbj._inference.inference import InferenceCore
    from lbj._inference.objective import Objective
    from lbj._joint.learners import JointLearner
    from lbj._learners.base import Algorithm, Progress, Row
    from lbj._learners.library import describe, is_built_in
    from lbj._learners.linear.weights import Weights
    from lbj._limits import DEEPEST_BRACKETS, DEEPEST_FORMULA, DEEPEST_QUANTIFIERS, DEEPEST_SYNTAX, SPEC_SIZE
    from lbj._logic.formulas import LAYOUT
    from lbj._metrics.measures import Metric, default_metric, members_of
    from lbj._metrics.reliability import Judged, calibration_error, precisions, reliability
    from lbj._metrics.report import printable
    from lbj._metrics.tags import sentence_starts, spans_in
    from lbj._packages.calls import outside_call
    from lbj._packages.declaration import Declaration, Declared, core_of, objects_in
    from lbj._packages.definitions import (
        WHOLE,
        Definitions,
        bound_by,
        globals_read,
        is_main_guard,
        one_import_each,
        short_digest,
        syntax_digest,
    )
    from lbj._packages.instances import Instance
    from lbj._packages.modes import Mode, entered
    from lbj._packages.package import BY_IMPORT, RESOURCES, Origin, Package, Unbuilt, package_of
    from lbj._packages.provenance import ABSENT, Part, path_digest, value_digest, variable_digest
    from lbj._packages.sources import BUNDLED, imported_by, is_installed
    from lbj._parameters import check_names
    from lbj._plans.encoders import located
    from lbj._records import entity, record
    from lbj._solving.solvers import Solver
    from lbj._statements import place_of
    from lbj._storage.file import SUFFIX, pack, unpack, with_features
    from lbj._training.calibrating import calibrated, judged_as_built
    from lbj._training.classifiers import ClassifierTrainer, pruned
    from lbj._training.folds import Validation
    from lbj._training.guidance import guided
    from lbj._training.inferences import InferenceTrainer, statement_number
    from lbj._training.leaks import without_leaks
    from lbj._training.recipes import Recipe
    from lbj._training.trainer import Fitted, HeldOut, Scores, Trainer
    from lbj.data._sentences import words_of
else:
    _IMPORTS = re.findall(r"from (lbj\S+) import (\([^)]*|.*)", Path(__file__).read_text(encoding="utf-8"))
    _MODULES = {name: module for module, names in _IMPORTS for name in re.findall(r"\w+", names)}

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(_MODULES[name]), name)
