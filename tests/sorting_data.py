"""Small generated inputs for Entropy Sorting."""

import numpy as np
import pandas as pd
from anndata import AnnData


def simulate(n_cells=150, n_genes=90, seed=0):
    """Counts of genes that follow one of four types, or all but one, with dropout and noise of every frequency."""
    rng = np.random.default_rng(seed)
    types = rng.integers(4, size=n_cells)
    on = (types[:, None] == rng.integers(4, size=n_genes)) ^ (rng.random(n_genes) < 0.3)
    on &= rng.random(on.shape) < rng.uniform(0.5, 1, n_genes)
    on |= rng.random(on.shape) < 0.03
    noise = rng.random(n_genes) < 0.25
    on[:, noise] = rng.random((n_cells, noise.sum())) < rng.random(noise.sum())
    on[:, 0] = np.arange(n_cells) < n_cells // 2  # Exactly half, where n_cells is even.
    on[0] = True
    adata = AnnData((on * (1 + rng.poisson(3, on.shape))).astype(np.float32))
    adata.var_names = [f"g{number}" for number in range(n_genes)]
    adata.obs["type"] = pd.Categorical.from_codes(types, ["T/NK", "$5", "1", "b cell"])
    return adata
