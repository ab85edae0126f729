"""Potency states as groups of cells: their colours, and their cells counted alone and by cluster."""

import numpy as np
import pandas as pd
from anndata import AnnData

from .._results import kind_of, obs_column, params_of, score_values
from .._utils import in_memory, loaded
from .groups import Groups, read_groups

NO_STATE = "none"  # In the table of a fit, a component that wins no cell.

_STATE_COLORS = ("#cf3327", "#ee8a38", "#e6c45c", "#6db1d6", "#2b5c9e")


def read_states(adata: AnnData, state_key: str) -> tuple[Groups, list[str]]:
    """Return every cell's state and the states' colours. A subset of the cells keeps all the states of the fit."""
    if state_key not in adata.obs.columns:
        raise KeyError(f"adata.obs has no {state_key!r}. Run scp.tl.potency_states first, or pass the key you gave it.")
    labels = pd.Categorical(obs_column(adata, state_key, argument="state_key")).rename_categories(str)
    present = names = list(labels.categories)
    if kind_of(adata, state_key) == "potency_states":
        fitted = [name for name in read_fit(adata, state_key)["state"] if name != NO_STATE]
        names = fitted if set(present) <= set(fitted) else present

    colors = dict(zip(names, state_colors(len(names)), strict=True))
    given_colors = loaded(adata.uns.get(f"{state_key}_colors", ()))
    if len(given_colors) == len(present):
        colors.update(zip(present, map(str, given_colors), strict=True))
    codes = labels.set_categories(names).codes.astype(np.intp)
    return Groups(codes, names), list(colors.values())


def read_fit(adata: AnnData, state_key: str) -> pd.DataFrame:
    """Return the stored components under the states' present names, which the cells in their range of scores bear."""
    fit = loaded(adata.uns[state_key]["table"]).reset_index(drop=True).astype({"state": str})
    score = params_of(adata, state_key, "potency_states")["score"]
    if not {state_key, score} <= set(adata.obs.columns):
        return fit
    obs = in_memory(adata.obs[[state_key, score]])
    labels = obs[state_key].astype("category")
    names = {}
    for row in fit.itertuples():
        sizes = labels[obs[score].between(row.min_score, row.max_score).to_numpy(bool, na_value=False)].value_counts()
        if sizes.any():
            names[row.state] = str(sizes.index[0])
    present = set(map(str, labels.dropna().unique()))
    renamed = fit["state"].map(lambda name: names.get(name, name))
    if present <= set(renamed) and renamed.nunique() == fit["state"].nunique():
        return fit.assign(state=renamed)
    if present <= set(fit["state"]):
        return fit
    return fit.assign(state=fit["state"].where(fit["state"].isin(present), NO_STATE))


def state_colors(count: int) -> list[str]:
    """Return colours from the most to the least potent state: warm to cool, and colour-blind-safe."""
    if count <= len(_STATE_COLORS):
        return [_STATE_COLORS[round(position)] for position in np.linspace(0, len(_STATE_COLORS) - 1, count)]
    from matplotlib.colors import LinearSegmentedColormap, to_hex

    ramp = LinearSegmentedColormap.from_list("states", _STATE_COLORS)
    return [to_hex(ramp(position)) for position in np.linspace(0, 1, count)]


def summarise_states(names: list[str], states: Groups, scores: np.ndarray) -> pd.DataFrame:
    """Return the size and scores of the named states. One without cells has no scores."""
    table = pd.DataFrame({"state": names, "n_cells": 0, "min_score": np.nan, "mean_score": np.nan, "max_score": np.nan})
    for code, name in enumerate(states.names):
        own = scores[states.codes == code]
        if len(own):
            table.loc[names.index(name)] = [name, len(own), own.min(), own.mean(), own.max()]
    return table


def cross_sums(rows: Groups, columns: Groups, values: np.ndarray | None = None) -> np.ndarray:
    """Count the cells of each pair of groups, or sum their `values`."""
    shape = len(rows.names), len(columns.names)
    in_both = (rows.codes >= 0) & (columns.codes >= 0)
    pairs = rows.codes[in_both] * shape[1] + columns.codes[in_both]
    return np.bincount(pairs, None if values is None else values[in_both], shape[0] * shape[1]).reshape(shape)


def pair_states(adata: AnnData, states: str, groupby: str, score: str) -> tuple[pd.DataFrame, np.ndarray]:
    """Return a row for each pair of a state and a cluster, and each cell's row, or -1."""
    scores = score_values(adata, score)
    state = read_groups(adata, states, argument="states", among=~np.isnan(scores))
    cluster = read_groups(adata, groupby)
    table = pd.MultiIndex.from_product([state.names, cluster.names], names=["state", "cluster"]).to_frame(index=False)
    table.insert(0, "landmark", table["state"] + "-" + table["cluster"])
    table["n_cells"] = cross_sums(state, cluster).ravel()
    table["fraction"] = table["n_cells"] / state.sizes.sum()
    table["mean_score"] = cross_sums(state, cluster, scores).ravel() / table["n_cells"].replace(0, np.nan)
    in_both = (state.codes >= 0) & (cluster.codes >= 0)
    return table, np.where(in_both, state.codes * len(cluster.names) + cluster.codes, -1)
