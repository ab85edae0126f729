"""Principal components: fitted to a sample of cells, and applied to blocks of all."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import sparse

from ..._utils.threads import one_blas_thread
from ..jit import lean_kernel
from ..simd.floats import LANES, load, new_tile, splat, store
from ..stats.random_matrix import has_varying_columns
from .lanczos import leading_eigenvectors

_ROUNDING = 1e-6  # Of a variance in float32, relative to the largest.


@dataclass(frozen=True)
class Components:
    """Components by falling variance. Each one's largest loading is positive; one without variance is all zero."""

    loadings: np.ndarray  # genes × components
    centre: np.ndarray  # Where the loadings put the sample's mean cell.

    def project(self, cells: sparse.csr_array) -> np.ndarray:
        """Return the coordinates of any cells, given the sample's genes."""
        groups = np.split(self.loadings, np.arange(LANES, len(self.centre), LANES), axis=1)
        return np.hstack([_times(cells, loadings) for loadings in groups]) - self.centre


def principal_components(sample: sparse.csr_array, n_components: int) -> Components:
    """Decompose cells × genes without making them dense. Pass a sample of many cells."""
    sample = sparse.csr_array(sample, dtype=np.float32)
    if min(sample.shape) < 2 or not has_varying_columns(sample, 1):
        return Components(np.zeros((sample.shape[1], 1), np.float32), np.zeros(1, np.float32))
    n_components = min(n_components, min(sample.shape) - 1)
    mean = _column_means(sample, sample.data)
    with one_blas_thread():  # Sums over threads round differently, and neighbours and t-SNE magnify that.
        multiply = partial(_scatter_times, sample, mean)
        variances, axes = leading_eigenvectors(multiply, sample.shape[1], n_components, width=LANES)
        signs = np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(len(variances))])
        loadings = np.zeros((sample.shape[1], n_components), np.float32)
        loadings[:, : len(variances)] = axes * signs * (variances > _ROUNDING * variances[0])
        return Components(loadings, (mean @ loadings).astype(np.float32))


def most_variable(sample: sparse.csr_array, n_genes: int) -> np.ndarray:
    """Return the columns with the largest variance, in their own order."""
    variance = _column_means(sample, sample.data**2) - _column_means(sample, sample.data) ** 2
    return np.sort(np.argsort(-variance, kind="stable")[:n_genes])


def _column_means(sample: sparse.csr_array, entries: np.ndarray) -> np.ndarray:
    return np.bincount(sample.indices, entries, sample.shape[1]) / sample.shape[0]


def _times(cells: sparse.csr_array, columns: np.ndarray) -> np.ndarray:
    """Multiply by at most `LANES` columns, three times as fast as SciPy."""
    products = new_tile(cells.shape[0])
    _multiply(*_rows(cells), _tile_of(columns), new_tile(1), products, new_tile(0))
    return products[:, : columns.shape[1]]


def _scatter_times(cells: sparse.csr_array, mean: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Multiply at most `LANES` columns by the genes' sums of centred products, without forming those."""
    products, back = new_tile(cells.shape[0]), new_tile(cells.shape[1])
    _multiply(*_rows(cells), _tile_of(columns), _tile_of(mean[None] @ columns), products, back)
    return (back - np.outer(mean, products.sum(axis=0, dtype=np.float64)))[:, : columns.shape[1]]


def _rows(cells: sparse.csr_array) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    indices, data = cells.indices.astype(np.int32, copy=False), cells.data.astype(np.float32, copy=False)
    return cells.indptr.astype(np.int64), indices, data


def _tile_of(columns: np.ndarray) -> np.ndarray:
    tile = new_tile(len(columns))
    tile[:, : columns.shape[1]] = columns
    return tile


@lean_kernel
def _multiply(
    indptr: np.ndarray,
    indices: np.ndarray,
    data: np.ndarray,
    tile: np.ndarray,
    offset: np.ndarray,
    products: np.ndarray,
    back: np.ndarray,
) -> None:
    """Fill `products` with rows @ tile - offset. If `back` has rows, add to it the transposed rows @ products."""
    for row in range(len(products)):
        start, stop = np.uint64(indptr[row]), np.uint64(indptr[row + 1])
        a = b = c = d = splat(0)
        for entry in range(start, stop):  # Four sums take turns, as each must wait for its last addition.
            a, b, c, d = b, c, d, a + splat(data[entry]) * load(tile, np.uint32(indices[entry]))
        product = a + b + c + d - load(offset, 0)
        store(products, row, product)
        if len(back):
            for entry in range(start, stop):
                gene = np.uint32(indices[entry])
                store(back, gene, load(back, gene) + splat(data[entry]) * product)
