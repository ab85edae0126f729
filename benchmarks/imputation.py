"""FFAVES's imputation beside MAGIC and a low-rank fit: what each restores, and the correlations that it invents.

python benchmarks/imputation.py [--magic PYTHON]

MAGIC pins old packages, so it runs in an environment of its own: `pip install magic-impute` there, and name its Python.
"""

import argparse
import logging
import subprocess
import sys
import tempfile
import warnings
from functools import partial
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
from gene_selection import logged, read_set, show
from scipy import sparse
from sklearn.utils.extmath import randomized_svd

import scpotency as scp

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from sorting_scores import silhouettes

SETS = "pbmc_zheng", "pancreas_bastidas", "marrow_grun"
N_CELLS, N_GENES, N_DECOYS = 1500, 3000, 300
KEPT = 0.5
CORRELATED = 0.2
MAGIC = """
import sys, magic, numpy as np
values = np.load(sys.argv[1])
np.save(sys.argv[1], magic.MAGIC(random_state=0, verbose=0).fit_transform(values, genes="all_genes"))
"""


def by_ffaves(adata, *, original=False):
    adata = adata.copy()
    scp.pp.ffaves(adata, threshold=adata.var.get("threshold", 0), original=original)
    scp.pp.ffaves_impute(adata)
    return adata.layers["ffaves_imputed"].toarray()


def by_low_rank(adata, rank=20):
    values = adata.X.toarray()
    mean = values.mean(axis=0)
    left, singular, right = randomized_svd(values - mean, rank, random_state=0)
    return (mean + left * singular @ right).clip(min=0)


def by_magic(adata, *, python):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "values.npy"
        np.save(path, adata.X.toarray())
        subprocess.run([python, "-I", "-W", "ignore", "-c", MAGIC, path], check=True)
        return np.load(path)


def standardised(values):
    centred = values - values.mean(axis=0)
    return centred / np.linalg.norm(centred, axis=0).clip(min=1e-12)


def false_correlations(values, is_noise):
    """The percentage of pairs of a noise gene and any other gene that are correlated."""
    columns = standardised(values)
    correlations = columns[:, is_noise].T @ columns
    correlations[np.arange(is_noise.sum()), np.flatnonzero(is_noise)] = np.nan
    return 100 * (np.abs(correlations) > CORRELATED).sum() / np.isfinite(correlations).sum()


def on_the_simulation(methods, n_draws=3):
    rows = []
    for seed in range(n_draws):
        adata = scp.datasets.entropy_sorting_synthetic(rng=seed)
        single, structured = adata.obs["single"].to_numpy(), adata.var["structured"].to_numpy()
        complete = adata.layers["complete"].toarray()
        for name, impute in (methods | {"Truth": lambda adata: adata.layers["complete"].toarray()}).items():
            values = impute(adata)
            adata.layers["imputed"] = sparse.csr_matrix(values)
            figures = {f"{by} silhouette": value for by, value in silhouettes(adata, "imputed").items()}
            figures["error"] = np.sqrt(np.mean((values - complete)[np.ix_(single, structured)] ** 2))
            figures["% false correlations"] = false_correlations(
                values[single], adata.var["kind"].to_numpy() == "noise"
            )
            rows.append({"method": name, **figures})
    show(pd.DataFrame(rows).groupby("method", sort=False).mean(), 3, "Simulation")


def split_counts(name):
    """Return two halves of the molecules, with decoy genes at the end that follow nothing but depth."""
    adata, rng = read_set(name), np.random.default_rng(0)
    adata = adata[np.sort(rng.permutation(adata.n_obs)[:N_CELLS])]
    commonest = np.argsort(-adata.X.getnnz(axis=0), kind="stable")[:N_GENES]
    counts = np.rint(adata.X[:, commonest].toarray()).astype(np.int64)
    shares = rng.choice(counts.sum(axis=0) / counts.sum(), N_DECOYS)
    counts = np.hstack([counts, rng.poisson(np.outer(counts.sum(axis=1), shares))])
    kept = rng.binomial(counts, KEPT)
    return (logged(anndata.AnnData(sparse.csr_matrix(half))) for half in (kept, counts - kept))


def on_thinned_counts(methods):
    rows, is_decoy = [], np.arange(N_GENES + N_DECOYS) >= N_GENES
    for name in SETS:
        given, withheld = split_counts(name)
        target = standardised(withheld.X.toarray())
        for method, impute in methods.items():
            values = impute(given)
            with_withheld = (standardised(values) * target).sum(axis=0)[~is_decoy]
            figures = {"correlation with the other half": with_withheld.mean()}
            figures["% false correlations"] = false_correlations(values, is_decoy)
            figures["% of zeros filled"] = 100 * (values[given.X.toarray() == 0] > 0).mean()
            rows.append({"method": method, **figures})
    show(pd.DataFrame(rows).groupby("method", sort=False).mean(), 3, "Thinned counts")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--magic", metavar="PYTHON", help="the Python of an environment that has magic-impute")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    logging.getLogger("scpotency").setLevel(logging.WARNING)
    methods = {
        "None": lambda adata: adata.X.toarray(),
        "FFAVES": by_ffaves,
        "FFAVES, original=True": partial(by_ffaves, original=True),
        "Rank 20": by_low_rank,
    }
    if options.magic:
        methods["MAGIC"] = partial(by_magic, python=options.magic)
    on_the_simulation(methods)
    on_thinned_counts(methods)


if __name__ == "__main__":
    main()
