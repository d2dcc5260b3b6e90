from array import array
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lbj._logic.clauses import Clauses
from lbj._logic.formulas import Formulas, Rules

def translate(
    formulas: Formulas, rules: Rules, scored: bool, choices: Iterable[int], most: float, lemmas: dict[int, dict[int, float]]
) -> tuple[float, NDArray[Any], NDArray[Any], NDArray[Any], bool]: ...
