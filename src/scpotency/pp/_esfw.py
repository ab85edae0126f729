"""Select genes by Entropy Sorting."""

from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from .._core.sorting.binary_weights import binary_weights
from .._core.sorting.bits import count_on, take_cells
from .._core.sorting.continuous_weights import cesfw_genes, continuous_weights
from .._core.sorting.equation import BINARY, CESFW
from .._core.sorting.scaled import ScaledGenes
from .._core.sorting.structure import NO_STRUCTURE, has_structure
from .._matrix.source import select_matrix
from .._obs.groups import Groups, read_groups
from .._results.old import record
from .._results.writing import writable
from .._sorting.options import Mask, flavor_code, read_mask
from .._sorting.reading import Threshold, count_nonzero, read_bits, read_columns, read_thresholds
from .._utils.checks import check_between, check_counts
from .._utils.docs import shared_parameters
from .._utils.log import logger, warn
from .._utils.seeds import Seed

__all__ = ["esfw"]

_TOP_GENES = 2000
_DROPOUT, _REPEATS = 0.1, 5
_MIN_CELLS_BINARY, _MIN_CELLS_CONTINUOUS = 5, 50


class _Weighed(NamedTuple):
    weights: np.ndarray
    has_structure: bool


# Weighs the genes in some cells (all for None), or returns None where fewer than two genes have enough cells.
_Weigher = Callable[[np.ndarray | None], _Weighed | None]


