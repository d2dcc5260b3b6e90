"""The stated limits, which turn a runaway spec into a quick refusal. docs/limits.md lists them.

A hot path keeps what `check` last returned, starting from 0, and calls it again only for a greater size.
"""

import os
import sys

from lbj._errors import ConstraintError, FeatureError, LbjError, SolverError, TrainingError, brief
from lbj._records import record

# Python's parser takes 200 brackets, and the generated code adds its own. So these cannot be raised.
DEEPEST_BRACKETS = 100
DEEPEST_FORMULA = 180
DEEPEST_SYNTAX = 250
# A quantifier becomes a comprehension. Python 3.12 and 3.13 inline those, and crash as they compile many more.
DEEPEST_QUANTIFIERS = 20 if sys.version_info >= (3, 12) else 89


@record
class Limit:
    variable: str
    default: int
    error: type[LbjError]
    # Templates: what is too large, and what to do other than raise the limit.
    fault: str
    remedy: str

    def read(self) -> int:
        text = os.environ.get(self.variable, "").strip()
        try:
            most = int(text or self.default)
        except ValueError:
            most = 0
        if most < 1:
            raise LbjError(
                f"The environment variable {self.variable} must be a whole number, 1 or more, not {brief(text)}. "
                f"Its default is {self.default}."
            )
        # No more than a size that memory could hold, so that it fits a C integer.
        return min(most, sys.maxsize // 16)

    def check(self, size: float, /, **facts: object) -> int:
        """The limit, if `size` is within it."""
        most = self.read()
        if size > most:
            raise self.error(
                f"{self.fault.format(size=size, most=most, **facts)}. "
                f"{self.remedy}, or raise the limit with the environment variable {self.variable}."
            )
        return most


SPEC_SIZE = Limit(
    "LBJ_MAX_SPEC_SIZE",
    500_000,
    LbjError,
    "the spec has more than {most:,} characters",
    "move its data into a `resource`, split it",
)
POINTS = Limit("LBJ_MAX_POINTS", 10_000, TrainingError, "This grid has more than {most:,} points", "Use fewer values")
PAIRINGS = Limit(
    "LBJ_MAX_PAIRINGS",
    5_000_000,
    FeatureError,
    "A conjunction of {left:,} features with {right:,} takes one object past {most:,} features, or their worth of text",
    "Pair fewer features",
)
FEATURES = Limit(
    "LBJ_MAX_FEATURES",
    5_000_000,
    FeatureError,
    "{name} gives more than {most:,} features or values at once, or their worth of text",
    "Give it fewer or shorter ones",
)
COMBINATIONS = Limit(
    "LBJ_MAX_COMBINATIONS",
    2**22,
    ConstraintError,
    "The variables of {name} have {size:,} combinations of labels, and the limit is {most:,}",
    "Use smaller factors",
)
STATEMENTS = Limit(
    "LBJ_MAX_STATEMENTS",
    20_000_000,
    ConstraintError,
    "One problem has more than {most:,} ground statements, the last from {last}",
    "Use smaller heads",
)
VARIABLES = Limit(
    "LBJ_MAX_VARIABLES",
    5_000_000,
    ConstraintError,
    "One problem has more than {most:,} variables, the last of {last}",
    "Use smaller heads",
)
FACTORS = Limit(
    "LBJ_MAX_FACTORS",
    1_000_000,
    ConstraintError,
    "One problem has more than {most:,} factors, the last of {last}",
    "Use smaller heads",
)
OPERANDS = Limit(
    "LBJ_MAX_OPERANDS",
    10_000_000,
    ConstraintError,
    "One ground statement has more than {most:,} operands",
    "Quantify over fewer items",
)
COUNTING = Limit(
    "LBJ_MAX_COUNTING",
    5_000_000,
    SolverError,
    "Summing over the answers of {name} exactly takes more than {most:,} steps, because of:\n{culprits}\nIt is refused",
    "Make those rules simpler, pass approximate=True to `marginals` or `sample` (--approximate to `lbjc predict`)",
)
TERMS = Limit(
    "LBJ_MAX_TERMS",
    100_000_000,
    ConstraintError,
    "One problem has more than {most:,} terms in its {what}",
    "Use smaller heads",
)
