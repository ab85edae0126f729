"""Level, coverage, power and speed of the comparisons between conditions, in experiments built from real cells.

Usage: python benchmarks/conditions.py [null] [power] [depth] [depth-left-out] [speed]

Each donor's cells are drawn from the scored cells of a real data set. Donors differ in their number of cells, in their
shares of the cell types, and by a normal effect on the score, in units of each type's standard deviation.
"""

import logging
import sys
import time
import warnings
from functools import cache, partial

import anndata
import numpy as np
import pandas as pd
from _tools import best_time, shared_folder
from scipy import sparse

import scpotency as scp

DEVELOPMENT = ("pbmc_zheng", "pancreas_bastidas", "epidermis_joost")
LEFT_OUT = ("marrow_grun", "cardio_gong", "cortex_camp")  # No choice in the model of the samples was made on these.
DEPTH_DEVELOPMENT = (*DEVELOPMENT, "marrow_grun")
DEPTH_LEFT_OUT = ("cardio_friedman", "cardio_gong", "cortex_camp", "neural_pollen")
WITHOUT_RIBOSOME = ("cardio_friedman", "cortex_camp")  # Signalling entropy refuses them.
FEWEST_CELLS = 40  # Of a type, to stand for its distribution.
DESIGN = {"groupby": "condition", "sample_key": "donor", "reference": "control"}


def counts_of(name):
    adata = anndata.read_h5ad(shared_folder() / "data" / f"{name}.h5ad")
    adata.X = sparse.csr_matrix(adata.X)
    return adata[adata.obs.groupby("label", observed=True)["label"].transform("size") >= FEWEST_CELLS].copy()


@cache
def real_cells(name):
    """The potency of a data set's cells, by type."""
    adata = counts_of(name)
    scp.tl.potency(adata)
    return adata.obs[["label", "potency", "potency_se", "potency_class"]].dropna().reset_index(drop=True)


def experiment(rng, name, *, donors=3, cells=100, donor_sd=0.1, shared=0.5, paired=False, shift=0, growth=1):
    """Draw two conditions with so many donors each, and about so many cells of each type in each donor.

    `shared` is the part of the donors' variance that all types have in common. Treatment moves the first type by
    `shift` and multiplies its abundance by `growth`. Returns the cells, and the true shift in each type.
    """
    pool = real_cells(name)
    by_type = pool.groupby("label", observed=True)
    members, spreads = list(by_type.indices.values()), by_type["potency"].std()[list(by_type.indices)]
    n_samples, n_types = 2 * donors, len(members)
    is_treated = np.arange(n_samples) >= donors
    donor = np.arange(n_samples) % (donors if paired else n_samples)
    is_changed = is_treated[:, None] & (np.arange(n_types) == 0)

    abundances = rng.lognormal(0, 0.5, (n_samples, 1)) * rng.lognormal(0, 0.3, (n_samples, n_types))
    sizes = rng.poisson(cells * abundances / np.exp(0.17) * np.where(is_changed, growth, 1))
    common, own = rng.normal(size=(n_samples, 1)), rng.normal(size=(n_samples, n_types))
    effects = donor_sd * (np.sqrt(shared) * common + np.sqrt(1 - shared) * own)
    if paired:  # What pairing removes, on top of what differs between a donor's two samples.
        effects += 0.5 * rng.normal(size=(donors, n_types))[donor]
    effects = (effects + shift * is_changed) * spreads.to_numpy()

    samples, types = np.divmod(np.repeat(np.arange(sizes.size), sizes.ravel()), n_types)
    rows = np.concatenate([rng.choice(members[kind], size) for (_, kind), size in np.ndenumerate(sizes)])
    obs = pool.iloc[rows].assign(donor=donor[samples], condition=conditions(is_treated[samples]))
    obs["potency"] += effects[samples, types]
    return holder(obs), spreads * shift * is_changed[-1]


