"""Outer joins: how far like cells differ, and how often real data are taken for a join."""

import argparse
import itertools
import logging
import warnings

import anndata
import numpy as np
import pandas as pd
from _tools import shared_folder
from scipy import sparse
from sklearn.metrics import roc_auc_score

import scpotency as scp
from scpotency._genes import RIBOSOMAL, GeneOptions, family_columns, map_genes, measured_in_all
from scpotency._matrix import MatrixOptions, read_expression
from scpotency.datasets._gene_tables import gene_table

DEVELOPMENT = ["pancreas_bastidas", "pbmc_zheng", "marrow_baccin", "epidermis_joost", "intestine_grun"]
DEVELOPMENT += ["embryo_deng", "embryo_yan", "esc_chu"]
SCORES = {"potency": {"n_steps": 0}, "signalling_entropy": {"min_genes": 0}, "ccat": {"min_genes": 0}}


def read(name):
    adata = anndata.read_h5ad(shared_folder() / "data" / f"{name}.h5ad")
    source = adata if adata.raw is None else adata.raw
    adata = anndata.AnnData(sparse.csr_matrix(source.X, dtype=np.float32), var=source.var[[]])
    adata.var_names = adata.var_names.astype(str)
    adata.var_names_make_unique()
    return adata


def joined(parts, rng, join="outer"):
    """Shuffled, and without a column that names the parts."""
    adata = anndata.concat(parts, join=join, label="part", index_unique="-")
    return adata[rng.permutation(adata.n_obs)].copy()


def n_left_out(adata):
    expression = read_expression(adata, MatrixOptions())
    genes = map_genes(adata.var, GeneOptions())
    return int(measured_in_all(adata, expression, genes, batch_key=None, n_jobs=1).is_left_out.sum())


def scores(adata):
    for name, options in SCORES.items():
        getattr(scp.tl, name)(adata, **options)
    return adata.obs.dropna(subset=list(SCORES))


def by_ensembl_id(adata):
    genes = map_genes(adata.var, GeneOptions())
    id_of_row = {row: name for name, row in gene_table(genes.organism).lookup("ensembl").items()}
    adata = adata.copy()
    adata.var_names = [id_of_row.get(row, f"novel{column}") for column, row in enumerate(genes.row)]
    return adata[:, ~adata.var_names.duplicated()]


def halves(name, adata, rng):
    """The AUC between two random halves, one of which is changed. Like cells give 0.5."""
    is_first = rng.random(adata.n_obs) < 0.5
    first, second = adata[is_first], adata[~is_first]
    changed = {
        "nothing": second,
        "no ribosomal genes": second[:, ~family_columns(adata.var, RIBOSOMAL, GeneOptions())],
        "15% of genes missing": second[:, rng.random(adata.n_vars) > 0.15],
        "5% of genes missing": second[:, rng.random(adata.n_vars) > 0.05],
        "Ensembl IDs": by_ensembl_id(second),
    }
    for change, half in changed.items():
        both = joined([first, half], rng)
        obs = scores(both)
        aucs = {score: roc_auc_score(obs["part"] == "0", obs[score]) for score in SCORES}
        yield {
            "set": name,
            "change": change,
            "left out": both.uns["potency"]["params"].get("genes_left_out", 0),
            **aucs,
        }


def on_human_genes(adata, rng):
    """Up to 300 cells, named so that any two sets can be joined, and on the linear scale as they come."""
    entrez = map_genes(adata.var, GeneOptions()).entrez
    is_kept = (entrez >= 0) & ~pd.Index(entrez).duplicated()
    adata = adata[rng.permutation(adata.n_obs)[:300], is_kept].copy()
    adata.var_names = entrez[is_kept].astype(str)
    return adata


def tissues(sets, rng):
    """Inner joins must leave nothing out. With 15% of either set's genes missing, outer joins must."""
    for (first, a), (second, b) in itertools.combinations(sets.items(), 2):
        inner = joined([a, b], rng, "inner")
        whole, cut = (a, b) if rng.random() < 0.5 else (b, a)
        outer = joined([whole[:, inner.var_names], cut[:, inner.var_names[rng.random(inner.n_vars) > 0.15]]], rng)
        yield {"first": first, "second": second, "inner": n_left_out(inner), "outer": n_left_out(outer)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--development", action="store_true", help="only the sets on which the rules were chosen")
    is_development = parser.parse_args().development
    logging.getLogger("scpotency").setLevel("ERROR")
    warnings.simplefilter("ignore")
    everything = sorted(path.stem for path in (shared_folder() / "data").glob("*.h5ad") if "bulk" not in path.stem)
    rng = np.random.default_rng(0)
    rows, small, alarms = [], {}, {}
    for name in DEVELOPMENT + ([] if is_development else [name for name in everything if name not in DEVELOPMENT]):
        adata = read(name)
        alarms[name] = n_left_out(adata)
        rows += halves(name, adata, rng)
        small[name] = on_human_genes(adata, rng)
    table = pd.DataFrame(rows)
    print(table.round(2).to_string(index=False))
    noticed = (table["left out"] > 0).groupby([table["change"], table["set"].isin(DEVELOPMENT).rename("development")])
    print(noticed.agg(noticed="sum", sets="size").unstack())
    print("Genes left out of single sets:", alarms)
    pairs = pd.DataFrame(tissues(small, rng))
    pairs["development"] = pairs["first"].isin(DEVELOPMENT) & pairs["second"].isin(DEVELOPMENT)
    counts = pairs.assign(pairs=1, false_alarms=pairs["inner"] > 0, noticed=pairs["outer"] > 0)
    print(counts.groupby("development")[["pairs", "false_alarms", "noticed"]].sum())
    print(pairs.query("inner > 0 or outer == 0").to_string(index=False))


if __name__ == "__main__":
    main()
