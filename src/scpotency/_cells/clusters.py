"""Cell types: SCENT's partition around medoids, and the clusters' names."""

import numpy as np
import pandas as pd

from .._core.geometry import medoids as pam
from .._matrix import Expression, map_logs

PERIPHERAL = "peripheral"  # The cells outside any dense region.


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
