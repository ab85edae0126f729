"""Differences that say nothing of potency: between protocols, and between cells of one label."""

from functools import cache

import numpy as np
import pandas as pd
from genes import dense_features, on_model_genes
from sklearn.utils.extmath import randomized_svd
from studies import Profiles, ranked_sets

_WHOLE_CELLS = ["hcl_han2020", "lung_adams2020", "colon_smillie2019", "placenta_ventotormo2018", "muscle_demicheli2020"]
_IN_EVERY_ORGAN = ["endothelial", "mesenchymal", "hematopoietic"]
_PSEUDO_SHARE = 1e-5
_DIRECTIONS = 8
_CELLS = 1000


def nuclear_enrichment(profiles: Profiles, source: str) -> np.ndarray:
    """Return each gene's share in a source of nuclei over that in human whole cells of the same lineages."""
    ratios = []
    for lineage in _IN_EVERY_ORGAN:
        sources = profiles.obs["source"].where(profiles.obs["lineage"] == lineage)
        nuclei = profiles.shares[sources == source].mean(axis=0)
        cells = profiles.shares[sources.isin(_WHOLE_CELLS)].mean(axis=0)
        ratios.append((nuclei + _PSEUDO_SHARE) / (cells + _PSEUDO_SHARE))
    return np.exp(np.log(ratios).mean(axis=0))


def source_biases(profiles: Profiles) -> np.ndarray:
    """Return sources × genes: how far a source's mature cells stray from other sources' of the same lineages."""
    obs = profiles.obs
    mature = obs[(obs["level"] == 0) & obs["lineage"].isin([*_IN_EVERY_ORGAN, "neural"])]
    groups = mature.groupby(["source", "lineage"]).groups
    means = {key: profiles.shares[rows].mean(axis=0) for key, rows in groups.items() if len(rows) > 1}
    logs = np.log(pd.DataFrame(means).T + 2 * _PSEUDO_SHARE)
    deviations = logs - logs.groupby(level=1).transform("mean")
    return np.exp(deviations.groupby(level=0).mean().to_numpy(np.float32))


@cache
def variation_within_labels(name: str) -> np.ndarray:
    """Return the main directions in which cells of one label differ, each as long as its standard deviation."""
    adata = ranked_sets()[name]
    adata = adata[:: 1 + adata.n_obs // _CELLS]
    cells = dense_features(on_model_genes(adata))
    counting_noise = np.sqrt(cells.mean(axis=0) + _PSEUDO_SHARE)
    for rows in adata.obs.groupby("label", observed=True).indices.values():
        cells[rows] -= cells[rows].mean(axis=0)
    patterns, _, _ = randomized_svd(cells / counting_noise, _DIRECTIONS, n_iter=2, random_state=0)
    return patterns.T @ cells / len(cells) ** 0.5
