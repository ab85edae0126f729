"""Build matrices by rows: in memory while they are small, and on disk beyond that."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from itertools import chain, count, pairwise
from pathlib import Path
from typing import Any, TypeAlias

import h5py
import numpy as np
from anndata.abc import CSCDataset, CSRDataset
from anndata.io import sparse_dataset
from scipy import sparse

from .temporary import new_hdf5

PIECE_VALUES = 2**22
_CHUNK_VALUES = 2**18

# NumPy's or SciPy's, in memory, or HDF5's, zarr's or anndata's, on disk. Their annotations have nothing in common.
Matrix: TypeAlias = Any


@dataclass
class Workspace:
    """A scratch folder, the bytes that a matrix may take in memory, and the files that stay open."""

    folder: Path
    limit: float
    files: ExitStack
    _numbers: Iterator[int] = field(default_factory=count)

    def open(self, path: Path) -> h5py.File:
        return self.files.enter_context(h5py.File(path, "r"))

    def stack(self, blocks: Iterable[sparse.csr_matrix]) -> Matrix:
        blocks, held, size = iter(blocks), [], 0
        for block in blocks:
            held.append(block)
            size += size_of(block)
            if size > self.limit:
                return self._store(chain(_drained(held), blocks))
        return sparse.vstack(held, format="csr")

    def add_up(self, pieces: Iterable[sparse.coo_matrix]) -> Matrix:
        """Join pieces of the whole matrix's shape, whose entries may come in any order."""
        extents: list[tuple[int, int]] = []
        row_sizes = np.zeros(1, np.int64)

        def filled_rows() -> Iterator[sparse.csr_matrix]:
            nonlocal row_sizes
            for piece in map(sparse.csr_matrix, pieces):
                row_sizes = row_sizes + np.diff(piece.indptr)
                filled = np.flatnonzero(np.diff(piece.indptr))
                extents.append((filled[0], filled[-1] + 1) if len(filled) else (0, 1))
                yield piece[slice(*extents[-1])]

        pile = self.stack(filled_rows())
        stripes = spans(np.append(0, row_sizes.cumsum()))
        matrix = self.stack(_stripe(pile, extents, start, stop) for start, stop in stripes)
        self.discard(pile)
        return matrix

    def discard(self, matrix: Matrix) -> None:
        """Free the disk of a matrix that was made here."""
        if is_stored(matrix):
            path = Path(matrix.group.file.filename)
            matrix.group.file.close()
            path.unlink()

    def transposed(self, matrix: Matrix) -> Matrix:
        """Swap the axes of a CSR matrix, or store a CSC one by rows."""
        if sparse.issparse(matrix):
            return matrix.T.tocsr()
        is_csc = isinstance(matrix, CSCDataset)
        shape = matrix.shape if is_csc else matrix.shape[::-1]

        def pieces() -> Iterator[sparse.coo_matrix]:
            for start, stop in spans(indptr_of(matrix)):
                piece = (matrix[:, start:stop] if is_csc else matrix[start:stop].T).tocoo()
                yield sparse.coo_matrix((piece.data, (piece.row, piece.col + start)), shape)

        return self.add_up(pieces())

    def quick_to_read(self, matrix: Matrix) -> Matrix:
        """Load a stored matrix if it is small. Otherwise unpack it, by rows, since it is read many times."""
        if not is_stored(matrix):
            return matrix
        is_sparse = isinstance(matrix, CSRDataset | CSCDataset)
        if size_of(matrix) <= self.limit:
            return matrix.to_memory() if is_sparse else matrix[...]
        if isinstance(matrix, CSCDataset):
            return self.transposed(matrix)
        values = matrix.group["data"] if is_sparse else matrix
        return self.stack(row_blocks(matrix)) if isinstance(values, h5py.Dataset) and values.compression else matrix

    def _store(self, blocks: Iterable[sparse.csr_matrix]) -> Matrix:
        path = self.folder / f"{next(self._numbers)}.h5"
        row_sizes = [np.zeros(1, np.int64)]
        with new_hdf5(path) as file:
            group = file.create_group("matrix")
            for block in blocks:
                for name, values in (("data", block.data), ("indices", block.indices.astype(np.int32, copy=False))):
                    if name not in group:
                        group.create_dataset(name, (0,), values.dtype, maxshape=(None,), chunks=(_CHUNK_VALUES,))
                    end = len(group[name])
                    group[name].resize((end + len(values),))
                    group[name][end:] = values
                row_sizes.append(np.diff(block.indptr))
            group["indptr"] = np.concatenate(row_sizes).cumsum()
            shape = (len(group["indptr"]) - 1, block.shape[1])
            group.attrs.update({"encoding-type": "csr_matrix", "encoding-version": "0.1.0", "shape": shape})
        return sparse_dataset(self.open(path)["matrix"])


def is_stored(matrix: Matrix) -> bool:
    """Tell a matrix on disk from one in memory."""
    return not (sparse.issparse(matrix) or isinstance(matrix, np.ndarray))


def indptr_of(matrix: Matrix) -> np.ndarray:
    return matrix.group["indptr"][...] if is_stored(matrix) else matrix.indptr


def size_of(matrix: Matrix) -> int:
    """Return the bytes that the matrix takes in memory."""
    if isinstance(matrix, CSRDataset | CSCDataset):
        return int(indptr_of(matrix)[-1]) * (matrix.dtype.itemsize + 4)
    return matrix.size * (matrix.dtype.itemsize + 4 * sparse.issparse(matrix))


def row_blocks(matrix: Matrix) -> Iterator[sparse.csr_matrix]:
    """Yield the rows of a dense or CSR matrix, a few million values at a time."""
    is_sparse = isinstance(matrix, CSRDataset)
    indptr = indptr_of(matrix) if is_sparse else np.arange(matrix.shape[0] + 1) * matrix.shape[1]
    for start, stop in spans(indptr):
        yield sparse.csr_matrix(matrix[start:stop])


def spans(indptr: np.ndarray) -> Iterator[tuple[int, int]]:
    """Cut the rows into ranges of a few million values."""
    cuts = np.searchsorted(indptr, np.arange(PIECE_VALUES, indptr[-1], PIECE_VALUES))
    return pairwise(np.unique([0, *cuts, len(indptr) - 1]).tolist())


def _stripe(pile: Matrix, extents: list[tuple[int, int]], start: int, stop: int) -> sparse.csr_matrix:
    """Gather rows `start` to `stop` from a pile of pieces, each of which covers some extent of rows."""
    entries, offset = [(np.empty(0, pile.dtype), np.empty(0, np.int32), np.empty(0, np.int32))], 0
    for top, bottom in extents:
        first, last = max(start, top), min(stop, bottom)
        if first < last:
            rows = pile[offset + first - top : offset + last - top].tocoo()
            entries.append((rows.data, rows.row + np.int32(first - start), rows.col))
        offset += bottom - top
    data, row, column = map(np.concatenate, zip(*entries, strict=True))
    return sparse.csr_matrix((data, (row, column)), (stop - start, pile.shape[1]))


def _drained(items: list[sparse.csr_matrix]) -> Iterator[sparse.csr_matrix]:
    while items:
        yield items.pop(0)
