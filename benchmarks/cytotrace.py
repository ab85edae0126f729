"""Score the ranked data sets with CellRank's CytoTRACE (version 1), for scripts/potency_model/published_scores.py.

CellRank needs an environment of its own, and none of scpotency:

    uv run --no-project --python 3.13 --with cellrank==2.3.3 benchmarks/cytotrace.py cytotrace.npz
"""

import sys

import anndata
import cellrank
import numpy as np
import scanpy as sc
from _tools import shared_folder
from scipy import sparse


def cytotrace(adata):
    """Prepare the data as CellRank's tutorial does, with scVelo's moments written out: means over 30 neighbours."""
    adata.var_names_make_unique()
    sc.pp.filter_genes(adata, min_cells=5)
    sc.pp.normalize_total(adata)
    sc.pp.log1p(adata)
    sc.pp.highly_variable_genes(adata)
    sc.pp.pca(adata, n_comps=min(30, adata.n_obs - 1))
    sc.pp.neighbors(adata, n_neighbors=30)
    near = (adata.obsp["connectivities"] > 0) + sparse.eye(adata.n_obs)
    adata.layers["imputed"] = (near.multiply(1 / near.sum(axis=1)) @ adata.X).toarray()
    cellrank.kernels.CytoTRACEKernel(adata).compute_cytotrace(layer="imputed")
    return adata.obs["ct_score"].to_numpy()


def main():
    scores = {}
    for path in sorted((shared_folder() / "data").glob("*.h5ad")):
        adata = anndata.read_h5ad(path)
        if adata.obs["potency_rank"].nunique() > 1:
            scores[path.stem] = cytotrace(adata)
    np.savez(sys.argv[1], version=cellrank.__version__, **scores)


if __name__ == "__main__":
    main()
