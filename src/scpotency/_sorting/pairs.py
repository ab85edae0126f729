"""Find the scores of gene pairs again."""

from dataclasses import dataclass

import numpy as np
from anndata import AnnData
from scipy import sparse

from .._core.sorting.pairs import PAIR_SCORES
from .._results import stored
from .._utils import in_memory, loaded

_PARTNERS_SHOWN = 7


@dataclass(frozen=True)
class StoredPairs:
    """What `tl.entropy_sort_scores` wrote."""

    n_cells: int
    has_top_partners: bool  # and not all pairs of some genes
    rarer_mass: np.ndarray
    scores: dict[str, sparse.csr_array]  # ess, ep and overlap

    @property
    def known(self) -> sparse.csr_array:
        """Which pairs are stored. Any one score may be 0, but all three only for a constant gene."""
        ess, ep, overlap = self.scores.values()
        return (ess != 0) + (ep != 0) + (overlap != 0)

    def strongest_genes(self, most: int) -> np.ndarray:
        """Choose the genes with the largest sum of |ESS|, in their own order."""
        sizes = abs(self.scores["ess"])
        return np.sort(_strongest_first(sizes.sum(axis=0) + sizes.sum(axis=1))[:most])

    def hubs_and_partners(self, most: int) -> np.ndarray:
        """Choose few genes whose pairs are stored: among thousands, the top partners of each would be lost."""
        ess = self.scores["ess"]
        hubs = _strongest_first(abs(ess).sum(axis=1))
        n_partners = most // len(hubs) - 1 if 0 < len(hubs) <= most // 2 else _PARTNERS_SHOWN
        chosen: dict[int, None] = {}
        for hub in hubs:
            if hub not in chosen:
                row = ess[[hub]]
                partners = row.indices[np.argsort(-abs(row.data), kind="stable")]
                chosen |= dict.fromkeys([hub, *partners[:n_partners]])
            if len(chosen) >= most:
                break
        return np.array(list(chosen)[:most], dtype=int)

    def ess_among(self, genes: np.ndarray) -> np.ma.MaskedArray:
        """Return the symmetric ESS of some genes, masked where neither order of a pair is stored."""
        ess = self.scores["ess"][genes][:, genes].toarray()
        known = self.known[genes][:, genes].toarray()
        return np.ma.array(np.where(known, ess, ess.T), mask=~(known | known.T))


def stored_pairs(adata: AnnData, key: str) -> StoredPairs:
    record = stored(adata, key, "entropy_sort_scores")
    n_cells = int(record["n_cells"])
    mass = in_memory(adata.var)[f"{key}_mass"].to_numpy()
    scores = {name: sparse.csr_array(loaded(adata.varp[f"{key}_{name}"])) for name in PAIR_SCORES}
    return StoredPairs(n_cells, "n_partners" in record["params"], np.minimum(mass, n_cells - mass), scores)


def _strongest_first(strength: np.ndarray) -> np.ndarray:
    return np.argsort(-strength, kind="stable")[: np.count_nonzero(strength)]
