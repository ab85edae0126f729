"""The one reader: an AnnData's expression as blocks of linear, normalised values."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from operator import attrgetter
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from .._core.blocks.block import Block, ExpressionBlock
from .._core.blocks.logged import log_columns, log_sums
from .._core.blocks.rows import keep_columns, normalise
from .._utils import Message, Remedy
from .blocks import as_block, map_blocks, refuse_bad_values
from .choice import choose_matrix
from .options import MatrixOptions
from .scale import Scale, stated_scale
from .source import Source

T = TypeVar("T")

_LARGEST_LOG2 = 60
_FLOOR_TOLERANCE = 2e-3


@dataclass(frozen=True)
class Expression:
    """A matrix with all that is needed to read it. The columns of its blocks index `var`."""

    source: Source
    scale: Scale
    is_gene: np.ndarray
    target_sum: float | None
    sample: sparse.csr_array  # The stored values of a few hundred cells.
    target_rule: str | None = None  # "max" or "median", where `target_sum` comes from the cells' totals.
    n_left_out: int = 0

    @property
    def var(self) -> pd.DataFrame:
        return self.source.var

    @property
    def n_cells(self) -> int:
        return self.source.matrix.shape[0]

    @property
    def provenance(self) -> dict[str, Any]:
        return {
            "matrix": self.source.name,
            "scale": self.scale.name,
            "pseudocount": None if self.scale.base is None else self.scale.pseudocount,
            "target_sum": self.target_sum,
            **({"genes_left_out": self.n_left_out} if self.n_left_out else {}),
        }

    def map(
        self,
        function: Callable[[ExpressionBlock], T],
        *,
        only: np.ndarray | None = None,
        n_jobs: int | None = None,
        description: str | None = None,
    ) -> Iterator[T]:
        """Yield `function(block)` in the order of the cells; see `map_blocks`. `only` masks the cells."""
        genes = None if self.is_gene.all() else np.where(self.is_gene, np.arange(len(self.var), dtype=np.int32), -1)
        work = partial(_apply, function, genes, only, self.scale, self.target_sum)
        # Values are checked once other features are gone: antibody values are often centred.
        return map_blocks(self.source.matrix, work, n_jobs=n_jobs, description=description, signed=True)

    def without(self, is_left_out: np.ndarray) -> "Expression":
        """Return the same cells as if these columns were no genes."""
        fewer = replace(self, is_gene=self.is_gene & ~is_left_out, n_left_out=int(is_left_out.sum()))
        return _with_target_sum(fewer)

    def log_matrix(
        self, columns: np.ndarray, cells: np.ndarray | None = None, *, n_jobs: int | None = None
    ) -> sparse.csr_array:
        """Return log2(v + 1) of some distinct columns, and of all or some cells, in the order given."""
        columns = np.arange(len(self.var))[columns]
        rows = np.arange(self.n_cells)[slice(None) if cells is None else cells]
        wanted = np.zeros(self.n_cells, dtype=bool)
        wanted[rows] = True
        take = partial(log_columns, renumbering(columns, len(self.var)), len(columns))
        blocks = self.map(take, only=wanted, n_jobs=n_jobs, description="Reading genes")
        matrix = sparse.vstack(list(blocks), format="csr")
        return matrix if np.all(np.diff(rows) > 0) else matrix[np.cumsum(wanted)[rows] - 1]

    def gene_moments(self, *, n_jobs: int | None = None) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return each column's mean and sample variance of log2(v + 1), and how many cells express it."""
        count, total, squares = sum(self.map(log_sums, n_jobs=n_jobs, description="Gene means"), np.zeros((3, 1)))
        mean = total / self.n_cells
        variance = np.maximum(squares - total * mean, 0) / max(1, self.n_cells - 1)
        return mean, variance, count.astype(np.int64)


def read_expression(adata: AnnData, options: MatrixOptions) -> Expression:
    """Choose the matrix and settle its scale and the size that cells are scaled to."""
    stated = None if options.scale == "auto" else stated_scale(options.scale, options.pseudocount)
    choice = choose_matrix(adata, layer=options.layer, use_raw=options.use_raw, stated=stated)
    target_sum = options.target_sum
    expression = Expression(choice.source, choice.scale, choice.is_gene, None, choice.sample)
    if isinstance(target_sum, str):
        return _with_target_sum(replace(expression, target_rule=target_sum))
    return replace(expression, target_sum=target_sum)


def _with_target_sum(expression: Expression) -> Expression:
    if expression.target_rule is None:
        return expression
    totals = np.concatenate(list(expression.map(attrgetter("totals"), description="Library sizes")))
    target_sum = float(getattr(np, expression.target_rule)(totals[totals > 0])) if totals.any() else None
    return replace(expression, target_sum=target_sum)


def renumbering(columns: np.ndarray, n_columns: int) -> np.ndarray:
    """Return each column's position among the chosen ones, or -1."""
    new_index = np.full(n_columns, -1, dtype=np.int32)
    new_index[columns] = np.arange(len(columns))
    return new_index


def _apply(
    function: Callable[[ExpressionBlock], T],
    genes: np.ndarray | None,
    only: np.ndarray | None,
    scale: Scale,
    target_sum: float | None,
    block: Block,
) -> T:
    if genes is not None:
        indptr, indices, data = keep_columns(block.indptr, block.indices, block.data, genes)
        block = replace(block, indptr=indptr, indices=indices, data=data)
    log2_base = 0.0 if scale.base is None else float(np.log2(scale.base))
    top = block.data.max(initial=0) if log2_base else 0
    if _LARGEST_LOG2 < top * log2_base < np.inf:
        remedy = Remedy("Pass {scale}, or bring all cells to one scale.", scale="linear")
        raise ValueError(Message(f"The matrix has values up to {top:.4g}, too large to be {scale.name}.", remedy))
    if scale.pseudocount != 1:
        block, log2_base = _undo_shifted_log(block, scale, genes), 0.0
    refuse_bad_values(block)
    if only is not None:
        block = block.keep_rows(only[block.rows])
    values, totals = normalise(block.indptr, block.data, log2_base, float(target_sum or 0))
    return function(ExpressionBlock(block.start, block.indptr, block.indices, values, block.n_columns, totals))


def _undo_shifted_log(block: Block, scale: Scale, genes: np.ndarray | None) -> Block:
    """With a pseudocount other than 1, a stored zero is not zero expression, so the block has to be dense."""
    assert scale.base is not None
    linear = np.exp(block.to_csr().toarray().astype(np.float64) * np.log(scale.base)) - scale.pseudocount
    if genes is not None:
        linear[:, genes < 0] = 0
    lowest = linear.min()
    if lowest < -_FLOOR_TOLERANCE * scale.pseudocount:
        cause = f"The matrix has values below the logarithm of {scale.pseudocount:g}, which stands for no expression."
        raise ValueError(Message(cause, Remedy("Check {scale} and {pseudocount}.")))
    # Undetected genes sit at log(pseudocount), give or take the rounding of the stored value.
    floor = lowest if lowest < _FLOOR_TOLERANCE * scale.pseudocount else 0
    linear[linear <= floor] = 0
    return as_block(linear, slice(0, block.n_rows), start=block.start)
