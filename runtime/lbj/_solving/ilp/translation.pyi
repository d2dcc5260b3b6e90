from collections.abc import Iterable
from typing import Any

from numpy.typing import NDArray

from lbj._logic.formulas import Formulas
from lbj._logic.rules import Rules

def translate(
    formulas: Formulas,
    rules: Rules,
    scored: bool,
    choices: Iterable[int],
    most: float,
    lemmas: dict[int, dict[int, float]],
) -> tuple[float, NDArray[Any], NDArray[Any], NDArray[Any], bool, dict[int, NDArray[Any]]]: ...
