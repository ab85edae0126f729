"""Rank each group's marker genes by entropy sort score."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from anndata import AnnData
from scipy import special, stats

from .._core.sorting.equation import BINARY, entropy
from .._core.sorting.markers import mutual_information
from .._matrix.source import select_matrix
from .._obs.groups import read_groups
from .._results.old import record
from .._results.writing import writable
from .._sorting.options import Mask, flavor_code, read_mask
from .._sorting.reading import Threshold, read_group_masses
from .._utils.checks import check_counts
from .._utils.docs import shared_parameters
from .._utils.log import warn

__all__ = ["rank_genes_entropy_sort"]

_PSEUDO_MASS = 1e-9  # scanpy's


@shared_parameters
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
    """Rank genes by how well each group, against all other cells, sorts them.

    The result has the layout of :func:`scanpy.tl.rank_genes_groups`, so scanpy's plots and tables take it through
    `key="rank_genes_entropy_sort"`.

    Parameters
    ----------
    adata
        Cells × genes, or peaks.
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
    layer
        The layer to read instead of `X`: `"ffaves"` for the corrected states.
    use_raw
        Read `raw`.
    mask_var
        Rank only these genes.
    min_cells
        Groups and genes score 0 unless so many cells are in and out, or on and (if binary) off.
    threshold
        Binary: a gene is on above this number, one number for each gene, or column of `var`.
    percentile
        Continuous: each gene is clipped at this percentile, and divided by it.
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
    code = flavor_code(flavor, percentile, allowed=("binary", "continuous"))
    check_counts(n_genes=n_genes, min_cells=min_cells)
    source = select_matrix(adata, layer=layer, use_raw=use_raw)
    labels, genes = read_groups(adata, groupby, only=groups), np.flatnonzero(read_mask(source.var, mask_var))
    reading: dict[str, Any] = {"flavor": code, "threshold": threshold, "percentile": percentile}
    masses, enough = read_group_masses(source, labels, **reading, min_cells=min_cells, n_jobs=n_jobs)
    n_cells, sizes = masses.n_cells, masses.sizes[:, None]
    small = np.minimum(sizes, n_cells - sizes) < min_cells
    if small.any():
        names = ", ".join(np.compress(small[:, 0], labels.names))
        warn(f"Groups with fewer than min_cells={min_cells} cells in or out score 0: {names}.")

    pairs = masses.score_groups(by_expression=not (original and code == BINARY))
    ess, ep = (np.where(enough & ~small, score, 0) for score in (pairs.ess, pairs.ep))
    information = mutual_information(masses, ess)
    if code == BINARY:
        ess = np.divide(information, entropy(n_cells, masses.mass), out=ess, where=enough)
    inside, outside = masses.sums / sizes, (masses.mass - masses.sums) / (n_cells - sizes)
    pvals = special.erfc(np.sqrt(n_cells * np.log(2) * np.abs(information[:, genes])))  # chi-squared, 1 d.f.
    tables = {
        "scores": ess[:, genes],
        "error_potentials": ep[:, genes],
        "logfoldchanges": np.log2((inside + _PSEUDO_MASS) / (outside + _PSEUDO_MASS))[:, genes],
        "pvals": pvals,
        "pvals_adj": stats.false_discovery_control(pvals, axis=1),
    }
    order = np.argsort(-tables["scores"], axis=1, kind="stable")[:, :n_genes]
    tables = {name: np.take_along_axis(table, order, axis=1) for name, table in tables.items()}
    tables["names"] = source.var.index.to_numpy(dtype=object)[genes][order]
    records = {
        name: np.rec.fromarrays(list(table), dtype=[(group, table.dtype) for group in labels.names])
        for name, table in tables.items()
    }

    adata = writable(adata, copy=copy)
    scanpy_params = {"groupby": groupby, "reference": "rest", "method": "entropy_sort", "use_raw": bool(use_raw)}
    params = {
        "layer": layer,
        "corr_method": "benjamini-hochberg",
        "flavor": flavor,
        "original": original,
        "min_cells": min_cells,
    }
    adata.uns[key_added] = record(scanpy_params | params, **records)
    return adata if copy else None
