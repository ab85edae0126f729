"""Check the verdict, the states and the root, with each set's study left out of the model.

Run with `development` or `held-out` for one group of sets, or `roots` for the rare progenitors; by default all.
"""

import sys
import warnings
from contextlib import suppress
from unittest import mock

import anndata
import numpy as np
import pandas as pd
import scanpy as sc
from anndata import AnnData
from genes import shared_folder
from left_out import model_without
from scipy import sparse
from studies import DEMO, ranked_sets

import scpotency as scp

# The rules were chosen on these, and the other sets had no say.
DEVELOPMENT = [
    *["embryo_deng", "embryo_yan", "epidermis_joost", "esc_chu", "intestine_grun"],
    *["marrow_baccin", "pancreas_bastidas", "pbmc_zheng"],
    DEMO,
]
_DRAWS = 20


def scored(adata: AnnData, name: str) -> AnnData:
    adata = adata.copy()
    with mock.patch("scpotency._potency.on_model.potency_model", return_value=model_without(name)):
        scp.tl.potency(adata)
    return adata


def verdict(adata: AnnData, score: str = "potency") -> str:
    scp.tl.potency_diagnostics(adata, score=score)
    return adata.uns["potency_diagnostics"]["verdict"]


def root_label(adata: AnnData, score: str = "potency") -> str:
    with suppress(ValueError):
        scp.tl.potency_root(adata, score=score)
        return str(adata.obs["label"].iloc[adata.uns["iroot"]])
    return "none"


def one_set(name: str, cells: AnnData) -> dict[str, object]:
    adata = scored(cells, name)
    ranks = adata.obs["potency_rank"]
    scp.tl.signalling_entropy(adata, min_genes=0)  # Two sets have no ribosomal genes.
    scp.tl.potency_states(adata, score="potency")
    row: dict[str, object] = {"set": name, "states": adata.obs["potency_state"].nunique()}
    for score, short in {"potency": "potency", "signalling_entropy": "SR"}.items():
        row[f"{short} order"] = round(adata.obs[score].corr(ranks, "spearman"), 2)
        row[f"{short} verdict"] = verdict(adata, score)
    row["root"] = root_label(adata)
    root_rank = ranks[adata.obs["label"] == row["root"]].max()
    row["ranks above"] = np.nan if np.isnan(root_rank) else ranks[ranks > root_rank].nunique()
    mature = np.flatnonzero(adata.obs["level"] == 0)
    if len(mature) >= 10:
        sample = np.random.default_rng(0).permutation(mature)[:1000]
        row["mature only"] = verdict(scored(cells[sample], name))
    return row


def with_artefacts(mature: AnnData, stem: AnnData, rng: np.random.Generator) -> AnnData:
    """Add ten each of doublets with a progenitor, doublets of mature cells, empty droplets and dying progenitors."""
    counts = sparse.csr_array(mature.X)
    pairs = [counts[rng.integers(mature.n_obs, size=10)].toarray() for _ in range(3)]
    progenitors = [stem.X[rng.integers(stem.n_obs, size=10)].toarray() for _ in range(2)]
    ambient = counts.sum(axis=0).astype(float) + np.ravel(stem.X.sum(axis=0)) / 4
    is_mitochondrial = mature.var["gene_symbols"].str.startswith("MT-").to_numpy()
    dying = rng.binomial(progenitors[1].astype(int), 0.4) + rng.poisson(60 * is_mitochondrial, (10, mature.n_vars))
    parts = {
        "doublet": np.vstack([pairs[0] + progenitors[0], pairs[1] + pairs[2]]),
        "empty droplet": rng.multinomial(300, ambient / ambient.sum(), 10),
        "dying cell": dying,
    }
    added = [AnnData(sparse.csr_matrix(values, dtype=np.float32), var=mature.var) for values in parts.values()]
    for cells, label in zip(added, parts, strict=True):
        cells.obs["label"] = label
    return anndata.concat([mature, *added], index_unique="-")


def rare_progenitors() -> pd.DataFrame:
    """Count where the root falls when a few random CD34+ cells join 1,000 mature blood cells."""
    blood = ranked_sets()["pbmc_zheng"]
    is_stem = (blood.obs["label"] == "CD34+").to_numpy()
    rows = []
    for n_stem, has_artefacts in [(0, False), (5, False), (10, False), (10, True)]:
        for seed in range(_DRAWS):
            rng = np.random.default_rng(seed)
            mature = blood[rng.choice(np.flatnonzero(~is_stem), 1000, replace=False)].copy()
            mature.obs["label"] = "mature"
            others = with_artefacts(mature, blood[is_stem], rng) if has_artefacts else mature
            stem = blood[rng.choice(np.flatnonzero(is_stem), n_stem, replace=False)]
            adata = scored(anndata.concat([others, stem], index_unique="-"), "pbmc_zheng")
            rows.append((f"{n_stem} CD34+" + " and artefacts" * has_artefacts, root_label(adata)))
    table = pd.DataFrame(rows, columns=["added", "root"])
    return pd.crosstab(table["added"], table["root"])


def main() -> None:
    warnings.simplefilter("ignore")
    sc.settings.verbosity = 0
    wanted = sys.argv[1:] or ["development", "held-out", "roots"]
    for group, is_development in {"development": True, "held-out": False}.items():
        if group in wanted:
            sets = {name: cells for name, cells in ranked_sets().items() if (name in DEVELOPMENT) == is_development}
            print(group, pd.DataFrame(one_set(*item) for item in sets.items()).to_string(index=False), sep="\n")
    if "held-out" in wanted:
        liver = anndata.read_h5ad(shared_folder() / "data" / "cellxgene_liver_b.h5ad")
        print("B cells of a liver atlas:", verdict(scp.tl.potency(liver, copy=True)))
    if "roots" in wanted:
        print(rare_progenitors())


if __name__ == "__main__":
    main()
