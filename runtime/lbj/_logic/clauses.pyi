from array import array

from lbj._logic.formulas import Formulas

class Clauses:
    def __len__(self) -> int: ...
    def hold(self, formulas: Formulas, assignment: array[int]) -> bool: ...
