"""Groups of cells: their codes, names and colours."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from .._results.records import obs_column
from .._utils.lazy import loaded

_STATE_COLORS = ("#cf3327", "#ee8a38", "#e6c45c", "#6db1d6", "#2b5c9e")


@dataclass(frozen=True)
class Groups:
    """The groups of an `obs` column that have cells."""

    codes: np.ndarray  # Each cell's position in `names`; -1 for a cell in no group.
    names: list[str]

    @property
    def sizes(self) -> np.ndarray:
        return np.bincount(self.codes + 1, minlength=len(self.names) + 1)[1:]


def read_groups(
    adata: AnnData,
    column: str | None,
    *,
    argument: str = "groupby",
    only: Sequence[Any] | None = None,
    among: np.ndarray | None = None,
) -> Groups:
    """Read a column's groups in their own order, or `only` those named; `among` masks the cells that count.

    Without a column, all cells are one group.
    """
    if column is None:
        labels = pd.Categorical.from_codes(np.zeros(adata.n_obs, dtype=int), ["all"])
    else:
        labels = pd.Categorical(obs_column(adata, column, argument=argument))
    codes = labels.codes.astype(np.intp) if among is None else np.where(among, labels.codes, -1).astype(np.intp)
    names = [str(name) for name in labels.categories]
    present = np.flatnonzero(Groups(codes, names).sizes)
    if not len(present):
        raise ValueError(f"No usable cell has a label in adata.obs[{column!r}]. Pass another {argument}.")
    if only is not None:
        position = {key: code for code in present for key in (names[code], labels.categories[code])}
        wanted = [only] if isinstance(only, str) else list(only)
        if unknown := [name for name in wanted if name not in position and str(name) not in position]:
            known = ", ".join(names[code] for code in present[:30])
            raise ValueError(f"adata.obs[{column!r}] has no usable cells labelled {unknown}. Choose from: {known}.")
        present = np.array([position[name if name in position else str(name)] for name in wanted], dtype=np.intp)
        if not 0 < len(set(present)) == len(present):
            raise ValueError(f"Name at least one group of adata.obs[{column!r}], and each only once: got {wanted}.")
    recode = np.full(len(names) + 1, -1)
    recode[present] = np.arange(len(present))
    return Groups(recode[codes], [names[code] for code in present])


def read_states(adata: AnnData, state_key: str) -> tuple[Groups, list[str]]:
    """Return every cell's state and the states' colours. A subset of the cells keeps all the states of the fit."""
    if state_key not in adata.obs.columns:
        raise KeyError(f"adata.obs has no {state_key!r}. Run scp.tl.potency_states first, or pass the key you gave it.")
    labels = pd.Categorical(obs_column(adata, state_key, argument="state_key"))
    own = names = [str(name) for name in labels.categories]
    entry = adata.uns.get(state_key)
    if isinstance(entry, Mapping) and "bic" in entry:
        fitted = [name for name in loaded(entry["table"])["state"] if name != "none"]
        names = fitted if set(own) <= set(fitted) else own
    colors = dict(zip(names, state_colors(len(names)), strict=True))
    if len(given := loaded(adata.uns.get(f"{state_key}_colors", ()))) == len(own):
        colors.update(zip(own, map(str, given), strict=True))
    recode = np.array([*map(names.index, own), -1])
    return Groups(recode[labels.codes], names), list(colors.values())


def state_colors(count: int) -> list[str]:
    """Return colours from the most to the least potent state: warm to cool, and colour-blind-safe."""
    if count <= len(_STATE_COLORS):
        return [_STATE_COLORS[round(position)] for position in np.linspace(0, len(_STATE_COLORS) - 1, count)]
    from matplotlib.colors import LinearSegmentedColormap, to_hex

    ramp = LinearSegmentedColormap.from_list("states", _STATE_COLORS)
    return [to_hex(ramp(position)) for position in np.linspace(0, 1, count)]
