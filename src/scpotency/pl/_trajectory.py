"""Plots of the root and of pseudotime."""

from collections.abc import Sequence
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib.axes import Axes
from matplotlib.patheffects import withStroke

from .. import get
from .._cells import read_embedding
from .._results import (
    ROOT_KEY,
    STATE_KEY,
    first_stored,
    is_stale,
    params_if_kept,
    params_of,
    resolve_score,
    score_values,
    stored,
)
from .._utils import loaded
from ._cells import Coloring, draw_cells
from ._common import as_text, axes, finish, shifted
from ._labels import score_name, wrapped

_GAP = 11  # Points from a root to its name.
_SIDES = ((1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (-1, 1), (1, -1), (-1, -1))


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
    """Draw the diffusion map with a star on the root. Several roots are numbered like their lineages.

    Parameters
    ----------
    adata
        Cells with a root. :func:`scpotency.tl.potency_pseudotime` adds the diffusion map. Where
        :func:`scpotency.tl.landscent` found no root, the title says why.
    color
        Column of `adata.obs`, or a gene of `X`; by default the score that chose the root.
    basis
        Another embedding in `adata.obsm`. Without a diffusion map, the first present among UMAP, t-SNE and others.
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
    run = adata.uns["landscent"] if key == ROOT_KEY and key not in adata.uns and "landscent" in adata.uns else {}
    if "no_root" in run:
        roots, score = pd.Series(dtype=int), stored(adata, "landscent", "landscent")["params"]["score"]
    else:
        roots, score = get.potency_root(adata, key=key)["index"], stored(adata, key, "potency_root")["params"]["score"]
    solid = dimensions is not None and len(dimensions) == 3
    points, names = read_embedding(adata, basis or first_stored(adata, "diffmap"), dimensions, n_axes=3 if solid else 2)
    if ax is not None and solid != (ax.name == "3d"):
        raise ValueError("Three dimensions need axes made with projection='3d', and two need flat ones.")

    coloring = Coloring.read(adata, color or score, score)
    drawn: Any = axes(ax, projection="3d", computed_zorder=False) if solid else axes(ax)
    draw_cells(drawn, points.T, coloring)
    if roots.empty:
        drawn.set_title(wrapped(f"No root. {loaded(run['no_root'])}", drawn), fontsize="small")
    else:
        _mark_roots(drawn, points, roots)
    if solid:
        drawn.set_box_aspect(None, zoom=0.88)  # Room for the third axis's name.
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
        Column of `adata.obs`, or a gene of `X`. By default the branches or lineages, or else the score's states, or
        else the score.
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
    coloring = Coloring.read(adata, color, score)
    drawn = axes(ax)
    draw_cells(drawn, points, coloring)
    unreached = cells["pseudotime"].isna().sum()
    note = f"\n({unreached:,} cells are not connected to a root)" if unreached else ""
    drawn.set(xlabel=f"Diffusion pseudotime{note}", ylabel=as_text(score_name(score)))
    return finish(drawn, show=show, ax=ax)


def _has_states_of(adata: AnnData, score: str) -> bool:
    if STATE_KEY not in adata.obs.columns or is_stale(adata, STATE_KEY):
        return False
    return params_of(adata, STATE_KEY, "potency_states").get("score", score) == score


def _mark_roots(ax: Any, points: np.ndarray, roots: pd.Series) -> None:
    """Put a star on each root, with its name next to it: a legend's star would look like one more."""
    ax.margins(0.08)
    star: dict[str, Any] = {"markerfacecolor": "#FFE14D", "markeredgecolor": "black", "markeredgewidth": 1}
    halo = [withStroke(linewidth=3.5, foreground="white")]
    ax.plot(*points[:, roots], "*", markersize=17, path_effects=halo, zorder=5, **star)
    for number, root in zip(roots.index, roots, strict=True):
        name = "Root" if list(roots.index) == [0] else f"Root {number}"
        x, y = (0, 1) if ax.name == "3d" else _emptiest_side(ax, points, root)
        place = {"ha": ("right", "center", "left")[x + 1], "va": ("top", "center", "bottom")[y + 1]}
        style: dict[str, Any] = {"fontweight": "bold", "path_effects": halo, "zorder": 6, **place}
        ax.text(*points[:, root], name, transform=shifted(ax, _GAP * x, _GAP * y), **style)


def _emptiest_side(ax: Axes, points: np.ndarray, root: int) -> tuple[int, int]:
    """Return the side of the root on which its name stays within the axes and covers the fewest cells."""
    ax.autoscale_view()
    on_page = ax.transData.transform(points.T)
    half_name = np.array([2, 0.8]) * mpl.rcParams["font.size"] * ax.figure.dpi / 72

    def cost(side: tuple[int, int]) -> tuple[bool, int]:
        centre = on_page[root] + np.multiply(side, half_name + _GAP * ax.figure.dpi / 72)
        is_inside = ax.bbox.contains(*(centre - half_name)) and ax.bbox.contains(*(centre + half_name))
        return not is_inside, (np.abs(on_page - centre) < half_name).all(axis=1).sum()

    return min(_SIDES, key=cost)
