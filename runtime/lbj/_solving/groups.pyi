from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from lbj._logic.formulas import Formulas
from lbj._logic.rules import Rules

_Flags: TypeAlias = NDArray[np.bool_]
_Indexes: TypeAlias = NDArray[np.int32]

def census(formulas: Formulas, rules: Rules) -> tuple[int, int, int]: ...
def by_width(formulas: Formulas, rules: Rules, are_hard: bool) -> tuple[list[int], list[int]]: ...
def members_of(formulas: Formulas, literal: int) -> tuple[bool, list[int]] | None: ...
def matching_in(
    formulas: Formulas, rules: Rules
) -> tuple[_Indexes, int, _Indexes, _Indexes, _Flags, _Flags] | None: ...
