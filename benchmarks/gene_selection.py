"""How well Entropy Sorting corrects and selects genes, beside scanpy's variable genes.

python benchmarks/gene_selection.py [synthetic] [depth] [real] [rare] [batch] [markers] [--sets ...] [--cache FOLDER]

scanpy's seurat_v3 flavour needs scikit-misc.
"""

import argparse
import logging
import sys
import warnings
from functools import partial
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import scanpy as sc
from _tools import shared_folder
from scipy import linalg, sparse
from sklearn.metrics import average_precision_score, silhouette_score
from sklearn.neighbors import NearestNeighbors

import scpotency as scp

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from sorting_scores import paper_scores, precision_at

# Every choice in the default method was made on the first group and on simulations.
SETS = {
    "development": "pancreas_bastidas pbmc_zheng marrow_baccin epidermis_joost intestine_grun embryo_deng embryo_yan "
    "esc_chu",
    "held-out": "cardio_friedman cardio_gong cellxgene_liver_b cortex_camp embryo_blakeley embryo_goolam esc_mef_islam "
    "lung_treutlein_e18 marrow_grun myoblast_trapnell neural_pollen",
}
GENE_COUNTS = 100, 200, 500, 1000, 2000
RARE = 0.02
# Stage and lineage markers of the human embryo, model-labelled.
EMBRYO_MARKERS = (
    "ZP2 ZP3 GDF9 ZSCAN4 LEUTX DUXA TPRX1 KLF17 NANOG POU5F1 SOX2 GATA6 GATA4 SOX17 PDGFRA CDX2 GATA2 GATA3 KRT8 KRT18"
)


def read_set(name):
    adata = anndata.read_h5ad(shared_folder() / "data" / f"{name}.h5ad")
    adata = adata if adata.raw is None else adata.raw.to_adata()
    adata.var_names_make_unique()
    labels = adata.obs["label" if "label" in adata.obs else "cell_type"].astype(str)
    return expressed(anndata.AnnData(adata.X.astype(np.float32), obs=labels.to_frame("label"), var=adata.var[[]]))


def expressed(adata):
    return adata[:, adata.X.getnnz(axis=0) >= 3].copy()


def logged(adata):
    adata = anndata.AnnData(adata.X.astype(np.float32), obs=adata.obs, var=adata.var)
    sc.pp.normalize_total(adata, target_sum=1e4)
    sc.pp.log1p(adata)
    return adata


def esfw(adata, *, corrected=False, flavor=None, threshold=0, batch_key=None):
    """The weights of the genes that ESFW would select."""
    adata = adata.copy() if corrected or flavor == "binary" else logged(adata)
    if corrected:
        scp.pp.ffaves(adata, threshold=threshold, batch_key=batch_key)
    options = {"layer": "ffaves"} if corrected else {"threshold": threshold} if flavor == "binary" else {}
    scp.pp.esfw(adata, flavor=flavor, batch_key=batch_key, **options)
    return adata.var["esfw_weight"].where(adata.var["esfw_weight"] > 0)


def variable_genes(adata, *, flavor, batch_key=None):
    """Scanpy's measure. Batches are joined for one number of genes, so there it is whether a gene is among 500."""
    adata = logged(adata) if flavor in ("seurat", "cell_ranger") else adata.copy()
    module = sc.experimental.pp if flavor == "pearson_residuals" else sc.pp
    choose = partial(module.highly_variable_genes, adata, flavor=flavor, n_top_genes=500, batch_key=batch_key)
    try:
        choose()
    except ValueError:  # The local regression of seurat_v3 can be singular in a small batch.
        choose(span=1)
    measure = {"pearson_residuals": "residual_variances", "seurat_v3": "variances_norm"}.get(flavor, "dispersions_norm")
    return adata.var["highly_variable" if batch_key else measure].astype(float)


def rankings(threshold=0, *, with_authors=True):
    """Functions that give each gene a number, higher for better genes."""
    authors = {
        "continuous": partial(esfw, flavor="continuous"),
        "binary": partial(esfw, flavor="binary", threshold=threshold),
        "binary after FFAVES": partial(esfw, flavor="binary", corrected=True, threshold=threshold),
    }
    flavors = "seurat", "cell_ranger", "seurat_v3", "pearson_residuals"
    return {
        "default": esfw,
        "default after FFAVES": partial(esfw, corrected=True, threshold=threshold),
        **(authors if with_authors else {}),
        **{f"scanpy {flavor}": partial(variable_genes, flavor=flavor) for flavor in flavors},
    }


