"""What sequencing depth and batch alone would do to genes, from strata of cells that detect alike many.

Deep cells detect more of every gene, so any two genes overlap more than independent ones would. Within a stratum
they do not: there the expected overlap is the product of their rates, as in the Cochran-Mantel-Haenszel test.
"""

import numpy as np

from ..jit import kernel
from ..simd.integers import lowest_bit
from .bits import map_genes

_LEEWAY = 2  # How much more than a typical gene one may follow depth.


class Strata:
    """Cells grouped by batch, and within each by the number of genes that they detect."""

    def __init__(
        self, detected: np.ndarray, n_cells: int, batches: np.ndarray | None = None, *, n_jobs: int | None
    ) -> None:
        depth = np.sum(map_genes(lambda part: _count_by_cell(part, n_cells), detected, n_jobs=n_jobs), axis=0)
        batches = np.zeros(n_cells, np.int64) if batches is None else batches
        self.n_cells = n_cells
        self._codes = np.empty(n_cells, np.uint32)
        self._batches: list[slice] = []
        n_strata = 0
        for batch in np.unique(batches):
            cells = batches == batch
            codes = _quantile_bins(depth[cells])
            self._codes[cells] = n_strata + codes
            self._batches.append(slice(n_strata, n_strata + codes.max() + 1))
            n_strata = self._batches[-1].stop
        self._sizes = np.bincount(self._codes)
        counts = self._count(detected, n_jobs)
        self._limits = [_most_explained(counts[:, batch], self._sizes[batch]) for batch in self._batches]

    def profiles(self, bits: np.ndarray, *, n_jobs: int | None) -> np.ndarray:
        """Return genes x strata. The product of two rows is the overlap that depth and batch add to chance.

        A gene that follows depth more closely than depth can explain marks a type with more or fewer genes than
        other types. It keeps that excess as its own.
        """
        counts = self._count(bits, n_jobs)
        rates = np.empty(counts.shape)
        for batch, limit in zip(self._batches, self._limits, strict=True):
            mean, deviations, explained = _stratum_effects(counts[:, batch], self._sizes[batch])
            shrinkage = np.sqrt(np.divide(limit, explained, out=np.ones_like(explained), where=explained > limit))
            rates[:, batch] = mean[:, None] + shrinkage[:, None] * deviations
        overall = counts.sum(axis=1, keepdims=True) / self.n_cells
        return (rates - overall) * np.sqrt(self._sizes)

    def _count(self, bits: np.ndarray, n_jobs: int | None) -> np.ndarray:
        n_strata = len(self._sizes)
        return np.vstack(map_genes(lambda part: _count_by_stratum(part, self._codes, n_strata), bits, n_jobs=n_jobs))


def _quantile_bins(depth: np.ndarray) -> np.ndarray:
    """Return the strata. More cells can show a smaller remnant of depth, so they get finer ones."""
    n_bins = int(np.ceil(np.cbrt(len(depth) - 0.5)))
    n_shallower = np.searchsorted(np.sort(depth), depth)
    return np.unique(n_shallower * n_bins // len(depth), return_inverse=True)[1]


def _stratum_effects(counts: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each gene's rate, its deviations in the strata, and the share of its variance that they explain."""
    mean = counts.sum(axis=1) / sizes.sum()
    deviations = counts / sizes - mean[:, None]
    between = (deviations**2 * sizes).sum(axis=1)
    total = sizes.sum() * mean * (1 - mean)
    return mean, deviations, np.divide(between, total, out=np.zeros_like(total), where=total > 0)


def _most_explained(counts: np.ndarray, sizes: np.ndarray) -> float:
    """Return the largest share of a gene's variance that depth can explain, judged by the typical gene."""
    rate, _, explained = _stratum_effects(counts, sizes)
    varies = (rate > 0) & (rate < 1)
    if not varies.any():
        return 1.0
    # For Poisson counts, the share is this sensitivity times the variance of log depth.
    mean_count = -np.log1p(-rate[varies])
    sensitivity = mean_count**2 / np.expm1(mean_count)
    is_sensitive = sensitivity >= sensitivity.max() / 2
    depth_variance = np.median(explained[varies][is_sensitive] / sensitivity[is_sensitive])
    return float(_LEEWAY * depth_variance * sensitivity.max())


@kernel
def _count_by_cell(bits: np.ndarray, n_cells: int) -> np.ndarray:
    counts = np.zeros(n_cells, np.int32)
    for gene in range(len(bits)):
        for index in range(bits.shape[1]):
            word = bits[gene, index]
            while word:
                counts[np.uint64(64 * index + lowest_bit(word))] += 1
                word &= word - np.uint64(1)
    return counts


@kernel
def _count_by_stratum(bits: np.ndarray, codes: np.ndarray, n_strata: int) -> np.ndarray:
    counts = np.zeros((len(bits), n_strata), np.int32)
    for gene in range(len(bits)):
        for index in range(bits.shape[1]):
            word = bits[gene, index]
            while word:
                counts[gene, codes[np.uint64(64 * index + lowest_bit(word))]] += 1
                word &= word - np.uint64(1)
    return counts
