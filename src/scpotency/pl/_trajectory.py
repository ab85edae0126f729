"""Plots of the root and of pseudotime."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib.axes import Axes
from matplotlib.legend import Legend

from .. import get
from .._cells import read_embedding
from .._obs import read_groups
from .._results import (
    ROOT_KEY,
    STATE_KEY,
    first_stored,
    is_stale,
    obs_column,
    params_if_kept,
    params_of,
    resolve_score,
    score_values,
    stored,
)
from ._cells import color_by_column, color_by_value
from ._common import as_text, axes, finish
from ._labels import score_name


def potency_root(
    adata: AnnData,
    *,
    color: str | None = None,
    basis: str | None = None,
    dimensions: Sequence[int] | None = None,
    key: str = "potency_root",
    ax: Axes | None = None,
    show: bool | None = None,
) -> Axes:
    """Draw the diffusion map with the root marked.

    Parameters
    ----------
    adata
        Cells with a root. :func:`scpotency.tl.potency_pseudotime` adds the diffusion map.
    color
        Column of `adata.obs`; by default the score that chose the root.
    basis
        Another embedding in `adata.obsm`. Without a diffusion map, the first there is of UMAP, t-SNE and others.
    dimensions
        Two columns of the embedding, or three for a 3-D plot, counted from 0. For a diffusion map `(1, 2, 3)` is
        DC 1 to DC 3, and the default is the first two that are not stationary.
    key
        The `key_added` of the root.
    ax
        Axes to draw on; made with `projection="3d"` for three dimensions.
    {show}

    Returns
    -------
    The axes.

    {examples_on_intestine}
    >>> scp.tl.landscent(adata)
    >>> ax = scp.pl.potency_root(adata, show=False)
    >>> ax = scp.pl.potency_root(adata, color="label", dimensions=(1, 2, 3), show=False)
    """
    roots = get.potency_root(adata, key=key)["index"].to_numpy()
    score = stored(adata, key, "potency_root")["params"]["score"]
    solid = dimensions is not None and len(dimensions) == 3
    points, names = read_embedding(adata, basis or first_stored(adata, "diffmap"), dimensions, n_axes=3 if solid else 2)
    if ax is not None and solid != (ax.name == "3d"):
        raise ValueError("Three dimensions need axes made with projection='3d', and two need flat ones.")

    drawn = (
        axes(ax, figsize=(5.8, 3.9), projection="3d", computed_zorder=False) if solid else axes(ax, figsize=(5.2, 3.9))
    )
    _color_cells(adata, drawn, points.T, color or score, score)
    (star,) = drawn.plot(*points[:, roots], "*", markersize=16, color="black", markeredgecolor="white", zorder=5)
    above: dict[str, Any] = {"loc": "lower right", "bbox_to_anchor": (1, 1), "borderaxespad": 0, "handletextpad": 0.2}
    drawn.add_artist(Legend(drawn, [star], ["Root"], frameon=False, **above)).set_clip_on(False)
    for axis, name in zip("xyz", names, strict=False):
        drawn.set(**{f"{axis}label": as_text(name), f"{axis}ticks": []})
        getattr(drawn, f"{axis}axis").labelpad = -10 if solid else 4
    return finish(drawn, show=show, ax=ax)


def potency_pseudotime(
    adata: AnnData, *, color: str | None = None, key: str = "dpt", ax: Axes | None = None, show: bool | None = None
) -> Axes:
    """Draw the score against pseudotime.

    Parameters
    ----------
    {after_tool}
    color
        Column of `adata.obs`. By default the branches or lineages, or else the score's states, or else the score.
    {key}
    {ax_show_and_returns}

    {examples_on_intestine}
    >>> scp.tl.landscent(adata)
    >>> ax = scp.pl.potency_pseudotime(adata, color="label", show=False)
    """
    params = params_if_kept(adata, f"{key}_pseudotime", "potency_pseudotime")
    score = resolve_score(adata, params.get("score"), state_key=ROOT_KEY)
    cells = get.potency_pseudotime(adata, key=key)
    points = np.column_stack([cells["pseudotime"], score_values(adata, score)])
    if color is None:
        suits = {
            f"{key}_groups": "branch" in cells,
            f"{key}_lineage": "lineage" in cells,
            STATE_KEY: _has_states_of(adata, score),
        }
        color = next((column for column, is_there in suits.items() if is_there), score)
    drawn = axes(ax, figsize=(5.2, 3.6))
    _color_cells(adata, drawn, points, color, score)
    unreached = cells["pseudotime"].isna().sum()
    note = f"\n({unreached:,} cells are not connected to a root)" if unreached else ""
    drawn.set(xlabel=f"Diffusion pseudotime{note}", ylabel=as_text(score_name(score)))
    return finish(drawn, show=show, ax=ax)


def _has_states_of(adata: AnnData, score: str) -> bool:
    if STATE_KEY not in adata.obs.columns or is_stale(adata, STATE_KEY):
        return False
    return params_of(adata, STATE_KEY, "potency_states").get("score", score) == score


def _color_cells(adata: AnnData, ax: Axes, points: np.ndarray, column: str, score: str) -> None:
    values = obs_column(adata, column, argument="color")
    if pd.api.types.is_numeric_dtype(values) and not pd.api.types.is_bool_dtype(values):
        numbers = values.to_numpy(float, na_value=np.nan)
        color_by_value(ax, points, numbers, score_name(column), is_score=column == score)
    else:
        groups = read_groups(adata, column, argument="color")
        color_by_column(ax, adata, points, groups)
