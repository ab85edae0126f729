"""Time the gene and signature statistics against scoring, and against scanpy's nearest steps."""

import argparse
import logging
import warnings

import numpy as np
import scanpy as sc
from _tools import best_time, distinct_cells

import scpotency as scp


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cells", type=int, default=100_000)
    parser.add_argument("--data", default="pbmc_zheng")
    parser.add_argument("--threads", type=int, default=1)
    options = parser.parse_args()
    logging.getLogger("scpotency").setLevel(logging.ERROR)
    warnings.simplefilter("ignore")

    adata, jobs = distinct_cells(options.data, options.cells), {"n_jobs": options.threads}
    scp.tl.signalling_entropy(adata)
    scp.tl.potency_states(adata, n_states=3)
    logged = adata.copy()
    logged.X = logged.X.astype(np.float32)
    sc.pp.normalize_total(logged, target_sum=1e4)
    sc.pp.log1p(logged)
    cycle = ["g1s_score", "g2m_score"]

    def some(count):
        return scp.get.rank_genes_potency(adata)["gene"][:count].tolist()

    steps = {
        "signalling_entropy": lambda: scp.tl.signalling_entropy(adata, **jobs),
        "rank_genes_entropy (target: 4)": lambda: scp.tl.rank_genes_entropy(adata, **jobs),
        "cell_cycle_scores": lambda: scp.tl.cell_cycle_scores(adata, **jobs),
        "pluripotency_score": lambda: scp.tl.pluripotency_score(adata, **jobs),
        "rank_genes_potency, 2 covariates, expressed only": lambda: scp.tl.rank_genes_potency(
            adata, covariates=cycle, expressed_only=True, **jobs
        ),
        "rank_genes_potency, 2 covariates": lambda: scp.tl.rank_genes_potency(adata, covariates=cycle, **jobs),
        "rank_genes_potency": lambda: scp.tl.rank_genes_potency(adata, **jobs),
        "local_entropy, 100 genes": lambda: scp.tl.local_entropy(adata, some(100), **jobs),
        "enrichment, Fisher": lambda: scp.tl.enrichment(adata),
        "enrichment, rank": lambda: scp.tl.enrichment(adata, method="rank", **jobs),
        "potency_signature": lambda: scp.tl.potency_signature(adata, n_genes=72),
        "score_signature": lambda: scp.tl.score_signature(adata, **jobs),
        "signature_test": lambda: scp.tl.signature_test(adata, groupby="potency_state", **jobs),
        "scanpy: score_genes, 72 genes": lambda: sc.tl.score_genes(logged, some(72)),
        "scanpy: rank_genes_groups, t-test of PS1": lambda: sc.tl.rank_genes_groups(
            logged, "potency_state", groups=["PS1"], method="t-test"
        ),
    }
    seconds = {name: best_time(step) for name, step in steps.items()}
    print(f"{options.cells:,} cells of {options.data}, {options.threads} thread(s)\n")
    print("| Step | Seconds | Times signalling entropy |\n|---|---:|---:|")
    for name, taken in seconds.items():
        print(f"| {name} | {taken:.2f} | {taken / seconds['signalling_entropy']:.2f} |")


if __name__ == "__main__":
    main()
