"""Work on chosen genes without holding them: fit on a sample of cells, then stream the rest."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import TypeVar

import numpy as np
from anndata import AnnData
from scipy import sparse

from .._core.blocks.block import Block
from .._core.blocks.logged import log_columns
from .._results import kind_of, stored
from .._utils import Seed, check_counts, in_memory
from .expression import Expression, renumbering
from .masks import read_mask

T = TypeVar("T")


def sample_cells(n_cells: int, max_cells: int | None, rng: Seed) -> np.ndarray:
    """Return all cells, or a random `max_cells` of them, in order."""
    check_counts(3, max_cells=max_cells)
    if max_cells is None or n_cells <= max_cells:
        return np.arange(n_cells)
    return np.sort(np.random.default_rng(rng).choice(n_cells, max_cells, replace=False))


def gene_mask(adata: AnnData, expression: Expression, columns: np.ndarray) -> np.ndarray:
    """Return chosen columns of the matrix as a mask over `adata.var`."""
    if _is_own_var(adata, expression):
        return np.isin(np.arange(adata.n_vars), columns)
    return adata.var_names.isin(expression.var.index[columns])


def gene_columns(adata: AnnData, expression: Expression, mask_var: str | np.ndarray) -> np.ndarray:
    """Return the columns of the matrix that a mask over `adata.var` chooses, though the matrix may be `raw`."""
    if isinstance(mask_var, str) and mask_var not in adata.var.columns:
        raise KeyError(f"mask_var={mask_var!r} is not a column of adata.var. Run scp.pp.random_matrix_genes first.")
    mask = read_mask(in_memory(adata.var), mask_var)
    if not _is_own_var(adata, expression):
        names = adata.var_names[mask]
        if isinstance(mask_var, str) and kind_of(adata, mask_var) == "random_matrix_genes":
            # A choice made on raw includes genes that adata.var lacks.
            chosen = stored(adata, mask_var, "random_matrix_genes").get("genes", [])
            names = names.union([name for name in chosen if name not in adata.var_names])
        mask = expression.var.index.isin(names)
    columns = np.flatnonzero(mask & expression.is_gene)
    if len(columns) < 3:
        raise ValueError(f"mask_var leaves {len(columns)} genes of {expression.source.name}. Choose at least 3.")
    return columns


def map_logs(
    expression: Expression,
    columns: np.ndarray,
    function: Callable[[sparse.csr_array, slice], T],
    *,
    n_jobs: int | None,
    description: str,
) -> Iterator[T]:
    """Yield `function(logs, rows)` for each block's log2(v + 1) of some columns."""
    new_index = renumbering(columns, len(expression.var))
    return expression.map(partial(_on_logs, function, new_index, len(columns)), n_jobs=n_jobs, description=description)


def _on_logs(function: Callable[[sparse.csr_array, slice], T], new_index: np.ndarray, count: int, block: Block) -> T:
    return function(log_columns(new_index, count, block), block.rows)


def _is_own_var(adata: AnnData, expression: Expression) -> bool:
    return expression.var.index.equals(adata.var_names)
