"""Principal components: fitted to a sample of cells, and applied to blocks of all."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import linalg, sparse
from scipy.linalg import blas
from scipy.sparse.linalg import LinearOperator, eigsh

from ..._utils.threads import one_blas_thread

_DENSE_ENTRIES = 2**22  # As many are made dense at a time.
_LANCZOS_FROM = 400  # A smaller Gram matrix is decomposed as fast by the direct method.
_ROUNDING = 1e-6  # Of a variance in float32, relative to the largest.


@dataclass(frozen=True)
class Components:
    """Components by falling variance. Each one's largest loading is positive; one without variance is all zero."""

    loadings: np.ndarray  # genes × components
    centre: np.ndarray  # Where the loadings put the sample's mean cell.

    def project(self, cells: sparse.csr_array) -> np.ndarray:
        """Return the coordinates of any cells, given the sample's genes."""
        return cells @ self.loadings - self.centre


def principal_components(sample: sparse.csr_array, n_components: int) -> Components:
    """Decompose cells × genes, in time and memory that grow with the square of the shorter side.

    Pass a sample of many cells, and the `most_variable` of many genes.
    """
    sample = sparse.csr_array(sample, dtype=np.float32)
    n_cells, n_genes = sample.shape
    n_components = min(n_components, n_cells, n_genes)
    mean = _column_means(sample, sample.data).astype(np.float32)
    is_wide = n_cells < n_genes

    with one_blas_thread():  # Sums over threads round differently, and neighbours and t-SNE magnify that.
        gram = np.zeros((min(sample.shape),) * 2, dtype=np.float32, order="F")
        for part in _centred_parts(sample, mean, by_gene=is_wide):
            gram = blas.ssyrk(1, part.T, beta=1, c=gram, lower=True, overwrite_c=True)
        variances, loadings = _leading_eigenvectors(gram, n_components)
        if is_wide:  # The eigenvectors are over cells.
            loadings = np.vstack([part @ loadings for part in _centred_parts(sample, mean, by_gene=True)])

        has_variance = variances > _ROUNDING * max(variances[0], _ROUNDING)
        largest = loadings[np.abs(loadings).argmax(axis=0), np.arange(n_components)]
        lengths = np.where(has_variance, np.linalg.norm(loadings, axis=0), np.inf)
        loadings = np.ascontiguousarray(loadings * np.sign(largest) / lengths, dtype=np.float32)
        return Components(loadings, mean @ loadings)


def most_variable(sample: sparse.csr_array, n_genes: int) -> np.ndarray:
    """Return the columns with the largest variance, in their own order."""
    variance = _column_means(sample, sample.data**2) - _column_means(sample, sample.data) ** 2
    return np.sort(np.argsort(-variance, kind="stable")[:n_genes])


def _column_means(sample: sparse.csr_array, entries: np.ndarray) -> np.ndarray:
    return np.bincount(sample.indices, entries, sample.shape[1]) / sample.shape[0]


def _centred_parts(sample: sparse.csr_array, mean: np.ndarray, *, by_gene: bool) -> Iterator[np.ndarray]:
    """Yield the centred sample as dense runs of cells, or its transpose as runs of genes."""
    rows = sample.T.tocsr() if by_gene else sample
    step = max(1, _DENSE_ENTRIES // rows.shape[1])
    for start in range(0, rows.shape[0], step):
        run = slice(start, start + step)
        part = rows[run].toarray()
        part -= mean[run, None] if by_gene else mean
        yield part


def _leading_eigenvectors(gram: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Decompose a symmetric matrix of which the lower triangle is filled."""
    size = len(gram)
    if size < max(_LANCZOS_FROM, 4 * count) or not gram.any():
        values, vectors = linalg.eigh(gram, subset_by_index=(size - count, size - 1))
    else:
        start = np.random.default_rng(0).standard_normal(size, dtype=np.float32)
        product = LinearOperator(gram.shape, lambda x: blas.ssymv(1, gram, x, lower=True), dtype=np.float32)
        values, vectors = eigsh(product, count, which="LA", v0=start)
    return values[::-1], np.ascontiguousarray(vectors[:, ::-1])
