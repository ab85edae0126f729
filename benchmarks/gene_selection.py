"""How well Entropy Sorting corrects and selects genes, beside scanpy's variable genes.

python benchmarks/gene_selection.py [synthetic] [real] [--genes 500 2000]
"""

import argparse
import logging
import sys
import warnings
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import scanpy as sc
from _tools import shared_folder
from sklearn.metrics import average_precision_score, silhouette_score
from sklearn.neighbors import NearestNeighbors

import scpotency as scp

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from sorting_scores import paper_scores, precision_at, silhouettes

SETS = [
    *("pbmc_zheng", "pancreas_bastidas", "intestine_grun", "marrow_grun", "cardio_gong", "cortex_camp"),
    *("myoblast_trapnell", "embryo_deng", "embryo_yan"),
]


def logged(adata):
    adata = anndata.AnnData(adata.X.astype(np.float32), obs=adata.obs, var=adata.var)
    sc.pp.normalize_total(adata, target_sum=1e4)
    sc.pp.log1p(adata)
    return adata


def esfw(adata, *, on_logs=False, corrected=False, **options):
    adata = logged(adata) if on_logs else adata.copy()
    if corrected:
        scp.pp.ffaves(adata, threshold=options.pop("threshold", 0))
    scp.pp.esfw(adata, layer="ffaves" if corrected else None, **options)
    return adata.var["esfw_weight"]


def dispersion(adata, flavor):
    return sc.pp.highly_variable_genes(logged(adata), flavor=flavor, n_top_genes=500, inplace=False)["dispersions_norm"]


def seurat_v3(adata):
    return sc.pp.highly_variable_genes(adata, flavor="seurat_v3", n_top_genes=500, inplace=False)["variances_norm"]


def pearson_residuals(adata):
    adata = adata.copy()
    sc.experimental.pp.highly_variable_genes(adata, n_top_genes=500)
    return adata.var["residual_variances"]


def rankings(threshold=0):
    """Functions that give each gene a number, higher for better genes."""
    return {
        "ESFW continuous, logs": partial(esfw, flavor="continuous", on_logs=True),
        "ESFW continuous, counts": partial(esfw, flavor="continuous"),
        "ESFW cesfw, logs": partial(esfw, flavor="cesfw", on_logs=True),
        "ESFW binary": partial(esfw, flavor="binary", threshold=threshold),
        "ESFW binary after FFAVES": partial(esfw, flavor="binary", corrected=True, threshold=threshold),
        "scanpy seurat": partial(dispersion, flavor="seurat"),
        "scanpy cell_ranger": partial(dispersion, flavor="cell_ranger"),
        **({"scanpy seurat_v3": seurat_v3} if find_spec("skmisc") else {}),
        "scanpy pearson_residuals": pearson_residuals,
    }


def separation(logs, weights, n_genes):
    """The share of a cell's 10 neighbours that have its label, by label, and the silhouette, in 20 components."""
    top = np.argsort(-np.asarray(weights), kind="stable")[: min(n_genes, np.isfinite(weights).sum())]
    points = sc.pp.pca(logs.X[:, top], n_comps=20)
    labels = logs.obs["label"].astype(str).to_numpy()
    neighbors = NearestNeighbors(n_neighbors=10).fit(points).kneighbors(return_distance=False)
    agreement = pd.Series((labels[neighbors] == labels[:, None]).mean(axis=1)).groupby(labels).mean().mean()
    return agreement, silhouette_score(points, labels)


def real(gene_counts):
    rows = []
    for name in SETS:
        adata = anndata.read_h5ad(shared_folder() / "data" / f"{name}.h5ad")
        adata.var_names_make_unique()
        adata = adata[:, sc.pp.filter_genes(adata, min_cells=3, inplace=False)[0]].copy()
        logs = logged(adata)
        for method, rank in rankings().items():
            weights = rank(adata)
            rows += [(name, method, n_genes, *separation(logs, weights, n_genes)) for n_genes in gene_counts]
    table = pd.DataFrame(rows, columns=["set", "method", "genes", "agreement", "silhouette"])
    show(table.pivot_table(index="method", columns="genes", values=["agreement", "silhouette"], sort=False), 3)
    last = table[table["genes"] == gene_counts[-1]]
    show(last.pivot_table(index="method", columns="set", values="agreement", sort=False), 2)


def synthetic(n_draws=20, n_selections=5):
    corrections, selections = [], []
    for seed in range(n_draws):
        adata = scp.datasets.entropy_sorting_synthetic(rng=seed)
        structured = adata.var["structured"].to_numpy()
        for method, rank in rankings("threshold").items() if seed < n_selections else ():
            weights = np.nan_to_num(np.asarray(rank(adata)), nan=-1e9)
            selections.append(
                (method, precision_at(0.97, weights, structured), average_precision_score(structured, weights))
            )
        for mode, original in (("default", False), ("original=True", True)):
            scp.pp.ffaves(adata, threshold="threshold", original=original, keep_cycles=True)
            scp.pp.ffaves_impute(adata)
            plain = scp.get.ffaves_accuracy(adata, mask_obs="single", mask_var="structured")
            plain = plain[plain["cycle"] == adata.uns["ffaves"]["cycle"]].set_index("correction")
            figures = paper_scores(adata)
            figures |= {
                f"{kind} {name}": 100 * plain.loc[kind, name]
                for kind in plain.index
                for name in ("precision", "recall")
            }
            figures["noise entries changed"] = adata.layers["ffaves_corrections"][
                :, (adata.var["kind"] == "noise").to_numpy()
            ].nnz
            for layer in (None, "ffaves_imputed", "complete"):
                figures |= {
                    f"{by} silhouette, {layer or 'X'}": value for by, value in silhouettes(adata, layer).items()
                }
            corrections.append({"mode": mode, **figures})
    show(pd.DataFrame(corrections).groupby("mode").agg(["mean", "min", "max"]).T.unstack(sort=False), 3)
    table = pd.DataFrame(selections, columns=["method", "precision at recall 0.97", "average precision"])
    show(table.groupby("method", sort=False).agg(["mean", "min"]), 3)


def show(table, digits):
    names = [" ".join(map(str, name)) if isinstance(name, tuple) else name for name in table.columns]
    print("| | " + " | ".join(names) + " |\n|---" + "|---:" * len(names) + "|")
    for name, row in table.iterrows():
        print(f"| {name} | " + " | ".join(f"{value:.{digits}f}" for value in row) + " |")
    print()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["synthetic", "real"])
    parser.add_argument("--genes", type=int, nargs="+", default=[500, 2000])
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    logging.getLogger("scpotency").setLevel(logging.WARNING)
    if not find_spec("skmisc"):
        print("Install scikit-misc to include scanpy's seurat_v3.\n")
    if "synthetic" in options.parts:
        synthetic()
    if "real" in options.parts:
        real(options.genes)


if __name__ == "__main__":
    main()
