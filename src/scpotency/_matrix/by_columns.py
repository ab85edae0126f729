"""Read rows of a matrix that is stored by columns, in time that grows only with its size.

Any rows of such a matrix cost a scan of all of it. So it is scanned once, and each strip of columns is written by
rows to a temporary file, from which a few rows are a slice of each strip.
"""

import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from threading import Lock
from typing import IO, Any, NamedTuple

import numpy as np
from scipy import sparse

from .._utils import Message


class _Array(NamedTuple):
    """Where an array lies in the file."""

    offset: int
    dtype: np.dtype


class _Strip(NamedTuple):
    indptr: _Array
    indices: _Array
    data: _Array
    n_columns: int


class SpilledRows:
    """Strips of columns, left to right, as compressed rows in a file."""

    def __init__(self, file: IO[bytes], strips: Iterable[Any]) -> None:
        self._file = file
        self._lock = Lock()
        self._strips = []
        self.n_values = 0
        for strip in map(sparse.csr_array, strips):
            indptr, indices, data = map(self._append, (strip.indptr, strip.indices, strip.data))
            self._strips.append(_Strip(indptr, indices, data, strip.shape[1]))
            self.n_values += strip.nnz

    def read(self, rows: slice) -> sparse.csr_array:
        """Return consecutive rows. Threads may call this at once."""
        pieces = []
        for strip in self._strips:
            indptr = self._slice(strip.indptr, rows.start, rows.stop + 1)
            first, last = int(indptr[0]), int(indptr[-1])
            parts = self._slice(strip.data, first, last), self._slice(strip.indices, first, last), indptr - indptr[0]
            pieces.append(sparse.csr_array(parts, shape=(len(indptr) - 1, strip.n_columns)))
        return sparse.hstack(pieces, format="csr")

    def _append(self, array: np.ndarray) -> _Array:
        place = _Array(self._file.tell(), array.dtype)
        try:
            self._file.write(array.data)
            self._file.flush()
        except OSError as error:
            cause = (
                f"The matrix is stored by columns, and its copy by rows cannot be written to {tempfile.gettempdir()}: "
                f"{error.strerror}."
            )
            remedy = "Name another folder in the environment variable TMPDIR, or store the matrix by rows (CSR)."
            raise OSError(Message(cause, remedy)) from error
        return place

    def _slice(self, array: _Array, start: int, stop: int) -> np.ndarray:
        values = np.empty(stop - start, array.dtype)
        with self._lock:
            self._file.seek(array.offset + start * values.itemsize)
            self._file.readinto(values)  # type: ignore[attr-defined]
        return values


@contextmanager
def spilled_rows(strips: Iterable[Any]) -> Iterator[SpilledRows]:
    """Write the strips to a file that has no name, so that nothing is left however the program ends."""
    with tempfile.TemporaryFile() as file:
        yield SpilledRows(file, strips)
