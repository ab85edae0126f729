"""Plots of the scores that come from gene sets."""

from typing import Any

import numpy as np
from anndata import AnnData
from matplotlib.axes import Axes
from scipy import stats

from .. import get
from .._obs.groups import read_groups
from .._results.old import stored
from .._results.scores import score_values
from .._utils.docs import shared_parameters
from ._cells import color_by_group, color_by_value, colors_of
from ._common import COLORS, as_text, axes, finish
from ._labels import label_groups, score_name, width_for

__all__ = ["cell_cycle_scores", "pluripotency_score", "score_signature"]

_MOST_DOTS = 300


@shared_parameters
def cell_cycle_scores(
    adata: AnnData,
    *,
    key: tuple[str, str] = ("g1s_score", "g2m_score"),
    score: str | None = "signalling_entropy",
    ax: Axes | None = None,
    show: bool | None = None,
) -> Axes:
    """Draw the G2/M against the G1/S score, coloured by potency, to see if the potent cells are just cycling.

    Parameters
    ----------
    adata
        Holds the result of :func:`scpotency.tl.cell_cycle_scores`.
    {key}
    score
        Column of `obs` to colour by. The default is used only if it is there.
    {ax}
    {show}

    Returns
    -------
    The axes.

    Examples
    --------
    >>> import scpotency as scp
    >>> adata = scp.datasets.intestine()
    >>> scp.tl.signalling_entropy(adata)
    >>> scp.tl.cell_cycle_scores(adata)
    >>> ax = scp.pl.cell_cycle_scores(adata, show=False)
    """
    points = get.cell_cycle_scores(adata, key=key).to_numpy()
    values = _optional_score(adata, score)
    drawn = axes(ax, figsize=(4.8, 3.8))
    if values is None:
        _by_group(drawn, adata, points, None)
    else:
        color_by_value(drawn, points, values, score_name(str(score)), is_score=True)
    drawn.set(xlabel="G1/S score", ylabel="G2/M score")
    return finish(drawn, show=show, ax=ax)


@shared_parameters
def pluripotency_score(
    adata: AnnData,
    *,
    key: str = "pluripotency_score",
    score: str = "signalling_entropy",
    groupby: str | None = None,
    ax: Axes | None = None,
    show: bool | None = None,
) -> Axes:
    """Draw potency against the pluripotency score, with their rank correlation.

    Parameters
    ----------
    adata
        Holds the result of :func:`scpotency.tl.pluripotency_score`.
    {key}
    score
        Column of `obs` with potency.
    groupby
        Column of `obs` to colour by.
    {ax}
    {show}

    Returns
    -------
    The axes.

    Examples
    --------
    >>> import scpotency as scp
    >>> adata = scp.datasets.intestine()
    >>> scp.tl.signalling_entropy(adata)
    >>> scp.tl.pluripotency_score(adata)
    >>> ax = scp.pl.pluripotency_score(adata, groupby="label", show=False)
    """
    points = np.column_stack([get.pluripotency_score(adata, key=key)[key], score_values(adata, score)])
    drawn = axes(ax, figsize=(5.2 if groupby else 4.2, 3.8))
    _by_group(drawn, adata, points, groupby)
    both = points[~np.isnan(points).any(axis=1)]
    if len(both) > 2 and np.ptp(both, axis=0).all():
        drawn.set_title(f"Spearman ρ = {stats.spearmanr(*both.T).statistic:.2f}", fontsize="medium")
    drawn.set(xlabel="Pluripotency score (t)", ylabel=as_text(score_name(score)))
    return finish(drawn, show=show, ax=ax)


@shared_parameters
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
    adata
        Holds the result of :func:`scpotency.tl.score_signature`.
    {key}
    groupby
        Column of `obs` with the groups. Boxes show quartiles, and whiskers the 5th and 95th percentiles.
    {ax}
    {show}

    Returns
    -------
    The axes.

    Examples
    --------
    >>> import scpotency as scp
    >>> adata = scp.datasets.intestine()
    >>> scp.tl.score_signature(adata, "WONG_EMBRYONIC_STEM_CELL_CORE")
    >>> ax = scp.pl.score_signature(adata, groupby="label", show=False)
    """
    values = get.score_signature(adata, key=key)[key].to_numpy()
    label = f"Signature score ({stored(adata, key, made_by='tl.score_signature')['params']['method']})"
    scored = ~np.isnan(values)
    if groupby is None or not scored.any():
        drawn = axes(ax)
        drawn.hist(values[scored], bins=int(np.clip(np.sqrt(scored.sum()), 5, 80)), color=COLORS[0])
        drawn.set(xlabel=label, ylabel="Samples")
        return finish(drawn, show=show, ax=ax)

    groups = read_groups(adata, groupby, among=scored)
    drawn = axes(ax, figsize=(width_for(len(groups.names)), 3.5))
    rng = np.random.default_rng(0)
    for code, color in enumerate(colors_of(adata, groupby, groups.names)):
        own = values[groups.codes == code]
        box: dict[str, Any] = {
            "boxprops": {"facecolor": (color, 0.45)},
            "medianprops": {"color": "black"},
            "patch_artist": True,
        }
        drawn.boxplot(own, positions=[code], widths=0.6, whis=(5, 95), showfliers=False, **box)
        dots = rng.choice(own, min(len(own), _MOST_DOTS), replace=False)
        drawn.scatter(code + rng.uniform(-0.2, 0.2, len(dots)), dots, s=6, color=color, linewidths=0, zorder=3)
    label_groups(drawn, groups.names)
    drawn.set_ylabel(label)
    return finish(drawn, show=show, ax=ax)


def _optional_score(adata: AnnData, score: str | None) -> np.ndarray | None:
    """Do without the default score where it was never computed; a name of the user's own must exist."""
    if score is None or (score == "signalling_entropy" and score not in adata.obs.columns):
        return None
    return score_values(adata, score)


def _by_group(ax: Axes, adata: AnnData, points: np.ndarray, groupby: str | None) -> None:
    groups = read_groups(adata, groupby)
    color_by_group(
        ax, points, groups.codes, groups.names, colors_of(adata, groupby, groups.names) if groupby else COLORS[:1]
    )
    if groupby is None and (legend := ax.get_legend()):
        legend.remove()
