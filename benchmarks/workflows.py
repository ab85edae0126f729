"""Time each step of SCENT and LandSCENT against sc.pp.pca plus sc.pp.neighbors, and measure the workflows' memory.

    python benchmarks/workflows.py --cells 100000
    python benchmarks/workflows.py --every-set

Kernels, ours and scanpy's, are compiled before the clock starts. Times are CPU seconds over all threads.
"""

import argparse
import logging
import time
import warnings
from functools import partial

import anndata
import numpy as np
import scanpy as sc
from _tools import best_time, distinct_cells, extra_megabytes, shared_folder
from scipy.stats import spearmanr

import scpotency as scp

cpu_seconds = partial(best_time, repeats=1, clock=time.process_time)


def scanpy_seconds(adata):
    adata = adata.copy()
    sc.pp.normalize_total(adata, target_sum=1e4)
    sc.pp.log1p(adata)
    sc.pp.highly_variable_genes(adata, n_top_genes=2000, subset=True)
    return cpu_seconds(lambda: (sc.pp.pca(adata), sc.pp.neighbors(adata)))


def steps(name, n_cells):
    small = distinct_cells(name, 500)
    scanpy_seconds(distinct_cells(name, 9000))  # Large enough for its approximate search.
    scp.tl.scent(small)
    scp.tl.landscent(small)

    adata = distinct_cells(name, n_cells)
    baseline = scanpy_seconds(adata)
    print(f"{n_cells:,} cells from {name}\n\n| Step | CPU s | Share of PCA + neighbours |\n|---|---|---|")
    print(f"| sc.pp.pca on 2,000 genes + sc.pp.neighbors | {baseline:.1f} | 1 |", flush=True)
    for label, step in {
        "tl.signalling_entropy": scp.tl.signalling_entropy,
        "tl.potency_states": scp.tl.potency_states,
        "pp.random_matrix_genes": scp.pp.random_matrix_genes,
        "tl.coexpression_clusters, PAM": partial(scp.tl.coexpression_clusters, method="pam"),
        "tl.landmarks": scp.tl.landmarks,
        "tl.landmark_graph": scp.tl.landmark_graph,
        "tl.potency_root, with new components and graph": scp.tl.potency_root,
        "tl.coexpression_clusters, HDBSCAN, with new t-SNE": partial(scp.tl.coexpression_clusters, method="hdbscan"),
        "tl.coexpression_clusters, DBSCAN": partial(scp.tl.coexpression_clusters, method="dbscan"),
        "tl.potency_pseudotime, with new diffusion map": scp.tl.potency_pseudotime,
        "tl.potency_pseudotime, one branching": partial(scp.tl.potency_pseudotime, n_branchings=1),
        "pp.recipe_landscent": partial(scp.pp.recipe_landscent, min_genes=200, copy=True),
    }.items():
        seconds = cpu_seconds(partial(step, adata))
        print(f"| {label} | {seconds:.2f} | {seconds / baseline:.3f} |", flush=True)

    print("\n| Workflow | Peak MB beyond the input |\n|---|---|")
    for workflow in (scp.tl.scent, scp.tl.landscent):
        fresh = anndata.AnnData(adata.X, var=adata.var[[]])
        print(f"| tl.{workflow.__name__} | {extra_megabytes(partial(workflow, fresh)):.0f} |", flush=True)


def every_set():
    print("| Set | Cells | SCENT s | Landmarks | Edges | LandSCENT s | Root | Reached | Spearman with known order |")
    print("|---" * 9 + "|")
    for path in sorted((shared_folder() / "data").glob("*.h5ad")):
        if path.stem.startswith("bulk"):
            continue
        adata = anndata.read_h5ad(path)
        scp.tl.signalling_entropy(adata, min_genes=0)  # Two sets have no ribosomal genes.
        scent = cpu_seconds(partial(scp.tl.scent, adata))
        lineage = f"{len(scp.get.landmarks(adata))} | {len(scp.get.landmark_graph(adata))}"
        landscent = cpu_seconds(partial(scp.tl.landscent, adata))
        cells = adata.obs
        root = cells["label"].iloc[adata.uns["iroot"]]
        known = cells[["dpt_pseudotime", "potency_rank"]].dropna()
        order = -spearmanr(known).statistic if len(known) > 2 else np.nan
        print(
            f"| {path.stem} | {adata.n_obs} | {scent:.1f} | {lineage} | {landscent:.1f} "
            f"| {root} | {cells['dpt_pseudotime'].notna().mean():.0%} | {order:.2f} |",
            flush=True,
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--cells", type=int, default=100_000)
    parser.add_argument("--data", default="pbmc_zheng", help="the set of counts to resample")
    parser.add_argument("--every-set", action="store_true", help="instead run both workflows on each real set")
    options = parser.parse_args()
    logging.getLogger("scpotency").setLevel(logging.WARNING)
    warnings.simplefilter("ignore")
    every_set() if options.every_set else steps(options.data, options.cells)


if __name__ == "__main__":
    main()
