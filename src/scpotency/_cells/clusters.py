"""Cell types: communities of the graph, SCENT's partition around medoids, and the clusters' names."""

import numpy as np
import pandas as pd
from scipy import sparse

from .._core.geometry import medoids as pam
from .._core.geometry.communities import communities
from .._core.geometry.links import membership
from .._core.geometry.nearest import gaussian_connectivities, neighbor_distances
from .._matrix import Expression, map_logs
from .._utils import InPython, Message, logger
from .links import undirected_graph
from .space import CellSpace

PERIPHERAL = "peripheral"  # The cells outside any dense region.

_MANY_CLUSTERS, _SMALL_SHARE = 40, 0.05
_N_NEIGHBORS = 30


def in_graph(space: CellSpace, neighbors_key: str | None, resolution: float) -> np.ndarray:
    """Return each cell's community in the neighbour graph, or -1 for a cell without links."""
    rng = np.random.default_rng(space.rng)
    labels = communities(undirected_graph(space, neighbors_key), resolution, rng, space.n_jobs)
    sizes = np.bincount(labels[labels >= 0])
    if not len(sizes):
        remedy = InPython("Run sc.pp.neighbors again.")
        raise ValueError(Message("The neighbour graph links no two cells, so it has no clusters.", remedy))
    fineness = max(1, resolution)
    if len(sizes) < _MANY_CLUSTERS * fineness or sizes.max() >= _SMALL_SHARE * len(labels) / fineness:
        return labels
    # Near-copies of a cell, as in clones or resampled data, are each other's only neighbours.
    logger.info("The graph has %s small groups, as near-copies of cells give. Similar groups are merged.", len(sizes))
    centres = membership(labels).T @ space.coordinates() / sizes[:, None]
    distances = neighbor_distances(centres, min(_N_NEIGHBORS, len(sizes) // 4), n_jobs=space.n_jobs)
    merged = communities(sparse.csr_array(gaussian_connectivities(distances)), resolution, rng, space.n_jobs)
    return np.where(labels >= 0, merged[labels], -1)


def around_medoids(
    expression: Expression, columns: np.ndarray, cells: np.ndarray, counts: list[int], n_jobs: int | None
) -> tuple[np.ndarray, np.ndarray, pd.DataFrame]:
    """Return each cell's cluster, the medoid cells and the table of fits."""
    logs = expression.log_matrix(columns, cells, n_jobs=n_jobs)
    usable = pam.row_spread(logs) > 0
    if not usable.any():
        raise ValueError("No cell expresses the chosen genes. Pass another mask_var.")
    logs, cells = logs[usable], cells[usable]
    distances = pam.correlation_distances(logs)
    start = pam.build(distances, max(counts))
    if len(counts) == 1 and len(start) < counts[0]:
        raise ValueError(f"n_clusters is {counts[0]}, but only {len(start)} cells differ. Ask for fewer.")
    fits = [pam.partition(distances, start[:count]) for count in counts if count <= len(start)]
    fits = fits or [pam.partition(distances, start)]
    best = max(fits, key=lambda fit: np.nan_to_num(fit.silhouette))  # One cluster has no silhouette: count it as 0.

    medoids = pam.unit_rows(logs[best.medoids])
    assigned = map_logs(
        expression,
        columns,
        lambda block, _: pam.nearest_medoid(block, medoids),
        n_jobs=n_jobs,
        description="Assigning cells",
    )
    labels = np.concatenate(list(assigned))
    labels[cells] = best.labels
    table = pd.DataFrame(
        {"n_clusters": len(fit.medoids), "cost": fit.cost, "silhouette": fit.silhouette, "chosen": fit is best}
        for fit in fits
    )
    return labels, cells[best.medoids], table


def named_by_size(labels: np.ndarray) -> tuple[pd.Categorical, np.ndarray]:
    """Name labels from 0 up "C1", "C2", ... by falling size. Also return the label that each name stands for."""
    order = np.argsort(-np.bincount(labels[labels >= 0]), kind="stable")
    names = [f"C{number + 1}" for number in range(len(order))]
    codes = np.where(labels >= 0, np.argsort(order)[labels], -1)
    return pd.Categorical.from_codes(codes, pd.Index(names)), order
