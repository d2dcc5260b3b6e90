import numpy as np
from numpy.typing import NDArray

from lbj._logic.factors import Factors
from lbj._logic.formulas import Formulas
from lbj._logic.rules import Rules

WIDEST_TABLE: int

class Graph:
    formulas: Formulas
    rules: Rules
    factors: Factors
    wide: list[int]
    constant: list[int]
    def __init__(
        self,
        formulas: Formulas,
        rules: Rules,
        factors: Factors,
        widest: int = ...,
        gives_up: bool = False,
        deadline: float = ...,
    ) -> None: ...
    def all_scopes(self) -> list[tuple[int, ...]]: ...
    def placed_rules(self) -> list[tuple[int, int, NDArray[np.int32], NDArray[np.float64] | int]]: ...
