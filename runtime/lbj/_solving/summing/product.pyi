from array import array

from lbj._solving.elimination.graph import Graph
from lbj._solving.summing.base import Summing

class Multiplicand:
    def __init__(
        self, summing: Summing, choices: array[int], rules: array[int], terms: array[int], penalties: array[int]
    ) -> None: ...

class Product(Summing):
    def __init__(self, graph: Graph, parts: list[Multiplicand]) -> None: ...
