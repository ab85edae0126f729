"""Potency states as groups of cells, and their colours."""

import numpy as np
import pandas as pd
from anndata import AnnData

from .._results.records import kind_of, obs_column
from .._utils.lazy import loaded
from .groups import Groups

NO_STATE = "none"  # In the table of a fit, a component that wins no cell.

_STATE_COLORS = ("#cf3327", "#ee8a38", "#e6c45c", "#6db1d6", "#2b5c9e")


def read_states(adata: AnnData, state_key: str) -> tuple[Groups, list[str]]:
    """Return every cell's state and the states' colours. A subset of the cells keeps all the states of the fit."""
    if state_key not in adata.obs.columns:
        raise KeyError(f"adata.obs has no {state_key!r}. Run scp.tl.potency_states first, or pass the key you gave it.")
    labels = pd.Categorical(obs_column(adata, state_key, argument="state_key")).rename_categories(str)
    present = names = list(labels.categories)
    if kind_of(adata, state_key) == "potency_states":
        fitted = [str(name) for name in loaded(adata.uns[state_key]["table"])["state"] if name != NO_STATE]
        names = fitted if set(present) <= set(fitted) else present

    colors = dict(zip(names, state_colors(len(names)), strict=True))
    given_colors = loaded(adata.uns.get(f"{state_key}_colors", ()))
    if len(given_colors) == len(present):
        colors.update(zip(present, map(str, given_colors), strict=True))
    codes = labels.set_categories(names).codes.astype(np.intp)
    return Groups(codes, names), list(colors.values())


def state_colors(count: int) -> list[str]:
    """Return colours from the most to the least potent state: warm to cool, and colour-blind-safe."""
    if count <= len(_STATE_COLORS):
        return [_STATE_COLORS[round(position)] for position in np.linspace(0, len(_STATE_COLORS) - 1, count)]
    from matplotlib.colors import LinearSegmentedColormap, to_hex

    ramp = LinearSegmentedColormap.from_list("states", _STATE_COLORS)
    return [to_hex(ramp(position)) for position in np.linspace(0, 1, count)]
