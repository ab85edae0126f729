"""Run every test in the package where there is nothing to find, and count how often it finds something.

Usage: python benchmarks/nulls.py [--runs N] [--power] [WORD ...]

Words choose the rows whose null or test contains one of them. A run's seed depends on its null and its number alone.
`--power` measures instead what `tl.rank_genes_potency` still finds in real hierarchies.
"""

import argparse
import logging
import warnings
from functools import cache, partial
from itertools import islice
from zlib import crc32

import anndata
import conditions
import numpy as np
import pandas as pd
from _tools import shared_folder
from scipy import sparse

import scpotency as scp

LEVEL = 0.05
POPULATIONS = (("pancreas_bastidas", "Beta"), ("pbmc_zheng", "CD19+ B"), ("pbmc_zheng", "CD34+"))
MIXTURES = ("pancreas_bastidas", "pbmc_zheng")
DEVELOPMENT = ("pancreas_bastidas", "pbmc_zheng", "marrow_baccin", "epidermis_joost", "intestine_grun", "esc_chu")
LEFT_OUT = ("marrow_grun", "cardio_friedman", "cardio_gong", "cortex_camp", "myoblast_trapnell", "lung_treutlein_e18")
SIGNATURE = "HALLMARK_MYC_TARGETS_V1"
FEW_GENES = {"min_genes": 1000}
RUNS, USUAL_RUNS = {"one population": 150}, 60
PLAIN_RUNS = 40  # These rates are high, so fewer runs show them.
SR = "signalling_entropy"


@cache
def real(name):
    adata = anndata.read_h5ad(shared_folder() / "data" / f"{name}.h5ad")
    adata.X = sparse.csr_matrix(adata.X)
    return adata


def scored(adata):
    scp.tl.potency(adata, n_steps=0)
    scp.tl.signalling_entropy(adata, **FEW_GENES)
    return adata


def thinned(adata, kept, rng):
    """Keep each count with a chance that is given for each stored entry."""
    adata.X.data = rng.binomial(adata.X.data.round().astype(int), kept).astype(np.float32)
    adata.X.eliminate_zeros()
    return adata


def cell_of_entry(adata):
    return np.repeat(np.arange(adata.n_obs), np.diff(adata.X.indptr))


# The nulls. Each gives the data of one run.


def one_population(rng, run, *, n_cells=300, dispersion=0.0):
    """Draw cells from one real mean profile. Their depths vary about sevenfold."""
    name, label = POPULATIONS[run % len(POPULATIONS)]
    cells = real(name)[real(name).obs["label"] == label]
    profile = np.ravel(cells.X.mean(axis=0))
    rates = np.outer(rng.lognormal(0, 0.5, n_cells), profile)
    if dispersion:
        rates *= rng.gamma(1 / dispersion, dispersion, rates.shape)
    return scored(anndata.AnnData(sparse.csr_matrix(rng.poisson(rates), dtype=np.float32), var=cells.var))


def random_labels(rng, run, *, n_cells=400):
    """Draw real cells of many types, and label them at random."""
    source = real(MIXTURES[run % len(MIXTURES)])
    adata = scored(source[rng.choice(source.n_obs, n_cells, replace=False)].copy())
    place = rng.permutation(n_cells)
    return with_columns(
        adata,
        arm=pd.Categorical(np.where(place < n_cells / 2, "a", "b")),
        small=pd.Categorical(np.where(place < n_cells / 20, "a", "b")),
        shuffled=rng.permutation(adata.obs["potency"]),
        doublet=rng.random(n_cells) < 0.08,
        time=rng.exponential(size=n_cells),
        event=rng.random(n_cells) < 0.3,
    )


def half_the_depth(rng, run):
    """Halve the counts of a random half of some real cells."""
    adata = random_labels(rng, run)
    is_halved = (adata.obs["arm"] == "a").to_numpy()
    return thinned(adata, np.where(is_halved[cell_of_entry(adata)], 0.5, 1), rng)


def donors(rng, run):
    """Deal real cells to 3 and 3 donors of unequal size, in each of which every gene has a level of its own.

    The column `dose` differs between donors, and inside each it moves a tenth of the genes, each at its own slope.
    """
    adata = random_labels(rng, run, n_cells=600)
    donor = rng.choice(6, adata.n_obs, p=rng.dirichlet(np.full(6, 5)))
    dose = rng.normal(size=adata.n_obs)
    levels = rng.normal(0, 0.2, (6, adata.n_vars))
    slopes = rng.normal(0, 0.2, (6, adata.n_vars)) * (rng.random(adata.n_vars) < 0.1)
    cells, genes = cell_of_entry(adata), adata.X.indices
    effects = levels[donor[cells], genes] + slopes[donor[cells], genes] * dose[cells]
    thinned(adata, np.minimum(0.6 * np.exp(effects), 1), rng)
    arm = pd.Categorical(np.where(donor < 3, "a", "b"))
    return with_columns(adata, donor=donor, arm=arm, dose=dose + rng.normal(size=6)[donor])