def best_genes(weights, n_genes):
    weights = np.asarray(weights)
    return np.argsort(-weights, kind="stable")[: min(n_genes, np.isfinite(weights).sum())]


def components(values, n_components=20):
    """Exact principal components, from the smaller of the two Gram matrices."""
    centred = values - values.mean(axis=0)
    is_wide = centred.shape[0] <= centred.shape[1]
    gram = centred @ centred.T if is_wide else centred.T @ centred
    variances, vectors = linalg.eigh(gram, subset_by_index=[max(0, len(gram) - n_components), len(gram) - 1])
    return vectors * np.sqrt(np.abs(variances)) if is_wide else centred @ vectors


def separation(logs, genes):
    """The share of a cell's 10 neighbours that have its label, averaged over all labels and over the rare ones."""
    points, labels = components(logs.X[:, genes].toarray()), logs.obs["label"].to_numpy()
    neighbors = NearestNeighbors(n_neighbors=10, algorithm="brute").fit(points).kneighbors(return_distance=False)
    by_label = pd.Series((labels[neighbors] == labels[:, None]).mean(axis=1)).groupby(labels)
    agreement, is_rare = by_label.mean(), by_label.size() < RARE * len(labels)
    return agreement.mean(), agreement[is_rare].mean(), silhouette_score(points, labels)


def with_rare_types(adata):
    """Cut every second label, three at most, to just under 2% of the cells. None if that leaves under 4 of each."""
    rng, labels = np.random.default_rng(0), adata.obs["label"].to_numpy()
    cut = adata.obs["label"].value_counts().index[1::2][:3]
    common = np.flatnonzero(~np.isin(labels, cut))
    size = int(RARE * len(common))
    rare = [rng.permutation(np.flatnonzero(labels == label))[:size] for label in cut]
    return expressed(adata[np.sort(np.concatenate([common, *rare]))]) if size >= 4 else None


def with_batches(adata):
    """Split the cells at random. In each half, another tenth of the genes keeps only a tenth of its counts."""
    rng, counts = np.random.default_rng(0), adata.X.tocoo()
    batch = rng.permutation(adata.n_obs) % 2
    is_hit = rng.integers(10, size=adata.n_vars)[counts.col] == batch[counts.row]
    whole = np.ceil(counts.data[is_hit]).astype(np.int64)
    counts.data[is_hit] *= rng.binomial(whole, 0.1) / whole
    adata = anndata.AnnData(counts.tocsr(), obs=adata.obs.assign(batch=pd.Categorical(batch)), var=adata.var)
    adata.X.eliminate_zeros()
    return expressed(adata)


def measured(part, groups, cache, methods, gene_counts, change=lambda adata: adata):
    """Score each method on each set. With a cache, delete the files of a method that has changed."""
    tables = []
    for group, name in [(key, name) for key in groups for name in SETS[key].split()]:
        adata = change(read_set(name))
        if adata is None:
            continue
        logs = logged(adata)
        for method, rank in methods.items():
            path = cache and cache / f"{part}, {method}, {name}.csv"
            if path and path.exists():
                table = pd.read_csv(path)
            else:
                weights = rank(adata)
                rows = [(count, *separation(logs, best_genes(weights, count))) for count in gene_counts]
                table = pd.DataFrame(rows, columns=["genes", "agreement", "rare", "silhouette"])
                if path:
                    table.to_csv(path, index=False)
            tables.append(table.assign(group=group, set=name, method=method))
    return pd.concat(tables)


def means(table, value, columns):
    order = table["method"].unique()
    show(table.pivot_table(index="method", columns=columns, values=value).loc[order], 3, value)


def real(groups, cache):
    table = measured("real", groups, cache, rankings(), GENE_COUNTS)
    for value in ("agreement", "silhouette"):
        means(table, value, ["group", "genes"])
    means(table[table["genes"] == 500], "agreement", "set")
    means(table[table["genes"] == 500], "rare", "set")


