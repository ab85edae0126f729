"""What a cell's library looks like, and whether doublets gather among the top cells."""

import numpy as np
from scipy import sparse, stats

from ..jit import lean_kernel
from .block import ExpressionBlock

_DOUBLET_SHARE = 0.05  # Of the cells, where there are scores but no calls.


def library_facts(families: np.ndarray, block: ExpressionBlock) -> np.ndarray:
    """Return for each cell its total, its least value, its number of genes, and its sum over each family's columns."""
    n_genes = np.diff(block.indptr)
    least = np.full(block.n_rows, np.nan)
    least[n_genes > 0] = np.minimum.reduceat(block.data, block.indptr[:-1][n_genes > 0])
    matrix = sparse.csr_array((block.data, block.indices, block.indptr.astype(np.int32)), (block.n_rows, len(families)))
    return np.column_stack([block.totals, least, n_genes, *(matrix @ family for family in families.T)])


def top_genes(block: ExpressionBlock) -> tuple[np.ndarray, np.ndarray]:
    """Return each cell's most abundant gene, and that gene's share of the cell; -1 and 0 for an empty cell."""
    genes, shares = np.full(block.n_rows, -1), np.zeros(block.n_rows)
    _fill_top_genes(block.indptr, block.indices, block.data, genes, shares)
    return genes, shares


@lean_kernel
def _fill_top_genes(
    indptr: np.ndarray, indices: np.ndarray, data: np.ndarray, genes: np.ndarray, shares: np.ndarray
) -> None:
    for row in range(len(genes)):
        top, total = indptr[row], 0.0
        for entry in range(indptr[row], indptr[row + 1]):
            total += data[entry]
            if data[entry] > data[top]:
                top = entry
        if total:
            genes[row], shares[row] = indices[top], data[top] / total


def count_units(least: np.ndarray) -> np.ndarray:
    """Return what one count became in each cell: its least value, unless the counts were never normalised."""
    is_whole = np.abs(least - least.round()) < 0.01
    return np.ones(len(least)) if is_whole.sum() > 0.9 * np.count_nonzero(~np.isnan(least)) else least


def doublet_test(is_top: np.ndarray, values: np.ndarray, *, are_calls: bool) -> dict[str, float]:
    """Compare the share of doublets in the masked cells with that in the others, by Fisher's one-sided test."""
    is_doublet = values > (0 if are_calls else np.quantile(values, 1 - _DOUBLET_SHARE))
    pvalue = stats.hypergeom.sf(is_doublet[is_top].sum() - 1, len(is_top), is_doublet.sum(), is_top.sum())
    return {
        "n_top": int(is_top.sum()),
        "share_in_top": float(is_doublet[is_top].mean()),
        "share_in_rest": float(is_doublet[~is_top].mean()),
        "p_value": float(pvalue),
    }
