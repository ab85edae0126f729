"""Plots of the scores that come from gene sets."""

from typing import Any

import numpy as np
from anndata import AnnData
from matplotlib.axes import Axes

from .. import get
from .._core.stats.rank_tests import rank_correlation
from .._obs import read_groups
from .._results import params_of, resolve_score, score_kind, score_values
from ._cells import Coloring, colors_of, draw_cells
from ._common import COLORS, SCORE_COLORS, as_text, axes, figure_size, finish
from ._labels import label_groups, score_name, width_for

_MOST_DOTS = 300


def cell_cycle_scores(
    adata: AnnData,
    *,
    key: tuple[str, str] = ("g1s_score", "g2m_score"),
    score: str | None = None,
    ax: Axes | None = None,
    show: bool | None = None,
) -> Axes:
    """Draw the G2/M against the G1/S score, coloured by potency, to see if the potent cells are just cycling.

    Parameters
    ----------
    adata
        Cells after :func:`scpotency.tl.cell_cycle_scores`. Without any score, the cells have one colour.
    {key}
    {score}
    {ax_show_and_returns}

    {examples_on_intestine}
    >>> scp.tl.potency(adata)
    >>> scp.tl.cell_cycle_scores(adata)
    >>> ax = scp.pl.cell_cycle_scores(adata, show=False)
    """
    points = get.cell_cycle_scores(adata, key=key).to_numpy()
    coloring = None
    if score is not None or any(score_kind(adata, name) for name in adata.obs.columns):
        score = resolve_score(adata, score)
        coloring = Coloring.of_numbers(score_values(adata, score), score_name(score), SCORE_COLORS)
    drawn = axes(ax)
    draw_cells(drawn, points, coloring)
    drawn.set(xlabel="G1/S score", ylabel="G2/M score")
    return finish(drawn, show=show, ax=ax)


def pluripotency_score(
    adata: AnnData,
    *,
    key: str = "pluripotency_score",
    score: str | None = None,
    groupby: str | None = None,
    ax: Axes | None = None,
    show: bool | None = None,
) -> Axes:
    """Draw potency against the pluripotency score, with their rank correlation.

    Parameters
    ----------
    {holder}
    {key}
    {score}
    groupby
        Column of `obs` to colour by.
    {ax_show_and_returns}

    {examples_on_intestine}
    >>> scp.tl.potency(adata)
    >>> scp.tl.pluripotency_score(adata)
    >>> ax = scp.pl.pluripotency_score(adata, groupby="label", show=False)
    """
    pluripotency = get.pluripotency_score(adata, key=key)[key]
    score = resolve_score(adata, score)
    points = np.column_stack([pluripotency, score_values(adata, score)])
    coloring = None if groupby is None else Coloring.of_column(adata, read_groups(adata, groupby))
    drawn = axes(ax)
    draw_cells(drawn, points, coloring)
    correlation, _ = rank_correlation(*points.T)
    if not np.isnan(correlation):
        drawn.set_title(f"Spearman ρ = {correlation:.2f}".replace("-", "−"), fontsize="medium")
    drawn.set(xlabel="Pluripotency score (t)", ylabel=as_text(score_name(score)))
    return finish(drawn, show=show, ax=ax)


def score_signature(
    adata: AnnData,
    *,
    key: str = "signature_score",
    groupby: str | None = None,
    ax: Axes | None = None,
    show: bool | None = None,
) -> Axes:
    """Draw a signature's score as a box for each group, or as a histogram.

    Parameters
    ----------
    {holder}
    {key}
    groupby
        Column of `obs` with the groups. Boxes show quartiles, and whiskers the 5th and 95th percentiles.
    {ax_show_and_returns}

    {examples_on_intestine}
    >>> scp.tl.score_signature(adata, "WONG_EMBRYONIC_STEM_CELL_CORE")
    >>> ax = scp.pl.score_signature(adata, groupby="label", show=False)
    """
    values = get.score_signature(adata, key=key)[key].to_numpy()
    method = params_of(adata, key, "score_signature").get("method")
    label = f"Signature score ({method})" if method else "Signature score"
    scored = ~np.isnan(values)
    if groupby is None or not scored.any():
        drawn = axes(ax)
        drawn.hist(values[scored], bins=int(np.clip(np.sqrt(scored.sum()), 5, 80)), color=COLORS[0])
        drawn.set(xlabel=label, ylabel="Cells or samples")
        return finish(drawn, show=show, ax=ax)

    groups = read_groups(adata, groupby, among=scored)
    drawn = axes(ax, figsize=figure_size(width=width_for(len(groups.names))))
    rng = np.random.default_rng(0)
    for code, color in enumerate(colors_of(adata, groupby, groups.names)):
        own = values[groups.codes == code]
        box: dict[str, Any] = {"boxprops": {"facecolor": (color, 0.3)}, "medianprops": {"color": "black"}}
        drawn.boxplot(own, positions=[code], widths=0.6, whis=(5, 95), showfliers=False, patch_artist=True, **box)
        dots = rng.choice(own, min(len(own), _MOST_DOTS), replace=False)
        drawn.scatter(code + rng.uniform(-0.2, 0.2, len(dots)), dots, s=6, color=color, linewidths=0, rasterized=True)
    label_groups(drawn, groups.names)
    drawn.set(xlabel=as_text(score_name(groupby)), ylabel=label)
    return finish(drawn, show=show, ax=ax)