def rare(groups, cache):
    table = measured("rare", groups, cache, rankings(with_authors=False), [100, 500, 2000], with_rare_types)
    means(table, "rare", ["group", "genes"])
    print(table.groupby("group")["set"].unique().to_dict(), end="\n\n")


def batch(groups, cache):
    blind = rankings(with_authors=False)
    told = {f"{method} with batch_key": partial(rank, batch_key="batch") for method, rank in blind.items()}
    methods = {name: rank for name, rank in (blind | told).items() if "cell_ranger" not in name}  # It fails on ties.
    means(measured("batch", groups, cache, methods, [500], with_batches), "agreement", "group")


def markers():
    adata, names = read_set("embryo_yan"), EMBRYO_MARKERS.split()
    for method, rank in rankings().items():
        chosen = adata.var_names[best_genes(rank(adata), 2000)]
        print(f"{method}: {chosen.isin(names).sum()} of {adata.var_names.isin(names).sum()} markers in 2,000 genes")


def depth(n_cells=800):
    """Draw cells from the mean B cell at log-normal depths; then let 60 genes mark a quarter of them."""
    adata, rng = read_set("pbmc_zheng"), np.random.default_rng(0)
    profile = np.ravel(adata.X[(adata.obs["label"] == "CD19+ B").to_numpy()].mean(axis=0))
    alike = np.outer(rng.lognormal(0, 0.5, n_cells), 3000 * profile / profile.sum())
    is_marker = np.isin(np.arange(adata.n_vars), rng.choice(np.flatnonzero(profile > 0.15), 60, replace=False))
    folds = np.where(np.arange(n_cells)[:, None] < n_cells // 4, 3, 0.02) ** is_marker
    rows = {}
    for name, rates in (("one type", alike), ("two types", alike * folds)):
        cells = anndata.AnnData(sparse.csr_matrix(rng.poisson(rates), dtype=np.float32))
        for original in (False, True):
            scp.pp.ffaves(cells, original=original)
            changes = cells.layers["ffaves_corrections"]
            dropouts = cells.X[: n_cells // 4, is_marker].toarray() == 0
            rows[f"{name}, original={original}"] = {
                "observed": cells.X.nnz,
                "changed in other genes": changes[:, ~is_marker].nnz,
                "% of markers' dropouts filled": 100 * changes[: n_cells // 4, is_marker].toarray()[dropouts].mean(),
            }
    show(pd.DataFrame(rows).T, 0)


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
            plain = scp.get.ffaves_accuracy(adata, mask_obs="single", mask_var="structured")
            plain = plain[plain["cycle"] == adata.uns["ffaves"]["cycle"]].set_index("correction")
            figures = paper_scores(adata)
            figures |= {
                f"{kind} {name}": 100 * plain.loc[kind, name]
                for kind in plain.index
                for name in ("precision", "recall")
            }
            is_noise = (adata.var["kind"] == "noise").to_numpy()
            figures["noise entries changed"] = adata.layers["ffaves_corrections"][:, is_noise].nnz
            corrections.append({"mode": mode, **figures})
    show(pd.DataFrame(corrections).groupby("mode").agg(["mean", "min", "max"]).T.unstack(sort=False), 1)
    table = pd.DataFrame(selections, columns=["method", "precision at recall 0.97", "average precision"])
    show(table.groupby("method", sort=False).agg(["mean", "min"]), 3)


def show(table, digits, title=""):
    names = [" ".join(map(str, name)) if isinstance(name, tuple) else name for name in table.columns]
    print(f"| {title} | " + " | ".join(names) + " |\n|---" + "|---:" * len(names) + "|")
    for name, row in table.iterrows():
        print(f"| {name} | " + " | ".join(f"{value:.{digits}f}" for value in row) + " |")
    print(flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help="by default all")
    parser.add_argument("--sets", nargs="+", choices=list(SETS), default=list(SETS))
    parser.add_argument("--cache", type=Path, help="a folder that keeps the scores of each method on each set")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    logging.getLogger("scpotency").setLevel(logging.WARNING)
    if options.cache:
        options.cache.mkdir(exist_ok=True)
    parts = {part.__name__: part for part in (synthetic, depth, markers)}
    parts |= {part.__name__: partial(part, options.sets, options.cache) for part in (real, rare, batch)}
    for name in options.parts or parts:
        parts[name]()


if __name__ == "__main__":
    main()
