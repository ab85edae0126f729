"""Markers of unions of groups (ES-CCF), and a small set of them that are not redundant (ES-FMG)."""

from dataclasses import replace
from typing import Any, Literal

import numpy as np
import pandas as pd
from anndata import AnnData

from .._core.sorting.markers import best_unions, distinct_markers
from .._matrix.source import select_matrix
from .._obs.groups import read_groups
from .._results.old import record
from .._results.writing import writable
from .._sorting.options import Mask, flavor_code, read_mask
from .._sorting.reading import Threshold, read_group_masses
from .._utils.checks import check_between, check_counts
from .._utils.docs import shared_parameters
from .._utils.log import warn
from .._utils.seeds import Seed

__all__ = ["combinatorial_markers"]


@shared_parameters
def combinatorial_markers(
    adata: AnnData,
    groupby: str,
    *,
    n_markers: int = 10,
    penalty: float = 1,
    flavor: Literal["binary", "continuous"] = "continuous",
    layer: str | None = None,
    mask_var: Mask = None,
    min_cells: int = 10,
    threshold: Threshold = 0,
    percentile: float = 97.5,
    key_added: str = "combinatorial_markers",
    rng: Seed = 0,
    n_jobs: int | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Find the union of groups that each gene marks best (ES-CCF), and pick markers that differ (ES-FMG).

    Parameters
    ----------
    adata
        Cells × genes, or peaks.
    groupby
        A column of `obs`, best one with more clusters than there are cell types.
    n_markers
        How many genes to pick.
    penalty
        The weight of a marker's score on another marker's cells, against that of its best score.
    flavor
        Scaled values as in ESFS, or on/off states, which may be backed or dask.
    layer
        The layer to read instead of `X`.
    mask_var
        Use only these genes: a boolean array, or a column of `var`.
    min_cells
        Use only genes that are on in so many cells and, if binary, also off.
    threshold
        Binary: a gene is on above this number, one number for each gene, or column of `var`.
    percentile
        Continuous: each gene is clipped at this percentile, and divided by it.
    key_added
        Name and prefix of the results.
    rng
        Seed or generator for the search.
    {n_jobs}
    {copy}

    Returns
    -------
    Sets the following, in a copy if `copy=True`.

    `var["combinatorial_markers_ess"]`, `var["combinatorial_markers_ep"]`
        Each gene's scores with its best union; NaN if it was not used.
    `varm["combinatorial_markers"]`
        Genes × groups: whether a group is in that union.
    `var["combinatorial_markers_selected"]`
        The markers that were picked.
    `uns["combinatorial_markers"]`
        The `groups` in that order, a `table` of the markers' mean in each, the `objective`, and the parameters.

    Examples
    --------
    >>> import scpotency as scp
    >>> adata = scp.datasets.entropy_sorting_synthetic()
    >>> scp.tl.combinatorial_markers(adata, groupby="type", n_markers=5)
    >>> len(scp.get.combinatorial_markers(adata))
    5
    """
    code = flavor_code(flavor, percentile, allowed=("binary", "continuous"))
    check_counts(n_markers=n_markers, min_cells=min_cells)
    check_between("penalty", penalty, 0, np.inf, allow_low=True)
    source = select_matrix(adata, layer=layer)
    labels, mask = read_groups(adata, groupby), read_mask(source.var, mask_var)
    if len(labels.names) < 2:
        raise ValueError(f"adata.obs[{groupby!r}] has one group. Pass a groupby with two or more.")
    reading: dict[str, Any] = {"flavor": code, "threshold": threshold, "percentile": percentile}
    masses, enough = read_group_masses(source, labels, **reading, min_cells=min_cells, n_jobs=n_jobs)
    genes = np.flatnonzero(mask & enough)
    if len(genes) == 0:
        raise ValueError(
            f"No gene of {source.name} varies in min_cells={min_cells} cells. Use more cells, or lower it."
        )
    if len(genes) < n_markers:
        warn(f"Only {len(genes)} genes have enough cells, so all of them are picked.")
    masses = replace(masses, mass=masses.mass[genes], sums=masses.sums[:, genes])

    members, ess, ep = best_unions(masses)
    rng = np.random.default_rng(rng)
    chosen, objective = distinct_markers(
        masses, members, min(n_markers, len(genes)), penalty=penalty, rng=rng, n_jobs=n_jobs
    )
    chosen = chosen[np.argsort(-ess[chosen], kind="stable")]
    table = {
        "gene": np.repeat(source.var.index.to_numpy(dtype=object)[genes[chosen]], len(labels.names)),
        "group": np.tile(labels.names, len(chosen)),
        "mean": (masses.sums[:, chosen].T / masses.sizes).ravel(),
        "in_union": members[chosen].ravel(),
    }

    def of_all_genes(values: np.ndarray, missing: float | bool) -> np.ndarray:
        whole = np.full((len(mask), *values.shape[1:]), missing)
        whole[genes] = values
        return whole

    adata = writable(adata, copy=copy)
    adata.var[f"{key_added}_ess"] = of_all_genes(ess, np.nan)
    adata.var[f"{key_added}_ep"] = of_all_genes(ep, np.nan)
    adata.var[f"{key_added}_selected"] = np.isin(np.arange(adata.n_vars), genes[chosen])
    adata.varm[key_added] = of_all_genes(members, False)
    params = {"groupby": groupby, "penalty": penalty, "flavor": flavor, "layer": layer, "min_cells": min_cells}
    adata.uns[key_added] = record(params, groups=labels.names, table=pd.DataFrame(table), objective=objective)
    return adata if copy else None
