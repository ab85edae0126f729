"""Select genes by Entropy Sorting."""

import warnings
from collections.abc import Callable
from typing import Literal

import numpy as np
from anndata import AnnData
from scipy import sparse

from .._core.sorting._binary_weights import binary_weights
from .._core.sorting._bits import count_on, take_cells
from .._core.sorting._continuous_weights import cesfw_genes, continuous_weights
from .._core.sorting._equation import BINARY, CESFW
from .._core.sorting._scaled import ScaledGenes
from .._docs import shared_parameters
from .._input._chosen_genes import Seed
from .._input._groups import Groups, read_groups
from .._input._matrix import select_matrix
from .._input._results import record, writable
from .._input._sorting import Threshold, count_nonzero, read_bits, read_columns, read_thresholds
from .._input._sorting_options import Mask, check_between, check_counts, flavor_code, read_mask
from .._log import logger

__all__ = ["esfw"]

_TOP_GENES = 2000
_MIN_CELLS_BINARY, _MIN_CELLS_CONTINUOUS = 5, 50

# Weighs the genes in some cells (all for None), or returns None where fewer than two genes have enough cells.
_Weigher = Callable[[np.ndarray | None], np.ndarray | None]


@shared_parameters
def esfw(
    adata: AnnData,
    *,
    flavor: Literal["binary", "continuous", "cesfw"] = "continuous",
    n_top_genes: int | None = None,
    layer: str | None = None,
    batch_key: str | None = None,
    mask_var: Mask = None,
    min_cells: int | None = None,
    threshold: Threshold = 0,
    dropout: float = 0.1,
    n_repeats: int = 5,
    percentile: float = 97.5,
    log: bool = False,
    key_added: str = "esfw",
    rng: Seed = 0,
    n_jobs: int | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Weigh genes by how well they sort with other genes, and select the best (ESFW).

    An alternative to :func:`scanpy.pp.highly_variable_genes` for any non-negative matrix, which is not changed.

    Parameters
    ----------
    adata
        Cells × genes, or peaks.
    flavor
        `"binary"` uses on/off states (2022), and also reads backed and dask data. `"continuous"` uses scaled values
        as ESFS does (2026), and `"cesfw"` as its forerunner did (2024).
    n_top_genes
        How many genes to select; by default up to 2,000. A gene without a positive weight is never selected.
    layer
        The layer to read instead of `X`: `"ffaves"` for the corrected states.
    batch_key
        A column of `obs`. Genes are weighed within each batch, and a gene's weight is then its quantile among
        the genes, averaged over cells. `"cesfw"` instead leaves out the genes that sort with a batch.
    mask_var
        Use only these genes: a boolean array, or a column of `var`.
    min_cells
        Binary: a gene must be on, and off, in at least so many cells (5). Otherwise it must be non-zero in more (50,
        or a fifth of the cells if that is less).
    threshold
        Binary: a gene is on above this number, one number for each gene, or column of `var`.
    dropout
        Binary: the share of each gene's rarer state that is removed at random, to bring out error potential.
    n_repeats
        Binary: the number of such draws.
    percentile
        Otherwise: each gene is clipped at this percentile, and divided by it.
    log
        Otherwise: take log2(1 + value) first.
    key_added
        Name and prefix of the results.
    rng
        Seed or generator for the dropout.
    {n_jobs}
    {copy}

    Returns
    -------
    Sets the following, in a copy if `copy=True`.

    `var["esfw_weight"]`
        Higher for more structured genes. NaN for genes with too few cells or partners.
    `var["esfw_selected"]`
        The selection, for `sc.pp.pca(adata, mask_var="esfw_selected")`.
    `uns["esfw"]`
        The parameters.

    Examples
    --------
    >>> import scpotency as scp
    >>> adata = scp.datasets.entropy_sorting_synthetic()
    >>> scp.pp.esfw(adata, n_top_genes=500)
    >>> int(adata.var["esfw_selected"].sum())
    500
    """
    code = flavor_code(flavor, percentile)
    check_counts(n_top_genes=n_top_genes, n_repeats=n_repeats)
    check_counts(int(code == BINARY), min_cells=min_cells)
    check_between("dropout", dropout, 0, 1, allow_low=True)
    source = select_matrix(adata, layer=layer)
    mask = read_mask(source.var, mask_var)
    batches = None if batch_key is None else read_groups(adata, batch_key, argument="batch_key")

    params: dict[str, object]
    if code == BINARY:
        min_cells = min_cells or _MIN_CELLS_BINARY
        params = {"dropout": dropout, "n_repeats": n_repeats}
        genes = np.flatnonzero(mask)
        bits = read_bits(source, read_thresholds(source, threshold), n_jobs=n_jobs)[genes]
        weigh = _binary(bits, adata.n_obs, min_cells, dropout, n_repeats, np.random.default_rng(rng), n_jobs)
    else:
        params = {"percentile": percentile, "log": log}
        n_nonzero = count_nonzero(source, needed_by="Continuous ESFW, unlike flavor='binary',", n_jobs=n_jobs)
        genes = np.flatnonzero(mask & (n_nonzero > (0 if batches else _fewest_cells(min_cells, adata.n_obs))))
        columns = read_columns(source, genes, n_nonzero, n_jobs=n_jobs)
        if log:
            np.log1p(columns.data, out=columns.data)  # Scaling cancels the base.
        weigh = _continuous(columns, code, min_cells, percentile, batches, n_jobs)

    found = weigh(None) if batches is None or code == CESFW else _within_batches(weigh, batches)
    if found is None:
        raise ValueError(
            f"Fewer than two genes of {source.name} vary in enough of the {adata.n_obs:,} cells"
            f"{' within any batch' if batches else ''}. Use more cells, or lower min_cells."
            + (
                " If nearly all values are above 0, raise threshold or use flavor='continuous'."
                if code == BINARY
                else ""
            )
        )
    weights = np.full(adata.n_vars, np.nan)
    weights[genes] = found
    selected = _select(weights, n_top_genes)

    adata = writable(adata, copy=copy)
    adata.var[f"{key_added}_weight"] = weights
    adata.var[f"{key_added}_selected"] = selected
    shared = {
        "flavor": flavor,
        "n_top_genes": n_top_genes,
        "layer": layer,
        "batch_key": batch_key,
        "min_cells": min_cells,
    }
    adata.uns[key_added] = record(shared | params)
    return adata if copy else None


def _binary(
    bits: np.ndarray,
    n_cells: int,
    min_cells: int,
    dropout: float,
    n_repeats: int,
    rng: np.random.Generator,
    n_jobs: int | None,
) -> _Weigher:
    def weigh(cells: np.ndarray | None) -> np.ndarray | None:
        part, size = (bits, n_cells) if cells is None else (take_cells(bits, cells), int(cells.sum()))
        counts = count_on(part)
        if np.count_nonzero(np.minimum(counts, size - counts) >= min_cells) < 2:
            return None
        return binary_weights(
            part, size, min_cells=min_cells, dropout=dropout, n_repeats=n_repeats, rng=rng, n_jobs=n_jobs
        )

    return weigh


def _continuous(
    columns: sparse.csc_array,
    flavor: int,
    min_cells: int | None,
    percentile: float,
    batches: Groups | None,
    n_jobs: int | None,
) -> _Weigher:
    def weigh(cells: np.ndarray | None) -> np.ndarray | None:
        genes = ScaledGenes(columns if cells is None else columns[cells], percentile=percentile)
        chosen = genes.n_expressing > _fewest_cells(min_cells, genes.n_cells)
        if flavor == CESFW:
            chosen &= cesfw_genes(genes, None if batches is None else batches.codes)
        return continuous_weights(genes, chosen, flavor=flavor, n_jobs=n_jobs) if chosen.sum() > 1 else None

    return weigh


def _fewest_cells(min_cells: int | None, n_cells: int) -> int:
    return int(np.clip(n_cells // 5, _MIN_CELLS_BINARY, _MIN_CELLS_CONTINUOUS)) if min_cells is None else min_cells


def _within_batches(weigh: _Weigher, batches: Groups) -> np.ndarray | None:
    """Average ranks, as the scale of weights depends on a batch's size and depth."""
    total, weighed, n_cells, too_small = np.zeros(1), np.zeros(1, bool), 0, []
    for code, (name, size) in enumerate(zip(batches.names, batches.sizes, strict=True)):
        weights = weigh(batches.codes == code)
        if weights is None:
            too_small.append(name)
            continue
        known = np.sort(weights[~np.isnan(weights)])
        positive = weights > 0
        total = total + size * positive * np.searchsorted(known, weights, side="right") / max(1, len(known))
        weighed, n_cells = weighed | ~np.isnan(weights), n_cells + size
    if n_cells == 0:
        return None
    if too_small:
        warnings.warn(f"Left out batches with too few cells to weigh genes: {', '.join(too_small)}.", stacklevel=3)
    return np.where(weighed, total / n_cells, np.nan)


def _select(weights: np.ndarray, n_top_genes: int | None) -> np.ndarray:
    n_positive = np.count_nonzero(weights > 0)
    selected = np.zeros(len(weights), bool)
    selected[np.argsort(-weights, kind="stable")[: min(n_positive, n_top_genes or _TOP_GENES)]] = True
    if n_positive == 0:
        warnings.warn("ESFW found no genes that sort together, and selected none.", stacklevel=3)
    elif n_positive < (n_top_genes or 0):
        warnings.warn(f"Only {n_positive:,} genes have a positive weight, so ESFW selected those.", stacklevel=3)
    logger.info("ESFW selected %s of the %s genes that have a positive weight.", selected.sum(), n_positive)
    return selected