def misplaced_genes(rng, run):
    """Give two real cell types' genes each other's names, so that the network means nothing."""
    source = real("pancreas_bastidas")
    cells = [
        rng.choice(np.flatnonzero(source.obs["label"] == label), 16, replace=False) for label in ("Ductal", "Beta")
    ]
    adata = source[np.concatenate(cells)].copy()
    adata.var_names = rng.permutation(adata.var_names)
    return adata


def with_columns(adata, **columns):
    adata.obs = adata.obs.assign(**columns)
    return adata


# The tests. Each says whether it found something and, for comparison, whether the test without our allowances did.


def result_of(name, adata, *args, **options):
    getattr(scp.tl, name)(adata, *args, **options)
    return getattr(scp.get, name)(adata)


def any_gene(name, adata, **options):
    plain = {"calibrate": False, "sample_key": False}
    return (result_of(name, adata, **options | extra)["significant"].any() for extra in ({}, plain))


by_potency = partial(any_gene, "rank_genes_potency")
by_entropy = partial(any_gene, "rank_genes_entropy", **FEW_GENES)


def by_top_state(adata):
    scp.tl.potency_states(adata, score="potency", n_states=2)
    return by_potency(adata, top_state=True)


def any_gene_set(adata, **options):
    scp.tl.rank_genes_potency(adata, score="shuffled")
    table = result_of("enrichment", adata, gene_sets="hallmark", n_draws=2000, **options)
    return [(table["pvalue_adj"] < LEVEL).any(), (table["pvalue_genes"] * len(table) < LEVEL).any()]


def signature(adata, **options):
    row = result_of("signature_test", adata, SIGNATURE, n_draws=199, **options).iloc[0]
    return [row["pvalue"] < LEVEL, row["pvalue_genes"] < LEVEL]


def heterogeneity(adata):
    tables = (result_of("regulated_heterogeneity", adata, bulk=bulk, **FEW_GENES) for bulk in ("paired", "mean"))
    return (table["pvalue"].item() < LEVEL for table in tables)


def network(adata):
    options = {"group": "Ductal", "n_permutations": 19, **FEW_GENES}
    return [result_of("network_permutation_test", adata, "label", **options)["pvalue"].item() <= LEVEL]


def cox(adata):
    return [result_of("signature_survival", adata, score="potency")["pvalue"].item() < LEVEL]


def log_rank(adata):
    scp.tl.signature_survival(adata, score="potency")
    return [adata.uns["signature_survival"]["logrank_pvalue"] < LEVEL]


def any_marker(adata, **options):
    table = result_of("rank_genes_entropy_sort", adata, **options)
    return [(table.query("group == 'a'")["pvalue_adj"] < LEVEL).any()]


def by_cell(adata):
    return [result_of("compare_potency", adata, "arm", score="potency")["pvalue"].item() < LEVEL]


def states(adata):
    scp.tl.potency_states(adata, score="potency")
    return [adata.obs["potency_state"].nunique() > 1]


def verdict(adata):
    scp.tl.potency_diagnostics(adata, score="potency")
    return [adata.uns["potency_diagnostics"]["verdict"] == "hierarchy"]


def batch(adata):
    table = result_of("potency_diagnostics", adata, score="potency", batch_key="arm", doublet_key="doublet")
    return [table.set_index("check")["p_value"]["batch"] < LEVEL]


def doublets(adata):
    if "potency_diagnostics" not in adata.uns:
        batch(adata)
    return [adata.uns["potency_diagnostics"]["doublets"]["p_value"] < LEVEL]


NULLS = {
    "one population": (
        one_population,
        {
            "rank_genes_potency": partial(by_potency, score="potency"),
            "rank_genes_potency, signalling entropy": partial(by_potency, score=SR),
            "rank_genes_potency, expressed_only": partial(by_potency, score="potency", expressed_only=True),
            "rank_genes_potency, top_state": by_top_state,
            "signature_test, along the score": partial(signature, score=SR),
            "regulated_heterogeneity": heterogeneity,
            "potency_states, more than one": states,
            "potency_diagnostics, a hierarchy": verdict,
        },
    ),
    "one population, noisy genes": (
        partial(one_population, dispersion=0.3),
        {"rank_genes_potency": partial(by_potency, score="potency")},
    ),
    "random labels": (
        random_labels,
        {
            "rank_genes_potency": partial(by_potency, score="shuffled"),
            "rank_genes_entropy": partial(by_entropy, groupby="arm"),
            "rank_genes_entropy, 5% of cells": partial(by_entropy, groupby="small"),
            "rank_genes_entropy_sort": partial(any_marker, groupby="arm"),
            "rank_genes_entropy_sort, 5% of cells": partial(any_marker, groupby="small"),
            "rank_genes_entropy_sort, continuous": partial(any_marker, groupby="arm", flavor="continuous"),
            "enrichment": any_gene_set,
            "enrichment, top 500 genes": partial(any_gene_set, n_genes=500),
            "enrichment, by rank": partial(any_gene_set, method="rank"),
            "signature_test": partial(signature, groupby="arm"),
            "signature_survival, Cox": cox,
            "signature_survival, log-rank": log_rank,
            "compare_potency, by cell": by_cell,
            "potency_diagnostics, batch": batch,
            "potency_diagnostics, doublets": doublets,
        },
    ),
    "half the depth": (
        half_the_depth,
        {
            "rank_genes_entropy": partial(by_entropy, groupby="arm"),
            "signature_test": partial(signature, groupby="arm", alternative="two-sided"),
        },
    ),
    "donors": (
        donors,
        {
            "rank_genes_potency": partial(by_potency, score="dose"),
            "rank_genes_entropy": partial(by_entropy, groupby="arm"),
            "signature_test": partial(signature, groupby="arm"),
        },
    ),
    "misplaced genes": (misplaced_genes, {"network_permutation_test": network}),
}


