from array import array

from lbj._solving.pairwise.network import Network

def search(
    network: Network, limit: float, budget: int, cells_to_spare: int, deadline: float
) -> tuple[array[int] | None, float, float]: ...
