"""Components, the neighbour graph and embeddings: the user's, or ours."""

from .clusters import PERIPHERAL, around_medoids, in_graph, named_by_size
from .diffusion import Lineage, diffusion_lineages, ordered_branches
from .embedding import find_representation, finite_coordinates, read_embedding
from .graph import graph_parts, neighbor_graph, weighted_graph
from .landscape import ALL_CELLS, Landscape, Layer, read_landscape
from .links import undirected_graph
from .quality import (
    DEPTH_COLUMNS,
    Libraries,
    NumberColumns,
    called_doublets,
    dominant_genes,
    library_covariates,
    scrublet_scores,
    stored_doublets,
)
from .space import EMBEDDED_CELLS, CellSpace
from .trends import Trends
