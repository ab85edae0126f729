"""How well the default clusters agree with the labels, beside Leiden's, and with themselves in other row orders.

Leiden is scanpy's recipe with igraph. `--cells N` instead times the clusters on N simulated cells.
"""

import argparse
import logging
import resource
import time
import warnings

import anndata
import numpy as np
import pandas as pd
import scanpy as sc
from _tools import shared_folder
from sklearn.metrics import adjusted_rand_score

import scpotency as scp

# The method's settings were chosen on these.
DEVELOPMENT = [
    *["pancreas_bastidas", "pbmc_zheng", "marrow_baccin", "epidermis_joost"],
    *["intestine_grun", "embryo_deng", "embryo_yan", "esc_chu"],
]


def our_clusters(adata, order):
    """Cluster the cells in another order and under other names, and return the clusters in the first order."""
    shuffled = anndata.AnnData(adata.X[order], var=adata.var)
    scp.tl.coexpression_clusters(shuffled)
    return shuffled.obs["coexpression_cluster"].to_numpy()[np.argsort(order)]


def leiden_clusters(adata, order):
    shuffled = anndata.AnnData(adata.X[order].astype(np.float32))
    sc.pp.normalize_total(shuffled, target_sum=1e4)
    sc.pp.log1p(shuffled)
    sc.pp.highly_variable_genes(shuffled, n_top_genes=2000)
    sc.pp.pca(shuffled)
    sc.pp.neighbors(shuffled)
    sc.tl.leiden(shuffled, flavor="igraph", n_iterations=2)
    return shuffled.obs["leiden"].to_numpy()[np.argsort(order)]


def agreement(adata):
    rng = np.random.default_rng(0)
    orders = [np.arange(adata.n_obs), *(rng.permutation(adata.n_obs) for _ in range(3))]
    row = {}
    for method, cluster in {"ours": our_clusters, "Leiden": leiden_clusters}.items():
        runs = [cluster(adata, order) for order in orders]
        row[f"{method}: clusters"] = len(set(runs[0]))
        row[f"{method}: with labels"] = np.mean([adjusted_rand_score(adata.obs["label"], run) for run in runs])
        row[f"{method}: least between orders"] = min(adjusted_rand_score(runs[0], run) for run in runs[1:])
    return row


def every_set():
    paths = sorted((shared_folder() / "data").glob("*.h5ad"))
    rows = {path.stem: agreement(anndata.read_h5ad(path)) for path in paths if not path.stem.startswith("bulk")}
    table = pd.DataFrame(rows).T
    for group, sets in table.groupby(np.where(table.index.isin(DEVELOPMENT), "Development", "Left out")):
        print(f"\n{group}\n{pd.concat([sets, sets.agg(['mean', 'min'])]).round(2).to_string()}")


def speed(n_cells):
    """Time twenty types in 30 components: first with the graph to make, then with it at hand."""
    rng = np.random.default_rng(0)
    kind = rng.integers(20, size=n_cells)
    points = rng.normal(size=(20, 30))[kind] * 1.5 + rng.normal(size=(n_cells, 30))
    adata = anndata.AnnData(shape=(n_cells, 0), obsm={"X_pca": points.astype(np.float32)})
    scp.tl.coexpression_clusters(adata[:100].copy())
    for step in ("with a new graph", "alone"):
        start = time.process_time()
        scp.tl.coexpression_clusters(adata)
        print(f"Clusters {step}: {time.process_time() - start:.1f} CPU s", flush=True)
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.1f} GB")
    print(f"Adjusted Rand index with the types: {adjusted_rand_score(kind, adata.obs['coexpression_cluster']):.3f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cells", type=int)
    n_cells = parser.parse_args().cells
    logging.getLogger("scpotency").setLevel(logging.WARNING)
    warnings.simplefilter("ignore")
    speed(n_cells) if n_cells else every_set()