def conditions(is_treated):
    return pd.Categorical.from_codes(is_treated.astype(int), ["control", "treated"])


def holder(obs):
    return anndata.AnnData(obs=obs.set_axis(np.arange(len(obs)).astype(str)))


def compared(adata, **options):
    with warnings.catch_warnings(action="ignore"):
        scp.tl.compare_potency(adata, **(DESIGN | options))
    return adata.uns["compare_potency"]


def decomposed(adata, **options):
    with warnings.catch_warnings(action="ignore"):
        scp.tl.decompose_potency(adata, within="label", **(DESIGN | options))
    return adata.uns["decompose_potency"]


def compare_potency_null(n_runs=200, seed=0, name="pbmc_zheng", **design):
    """The p-values of `tl.compare_potency` where treatment does nothing, by test."""
    rng = np.random.default_rng(seed)
    pvalues = {"all cells": [], "within types": [], "interaction": []}
    for _ in range(n_runs):
        adata, _ = experiment(rng, name, **design)
        pvalues["all cells"] += list(compared(adata)["table"]["pvalue"])
        result = compared(adata, within="label")
        pvalues["within types"] += list(result["table"]["pvalue"].dropna())
        pvalues["interaction"] += list(result["interaction"]["pvalue"].dropna())
    return {test: np.array(values) for test, values in pvalues.items()}


def decompose_potency_null(n_runs=200, seed=0, name="pbmc_zheng", **design):
    """The p-values of `tl.decompose_potency` where treatment does nothing, by test."""
    rng = np.random.default_rng(seed)
    pvalues = {"total": [], "composition": [], "shift": [], "class shares": []}
    for _ in range(n_runs):
        result = decomposed(experiment(rng, name, **design)[0])
        for part, pvalue in zip(result["table"]["part"], result["table"]["pvalue"], strict=True):
            pvalues[part].append(pvalue)
        pvalues["class shares"] += list(result["classes"]["pvalue"])
    return {test: np.array(values) for test, values in pvalues.items()}


def with_a_shift(n_runs=200, seed=0, name="pbmc_zheng", **design):
    """Coverage and power when one type is shifted by 0.7 SD."""
    rng = np.random.default_rng(seed)
    runs = []
    for _ in range(n_runs):
        adata, truth = experiment(rng, name, shift=0.7, **design)
        result = compared(adata, within="label")
        table = result["table"].set_index("within").reindex(truth.index)
        parts = decomposed(adata)["table"].set_index("part")
        shifted, expected_shift = table.iloc[0], truth.mean()  # The types are equally common on average.
        runs.append(
            {
                "covered": truth.between(table["ci_low"], table["ci_high"])[table["pvalue"].notna()].mean(),
                "found": shifted["pvalue"] < 0.05,
                "found, adjusted": shifted["pvalue_adj"] < 0.05,
                "interaction found": result["interaction"]["pvalue"].item() < 0.05,
                "shift covered": parts["ci_low"]["shift"] <= expected_shift <= parts["ci_high"]["shift"],
                "false composition": parts["pvalue"]["composition"] < 0.05,
            }
        )
    return pd.DataFrame(runs).mean()


def thinned(adata, kept, rng):
    """A copy in which each molecule stays with its cell's chance `kept`."""
    adata = adata.copy()
    chances = np.repeat(np.broadcast_to(kept, adata.n_obs), np.diff(adata.X.indptr))
    adata.X.data = rng.binomial(adata.X.data.round().astype(np.int64), chances).astype(np.float32)
    adata.X.eliminate_zeros()
    adata.obs["total_counts"] = np.ravel(adata.X.sum(axis=1))
    return adata


@cache
def molecules_of(name):
    """A data set's counts, also where each cell's have been rescaled."""
    adata = counts_of(name)
    if adata.X.data.min() < 1:
        least = np.minimum.reduceat(adata.X.data, adata.X.indptr[:-1])
        adata.X.data /= np.repeat(least, np.diff(adata.X.indptr))
    return adata


