"""Small data and plain formulas for the tests of genes and signatures."""

from functools import cache

import anndata
import numpy as np
import pandas as pd
from scipy import sparse

import scpotency as scp


@cache
def _symbols():
    return sorted({gene for genes in scp.datasets.gene_sets("hallmark").values() for gene in genes if gene})


def symbols(count):
    """Names of real human genes."""
    return _symbols()[100 : 100 + count]


def simulated(seed=0, n_cells=120, n_genes=60, *, effect=1.0, mean=2.0):
    """Counts in which the first ten genes rise with the score and the next ten fall."""
    rng = np.random.default_rng(seed)
    score = rng.normal(size=n_cells)
    slopes = effect * np.r_[np.ones(10), -np.ones(10), np.zeros(n_genes - 20)]
    counts = rng.poisson(mean * rng.lognormal(0, 0.7, n_genes) * np.exp(np.outer(score, slopes)))
    obs = {
        "signalling_entropy": score,
        "potency_state": pd.Categorical(np.where(score > 0.8, "PS1", "PS2")),
        "cycle": score + rng.normal(size=n_cells),
        "batch": pd.Categorical(rng.choice(["a/b", "$c$", "d"], n_cells)),
    }
    return anndata.AnnData(
        sparse.csr_matrix(counts, dtype=np.float32),
        obs=pd.DataFrame(obs).rename(index=str),
        var=pd.DataFrame(index=symbols(n_genes)),
    )


def logs(adata):
    counts = adata.to_df().astype(float)
    return np.log2(counts.div(counts.sum(axis=1), axis=0) * 1e4 + 1)


def emptied(adata, cells):
    counts = adata.X.toarray()
    counts[cells] = 0
    adata.X = sparse.csr_matrix(counts)
    return adata
