"""The plot of the lineage between landmarks."""

import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import FancyArrowPatch

from .. import get
from .._obs import cross_sums, read_groups, state_colors
from .._results import stored
from ..get._landmarks import pairs_behind
from ._cells import legend_beside
from ._common import COLORS, GREY, as_text, axes, figure_size, finish, say_nothing_found
from ._labels import label_groups, score_in_text, width_for, wrapped

_BOWS = (0, 0.1, -0.1, 0.2, -0.2, 0.3, -0.3, 0.45, -0.45)  # Of an arrow's length, from straight to round.
_CLEARANCE = 5  # Points between an arrow and a node that it passes.


def landmark_graph(
    adata: AnnData,
    *,
    groupby: str | None = None,
    key: str = "landmark_graph",
    ax: Axes | None = None,
    show: bool | None = None,
) -> Axes:
    """Draw the lineage of the landmarks, with mean potency as height.

    Each landmark stands above its name. A node's area shows its size, and an arrow's width the drop in the score.
    A graph without edges has the reason as its title.

    Parameters
    ----------
    {after_tool}
    groupby
        Add to each node its commonest label in this column of `adata.obs`.
    {key}
    {ax_show_and_returns}

    {examples_on_intestine}
    >>> scp.tl.scent(adata)
    >>> ax = scp.pl.landmark_graph(adata, groupby="label", show=False)
    """
    result = stored(adata, key, "landmark_graph")
    params = result["params"]
    nodes = get.landmark_graph(adata, key=key, table="nodes").set_index("landmark")
    if nodes.empty:
        return finish(say_nothing_found(axes(ax), "No landmarks"), show=show, ax=ax)
    pairs = get.landmark_graph(adata, key=key, table="pairs")
    edges = pairs[pairs["is_edge"]]
    columns = _left_to_right(list(nodes.index), edges)
    nodes["x"] = pd.Index(columns).get_indexer(nodes.index)
    nodes["area"] = 60 + 340 * nodes["n_cells"] / nodes["n_cells"].max()
    notes = {} if groupby is None else _commonest(adata, params["landmarks"], groupby)

    drawn = axes(ax, figsize=figure_size(width=width_for(1.7 * len(nodes))))
    _draw_nodes(drawn, nodes, list(pairs_behind(adata, result)["state"].unique()) if "state" in nodes else [])
    drawn.tick_params(axis="x", labelsize="small", length=0)
    label_groups(drawn, [f"{name}\n{notes[name]}" if name in notes else name for name in columns])
    drawn.set(xlabel="Landmark, sized by its cells", ylabel=as_text(f"Mean {score_in_text(params['score'])}"))
    if "reason" in pairs.attrs:
        drawn.set_title(wrapped(pairs.attrs["reason"], drawn), fontsize="small")
    _draw_arrows(drawn, nodes, edges)
    return finish(drawn, show=show, ax=ax)


def _left_to_right(names: list[str], edges: pd.DataFrame) -> list[str]:
    """Order landmarks, given by falling score, so that each stands amid the branches that it is closest to."""
    closeness = "connectivity" if "connectivity" in edges else "partial_correlation"
    tree = edges.sort_values(closeness, ascending=False, kind="stable").drop_duplicates("target")

    def branch(name: str, *, leftwards: bool) -> list[str]:
        children = list(tree["target"][tree["source"] == name])
        n_left = (len(children) + leftwards) // 2
        left = [node for child in children[:n_left] for node in branch(child, leftwards=True)]
        right = [node for child in children[n_left:] for node in branch(child, leftwards=False)]
        return [*left, name, *right]

    roots = [name for name in names if name not in set(tree["target"])]
    return [node for root in roots for node in branch(root, leftwards=False)]


def _draw_nodes(ax: Axes, nodes: pd.DataFrame, states: list[str]) -> None:
    colors = [COLORS[0]] * len(nodes)
    if states:
        palette = dict(zip(states, state_colors(len(states)), strict=True))
        colors = [palette.get(state, GREY) for state in nodes["state"]]
        handles = [Line2D([], [], marker="o", linestyle="", color=color) for color in palette.values()]
        legend_beside(ax, handles, states, "State")
    ax.scatter(nodes["x"], nodes["mean_score"], s=nodes["area"], c=colors, edgecolors="white", zorder=3)
    low, high = nodes["mean_score"].min(), nodes["mean_score"].max()
    margin = 0.12 * (high - low or 0.1 * abs(high) or 1)
    ax.vlines(nodes["x"], low - margin, nodes["mean_score"], color="#C9CED6", linewidth=0.8, linestyle=":", zorder=0)
    ax.set_ylim(low - margin, high + margin)


def _draw_arrows(ax: Axes, nodes: pd.DataFrame, edges: pd.DataFrame) -> None:
    positions = nodes[["x", "mean_score"]].to_numpy(float)
    on_page = ax.transData.transform(positions) @ [1, 1j] * 72 / ax.figure.dpi
    radii = np.sqrt(nodes["area"].to_numpy()) / 2
    span = np.ptp(positions[:, 1]) or 1
    for source, target, drop in edges[["source", "target", "score_drop"]].itertuples(index=False):
        ends = nodes.index.get_indexer(pd.Index([source, target]))
        bow = _bow(on_page[ends], np.delete(on_page, ends), np.delete(radii, ends))
        arrow = FancyArrowPatch(
            *positions[ends],
            arrowstyle="-|>",
            connectionstyle=f"arc3,rad={bow}",
            mutation_scale=11,
            shrinkA=radii[ends[0]] + 1.5,
            shrinkB=radii[ends[1]] + 1.5,
            linewidth=0.6 + 3 * drop / span,
            color="#6B7480",
        )
        ax.add_artist(arrow)  # As a patch, its bow would stretch the axis.


def _bow(ends: np.ndarray, others: np.ndarray, radii: np.ndarray) -> float:
    """Return the flattest bow that clears the other nodes, or else comes nearest to that. Points are complex."""
    start, end = ends
    along = np.linspace(0, 1, 50)[:, None]

    def clearance(bow: float) -> float:
        control = (start + end) / 2 - 1j * bow * (end - start)
        curve = (1 - along) ** 2 * start + 2 * along * (1 - along) * control + along**2 * end
        return float((np.abs(curve - others) - radii).min(initial=_CLEARANCE))

    return max(_BOWS, key=clearance)


def _commonest(adata: AnnData, landmarks: str, groupby: str) -> dict[object, str]:
    landmark, group = read_groups(adata, landmarks, argument="landmarks"), read_groups(adata, groupby)
    counts = cross_sums(landmark, group)
    shares = counts.max(axis=1) / landmark.sizes
    commonest = zip(landmark.names, counts.argmax(axis=1), shares, strict=True)
    return {name: f"{group.names[code]} ({share:.0%})" for name, code, share in commonest}
