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

from .temporary import new_hdf5, open_hdf5

PIECE_VALUES = 2**22
_CHUNK_VALUES = 2**18

# NumPy's or SciPy's, in memory, or HDF5's, zarr's or anndata's, on disk. Their annotations have nothing in common.
Matrix: TypeAlias = Any


@dataclass
class Workspace:
    """A scratch folder, the bytes that a matrix may take in memory, and the files that stay open.

    With no limit, nothing is written with HDF5, so a full disk cannot end the program.
    """

    folder: Path
    limit: float
    files: ExitStack
    inputs: list[Path] = field(default_factory=list)  # The files that were found in folders, and read.
    _numbers: Iterator[int] = field(default_factory=count)
    _own_files: dict[Path, ExitStack] = field(default_factory=dict)

    def open(self, path: Path) -> h5py.File:
        return self.files.enter_context(open_hdf5(path))

    def new_folder(self) -> Path:
        folder = self.folder / str(next(self._numbers))
        folder.mkdir()
        return folder

    def stack(self, blocks: Iterable[sparse.csr_matrix]) -> Matrix:
        blocks, held, size = iter(blocks), [], 0
        for block in blocks:
            held.append(block)
            size += size_of(block)
            if size > self.limit:
                return self._store(chain(_drained(held), blocks))
        return _stacked(held)

    def add_up(self, pieces: Iterable[sparse.coo_matrix]) -> Matrix:
        """Add pieces whose entries may come in any order. They may grow, and the last has the whole matrix's shape."""
        extents: list[tuple[int, int]] = []
        row_sizes = np.zeros(0, np.int64)

        def filled_rows() -> Iterator[sparse.csr_matrix]:
            nonlocal row_sizes
            for piece in map(sparse.csr_matrix, pieces):
                row_sizes = np.pad(row_sizes, (0, piece.shape[0] - len(row_sizes))) + np.diff(piece.indptr)
                filled = np.flatnonzero(np.diff(piece.indptr))
                extents.append((filled[0], filled[-1] + 1) if len(filled) else (0, 1))
                yield piece[slice(*extents[-1])]

        pile = self.stack(filled_rows())
        stripes = spans(np.append(0, row_sizes.cumsum()))
        matrix = self.stack(_stripe(pile, extents, start, stop) for start, stop in stripes)
        self.discard(pile)
        return matrix

    def discard(self, matrix: Matrix) -> None:
        """Free the disk of a matrix, if it was made here."""
        if isinstance(matrix, CSRDataset) and isinstance(group := matrix.group, h5py.Group):  # type: ignore[attr-defined]
            path = Path(group.file.filename)
            if path in self._own_files:
                self._own_files.pop(path).close()
                path.unlink()

    def by_rows(self, matrix: Matrix) -> Matrix:
        """Return any matrix as a dense or CSR one."""
        if isinstance(matrix, CSCDataset):
            return self.transposed(matrix)
        return matrix.tocsr() if sparse.issparse(matrix) else matrix

    def rows(self, matrix: Matrix) -> Iterator[sparse.csr_matrix]:
        """Yield the rows of any matrix in blocks, for the last time: one that was made here is then discarded."""
        matrix = self.by_rows(matrix)
        yield from row_blocks(matrix)
        self.discard(matrix)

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
        self._own_files[path] = self.files.enter_context(ExitStack())
        return sparse_dataset(self._own_files[path].enter_context(open_hdf5(path))["matrix"])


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
    is_sparse = isinstance(matrix, CSRDataset) or sparse.issparse(matrix)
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


def _stacked(blocks: list[sparse.csr_matrix]) -> sparse.csr_matrix:
    """Join blocks that may grow wider, which `sparse.vstack` refuses."""
    indptr = np.concatenate([[0], *(np.diff(block.indptr) for block in blocks)]).cumsum()
    shape = (len(indptr) - 1, blocks[-1].shape[1])
    data = np.empty(indptr[-1], np.result_type(*{block.dtype for block in blocks}))
    indices = np.empty(indptr[-1], np.int32)
    start = 0
    for block in _drained(blocks):
        stop = start + block.nnz
        data[start:stop], indices[start:stop] = block.data, block.indices
        start = stop
    return sparse.csr_matrix((data, indices, indptr), shape)


def _drained(items: list[sparse.csr_matrix]) -> Iterator[sparse.csr_matrix]:
    while items:
        yield items.pop(0)