def thinned_experiment(rng, name, *, label=None, n_cells=None, depth=None, kept=0.5, score="potency", shift=0):
    """Deal real cells to 4 and 4 donors at random, of which the treated keep a share of their counts, and score them.

    All cells are first thinned so that the median one has `depth` counts. Every run draws its molecules anew: copies
    that were used again would repeat their errors in many runs. With `shift`, the cells that score high for their
    type and depth go more often to the controls, which then lie about so many standard deviations higher.
    """
    adata = molecules_of(name)
    adata = adata if label is None else adata[adata.obs["label"] == label]
    if n_cells:
        rows = rng.integers(adata.n_obs, size=n_cells)
        adata = anndata.AnnData(adata.X[rows], obs=holder(adata.obs.iloc[rows]).obs, var=adata.var)
    adata = thinned(adata, min(1, (depth or np.inf) / np.median(np.ravel(adata.X.sum(axis=1)))), rng)
    leaning = 0
    if shift:
        cells = scored(adata.copy(), score).obs.assign(log_depth=lambda obs: np.log(obs["total_counts"]))
        by_type = cells.groupby("label", observed=True)
        terms = pd.get_dummies(cells["label"]).assign(log_depth=cells["log_depth"]).to_numpy(dtype=float)
        values = cells[score].fillna(by_type[score].transform("mean"))
        residuals = values - terms @ np.linalg.lstsq(terms, values, rcond=None)[0]
        leaning = shift * (residuals / residuals.groupby(cells["label"], observed=True).transform("std")).to_numpy()
    is_treated = rng.logistic(size=adata.n_obs) > leaning
    adata.obs["donor"] = rng.integers(4, size=adata.n_obs) + 4 * is_treated
    adata.obs["condition"] = conditions(is_treated)
    return scored(thinned(adata, np.where(is_treated, kept, 1), rng), score)


def scored(adata, score):
    with warnings.catch_warnings(action="ignore"):
        getattr(scp.tl, score)(adata, **({"min_genes": 1000} if score in ("signalling_entropy", "ccat") else {}))
    return adata


def depth_pvalues(n_runs, seed, name, score, ways, **design):
    """The p-values of each test, for each of some named options."""
    rng = np.random.default_rng(seed)
    pvalues = {way: {} for way in ways}
    for _ in range(n_runs):
        adata = thinned_experiment(rng, name, score=score, **design)
        for way, options in ways.items():
            found = {"within types": compared(adata, score=score, within="label", **options)["table"]}
            if adata.obs["label"].nunique() > 1:
                found["interaction"] = adata.uns["compare_potency"]["interaction"]
                result = decomposed(adata, score=score, **options)
                found["shift"] = result["table"].query("part == 'shift'")
                found |= {"class shares": result["classes"]} if "classes" in result else {}
            for test, table in found.items():
                pvalues[way].setdefault(test, []).extend(table["pvalue"].dropna())
    return {way: {test: np.array(values) for test, values in tests.items()} for way, tests in pvalues.items()}


def depth_null(n_runs=200, seed=0):
    """The p-values where basal cells differ in depth alone, by score."""
    run = partial(depth_pvalues, n_runs, seed, "epidermis_joost", ways={"default": {}}, label="Basal")
    return {score: run(score=score)["default"]["within types"] for score in ("potency", "signalling_entropy")}


def rates(pvalues):
    return pd.Series({test: np.mean(values < 0.05) for test, values in pvalues.items()})


def print_rows(title, rows):
    print(f"\n{title}\n{pd.DataFrame(rows).T.round(3).to_string()}", flush=True)