# These simulations give the p-values of several tests at once.
EXPERIMENTS = (
    ("compare_potency", "experiments", conditions.compare_potency_null),
    ("decompose_potency", "experiments", conditions.decompose_potency_null),
    ("compare_potency", "half the depth", conditions.depth_null),
)


def print_row(null, test, found, plain=()):
    plain_rate = f"{np.mean(plain):.0%}" if len(plain) else ""
    print(f"| {test} | {null} | {len(found):,} | {np.mean(found):.1%} | {plain_rate} |", flush=True)


def print_levels(n_runs, words):
    def is_wanted(*names):
        return not words or any(word in name for word in words for name in names)

    print("| Test | Null | Trials | False | Without our allowances |\n|---|---|---:|---:|---:|")
    for null, (draw, tests) in NULLS.items():
        found = {test: [] for test in tests if is_wanted(null, test)}
        for run in range((n_runs or RUNS.get(null, USUAL_RUNS)) if found else 0):
            adata = draw(np.random.default_rng([crc32(null.encode()), run]), run)
            for test, outcomes in found.items():
                outcomes.append(list(islice(tests[test](adata), 2 if run < PLAIN_RUNS else 1)))
        for test, outcomes in found.items():
            print_row(null, test, [each[0] for each in outcomes], [each[1] for each in outcomes if len(each) > 1])
    for function, null, simulate in EXPERIMENTS:
        if is_wanted(function, null):
            for test, pvalues in simulate(n_runs or USUAL_RUNS).items():
                print_row(null, f"{function}, {test}", pvalues < LEVEL)


def evenly_deep(adata):
    """Thin counts to the depth of the cell at the first decile, without the cells below. Other units are left alone."""
    if np.mean(np.abs(adata.X.data - adata.X.data.round()) < 0.05) < 0.8:
        return adata.copy()
    depths = np.ravel(adata.X.sum(axis=1))
    kept = np.quantile(depths, 0.1) / depths
    deep = adata[kept <= 1].copy()
    return thinned(deep, kept[kept <= 1][cell_of_entry(deep)], np.random.default_rng(0))


def print_power():
    """Take as true the genes that follow the study's own order of its labels, at one depth and by no score."""
    rows = {}
    for name in (*DEVELOPMENT, *LEFT_OUT):
        adata = real(name).copy()
        scp.tl.potency(adata, n_steps=0)
        adata.var_names_make_unique()
        cells = {"sample_key": False}
        truth = result_of("rank_genes_potency", evenly_deep(adata), score="potency_rank", calibrate=False, **cells)
        truth = truth.set_index("gene")
        strongest = truth["t"][truth["significant"]].abs().nlargest(200).index
        rows[name] = {}
        for title, calibrate in (("default", True), ("plain", False)):
            table = result_of("rank_genes_potency", adata, score="potency", calibrate=calibrate, **cells)
            table = table.set_index("gene")
            is_found = table["significant"] & (table["t"] * truth["t"].reindex(table.index) > 0)
            rows[name][f"genes, {title}"] = table["significant"].sum()
            rows[name][f"recall, {title}"] = is_found[strongest].mean()
            rows[name][f"ribosomal of 15, {title}"] = table["symbol"][:15].str.match(r"(?i)rp[ls](\d|p|a)").sum()
    table = pd.DataFrame(rows).T
    table.loc["development"], table.loc["left out"] = (table.loc[list(sets)].mean() for sets in (DEVELOPMENT, LEFT_OUT))
    print(table.round(2).to_string())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*")
    parser.add_argument("--runs", type=int)
    parser.add_argument("--power", action="store_true")
    options = parser.parse_args()
    logging.getLogger("scpotency").setLevel(logging.ERROR)
    warnings.simplefilter("ignore")
    print_power() if options.power else print_levels(options.runs, options.words)
