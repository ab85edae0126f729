"""ESFW: weigh genes by the authors' flavours, in all cells or within batches, and select the best."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

from .._core.sorting.binary_weights import binary_weights
from .._core.sorting.bits import count_rarer, take_cells
from .._core.sorting.continuous_weights import cesfw_genes, continuous_weights
from .._core.sorting.dependence import Dependence
from .._core.sorting.depth import Strata
from .._core.sorting.scaled import ScaledGenes
from .._obs import Groups
from .._utils import Seed, logger, warn
from .options import SortingOptions
from .reading import CONTINUOUS_SORTING, count_nonzero, of_all_genes, read_bits, read_columns, read_thresholds
from .source import SortingSource

MIN_CELLS_BINARY, _MIN_CELLS_CONTINUOUS = 5, 50
_TOP_GENES = 2000


class Weighed(NamedTuple):
    """Every gene's weight, and whether any two genes depend on each other."""

    weights: np.ndarray
    has_structure: bool


# Weighs the genes in some cells (all for None), or returns None where fewer than two genes have enough cells.
Weigher = Callable[[np.ndarray | None], Weighed | None]


def binary_weigher(
    source: SortingSource,
    mask: np.ndarray,
    options: SortingOptions,
    min_cells: int,
    dropout: float,
    n_repeats: int,
    rng: Seed,
) -> Weigher:
    """Read the on/off states."""
    genes, n_jobs, generator = np.flatnonzero(mask), options.n_jobs, np.random.default_rng(rng)
    all_bits = read_bits(source, read_thresholds(source, options.threshold), n_jobs=n_jobs)[genes]

    def weigh(cells: np.ndarray | None) -> Weighed | None:
        bits = all_bits if cells is None else take_cells(all_bits, cells)
        n_cells = source.matrix.shape[0] if cells is None else int(cells.sum())
        enough = count_rarer(bits, n_cells) >= min_cells
        if enough.sum() < 2:
            return None
        structured = Dependence(bits[enough], Strata(bits, n_cells, n_jobs=n_jobs), n_jobs=n_jobs).has_structure()
        weights = binary_weights(
            bits, n_cells, min_cells=min_cells, dropout=dropout, n_repeats=n_repeats, rng=generator, n_jobs=n_jobs
        )
        return Weighed(of_all_genes(weights, genes, len(mask)), structured)

    return weigh


def continuous_weigher(
    source: SortingSource,
    mask: np.ndarray,
    options: SortingOptions,
    min_cells: int | None,
    log: bool,
    batches: Groups | None,
) -> Weigher:
    """Read the values."""

    def fewest_cells(n_cells: int) -> int:
        return int(np.clip(n_cells // 5, MIN_CELLS_BINARY, _MIN_CELLS_CONTINUOUS)) if min_cells is None else min_cells

    n_nonzero = count_nonzero(source, needed_by=CONTINUOUS_SORTING, n_jobs=options.n_jobs)
    smallest_batch = source.matrix.shape[0] if batches is None else batches.sizes.min()
    genes = np.flatnonzero(mask & (n_nonzero > fewest_cells(smallest_batch)))
    columns = read_columns(source, genes, n_nonzero, n_jobs=options.n_jobs)
    if log:
        np.log1p(columns.data, out=columns.data)  # Scaling cancels the base.

    def weigh(cells: np.ndarray | None) -> Weighed | None:
        scaled = ScaledGenes(columns if cells is None else columns[cells], percentile=options.percentile)
        chosen = scaled.n_expressing > fewest_cells(scaled.n_cells)
        if options.flavor == "cesfw":
            chosen &= cesfw_genes(scaled, None if batches is None else batches.codes)
        if chosen.sum() < 2:
            return None
        weights = continuous_weights(scaled, chosen, flavor=options.code, n_jobs=options.n_jobs)
        strata = Strata(scaled.detected(), scaled.n_cells, n_jobs=options.n_jobs)
        structured = Dependence(scaled.above_mean()[chosen], strata, n_jobs=options.n_jobs).has_structure()
        return Weighed(of_all_genes(weights, genes, len(mask)), structured)

    return weigh


def within_batches(weigh: Weigher, batches: Groups) -> Weighed | None:
    """Average quantiles, as the scale of weights depends on a batch's size and depth."""
    results = [weigh(batches.codes == code) for code in range(len(batches.names))]
    usable = np.array([result is not None for result in results])
    weighed = [result for result in results if result is not None]
    if not weighed:
        return None
    if not usable.all():
        warn(f"Left out batches with too few cells to weigh genes: {', '.join(np.array(batches.names)[~usable])}.")
    weights = pd.DataFrame(np.array([result.weights for result in weighed]))
    quantiles = weights.rank(axis=1, method="max", pct=True).where(weights > 0, 0)
    mean = np.average(quantiles, axis=0, weights=batches.sizes[usable])
    return Weighed(np.where(weights.notna().any(), mean, np.nan), any(result.has_structure for result in weighed))


def select_genes(weights: np.ndarray, n_top_genes: int | None) -> np.ndarray:
    """Return the mask of the best genes that have a positive weight."""
    n_positive = int(np.count_nonzero(weights > 0))
    n_selected = min(n_positive, n_top_genes or _TOP_GENES)
    if n_positive == 0:
        warn("ESFW found no genes that vary together, and selected none.")
    elif n_positive < (n_top_genes or 0):
        warn(f"Only {n_positive:,} genes have a positive weight, so ESFW selected those.")
    logger.info("ESFW selected %s of the %s genes that have a positive weight.", f"{n_selected:,}", f"{n_positive:,}")
    selected = np.zeros(len(weights), bool)
    selected[np.argsort(-weights, kind="stable")[:n_selected]] = True
    return selected
