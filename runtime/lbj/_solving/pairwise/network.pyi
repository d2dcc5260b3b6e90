from lbj._solving.elimination.graph import Graph

class Network:
    cell_count: int
    def forbid_from(self, limit: float) -> float: ...

def network_of(graph: Graph, most_cells: int) -> Network | None: ...
