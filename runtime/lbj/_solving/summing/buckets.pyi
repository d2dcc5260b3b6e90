from lbj._solving.elimination.plan import Elimination
from lbj._solving.summing.base import Summing

class Buckets(Summing):
    def __init__(self, plan: Elimination) -> None: ...
