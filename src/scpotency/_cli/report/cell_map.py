"""What the page's script draws as the map and the landscape."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib.colors import to_hex

from ... import get
from ..._results import SCORES, embedding_title
from ...pl._cells import colors_of

_MOST_DOTS = 6000
_FEWEST_OF_A_GROUP = 20
_ALL_CELLS_COLOR = "#9bb2cb"


def cell_map(
    adata: AnnData, score: str, basis: str, groups: pd.Series, colors: Mapping[str, str], roots: list[int]
) -> dict[str, Any]:
    """Return a sample of the cells and each state's density, with places and heights as whole numbers up to 1000."""
    densities = get.potency_landscape(adata, basis=basis, dimensions=(0, 1))
    side = densities["x"].nunique()
    sizes = adata.obs["potency_state"].value_counts()
    layers = [
        {
            "name": "All cells" if state == "all" else state,
            "cells": int(sizes.get(state, adata.n_obs)),
            "color": colors.get(str(state), _ALL_CELLS_COLOR),
            "heights": _scaled(part.to_numpy().reshape(side, side)[::2, ::2], 0, part.max()),
        }
        for state, part in densities.groupby("state", sort=False)["density"]
    ]
    scores = adata.obs[score].to_numpy(np.float64)
    scored = np.flatnonzero(~np.isnan(scores))
    shown = np.union1d(_sample(scored, groups), roots).astype(int)
    points = np.asarray(adata.obsm[basis])[shown].T
    columns = {"group": groups, "class": adata.obs.get("potency_class"), "state": adata.obs["potency_state"]}
    return {
        "layers": layers,
        "x": _scaled(points[0], densities["x"].min(), densities["x"].max()),
        "y": _scaled(points[1], densities["y"].min(), densities["y"].max()),
        "roots": np.searchsorted(shown, roots).tolist(),
        "score": scores[shown].round(4).tolist(),
        "limits": np.quantile(scores[scored], [0.005, 0.995]).tolist(),
        "scoreName": SCORES[score].label,
        "labels": {name: _labels(adata, column, shown) for name, column in columns.items() if column is not None},
        "basis": embedding_title(basis),
    }


def _sample(cells: np.ndarray, groups: pd.Series) -> np.ndarray:
    """Draw cells at random, and a few of each group, so that a rare one is on the map."""
    shuffled = np.random.default_rng(0).permutation(cells)
    place_in_group = pd.Series(shuffled).groupby(pd.factorize(groups)[0][shuffled]).cumcount().to_numpy()
    return np.union1d(shuffled[:_MOST_DOTS], shuffled[place_in_group < _FEWEST_OF_A_GROUP][:_MOST_DOTS])


def _labels(adata: AnnData, column: pd.Series, shown: np.ndarray) -> dict[str, Sequence[Any]]:
    labels = pd.Categorical(column)[shown].remove_unused_categories()
    names = [str(name) for name in labels.categories]
    colors = [to_hex(color) for color in colors_of(adata, str(column.name), names)]
    return {"names": names, "colors": colors, "codes": labels.codes.tolist()}


def _scaled(values: np.ndarray, low: float, high: float) -> list[Any]:
    return np.rint(1000 * np.clip((values - low) / (high - low or 1), 0, 1)).astype(int).tolist()