def print_null(n_runs=300):
    designs = {name: {"name": name} for name in (*DEVELOPMENT, *LEFT_OUT)}
    designs |= {"paired": {"paired": True}, "20 cells": {"cells": 20}, "donors 0.5 SD": {"donor_sd": 0.5}}
    designs |= {"donors alike in all types": {"shared": 1, "donor_sd": 0.2}}
    rows = {}
    for seed, (title, design) in enumerate(designs.items()):
        pvalues = compare_potency_null(n_runs, seed, **design) | decompose_potency_null(n_runs, seed, **design)
        rows[title] = rates(pvalues)
    print_rows("Share of p < 0.05 without an effect, 3 against 3", rows)


def print_power(n_runs=200):
    designs = {name: {"name": name} for name in (*DEVELOPMENT, *LEFT_OUT)}
    designs |= {"paired": {"paired": True}, "50 cells": {"cells": 50}, "20 cells": {"cells": 20}}
    rows = {title: with_a_shift(n_runs, seed, **design) for seed, (title, design) in enumerate(designs.items())}
    print_rows("A shift of 0.7 SD in one type, 3 against 3", rows)


def print_depth(names, n_cells=None):
    null, power = {}, {}
    for name in names:
        run = partial(depth_pvalues, seed=0, name=name, depth=900, n_cells=n_cells)
        entropy = "expression_entropy" if name in WITHOUT_RIBOSOME else "signalling_entropy"
        by_slope = {"default": {}, "slope": {"depth_key": "total_counts"}}
        for score, n_runs, ways in (("potency", 100, {"default": {}}), (entropy, 50, by_slope)):
            null |= {(name, score, way): rates(pvalues) for way, pvalues in run(n_runs, score=score, ways=ways).items()}
        for kept in (0.5, 1):
            for way, pvalues in run(15, score=entropy, ways=by_slope, kept=kept, shift=0.7).items():
                power[name, kept, way] = rates(pvalues)[["within types"]]
    print_rows("Share of p < 0.05 when one arm of 4 against 4 has half of 900 counts", null)
    print_rows("Share of shifts of 0.7 SD in entropy that are found, by the share of counts that one arm keeps", power)


def print_speed():
    rng = np.random.default_rng(0)
    rows = {}
    for n_cells, n_donors, n_types in ((3000, 6, 8), (1_000_000, 100, 50)):
        obs = real_cells("pbmc_zheng").sample(n_cells, replace=True, random_state=0)
        donor = rng.integers(n_donors, size=n_cells)
        obs = obs.assign(donor=pd.Categorical(donor), label=pd.Categorical(rng.integers(n_types, size=n_cells)))
        obs["potency"] *= rng.lognormal(0, 0.01, n_cells)  # Copies would be ties, which sort more quickly.
        separate = holder(obs.assign(condition=conditions(donor % 2)))
        paired = holder(obs.assign(condition=conditions(rng.integers(2, size=n_cells))))
        calls = {
            "compare": partial(compared, separate, within="label"),
            "compare, paired": partial(compared, paired, within="label"),
            "decompose": partial(decomposed, separate),
        }
        title = f"{n_cells:,} cells, {n_donors} donors, {n_types} types"
        rows[title] = {name: best_time(call, clock=time.process_time) for name, call in calls.items()}
    adata = thinned_experiment(rng, "pbmc_zheng", n_cells=100_000, score="signalling_entropy")
    calls = {"compare": partial(compared, adata, within="label"), "decompose": partial(decomposed, adata)}
    rows["100,000 cells, signalling entropy"] = {
        name: best_time(call, clock=time.process_time) for name, call in calls.items()
    }
    print_rows("CPU seconds", rows)


if __name__ == "__main__":
    logging.getLogger("scpotency").setLevel(logging.ERROR)
    parts = {"null": print_null, "power": print_power, "speed": print_speed}
    parts["depth"] = partial(print_depth, DEPTH_DEVELOPMENT)
    parts["depth-left-out"] = partial(print_depth, DEPTH_LEFT_OUT, n_cells=1500)  # They have few cells, but deep ones.
    for part in sys.argv[1:] or parts:
        parts[part]()