@shared_parameters
def esfw(
    adata: AnnData,
    *,
    flavor: Literal["binary", "continuous", "cesfw"] | None = None,
    n_top_genes: int | None = None,
    layer: str | None = None,
    batch_key: str | None = None,
    mask_var: Mask = None,
    min_cells: int | None = None,
    threshold: Threshold | None = None,
    dropout: float = _DROPOUT,
    n_repeats: int = _REPEATS,
    percentile: float = 97.5,
    log: bool = False,
    key_added: str = "esfw",
    rng: Seed = 0,
    n_jobs: int | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Weigh genes by how well they sort with other genes, and select the best (ESFW).

    An alternative to :func:`scanpy.pp.highly_variable_genes` for any non-negative matrix, which is not changed.
    The default flavour does best on normalised, logged values.

    Parameters
    ----------
    adata
        Cells × genes, or peaks.
    flavor
        `"binary"` uses on/off states (2022), and also reads backed and dask data. `"continuous"` uses scaled values
        as ESFS does (2026), and `"cesfw"` as its forerunner did (2024). By default continuous, but binary for
        the layer of FFAVES, and if `threshold`, `dropout` or `n_repeats` is changed.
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
        Binary: a gene is on above this number (0), one number for each gene, or column of `var`.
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
        The selection, for `sc.pp.pca(adata, mask_var="esfw_selected")`. From scanpy 1.13, that option is `mask`.
    `uns["esfw"]`
        Whether the data `has_structure`, and the parameters.

    Examples
    --------
    >>> import scpotency as scp
    >>> adata = scp.datasets.entropy_sorting_synthetic()
    >>> scp.pp.esfw(adata, n_top_genes=500)
    >>> int(adata.var["esfw_selected"].sum())
    500
    """
    source = select_matrix(adata, layer=layer)
    if flavor is None:
        corrected = layer is not None and f"{layer}_corrections" in adata.layers
        tuned = threshold is not None or (dropout, n_repeats) != (_DROPOUT, _REPEATS)
        flavor = "binary" if corrected or tuned else "continuous"
    code = flavor_code(flavor, percentile)
    check_counts(n_top_genes=n_top_genes, n_repeats=n_repeats)
    check_counts(int(code == BINARY), min_cells=min_cells)
    check_between("dropout", dropout, 0, 1, allow_low=True)
    mask = read_mask(source.var, mask_var)
    batches = None if batch_key is None else read_groups(adata, batch_key, argument="batch_key")

    params: dict[str, object]
    if code == BINARY:
        min_cells = min_cells or _MIN_CELLS_BINARY
        params = {"dropout": dropout, "n_repeats": n_repeats}
        genes = np.flatnonzero(mask)
        bits = read_bits(source, read_thresholds(source, 0 if threshold is None else threshold), n_jobs=n_jobs)[genes]
        weigh = _binary(bits, adata.n_obs, min_cells, dropout, n_repeats, np.random.default_rng(rng), n_jobs)
    else:
        params = {"percentile": percentile, "log": log}
        n_nonzero = count_nonzero(source, needed_by="Continuous ESFW, unlike flavor='binary',", n_jobs=n_jobs)
        smallest = adata.n_obs if batches is None else batches.sizes.min()
        genes = np.flatnonzero(mask & (n_nonzero > _fewest_cells(min_cells, smallest)))
        columns = read_columns(source, genes, n_nonzero, n_jobs=n_jobs)
        if log:
            np.log1p(columns.data, out=columns.data)  # Scaling cancels the base.
        weigh = _continuous(columns, code, min_cells, percentile, batches, n_jobs)

    found = weigh(None) if batches is None or code == CESFW else _within_batches(weigh, batches)
    if found is None:
        advice = " If nearly all values are above 0, raise threshold or use flavor='continuous'."
        raise ValueError(
            f"Fewer than two genes of {source.name} vary in enough of the {adata.n_obs:,} cells"
            f"{' within any batch' if batches else ''}. Use more cells, or lower min_cells."
            + (advice if code == BINARY else "")
        )
    weights, structured = np.full(adata.n_vars, np.nan), found.has_structure
    weights[genes] = found.weights
    selected = _select(weights, n_top_genes)
    if selected.any() and not structured:
        warn(f"{NO_STRUCTURE} Do not rely on this selection.")

    adata = writable(adata, copy=copy)
    adata.var[f"{key_added}_weight"] = weights
    adata.var[f"{key_added}_selected"] = selected
    params |= {"flavor": flavor, "n_top_genes": n_top_genes, "layer": layer, "batch_key": batch_key}
    adata.uns[key_added] = record({**params, "min_cells": min_cells}, has_structure=structured)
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
    def weigh(cells: np.ndarray | None) -> _Weighed | None:
        part, size = (bits, n_cells) if cells is None else (take_cells(bits, cells), int(cells.sum()))
        counts = count_on(part)
        enough = np.minimum(counts, size - counts) >= min_cells
        if enough.sum() < 2:
            return None
        weights = binary_weights(
            part, size, min_cells=min_cells, dropout=dropout, n_repeats=n_repeats, rng=rng, n_jobs=n_jobs
        )
        return _Weighed(weights, has_structure(part[enough], size, n_jobs=n_jobs))

    return weigh


def _continuous(
    columns: sparse.csc_array,
    flavor: int,
    min_cells: int | None,
    percentile: float,
    batches: Groups | None,
    n_jobs: int | None,
) -> _Weigher:
    def weigh(cells: np.ndarray | None) -> _Weighed | None:
        genes = ScaledGenes(columns if cells is None else columns[cells], percentile=percentile)
        chosen = genes.n_expressing > _fewest_cells(min_cells, genes.n_cells)
        if flavor == CESFW:
            chosen &= cesfw_genes(genes, None if batches is None else batches.codes)
        if chosen.sum() < 2:
            return None
        weights = continuous_weights(genes, chosen, flavor=flavor, n_jobs=n_jobs)
        return _Weighed(weights, has_structure(genes.above_mean()[chosen], genes.n_cells, n_jobs=n_jobs))

    return weigh


def _fewest_cells(min_cells: int | None, n_cells: int) -> int:
    return int(np.clip(n_cells // 5, _MIN_CELLS_BINARY, _MIN_CELLS_CONTINUOUS)) if min_cells is None else min_cells


def _within_batches(weigh: _Weigher, batches: Groups) -> _Weighed | None:
    """Average quantiles, as the scale of weights depends on a batch's size and depth."""
    results = [weigh(batches.codes == code) for code in range(len(batches.names))]
    usable, weighed = np.array([result is not None for result in results]), list(filter(None, results))
    if not weighed:
        return None
    if not usable.all():
        names = ", ".join(np.compress(~usable, batches.names))
        warn(f"Left out batches with too few cells to weigh genes: {names}.")
    weights = pd.DataFrame([result.weights for result in weighed])
    quantiles = weights.rank(axis=1, method="max", pct=True).where(weights > 0, 0)
    mean = np.average(quantiles, axis=0, weights=batches.sizes[usable])
    return _Weighed(np.where(weights.notna().any(), mean, np.nan), any(result.has_structure for result in weighed))


def _select(weights: np.ndarray, n_top_genes: int | None) -> np.ndarray:
    n_positive = np.count_nonzero(weights > 0)
    selected = np.zeros(len(weights), bool)
    selected[np.argsort(-weights, kind="stable")[: min(n_positive, n_top_genes or _TOP_GENES)]] = True
    if n_positive == 0:
        warn("ESFW found no genes that sort together, and selected none.")
    elif n_positive < (n_top_genes or 0):
        warn(f"Only {n_positive:,} genes have a positive weight, so ESFW selected those.")
    logger.info("ESFW selected %s of the %s genes that have a positive weight.", selected.sum(), n_positive)
    return selected
