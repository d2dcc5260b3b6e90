from array import array

from lbj._logic.formulas import Formulas

class Lemmas:
    implied: dict[int, dict[int, float]]
    def learn(self, formulas: Formulas, assignment: array[int]) -> bool: ...
