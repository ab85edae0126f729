"""Principal components: fitted to a sample of cells, and applied to blocks of all."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ..._utils.threads import one_blas_thread
from ..stats.random_matrix import varying_columns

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
    """Decompose cells × genes without making them dense. Pass a sample of many cells."""
    from sklearn.decomposition import PCA

    sample = sparse.csr_array(sample, dtype=np.float32)
    if min(sample.shape) < 2 or not len(varying_columns(sample)):
        return Components(np.zeros((sample.shape[1], 1), np.float32), np.zeros(1, np.float32))
    n_components = min(n_components, min(sample.shape) - 1)
    with one_blas_thread():  # Sums over threads round differently, and neighbours and t-SNE magnify that.
        pca = PCA(n_components, svd_solver="arpack", random_state=0).fit(sample)
        has_variance = pca.explained_variance_ > _ROUNDING * pca.explained_variance_[0]
        components = pca.components_ * has_variance[:, None]
        return Components(np.ascontiguousarray(components.T), components @ pca.mean_)


def most_variable(sample: sparse.csr_array, n_genes: int) -> np.ndarray:
    """Return the columns with the largest variance, in their own order."""
    variance = _column_means(sample, sample.data**2) - _column_means(sample, sample.data) ** 2
    return np.sort(np.argsort(-variance, kind="stable")[:n_genes])


def _column_means(sample: sparse.csr_array, entries: np.ndarray) -> np.ndarray:
    return np.bincount(sample.indices, entries, sample.shape[1]) / sample.shape[0]
