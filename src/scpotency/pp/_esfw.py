"""Select genes by Entropy Sorting."""

from typing import Literal

from anndata import AnnData

from .._core.sorting.structure import NO_STRUCTURE
from .._matrix import select_matrix
from .._obs import read_groups
from .._results import check_key, store
from .._sorting import (
    MIN_CELLS_BINARY,
    Mask,
    SortingOptions,
    Threshold,
    binary_weigher,
    continuous_weigher,
    read_mask,
    select_genes,
    source_records,
    within_batches,
)
from .._utils import Message, Remedy, Seed, check_between, check_counts, warn

_DROPOUT, _REPEATS = 0.1, 5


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
    {genes_or_peaks}
    flavor
        `"binary"` uses on/off states (2022), and also reads backed and dask data. `"continuous"` uses scaled values
        as ESFS does (2026), and `"cesfw"` as its forerunner did (2024). By default continuous, but binary for
        the layer of FFAVES, and if `threshold` (0), `dropout` or `n_repeats` is changed.
    n_top_genes
        How many genes to select; by default up to 2,000. A gene without a positive weight is never selected.
    {sorting_matrix}
    batch_key
        A column of `obs`. Genes are weighed within each batch, and a gene's weight is then its quantile among
        the genes, averaged over cells. `"cesfw"` instead leaves out the genes that sort with a batch.
    {mask_var}
    min_cells
        Binary: a gene must be on, and off, in at least so many cells (5). Otherwise it must be non-zero in more (50,
        or a fifth of the cells if that is less).
    dropout
        Binary: the share of each gene's rarer state that is removed at random, to bring out error potential.
    n_repeats
        Binary: the number of such draws.
    log
        Other flavours: take log2(1 + value) first.
    {key_prefix}
    rng
        Seed or generator for the dropout.
    {n_jobs}
    {copy}

    {returns_and_sets}

    `var["esfw_weight"]`
        Higher for more structured genes. NaN for genes with too few cells or partners.
    `var["esfw_selected"]`
        The selection, for `sc.pp.pca(adata, mask_var="esfw_selected")`. From scanpy 1.13, that option is `mask`.
    `uns["esfw"]`
        Whether the data `has_structure`, and the parameters.

    {examples_on_synthetic}
    >>> scp.pp.esfw(adata, n_top_genes=500)
    >>> int(adata.var["esfw_selected"].sum())
    500
    """
    source = select_matrix(adata, layer=layer)
    if flavor is None:
        corrected = layer is not None and f"{layer}_corrections" in adata.layers
        tuned = threshold is not None or (dropout, n_repeats) != (_DROPOUT, _REPEATS)
        flavor = "binary" if corrected or tuned else "continuous"
    options = SortingOptions(flavor, 0 if threshold is None else threshold, percentile, n_jobs)
    check_counts(n_top_genes=n_top_genes, n_repeats=n_repeats)
    check_counts(1 if options.is_binary else 0, min_cells=min_cells)
    check_between("dropout", dropout, 0, 1, allow_low=True)
    check_key(adata, key_added, "esfw")
    sources = source_records(adata, key_added, layer, mask_var)
    mask = read_mask(source.var, mask_var)
    batches = None if batch_key is None else read_groups(adata, batch_key, argument="batch_key")

    params: dict[str, object]
    if options.is_binary:
        min_cells = min_cells or MIN_CELLS_BINARY
        params = {"dropout": dropout, "n_repeats": n_repeats}
        weigh = binary_weigher(source, mask, options, min_cells, dropout, n_repeats, rng)
    else:
        params = {"percentile": percentile, "log": log}
        weigh = continuous_weigher(source, mask, options, min_cells, log, batches)
    found = weigh(None) if batches is None or flavor == "cesfw" else within_batches(weigh, batches)
    if found is None:
        within = " within any batch" if batches else ""
        cause = f"Fewer than two genes of {source.name} vary in enough of the {adata.n_obs:,} cells{within}."
        remedies = [Remedy("Use more cells, or lower {min_cells}.")]
        if options.is_binary:
            remedies += [Remedy("If hardly any value is 0, raise {threshold} or use {flavor}.", flavor="continuous")]
        raise ValueError(Message(cause, *remedies))
    selected = select_genes(found.weights, n_top_genes)
    if selected.any() and not found.has_structure:
        warn(f"{NO_STRUCTURE} Do not rely on this selection.")

    params |= {"flavor": flavor, "n_top_genes": n_top_genes, "layer": layer}
    params |= {"batch_key": batch_key, "min_cells": min_cells}
    results = {"has_structure": found.has_structure}
    var = {f"{key_added}_weight": found.weights, f"{key_added}_selected": selected}
    return store(adata, key_added, "esfw", params, results, columns=[batch_key], sources=sources, copy=copy, var=var)
