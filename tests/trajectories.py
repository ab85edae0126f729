"""Simulated cells whose lineage is known."""

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse


def bifurcation(n_cells=450, n_genes=300, seed=0):
    """A trunk from time 0 to 1 that forks into branches A and B, which run to 2. `score` falls with time."""
    rng = np.random.default_rng(seed)
    branch = rng.choice(["trunk", "A", "B"], n_cells)
    progress = rng.random(n_cells)
    time = progress + (branch != "trunk")
    programs = np.column_stack([np.minimum(time, 1), progress * (branch == "A"), progress * (branch == "B")])
    rates = np.exp(rng.normal(1.5, 0.5, n_genes) + programs @ rng.normal(0, 0.8, (3, n_genes)))
    obs = {"branch": pd.Categorical(branch), "time": time, "score": rng.normal(-time, 0.05)}
    return _cells(rng.poisson(rates), obs)


def noise(n_cells=60, n_genes=200, seed=0):
    """Cells that differ by sampling alone, with a score that means nothing."""
    rng = np.random.default_rng(seed)
    return _cells(rng.poisson(20, (n_cells, n_genes)), {"score": rng.normal(size=n_cells)})


def cell_types(sizes, n_genes=200, seed=0):
    """Well separated types, whose score falls from the first to the last."""
    rng = np.random.default_rng(seed)
    kind = np.repeat(np.arange(len(sizes)), sizes)
    rates = np.exp(rng.normal(1.5, 1, (len(sizes), n_genes)))
    return _cells(rng.poisson(rates[kind]), {"kind": kind, "score": rng.normal(-kind, 0.1)})


def _cells(counts, obs):
    adata = AnnData(sparse.csr_matrix(counts.astype(np.float32)))
    adata.obs = pd.DataFrame(obs, index=[f"cell{i}" for i in range(len(counts))])
    adata.var_names = [f"gene{i}" for i in range(counts.shape[1])]
    return adata
