"""Time states, landscapes and group comparisons through the public calls. Usage: states.py [N_CELLS]"""

import io
import logging
import sys
from functools import partial
from itertools import combinations

import anndata
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from _tools import best_time, resampled, shared_folder
from scipy.stats import mannwhitneyu
from sklearn.mixture import GaussianMixture

import scpotency as scp


def breast_like(n_cells):
    """Resample the breast cells with noise, so that no two scores are equal."""
    rng = np.random.default_rng(0)
    cells = pd.read_csv(shared_folder() / "reference" / "breast_ind4.tsv", sep="\t")
    cells = cells.iloc[rng.integers(len(cells), size=n_cells)]
    obs = {
        "signalling_entropy": cells["sr"].to_numpy() + rng.normal(0, 0.002, n_cells),
        "type": pd.Categorical(rng.integers(10, size=n_cells)),
        "donor": pd.Categorical(rng.integers(40, size=n_cells)),
        "g1s": rng.normal(size=n_cells),
        "g2m": rng.normal(size=n_cells),
    }
    points = cells[["tsne1", "tsne2"]].to_numpy() + rng.normal(0, 1.5, (n_cells, 2))
    return anndata.AnnData(obs=pd.DataFrame(obs, index=np.arange(n_cells).astype(str)), obsm={"X_tsne": points})


def saved(plot, adata, **options):
    plot(adata, show=False, **options)
    plt.savefig(io.BytesIO(), format="png", dpi=150)
    plt.close("all")


def scipy_pairs(adata):
    groups = [scores.to_numpy() for _, scores in adata.obs.groupby("type", observed=True)["signalling_entropy"]]
    return [mannwhitneyu(first, second) for first, second in combinations(groups, 2)]


def sklearn_mixtures(adata):
    """The same nine models, though stopped far short of convergence."""
    scores = adata.obs[["signalling_entropy"]].to_numpy()
    y = np.log2(scores / (1 - scores))
    models = [(size, kind) for size in range(1, 6) for kind in ("tied", "full")[:size]]
    return [GaussianMixture(size, covariance_type=kind, random_state=0).fit(y).bic(y) for size, kind in models]


def main(n_cells=1_000_000, **clock):
    plt.switch_backend("agg")
    logging.getLogger("scpotency").setLevel(logging.WARNING)
    adata, counts = breast_like(n_cells), resampled("pbmc_zheng", n_cells // 50)
    compare = partial(scp.tl.compare_potency, groupby="type", sample_key=False)
    landscape = partial(saved, scp.pl.potency_landscape)
    regulated = partial(scp.tl.regulated_heterogeneity, groupby="label")
    permute = partial(scp.tl.network_permutation_test, groupby="label", group=counts.obs["label"].iloc[0])
    steps = {
        "tl.potency_states (target 2 s)": (adata, scp.tl.potency_states, sklearn_mixtures),
        "tl.potency_heterogeneity": (adata, partial(scp.tl.potency_heterogeneity, groupby="type"), None),
        "pl.potency_states": (adata, partial(saved, scp.pl.potency_states), None),
        "pl.potency_landscape (target 5 s)": (adata, landscape, None),
        "the same, contours": (adata, partial(landscape, kind="contour"), None),
        "the same, a panel per state": (adata, partial(landscape, overlay=False), None),
        "tl.compare_potency, 45 pairs": (adata, compare, scipy_pairs),
        "the same, 40 donors, 2 covariates": (
            adata,
            partial(compare, sample_key="donor", covariates=["g1s", "g2m"]),
            None,
        ),
        "pl.compare_potency": (adata, partial(saved, scp.pl.compare_potency), None),
        "tl.regulated_heterogeneity": (counts, regulated, scp.tl.signalling_entropy),
        "the same, thinned": (counts, partial(regulated, bulk="thinned"), scp.tl.signalling_entropy),
        "tl.network_permutation_test": (counts, permute, None),
    }
    print("| Call | Cells | Seconds | Beside | Its seconds | Ratio |\n|---|--:|--:|---|--:|--:|")
    for name, (data, ours, peer) in steps.items():
        seconds = best_time(partial(ours, data), repeats=2, **clock)
        beside = "| |"
        if peer:
            theirs = best_time(partial(peer, data), repeats=1, **clock)
            beside = f"{peer.__name__} | {theirs:.2f} | {theirs / seconds:.1f}"
        print(f"| {name} | {data.n_obs:,} | {seconds:.2f} | {beside} |", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
