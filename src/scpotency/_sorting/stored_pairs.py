"""Find the scores of gene pairs again."""

from dataclasses import dataclass

import numpy as np
from anndata import AnnData
from scipy import sparse

from .._matrix.containers import is_dask
from .._results.old import stored
from .._utils.lazy import in_memory


@dataclass(frozen=True)
class StoredPairs:
    """What `tl.entropy_sort_scores` wrote."""

    n_cells: int
    rarer_mass: np.ndarray
    scores: dict[str, sparse.csr_array]  # ess, ep and overlap

    @property
    def known(self) -> sparse.csr_array:
        """Which pairs are stored. Any one score may be 0, but all three only for a constant gene."""
        ess, ep, overlap = self.scores.values()
        return (ess != 0) + (ep != 0) + (overlap != 0)


def stored_pairs(adata: AnnData, key: str) -> StoredPairs:
    """Load the scores under a key."""
    n_cells = int(stored(adata, key, made_by="tl.entropy_sort_scores")["n_cells"])
    mass = in_memory(adata.var)[f"{key}_mass"].to_numpy()
    matrices = {name: adata.varp[f"{key}_{name}"] for name in ("ess", "ep", "overlap")}
    scores = {name: sparse.csr_array(pairs.compute() if is_dask(pairs) else pairs) for name, pairs in matrices.items()}
    return StoredPairs(n_cells, np.minimum(mass, n_cells - mass), scores)
