from array import array
from enum import IntEnum

from lbj._logic.formulas import Formulas
from lbj._logic.rules import Rules

class Verdict(IntEnum):
    FAILS = 0
    HOLDS = 1
    UNKNOWN = 2

def verdicts(formulas: Formulas, rules: Rules, assignment: array[int]) -> bytearray: ...
def cost(formulas: Formulas, rules: Rules, assignment: array[int], scored: bool) -> float: ...
def misses(formulas: Formulas, rules: Rules, assignment: array[int]) -> dict[int, float]: ...
def losing(formulas: Formulas, rules: Rules, assignment: array[int]) -> list[int]: ...
