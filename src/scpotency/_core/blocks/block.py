"""The unit of work: a few consecutive cells, as compressed rows."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse


@dataclass(frozen=True)
class Block:
    """Consecutive rows of a matrix. No entry repeats or is zero, but a row's columns may come in any order.

    The arrays may be views of the user's matrix, so never write to them.
    """

    start: int
    indptr: np.ndarray  # int64, from 0
    indices: np.ndarray  # int32
    data: np.ndarray  # float32 or float64
    n_columns: int

    @property
    def n_rows(self) -> int:
        return len(self.indptr) - 1

    @property
    def rows(self) -> slice:
        """Where the block lies in the whole matrix."""
        return slice(self.start, self.start + self.n_rows)

    def keep_rows(self, is_kept: np.ndarray) -> "Block":
        """Return the masked rows, which no longer lie at `rows`."""
        return self.take_rows(np.flatnonzero(is_kept))

    def take_rows(self, rows: np.ndarray) -> "Block":
        """Return some ascending rows, in a time that depends on their own entries alone."""
        if len(rows) == self.n_rows:
            return self
        lengths = np.diff(self.indptr)[rows]
        indptr = np.append(0, lengths.cumsum())
        entries = np.arange(indptr[-1]) + np.repeat(self.indptr[rows] - indptr[:-1], lengths)
        return Block(self.start, indptr, self.indices[entries], self.data[entries], self.n_columns)

    def to_csr(self) -> sparse.csr_array:
        """Return a copy that is safe to change."""
        parts = self.data.copy(), self.indices.copy(), self.indptr.astype(np.int32)
        return sparse.csr_array(parts, shape=(self.n_rows, self.n_columns))


@dataclass(frozen=True)
class ExpressionBlock(Block):
    """A block of genes alone, whose values are positive float32, linear, and scaled to the target sum."""

    totals: np.ndarray  # Each cell's linear sum before scaling: its depth, where the matrix holds counts.
