"""Correct the on/off states of genes by Entropy Sorting."""

from collections.abc import Iterator
from itertools import count, islice
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from .._core.sorting.bits import count_on, to_csr
from .._core.sorting.ffaves import Cycle, correctable, cycles
from .._core.sorting.structure import NO_STRUCTURE, has_structure
from .._matrix.source import select_matrix
from .._results.old import record
from .._results.writing import writable
from .._sorting.options import Mask, read_mask
from .._sorting.reading import Threshold, read_bits, read_thresholds
from .._utils.checks import check_between, check_counts
from .._utils.docs import shared_parameters
from .._utils.log import logger, warn
from .._utils.threads import progress

__all__ = ["ffaves"]


@shared_parameters
def ffaves(
    adata: AnnData,
    *,
    threshold: Threshold = 0,
    original: bool = False,
    layer: str | None = None,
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

    The matrix may be any non-negative one, in memory, backed or dask. It is not changed.

    Parameters
    ----------
    adata
        Cells × genes, or peaks.
    threshold
        A gene is on above this: a number, one number for each gene, or a column of `var`.
    original
        Match the authors' program, which overrates pairs that sort against each other, discards its last cycle, and
        also corrects data in which no two genes depend on each other.
    layer
        The layer to read instead of `X`.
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
    key_added
        Name and prefix of the results.
    {n_jobs}
    {copy}

    Returns
    -------
    Sets the following, in a copy if `copy=True`.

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

    Examples
    --------
    >>> import scpotency as scp
    >>> adata = scp.datasets.entropy_sorting_synthetic()
    >>> scp.pp.ffaves(adata, threshold="threshold")
    >>> adata.uns["ffaves"]["converged"]
    True
    """
    check_counts(min_cells=min_cells, max_cycles=max_cycles, cycle=cycle)
    check_between("confidence", confidence, 0, 1)
    check_between("tolerance", tolerance, 0, np.inf, allow_low=True)
    source = select_matrix(adata, layer=layer)
    thresholds, mask, n_cells = read_thresholds(source, threshold), read_mask(source.var, mask_var), adata.n_obs
    bits = read_bits(source, thresholds, n_jobs=n_jobs)
    genes = np.flatnonzero(mask & correctable(bits, n_cells, min_cells))
    if len(genes) < 2:
        raise ValueError(
            f"FFAVES needs genes that are on in at least {min_cells} of the {n_cells:,} cells and off in more than "
            f"{min_cells}, but {source.name} has {len(genes)}. Use more cells, another threshold or a lower min_cells."
        )

    def of_all_genes(part: np.ndarray) -> np.ndarray:
        whole = np.zeros_like(bits)
        whole[genes] = part
        return whole

    structured = has_structure(bits[genes], n_cells, n_jobs=n_jobs)
    if not structured:
        outcome = "Do not rely on these corrections" if original else "FFAVES corrected nothing"
        warn(f"{NO_STRUCTURE} {outcome}.")
    # The cut-off is relative to the evidence there is, so in noise alone it would pass chance as errors.
    fewest_for_evidence = min_cells if structured or original else n_cells
    settings: dict[str, Any] = {"confidence": confidence, "tolerance": tolerance, "original": original}
    steps = cycles(
        bits[genes], n_cells, **settings, keep_sets=keep_cycles, min_cells=fewest_for_evidence, n_jobs=n_jobs
    )
    recent: dict[int, np.ndarray] = {}
    rows, layers, converged = [], {}, False
    for number, step in _until_done(steps, max_cycles, cycle or 1):
        turned_off = count_on(step.corrections & bits[genes]).sum()
        rows.append((number, count_on(step.corrections).sum() - turned_off, turned_off, *step.sizes, step.change))
        recent = {kept: recent[kept] for kept in recent if kept == (cycle or number - bool(original))}
        recent[number] = step.corrections
        converged |= step.converged
        if keep_cycles:
            layers[f"{key_added}_cycle_{number}"] = sum(
                flag * to_csr(of_all_genes(part), n_cells) for flag, part in step.flagged.items()
            )
    if not converged:
        warn(
            f"FFAVES did not converge in {len(rows)} cycles: the last changed {rows[-1][-1]:.2g}% of entries, and "
            f"three in a row must change at most {tolerance}%. The result is stored; raise max_cycles to go on."
        )

    cycle = cycle or max(1, len(rows) - bool(original))
    toggled = of_all_genes(recent[cycle])
    layers[key_added] = to_csr(bits ^ toggled, n_cells)
    layers[f"{key_added}_corrections"] = to_csr(toggled & ~bits, n_cells) - to_csr(toggled & bits, n_cells)
    logger.info("FFAVES cycle %s turned %s entries on and %s off, among %s genes.", *rows[cycle - 1][:3], len(genes))

    adata = writable(adata, copy=copy)
    for earlier in count(1):
        if adata.layers.pop(f"{key_added}_cycle_{earlier}", None) is None:
            break
    adata.layers.update(layers)
    adata.var[f"{key_added}_cutoff"] = thresholds
    columns = ["cycle", "turned_on", "turned_off", "false_positives", "carried", "change"]
    adata.uns[key_added] = record(
        {**settings, "min_cells": min_cells, "layer": layer, "max_cycles": max_cycles, "keep_cycles": keep_cycles},
        table=pd.DataFrame(rows, columns=columns),
        converged=converged,
        has_structure=structured,
        cycle=cycle,
        n_genes=len(genes),
    )
    return adata if copy else None


def _until_done(steps: Iterator[Cycle], max_cycles: int, min_cycles: int) -> Iterator[tuple[int, Cycle]]:
    converged, most = False, max(max_cycles, min_cycles)
    for number, step in enumerate(progress(islice(steps, most), total=most, description="FFAVES cycles"), 1):
        yield number, step
        converged |= step.converged
        if converged and number >= min_cycles:
            return
