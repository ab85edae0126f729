"""Sums of log expression over sets of genes, cell by cell, from a block's non-zeros."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..jit import lean_kernel
from .block import Block


@dataclass(frozen=True)
class WeightedGenes:
    """Some genes of a matrix, each with a weight in each of a few sets. A gene is the mean of its columns."""

    gene_of_column: np.ndarray  # int32, -1 for the other columns
    weights: np.ndarray  # genes × sets

    @classmethod
    def of_sets(cls, sets: Sequence[np.ndarray], identity: np.ndarray) -> "WeightedGenes":
        """Weigh the members of `sets` of columns by 1. Columns of equal `identity` are one gene."""
        columns = np.concatenate(sets)
        genes, inverse = np.unique(identity[columns], return_inverse=True)
        gene_of_column = np.full(len(identity), -1, np.int32)
        gene_of_column[columns] = inverse
        weights = np.zeros((len(genes), len(sets)))
        for number, members in enumerate(sets):
            weights[gene_of_column[members], number] = 1
        return cls(gene_of_column, weights)

    def cell_sums(self, block: Block) -> np.ndarray:
        """Return the weighted count, sum and sum of squares of the values that are not NaN: 3 × cells × sets.

        All are NaN for an empty cell.
        """
        n_columns = np.bincount(self.gene_of_column + 1, minlength=len(self.weights) + 1)[1:]
        out = np.zeros((3, block.n_rows, self.weights.shape[1]))
        out[0] = self.weights.sum(axis=0)
        total, missing = np.zeros(len(self.weights)), np.zeros(len(self.weights), np.int64)
        _cell_sums(*self._chosen(block), n_columns, self.weights, total, missing, out)
        out[:, np.diff(block.indptr) == 0] = np.nan
        return out

    def gene_sums(self, block: Block) -> np.ndarray:
        """Return each gene's count of cells that are not empty, sum and sum of squares. It must have one column."""
        _, genes, values = self._chosen(block)
        count = np.full(len(self.weights), np.count_nonzero(np.diff(block.indptr)))
        return np.array([count, *(np.bincount(genes, power, len(self.weights)) for power in (values, values**2))])

    def _chosen(self, block: Block) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        indptr, entries = np.zeros(len(block.indptr), np.int64), np.empty(len(block.indices) + 1, np.int64)
        _find(block.indptr, block.indices, self.gene_of_column, indptr, entries)
        entries = entries[: indptr[-1]]
        return indptr, self.gene_of_column[block.indices[entries]], block.data[entries].astype(np.float64)


def z_weights(genes: WeightedGenes, gene_sums: np.ndarray) -> tuple[WeightedGenes, np.ndarray]:
    """Return the weights and offsets that turn `cell_sums` into each set's mean z-score, over genes that vary."""
    count, total, _ = gene_sums
    with np.errstate(divide="ignore", invalid="ignore"):
        sd = np.sqrt(_spread(*gene_sums) / (count - 1))[:, None]
        varying = genes.weights * (sd > 0)
        weights = np.where(varying > 0, 1 / (sd * varying.sum(axis=0)), 0)
        offsets = np.where(varying.any(axis=0), total / count @ weights, np.nan)
    return WeightedGenes(genes.gene_of_column, weights), offsets


def up_mean(sums: np.ndarray) -> np.ndarray:
    """Return each cell's mean over the first set."""
    return signed_mean(sums * [1, 0])


def signed_mean(sums: np.ndarray) -> np.ndarray:
    """Return each cell's mean, with the values of the second set negated."""
    count, total, _ = sums
    with np.errstate(invalid="ignore"):
        return (total[:, 0] - total[:, 1]) / count.sum(axis=1)


def welch_t(sums: np.ndarray) -> np.ndarray:
    """Return each cell's t statistic of the first set against the second; NaN where neither varies."""
    count, total, squares = sums
    with np.errstate(divide="ignore", invalid="ignore"):
        mean = total / count
        error = (_spread(count, total, squares) / (count - 1) / count).sum(axis=1)
        return np.where(error > 0, (mean[:, 0] - mean[:, 1]) / np.sqrt(error), np.nan)


def sign_correlation(sums: np.ndarray) -> np.ndarray:
    """Return each cell's Pearson correlation with +1 on the first set and -1 on the second."""
    count, total, _ = sums
    with np.errstate(divide="ignore", invalid="ignore"):
        mean = total / count
        spread = _spread(*sums.sum(axis=2))
        scale = np.sqrt(count.prod(axis=1) / count.sum(axis=1) / spread)
        return np.where(spread > 0, (mean[:, 0] - mean[:, 1]) * scale, np.nan).clip(-1, 1)


def _spread(count: np.ndarray, total: np.ndarray, squares: np.ndarray) -> np.ndarray:
    """Return the sum of squares about the mean, with rounding error made zero."""
    spread = squares - total**2 / count
    return np.where(spread > 1e-12 * squares, spread, 0)


@lean_kernel
def _find(
    indptr: np.ndarray, indices: np.ndarray, gene_of_column: np.ndarray, bounds: np.ndarray, entries: np.ndarray
) -> None:
    """List the entries of the chosen columns, with no branch for the processor to guess."""
    found = np.uint64(0)
    for row in range(len(indptr) - 1):
        for entry in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
            entries[found] = entry
            found += np.uint64(gene_of_column[np.uint32(indices[entry])] >= 0)
        bounds[row + 1] = found


@lean_kernel
def _cell_sums(
    indptr: np.ndarray,
    genes: np.ndarray,
    values: np.ndarray,
    n_columns: np.ndarray,
    weights: np.ndarray,
    total: np.ndarray,
    missing: np.ndarray,
    out: np.ndarray,
) -> None:
    for row in range(len(indptr) - 1):
        for entry in range(indptr[row], indptr[row + 1]):
            if np.isnan(values[entry]):
                missing[genes[entry]] += 1
            else:
                total[genes[entry]] += values[entry]
        for entry in range(indptr[row], indptr[row + 1]):
            # A gene's first entry takes all that it has, and leaves zeros for its other entries.
            gene = genes[entry]
            measured = n_columns[gene] - missing[gene]
            y = total[gene] / max(measured, 1)
            total[gene], missing[gene] = 0, 0
            for k in range(weights.shape[1]):
                out[0, row, k] -= weights[gene, k] * (measured == 0)
                out[1, row, k] += weights[gene, k] * y
                out[2, row, k] += weights[gene, k] * y * y
