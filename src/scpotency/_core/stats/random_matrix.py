"""Tell the components of an expression matrix from noise, and find the genes that carry them."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg, sparse

_GENES_AT_ONCE = 2048
_ROUNDING = 1e-5


@dataclass(frozen=True)
class Spectrum:
    """The eigenvalues of the genes' correlation matrix, and the loadings of the components that are kept."""

    eigenvalues: np.ndarray  # Largest first.
    edge: float  # Marchenko and Pastur's bound on the eigenvalues of noise.
    genes: np.ndarray  # The columns that vary.
    loadings: np.ndarray  # Those genes × components: the significant ones, or else the first.

    @property
    def n_significant(self) -> int:
        return int((self.eigenvalues > self.edge).sum())

    def top_genes(self, fraction: float) -> np.ndarray:
        """Return the columns that are among the top `fraction` by absolute loading in any component."""
        count = max(int(fraction * len(self.genes)), 3)  # Two genes could only correlate at ±1.
        chosen = np.zeros(len(self.genes), dtype=bool)
        for sizes in np.abs(self.loadings.T):
            # Genes seen in the same single cell tie. Let their order decide, since rounding varies between machines.
            last = np.partition(sizes, -count)[-count]
            above = sizes > last * (1 + _ROUNDING)
            tied = np.flatnonzero(~above & (sizes >= last * (1 - _ROUNDING)))
            chosen |= above
            chosen[tied[: count - above.sum()]] = True
        return self.genes[chosen]


def varying_columns(matrix: sparse.csr_array) -> np.ndarray:
    """Return the columns whose values differ by more than float32 rounding."""
    high, low = matrix.max(axis=0).toarray().ravel(), matrix.min(axis=0).toarray().ravel()
    return np.flatnonzero(high - low > _ROUNDING * high)


def has_varying_columns(matrix: sparse.csr_array, count: int) -> bool:
    """Tell whether at least `count` columns vary. The first rows nearly always show it."""
    return len(varying_columns(matrix[:2])) >= count or len(varying_columns(matrix)) >= count


def correlation_spectrum(matrix: sparse.csr_array, genes: np.ndarray) -> Spectrum:
    """Decompose a sample of cells × genes through the products of its cells, which share the genes' eigenvalues."""
    n_cells = matrix.shape[0]
    columns = matrix.tocsc()
    parts = np.split(genes, range(_GENES_AT_ONCE, len(genes), _GENES_AT_ONCE))
    products = np.zeros((n_cells, n_cells))
    for part in parts:
        scores = _z_scores(columns[:, part])
        products += scores @ scores.T
    values, vectors = linalg.eigh(products / (n_cells - 1), driver="evd", overwrite_a=True)
    eigenvalues = values[::-1][: min(n_cells - 1, len(genes))].clip(min=0)
    edge = (1 + np.sqrt(len(genes) / n_cells)) ** 2
    kept = vectors[:, ::-1][:, : max(1, (eigenvalues > edge).sum())].astype(np.float32)
    loadings = np.vstack([_z_scores(columns[:, part]).T @ kept for part in parts])
    return Spectrum(eigenvalues, float(edge), genes, loadings)


def _z_scores(columns: sparse.csc_array) -> np.ndarray:
    values = columns.toarray()
    values -= values.mean(axis=0, dtype=np.float64)
    values /= np.sqrt(np.einsum("ij,ij->j", values, values) / (len(values) - 1))
    return values
