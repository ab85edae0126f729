"""Write tests/results/format_1.zip: results as release 0.1 stored them, and the tables that it gave for them.

Run it with scpotency installed from commit fdc750d.
"""

import json
import tempfile
import zipfile
from pathlib import Path

import anndata
import numpy as np

import scpotency as scp

ARCHIVE = Path(__file__).parents[1] / "tests" / "results" / "format_1.zip"
FEW_GENES = {"min_genes": 50}
CRYPT = {"groupby": "label", "group": "Crypt"}
LONGEST_TABLE = 100


def small_intestine():
    adata = scp.datasets.intestine()
    detected = np.asarray((adata.X > 0).sum(axis=0)).ravel()
    genes = np.sort(np.argsort(-detected, kind="stable")[:3000:5])
    adata = adata[:: adata.n_obs // 100, genes].copy()
    rng = np.random.default_rng(0)
    adata.obs["time"] = rng.exponential(size=adata.n_obs)
    adata.obs["event"] = rng.random(adata.n_obs) < 0.7
    return adata


def with_landscent():
    adata = small_intestine()
    scp.tl.landscent(adata, n_states=2, n_branchings=1, **FEW_GENES)
    return adata, {}


def with_everything_else():
    adata = small_intestine()
    scp.pp.recipe_landscent(adata, min_genes=10, max_mito=1)
    scp.pp.map_genes(adata)
    scp.tl.scent(adata, n_states=2, **FEW_GENES)
    scp.tl.ccat(adata, **FEW_GENES)
    scp.tl.potency(adata, **FEW_GENES)
    scp.tl.expression_entropy(adata)
    genes = list(adata.var_names)
    scp.tl.cell_cycle_scores(adata, g1s_genes=genes[:10], g2m_genes=genes[10:20])
    scp.tl.pluripotency_score(adata, up_genes=genes[:10], down_genes=genes[10:20])
    scp.tl.potency_diagnostics(adata, **FEW_GENES)
    scp.tl.compare_potency(adata, "label")
    scp.tl.regulated_heterogeneity(adata, groupby="label", **FEW_GENES)
    scp.tl.network_permutation_test(adata, **CRYPT, n_permutations=9, **FEW_GENES)
    scp.tl.local_entropy(adata, **FEW_GENES)
    scp.tl.rank_genes_entropy(adata, **CRYPT, **FEW_GENES)
    scp.tl.rank_genes_potency(adata, correction="fdr")
    scp.tl.enrichment(adata, n_genes=100)
    scp.tl.potency_signature(adata)
    scp.tl.score_signature(adata)
    scp.tl.signature_test(adata, **CRYPT, n_draws=99)
    scp.tl.signature_survival(adata)
    scp.pp.ffaves(adata)
    scp.pp.ffaves_thresholds(adata)
    scp.pp.ffaves_impute(adata)
    scp.pp.esfw(adata, n_top_genes=50)
    pair = list(adata.var_names[adata.var["esfw_selected"]][:2])
    scp.tl.entropy_sort_scores(adata, genes=pair)
    scp.tl.gene_modules(adata, n_modules=2)
    scp.tl.rank_genes_entropy_sort(adata, "label", n_genes=10)
    scp.tl.combinatorial_markers(adata, "label", n_markers=5)
    options = {
        "entropy_sort_curve": {"gene": pair[0], "partner": pair[1]},
        "esfw_accuracy": {"truth": "esfw_selected"},
        "ffaves_accuracy": {"truth": "ffaves"},
    }
    return adata, options


def views_of(adata, options):
    """Describe every table and plot that the object gives."""
    views = {}
    for module in ("get", "pl"):
        for name in getattr(scp, module).__all__:
            view = {"options": options.get(name, {})}
            try:
                result = getattr(getattr(scp, module), name)(adata, **view["options"])
            except (KeyError, TypeError):  # The result, or the names of its genes, are in the other file.
                continue
            if module == "get":
                head = result.iloc[:LONGEST_TABLE, :LONGEST_TABLE]
                view |= {"shape": result.shape, "table": json.loads(head.to_json(orient="split"))}
            views[f"{module}.{name}"] = view
    return views


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, zipfile.ZipFile(ARCHIVE, "w", zipfile.ZIP_LZMA) as archive:
        views = {}
        for name, analyse in {"landscent.h5ad": with_landscent, "others.h5ad": with_everything_else}.items():
            adata, options = analyse()
            adata.write_h5ad(Path(folder) / name)
            archive.write(Path(folder) / name, name)
            views[name] = views_of(anndata.read_h5ad(Path(folder) / name), options)
        archive.writestr("views.json", json.dumps(views))
