"""Markers by entropy sort score: of each group, and of unions of groups."""

from collections.abc import Sequence
from numbers import Real
from typing import Literal

import numpy as np
import pandas as pd
from anndata import AnnData

from .._core.sorting.markers import best_unions, distinct_markers, rank_markers
from .._matrix import Mask
from .._obs import Groups, read_groups
from .._results import store
from .._sorting import (
    SortingOptions,
    Threshold,
    of_all_genes,
    on_measured_genes,
    read_group_masses,
    sorting_source,
    source_records,
)
from .._utils import Seed, check_between, check_choice, check_counts, warn

_FLAVORS = "binary", "continuous"


def rank_genes_entropy_sort(
    adata: AnnData,
    groupby: str,
    *,
    groups: Sequence[str] | None = None,
    flavor: Literal["binary", "continuous"] = "binary",
    original: bool = False,
    n_genes: int | None = None,
    layer: str | None = None,
    use_raw: bool | None = None,
    mask_var: Mask = None,
    min_cells: int = 10,
    threshold: Threshold = 0,
    percentile: float = 97.5,
    key_added: str = "rank_genes_entropy_sort",
    n_jobs: int | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Find each group's marker genes, by their entropy sort score against all other cells.

    The result has the layout of :func:`scanpy.tl.rank_genes_groups`, so scanpy's plots and tables take it through
    `key="rank_genes_entropy_sort"`.

    Parameters
    ----------
    {genes_or_peaks}
    groupby
        A column of `obs`. Cells without a label count among the rest.
    groups
        Rank only for these groups.
    flavor
        `"binary"` scores the share of a gene's entropy that the group explains, and also reads backed and dask data.
        `"continuous"` scores scaled values as ESFS does.
    original
        Sign binary scores by the rarer states, as the authors' program does. By default a positive score means more
        often on in the group.
    n_genes
        Keep so many genes for each group; by default all.
    {sorting_matrix}
    {mask_var}
    min_cells
        A group is left out unless so many cells are in it and outside it. A gene scores 0 unless it is on in so
        many and, if binary, off.
    {key_added}
    {n_jobs}
    {copy}

    Returns
    -------
    Sets `uns["rank_genes_entropy_sort"]`, in a copy if `copy=True`. It holds `params`, and record arrays with a field
    for each group:

    `names`, `scores`, `error_potentials`
        The genes from best to worst, their ESS and their EP.
    `logfoldchanges`
        log2 of the share of cells that are on (or of the mean scaled value), in the group over the rest.
    `pvals`, `pvals_adj`
        G-test of independence, which is conservative for scaled values, and its Benjamini–Hochberg adjustment.

    Examples
    --------
    >>> import scanpy as sc, scpotency as scp
    >>> adata = scp.datasets.entropy_sorting_synthetic()
    >>> scp.tl.rank_genes_entropy_sort(adata, groupby="type")
    >>> table = sc.get.rank_genes_groups_df(adata, "type 3", key="rank_genes_entropy_sort")
    """
    check_choice("flavor", flavor, _FLAVORS)
    options = SortingOptions(flavor, threshold, percentile, n_jobs)
    check_counts(n_genes=n_genes, min_cells=min_cells)
    names_own_genes = mask_var is not None or not isinstance(threshold, Real)
    source = sorting_source(adata, layer, use_raw, all_of_raw=bool(use_raw) or not names_own_genes)
    sources = source_records(adata, key_added, layer, mask_var)
    labels = read_groups(adata, groupby, only=groups)
    if not original:
        source = on_measured_genes(adata, source, n_jobs=n_jobs)
    genes = np.flatnonzero(source.chosen(mask_var))
    labels = _large_groups(labels, min_cells)
    masses, enough = read_group_masses(source, labels, options, min_cells=min_cells)

    order, tables = rank_markers(masses.of_genes(genes), enough[genes], n_genes, original=original)
    tables["names"] = source.var.index.to_numpy(dtype=object)[genes[order]]
    records = {
        name: np.rec.fromarrays(list(table), dtype=[(group, table.dtype) for group in labels.names])
        for name, table in tables.items()
    }
    params = {"groupby": groupby, "reference": "rest", "method": "entropy_sort", **source.arguments}
    params |= {"corr_method": "benjamini-hochberg"}  # So far scanpy's.
    params |= {"flavor": flavor, "original": original, "min_cells": min_cells}
    kind = "rank_genes_entropy_sort"
    return store(adata, key_added, kind, params, records, columns=[groupby], sources=sources, copy=copy)


def _large_groups(groups: Groups, min_cells: int) -> Groups:
    """Leave out the groups with too few cells in or out. Their cells still count among the rest."""
    is_large = np.minimum(groups.sizes, len(groups.codes) - groups.sizes) >= min_cells
    if not is_large.any():
        raise ValueError(
            f"No group of {groups.column!r} has min_cells={min_cells} cells in it and as many outside. "
            "Pass a groupby with two or more groups of that size, or lower min_cells."
        )
    if not is_large.all():
        names = ", ".join(np.array(groups.names)[~is_large])
        warn(f"Left out groups with fewer than min_cells={min_cells} cells in or out: {names}. Lower it to rank them.")
    return groups.take(np.flatnonzero(is_large).tolist())


def combinatorial_markers(
    adata: AnnData,
    groupby: str,
    *,
    n_markers: int = 10,
    penalty: float = 1,
    flavor: Literal["binary", "continuous"] = "continuous",
    layer: str | None = None,
    use_raw: bool | None = None,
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
    {genes_or_peaks}
    groupby
        A column of `obs`, best one with more clusters than there are cell types.
    n_markers
        How many genes to pick.
    penalty
        The weight of a marker's score on another marker's cells, against that of its best score.
    flavor
        Scaled values as in ESFS, or on/off states, which may be backed or dask.
    {sorting_matrix}
    {mask_var}
    min_cells
        Use only genes that are on in so many cells and, if binary, also off.
    {key_prefix}
    rng
        Seed or generator for the search.
    {n_jobs}
    {copy}

    {returns_and_sets}

    `var["combinatorial_markers_ess"]`, `var["combinatorial_markers_ep"]`
        Each gene's scores with its best union; NaN if it was not used.
    `varm["combinatorial_markers"]`
        Genes × groups: whether a group is in that union.
    `var["combinatorial_markers_selected"]`
        The markers that were picked.
    `uns["combinatorial_markers"]`
        The `groups` in that order, a `table` of the markers' mean in each, the `objective`, and the parameters.

    {examples_on_synthetic}
    >>> scp.tl.combinatorial_markers(adata, groupby="type", n_markers=5)
    >>> len(scp.get.combinatorial_markers(adata))
    5
    """
    check_choice("flavor", flavor, _FLAVORS)
    options = SortingOptions(flavor, threshold, percentile, n_jobs)
    check_counts(n_markers=n_markers, min_cells=min_cells)
    check_between("penalty", penalty, 0, np.inf, allow_low=True)
    source = sorting_source(adata, layer, use_raw)
    sources = source_records(adata, key_added, layer, mask_var)
    labels = read_groups(adata, groupby)
    labels.require_several()
    mask = on_measured_genes(adata, source, n_jobs=n_jobs).chosen(mask_var)
    masses, enough = read_group_masses(source, labels, options, min_cells=min_cells)
    genes = np.flatnonzero(mask & enough)
    if len(genes) == 0:
        raise ValueError(f"No gene of {source.name} varies in {min_cells} cells. Use more cells, or lower min_cells.")
    if len(genes) < n_markers:
        warn(f"Only {len(genes)} genes have enough cells, so all of them are picked.")
        n_markers = len(genes)

    masses = masses.of_genes(genes)
    members, ess, ep = best_unions(masses)
    generator = np.random.default_rng(rng)
    chosen, objective = distinct_markers(masses, members, n_markers, penalty=penalty, rng=generator, n_jobs=n_jobs)
    chosen = chosen[np.argsort(-ess[chosen], kind="stable")]

    table = {
        "gene": np.repeat(source.var.index.to_numpy(dtype=object)[genes[chosen]], len(labels.names)),
        "group": np.tile(labels.names, n_markers),
        "mean": masses.means[:, chosen].T.ravel(),
        "in_union": members[chosen].ravel(),
    }
    var = {
        f"{key_added}_ess": of_all_genes(ess, genes, adata.n_vars),
        f"{key_added}_ep": of_all_genes(ep, genes, adata.n_vars),
        f"{key_added}_selected": np.isin(np.arange(adata.n_vars), genes[chosen]),
    }
    slots = {"var": var, "varm": {key_added: of_all_genes(members, genes, adata.n_vars, False)}}
    params = {"groupby": groupby, "penalty": penalty, "flavor": flavor, "min_cells": min_cells, **source.arguments}
    results = {"groups": labels.names, "table": pd.DataFrame(table), "objective": objective}
    kind = "combinatorial_markers"
    return store(adata, key_added, kind, params, results, columns=[groupby], sources=sources, copy=copy, **slots)
