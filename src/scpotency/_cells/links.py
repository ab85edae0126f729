"""The neighbour graph as clusters, lineage edges and the kernel need it."""

import numpy as np
from scipy import sparse

from .._core.geometry.links import symmetric
from .graph import neighbor_graph
from .space import CellSpace


def undirected_graph(space: CellSpace, neighbors_key: str | None) -> sparse.csr_array:
    """Return the user's graph, or else ours, with weights that are the same both ways and without loops."""
    graph = neighbor_graph(space, neighbors_key, None).astype(np.float32, copy=False)
    if graph.diagonal().any():
        graph = graph - sparse.diags_array(graph.diagonal(), dtype=np.float32)
    return symmetric(graph)
