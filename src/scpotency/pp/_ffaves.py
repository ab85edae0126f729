"""Correct the on/off states of genes by Entropy Sorting, and derive values and thresholds from the corrections."""

import numpy as np
import pandas as pd
from anndata import AnnData

from .._cells import find_representation
from .._core.sorting.dependence import NO_STRUCTURE
from .._core.sorting.ffaves import Settings, correct, correctable
from .._matrix import Mask
from .._obs import read_groups
from .._results import check_key, content_hash, params_of, store, stored
from .._sorting import (
    SortingSource,
    Threshold,
    ffaves_layers,
    fit_thresholds,
    impute,
    on_measured_genes,
    read_bits_and_strata,
    read_thresholds,
    sorting_source,
    source_of_ffaves,
    source_records,
)
from .._utils import Message, Remedy, Seed, check_between, check_counts, logger, warn


def ffaves(
    adata: AnnData,
    *,
    threshold: Threshold = 0,
    original: bool = False,
    layer: str | None = None,
    use_raw: bool | None = None,
    batch_key: str | None = None,
    mask_var: Mask = None,
    min_cells: int = 5,
    confidence: float = 0.99,
    tolerance: float = 0.1,
    max_cycles: int = 15,
    cycle: int | None = None,
    keep_cycles: bool = False,
    key_added: str = "ffaves",
    n_jobs: int | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Find genes that are falsely off or falsely on in a cell, from the genes they sort with (FFAVES).

    Only genes that sort together beyond what sequencing depth gives are evidence for each other. The matrix may be any
    non-negative one, in memory, backed or dask. It is not changed.

    Parameters
    ----------
    {genes_or_peaks}
    threshold
        A gene is on above this: a number, one number for each gene, or a column of `var`.
    original
        Match the authors' program, which takes depth and chance for structure, overrates pairs that sort against
        each other, and discards its last cycle.
    layer
        The layer to read instead of `X`.
    use_raw
        Read `raw`. By default `X` is read, unless it is scaled: then a layer of counts, or `raw`.
    batch_key
        A column of `obs`. Genes are no evidence for each other just because they follow the same batches.
    mask_var
        Only these genes give and receive corrections: a boolean array, or a column of `var`.
    min_cells
        A gene takes part if it is on in at least so many cells, and off in more.
    confidence
        Correct entries whose evidence lies beyond this quantile of a half-normal distribution.
    tolerance
        Stop when the number of corrections has changed by at most this percentage of entries three times in a row.
    max_cycles
        Stop here at the latest, with a warning.
    cycle
        Return the corrections of this cycle, counted from 1, instead of the last.
    keep_cycles
        Also store every cycle, for :func:`~scpotency.get.ffaves_corrections` and
        :func:`~scpotency.pl.ffaves_accuracy`.
    {key_prefix}
    {n_jobs}
    {copy}

    {returns_and_sets}

    `layers["ffaves"]`
        The corrected matrix: 1 for on, sparse.
    `layers["ffaves_corrections"]`
        1 where a gene was turned on, -1 where it was turned off.
    `var["ffaves_cutoff"]`
        The `threshold` that was used.
    `uns["ffaves"]`
        The convergence `table`, whether it `converged`, the `cycle` returned, whether the data `has_structure`, and
        the parameters.
    `layers["ffaves_cycle_1"]`, …
        With `keep_cycles`, sums of flags: 1 corrected in that cycle, 2 false positive, 4 false negative, 8 retracted,
        16 carried on to the next cycle.

    {examples_on_synthetic}
    >>> scp.pp.ffaves(adata, threshold="threshold")
    >>> adata.uns["ffaves"]["converged"]
    True
    """
    check_counts(min_cells=min_cells, max_cycles=max_cycles, cycle=cycle)
    check_between("confidence", confidence, 0, 1)
    check_between("tolerance", tolerance, 0, np.inf, allow_low=True)
    if original and batch_key is not None:
        raise ValueError("The authors' program knows no batches. Leave out original or batch_key.")
    source = sorting_source(adata, layer, use_raw)
    check_key(adata, key_added, "ffaves")
    # Values imputed from the run that this one replaces would be stale at once, and this run with them.
    is_next_round = params_of(adata, layer or "", "ffaves_impute").get("ffaves_key") == key_added
    sources = [] if is_next_round else source_records(adata, key_added, layer)
    thresholds = read_thresholds(source, threshold)
    batches = None if batch_key is None else read_groups(adata, batch_key, argument="batch_key")
    if not original:
        source = on_measured_genes(adata, source, batch_key=batch_key, n_jobs=n_jobs)
    mask = source.chosen(mask_var)
    bits, strata = read_bits_and_strata(source, thresholds, batches, n_jobs=n_jobs)
    genes = np.flatnonzero(mask & correctable(bits, adata.n_obs, min_cells))
    if len(genes) < 2:
        cause = (
            f"FFAVES needs genes that are on in at least {min_cells} of the {adata.n_obs:,} cells and off in more than "
            f"{min_cells}, but {source.name} has {len(genes)}."
        )
        raise ValueError(Message(cause, Remedy("Use more cells, another {threshold} or a lower {min_cells}.")))

    settings = Settings(confidence, tolerance, original, min_cells, max_cycles, keep_cycles)
    run = correct(bits, genes, strata, settings, cycle, n_jobs=n_jobs)
    if not run.has_structure:
        warn(f"{NO_STRUCTURE} {'Do not rely on these corrections' if original else 'FFAVES corrected nothing'}.")
    if not run.converged:
        cause = (
            f"FFAVES did not converge in {len(run.history)} cycles: the last changed {run.history[-1].change:.2g}% of "
            f"entries, and three in a row must change at most {tolerance}%. The result is stored."
        )
        warn(Message(cause, Remedy("Raise {max_cycles} to go on.")))
    returned = run.history[run.cycle - 1]
    counts = (f"{count:,}" for count in (*returned[:3], len(genes)))
    logger.info("By cycle %s, FFAVES had turned %s entries on and %s off, among %s genes.", *counts)

    results = {
        "table": pd.DataFrame(run.history),
        "converged": run.converged,
        "has_structure": run.has_structure,
        "cycle": run.cycle,
        "n_genes": len(genes),
        "checksum": content_hash({"observed": bits, "toggled": run.toggled}),  # The fingerprint does not see layers.
    }
    params = settings._asdict() | source.arguments | {"batch_key": batch_key}
    layers = ffaves_layers(adata, key_added, bits, run, n_jobs=n_jobs)
    var = {f"{key_added}_cutoff": thresholds}
    return store(
        adata,
        key_added,
        "ffaves",
        params,
        results,
        columns=[batch_key],
        sources=sources,
        copy=copy,
        layers=layers,
        var=var,
    )


def ffaves_impute(
    adata: AnnData,
    *,
    layer: str | None = None,
    n_neighbors: int = 30,
    use_rep: str | None = None,
    ffaves_key: str = "ffaves",
    key_added: str = "ffaves_imputed",
    rng: Seed = 0,
    n_jobs: int | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Fill the false zeros that :func:`~scpotency.pp.ffaves` found, and leave every other value alone.

    An entry that was turned on gets the gene's mean in the nearest cells where it is observed and confirmed on. Its
    mean in all such cells counts as one more neighbour.

    Parameters
    ----------
    adata
        The object that FFAVES ran on, in memory.
    layer
        The values; by default the matrix that FFAVES read. Normalised values suit best.
    n_neighbors
        How many cells to look at.
    use_rep
        The `obsm` entry in which cells are near. By default, components of the corrected genes' on/off states.
    ffaves_key
        The `key_added` of FFAVES.
    {key_added}
    rng
        Seed or generator for the cells to which those components are fitted, if there are many.
    {n_jobs}
    {copy}

    {returns_and_sets}

    `layers["ffaves_imputed"]`
        The filled matrix, in floating point; sparse if the input is.
    `uns["ffaves_imputed"]`
        `n_filled`, the matrix's `total`, and the parameters.

    {examples_on_synthetic}
    >>> scp.pp.ffaves(adata, threshold="threshold")
    >>> scp.pp.ffaves_impute(adata)
    """
    check_counts(n_neighbors=n_neighbors)
    sources = [ffaves_key, *source_records(adata, key_added, layer)]
    source = _values(adata, ffaves_key, layer)
    use_rep = None if use_rep is None else find_representation(adata, use_rep)
    points = None if use_rep is None else np.asarray(adata.obsm[use_rep], dtype=np.float32)
    if points is not None and not np.isfinite(points).all():
        raise ValueError(f"adata.obsm[{use_rep!r}] has missing or infinite values. Pass another use_rep.")

    imputed, n_filled = impute(adata, ffaves_key, source, points, n_neighbors, rng, n_jobs)
    params = {**source.arguments, "n_neighbors": n_neighbors, "use_rep": use_rep, "ffaves_key": ffaves_key}
    values = imputed if isinstance(imputed, np.ndarray) else imputed.data
    results = {"n_filled": n_filled, "total": float(values.sum(dtype=np.float64))}  # As a checksum.
    layers = {key_added: imputed}
    return store(adata, key_added, "ffaves_impute", params, results, sources=sources, copy=copy, layers=layers)


def ffaves_thresholds(
    adata: AnnData,
    *,
    layer: str | None = None,
    ffaves_key: str = "ffaves",
    key_added: str = "ffaves_threshold",
    n_jobs: int | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Find the threshold of each corrected gene that agrees best with :func:`~scpotency.pp.ffaves`.

    Parameters
    ----------
    adata
        The object that FFAVES ran on, in memory.
    layer
        The values; by default the matrix that FFAVES read.
    ffaves_key
        The `key_added` of FFAVES.
    {key_prefix}
    {n_jobs}
    {copy}

    {returns_and_sets}

    `var["ffaves_threshold"]`
        The smallest observed v for which "on if at least v" disagrees in fewest cells. NaN without corrections.
    `var["ffaves_threshold_cutoff"]`
        The same as a value that on lies *above*, with the old one for other genes, to pass as `threshold=`. Zeros
        stay off.
    `uns["ffaves_threshold"]`
        The parameters.

    {examples_on_synthetic}
    >>> scp.pp.ffaves(adata, threshold="threshold")
    >>> scp.pp.ffaves_thresholds(adata)
    >>> scp.pp.ffaves(adata, threshold="ffaves_threshold_cutoff")
    """
    sources = [ffaves_key, *source_records(adata, key_added, layer)]
    source = _values(adata, ffaves_key, layer)
    thresholds, cutoffs = fit_thresholds(adata, ffaves_key, source, n_jobs=n_jobs)
    params = {**source.arguments, "ffaves_key": ffaves_key}
    var = {key_added: thresholds, f"{key_added}_cutoff": cutoffs}
    return store(adata, key_added, "ffaves_thresholds", params, sources=sources, copy=copy, var=var)


def _values(adata: AnnData, ffaves_key: str, layer: str | None) -> SortingSource:
    """Return the layer, or else the matrix that FFAVES read. FFAVES must be current."""
    stored(adata, ffaves_key, "ffaves")
    return source_of_ffaves(adata, ffaves_key) if layer is None else sorting_source(adata, layer, None)
