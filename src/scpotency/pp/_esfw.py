"""Select genes by Entropy Sorting."""

from typing import Literal

from anndata import AnnData

from .._core.sorting.dependence import NO_STRUCTURE
from .._matrix import Mask
from .._obs import read_groups
from .._results import check_key, store
from .._sorting import (
    MIN_CELLS_ADJUSTED,
    MIN_CELLS_BINARY,
    SortingOptions,
    Threshold,
    binary_weigher,
    continuous_weigher,
    on_measured_genes,
    read_gains,
    select_genes,
    sorting_source,
    source_of_ffaves,
    source_records,
    weigh_adjusted,
    within_batches,
)
from .._utils import Message, Remedy, Seed, check_between, check_choice, check_counts, warn

_FLAVORS = "adjusted", "binary", "continuous", "cesfw"
_DROPOUT, _REPEATS, _PERCENTILE = 0.1, 5, 97.5


def esfw(
    adata: AnnData,
    *,
    flavor: Literal["adjusted", "binary", "continuous", "cesfw"] | None = None,
    original: bool = False,
    n_top_genes: int | None = None,
    layer: str | None = None,
    use_raw: bool | None = None,
    batch_key: str | None = None,
    mask_var: Mask = None,
    min_cells: int | None = None,
    threshold: Threshold | None = None,
    dropout: float = _DROPOUT,
    n_repeats: int = _REPEATS,
    percentile: float = _PERCENTILE,
    log: bool = False,
    key_added: str = "esfw",
    rng: Seed = 0,
    n_jobs: int | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Select the genes that carry cell identity: those that switch on and off with other genes (ESFW).

    An alternative to :func:`scanpy.pp.highly_variable_genes` for any non-negative matrix, which is not changed.
    By default it takes counts or normalised logarithms alike, in memory, backed or dask. With `layer="ffaves"` it
    weighs the values that FFAVES read, and the corrections count in each gene's variance.

    Parameters
    ----------
    {genes_or_peaks}
    flavor
        `"adjusted"`, the default, favours variable genes that sort with others beyond what sequencing depth and batch
        give. The others are the authors': `"binary"` uses on/off states (2023); `"continuous"` (ESFS, 2026) and
        `"cesfw"` (2024) use scaled values, in memory. Setting `threshold` (0), `dropout` or `n_repeats` implies
        binary, and `percentile` or `log` continuous.
    original
        Use the weights of the 2023 paper, which are the binary flavour, unless `flavor` names one of its successors.
    n_top_genes
        How many genes to select; by default up to 2,000. A gene without a positive weight is never selected.
    {sorting_matrix}
    batch_key
        A column of `obs`. Genes get no weight for following the same batches. `"binary"` and `"continuous"` weigh
        genes within each batch and average their quantiles; `"cesfw"` leaves out the genes that sort with a batch.
    {mask_var}
    min_cells
        Leave out genes that are high, or low, in fewer cells than this (3; binary: 5). For `"continuous"` and
        `"cesfw"` a gene must be above 0 in more cells (50, or a fifth of the cells if that is less).
    dropout
        Binary: the share of each gene's rarer state that is removed at random, to bring out error potential.
    n_repeats
        Binary: the number of such draws.
    log
        `"continuous"` and `"cesfw"`: take log2(1 + value) first.
    {key_prefix}
    rng
        Seed or generator for the dropout.
    {n_jobs}
    {copy}

    {returns_and_sets}

    `var["esfw_weight"]`
        Higher for more structured genes. NaN for genes with too few cells or partners.
    `var["esfw_selected"]`
        The selection. Copy it to `var["highly_variable"]`, and `sc.pp.pca` uses these genes.
    `uns["esfw"]`
        Whether the data `has_structure`, and the parameters.

    {examples_on_synthetic}
    >>> scp.pp.esfw(adata, n_top_genes=500)
    >>> int(adata.var["esfw_selected"].sum())
    500
    """
    if flavor is None:
        tunes_binary = original or threshold is not None or (dropout, n_repeats) != (_DROPOUT, _REPEATS)
        tunes_continuous = log or percentile != _PERCENTILE
        flavor = "binary" if tunes_binary else "continuous" if tunes_continuous else "adjusted"
    check_choice("flavor", flavor, _FLAVORS)
    if original and flavor == "adjusted":
        raise ValueError("The adjusted flavour is not one of the authors'. Leave out original or flavor.")
    check_counts(n_top_genes=n_top_genes, n_repeats=n_repeats)
    check_counts(1 if flavor in ("adjusted", "binary") else 0, min_cells=min_cells)
    check_between("dropout", dropout, 0, 1, allow_low=True)
    source = sorting_source(adata, layer, use_raw)
    check_key(adata, key_added, "esfw")
    sources = source_records(adata, key_added, layer, mask_var)
    batches = None if batch_key is None else read_groups(adata, batch_key, argument="batch_key")

    params, gains = source.arguments, None
    if flavor == "adjusted" and layer is not None and f"{layer}_corrections" in adata.layers:
        source, gains = source_of_ffaves(adata, layer), read_gains(adata, layer)
    if not original:
        source = on_measured_genes(adata, source, batch_key=batch_key, n_jobs=n_jobs)
    mask = source.chosen(mask_var)

    if flavor == "adjusted":
        min_cells = min_cells or MIN_CELLS_ADJUSTED
        found = weigh_adjusted(source, mask, batches, gains, min_cells=min_cells, n_jobs=n_jobs)
    else:
        options = SortingOptions(flavor, 0 if threshold is None else threshold, percentile, n_jobs)
        if options.is_binary:
            min_cells = min_cells or MIN_CELLS_BINARY
            params |= {"dropout": dropout, "n_repeats": n_repeats}
            weigh = binary_weigher(source, mask, options, min_cells, dropout, n_repeats, rng)
        else:
            params |= {"percentile": percentile, "log": log}
            weigh = continuous_weigher(source, mask, options, min_cells, log, batches)
        found = weigh(None) if batches is None or flavor == "cesfw" else within_batches(weigh, batches)
    if found is None:
        within = " within any batch" if batches and flavor != "adjusted" else ""
        cause = f"Fewer than two genes of {source.name} vary in enough of the {adata.n_obs:,} cells{within}."
        remedies = [Remedy("Use more cells, or lower {min_cells}.")]
        if flavor == "binary":
            remedies += [Remedy("If hardly any value is 0, raise {threshold} or use {flavor}.", flavor="adjusted")]
        raise ValueError(Message(cause, *remedies))
    selected = select_genes(found.weights, n_top_genes)
    if selected.any() and not found.has_structure:
        warn(f"{NO_STRUCTURE} Do not rely on this selection.")

    params |= {"flavor": flavor, "n_top_genes": n_top_genes, "batch_key": batch_key, "min_cells": min_cells}
    results = {"has_structure": found.has_structure}
    var = {f"{key_added}_weight": found.weights, f"{key_added}_selected": selected}
    return store(adata, key_added, "esfw", params, results, columns=[batch_key], sources=sources, copy=copy, var=var)
