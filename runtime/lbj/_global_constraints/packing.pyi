import numpy as np
from numpy.typing import NDArray

from lbj._global_constraints.graphs import Adjacency

def residuals(graph: Adjacency, gains: NDArray[np.float64], is_mistake: NDArray[np.bool_]) -> NDArray[np.float64]: ...
def inseparable(graph: Adjacency, strengths: NDArray[np.float64], limits: NDArray[np.float64]) -> NDArray[np.bool_]: ...
