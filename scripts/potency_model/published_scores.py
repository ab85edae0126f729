"""How well the published scores order cells whose order is known, and whether they follow depth.

    python scripts/potency_model/published_scores.py [--cytotrace cytotrace.npz]

`tl.potency` was trained on these sets: evaluate.py tests it with each left out.
benchmarks/cytotrace.py writes that file with CellRank, and says how to install it.
"""

import argparse
import logging
import warnings

import anndata
import numpy as np
import pandas as pd
from artefacts import thinned
from scipy import sparse, stats
from sklearn.metrics import roc_auc_score
from studies import ranked_sets

import scpotency as scp

UMI_SETS = ["intestine_grun", "marrow_grun", "pancreas_bastidas", "pbmc_zheng", "intestine_moor"]


def spearman(scores, adata):
    return stats.spearmanr(scores, adata.obs["potency_rank"], nan_policy="omit").statistic


def half_thinned(adata):
    """Keep a quarter of the counts in a random half of the cells."""
    rng = np.random.default_rng(0)
    is_thin = rng.permutation(adata.n_obs) % 2 == 0
    counts = thinned(sparse.csr_array(adata.X), np.where(is_thin, 0.25, 1), rng)
    return anndata.AnnData(counts, obs=adata.obs.assign(is_thin=is_thin), var=adata.var)


def all_scores(adata):
    adata = adata.copy()
    scp.tl.signalling_entropy(adata, min_genes=0, key_added="SR")  # Two sets have no ribosomal genes.
    scp.tl.ccat(adata, min_genes=0, key_added="CCAT")
    scp.tl.expression_entropy(adata, key_added="Entropy")
    adata.obs["Genes"] = np.asarray((adata.X > 0).sum(axis=1)).ravel()
    return adata.obs[["SR", "CCAT", "Entropy", "Genes"]].copy()


def print_table(title, table, digits=2):
    print(f"\n{title}\n\n| | " + " | ".join(table.columns) + " |\n|---|" + "--:|" * table.shape[1])
    for name, row in table.iterrows():
        print(f"| {name} | " + " | ".join("" if np.isnan(value) else f"{value:.{digits}f}" for value in row) + " |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cytotrace", type=np.load, default={}, help="scores from cytotrace.py")
    parser.add_argument("--digits", type=int, default=2)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    logging.getLogger("scpotency").setLevel(logging.WARNING)
    order, depth = {}, {}
    for name, adata in ranked_sets().items():
        scores = all_scores(adata)
        if name in options.cytotrace:
            scores["CytoTRACE"] = options.cytotrace[name]
        order[name] = {key: spearman(values, adata) for key, values in scores.items()}
        if name in UMI_SETS:
            thin = half_thinned(adata)
            depth[name] = {key: roc_auc_score(~thin.obs["is_thin"], values) for key, values in all_scores(thin).items()}
    table = pd.DataFrame.from_dict(order, "index")
    table.loc["**Mean**"] = table.mean()
    print_table("Spearman correlation with the known order", table, options.digits)
    print_table("AUC of untouched against thinned cells (0.5 is best)", pd.DataFrame(depth).T, options.digits)


if __name__ == "__main__":
    main()
