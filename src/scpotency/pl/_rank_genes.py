"""Volcano plots of gene rankings, and the heat map of local entropy."""

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib.axes import Axes

from .._obs.groups import read_groups
from .._results.old import stored
from .._results.scores import score_values
from .._utils.docs import shared_parameters
from ._cells import FAINT
from ._common import COLORS, GREY, as_text, axes, finish
from ._labels import label_groups, score_name, width_for
from ._notes import say_nothing_found

__all__ = ["local_entropy", "rank_genes_entropy", "rank_genes_potency"]

_SMALLEST_P = 1e-300
_MOST_BINS = 200


@shared_parameters
def rank_genes_potency(
    adata: AnnData,
    *,
    key: str = "rank_genes_potency",
    x: Literal["coefficient", "t"] = "coefficient",
    n_labels: int = 6,
    ax: Axes | None = None,
    show: bool | None = None,
) -> Axes:
    """Draw the genes' association with potency as a volcano plot, marking transcription factors.

    Parameters
    ----------
    adata
        Holds the result of :func:`scpotency.tl.rank_genes_potency`.
    {key}
    x
        What to put on the horizontal axis.
    n_labels
        How many of the top genes to name on each side.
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
    >>> scp.tl.rank_genes_potency(adata)
    >>> ax = scp.pl.rank_genes_potency(adata, show=False)
    """
    result = stored(adata, key, made_by="tl.rank_genes_potency")
    params = result["params"]
    against = f"{params['state']} against other states" if "state" in params else score_name(params["score"])
    effect = "Difference in log₂ expression" if "state" in params else "Slope of log₂ expression"
    drawn = _volcano(result, x, {"coefficient": effect, "t": "t"}, n_labels, ax)
    drawn.set_title(as_text(against), fontsize="medium")
    return finish(drawn, show=show, ax=ax)


@shared_parameters
def rank_genes_entropy(
    adata: AnnData,
    *,
    key: str = "rank_genes_entropy",
    x: Literal["difference", "t"] = "difference",
    n_labels: int = 6,
    ax: Axes | None = None,
    show: bool | None = None,
) -> Axes:
    """Draw the genes' differences in local entropy as a volcano plot, marking transcription factors.

    Parameters
    ----------
    adata
        Holds the result of :func:`scpotency.tl.rank_genes_entropy`.
    {key}
    x
        What to put on the horizontal axis.
    n_labels
        How many of the top genes to name on each side.
    {ax}
    {show}

    Returns
    -------
    The axes.

    Examples
    --------
    >>> import scpotency as scp
    >>> adata = scp.datasets.intestine()
    >>> scp.tl.rank_genes_entropy(adata, "label", group="Crypt")
    >>> ax = scp.pl.rank_genes_entropy(adata, show=False)
    """
    result = stored(adata, key, made_by="tl.rank_genes_entropy")
    drawn = _volcano(result, x, {"difference": "Difference in local entropy", "t": "Moderated t"}, n_labels, ax)
    drawn.set_title(as_text("{group} against {reference}".format_map(result["params"])), fontsize="medium")
    return finish(drawn, show=show, ax=ax)


@shared_parameters
def local_entropy(
    adata: AnnData,
    *,
    key: str = "local_entropy",
    groupby: str | None = None,
    score: str = "signalling_entropy",
    n_genes: int = 30,
    ax: Axes | None = None,
    show: bool | None = None,
) -> Axes:
    """Draw mean local entropy as a heat map, by group or from the most to the least potent cells.

    Parameters
    ----------
    adata
        Holds the result of :func:`scpotency.tl.local_entropy`.
    {key}
    groupby
        Column of `obs` with the groups.
    score
        Column of `obs` that orders the cells, without `groupby`.
    n_genes
        Where more genes are stored, draw those whose means vary most.
    {ax}
    {show}

    Returns
    -------
    The axes.

    Examples
    --------
    >>> import scpotency as scp
    >>> adata = scp.datasets.intestine()
    >>> scp.tl.local_entropy(adata, ["Myc", "Ctnnb1", "Apoa1"])
    >>> ax = scp.pl.local_entropy(adata, groupby="label", show=False)
    """
    symbols = stored(adata, key, made_by="tl.local_entropy")["table"]["symbol"].to_numpy()
    values = np.asarray(adata.obsm[key])
    scored = ~np.isnan(values[:, 0])
    if groupby is None:
        scores = score_values(adata, score)
        cells = np.flatnonzero(scored & ~np.isnan(scores))
        members = np.array_split(cells[np.argsort(-scores[cells])], np.clip(len(cells) // 10, 1, _MOST_BINS))
    else:
        groups = read_groups(adata, groupby, among=scored)
        members = [np.flatnonzero(groups.codes == code) for code in range(len(groups.names))]
    means = np.array([values[cells].mean(axis=0, dtype=np.float64) for cells in members]).T
    shown = np.arange(len(means))
    if len(shown) > n_genes:
        shown = np.argsort(-means.var(axis=1))[:n_genes]
        shown = shown[np.argsort(means[shown, -1] - means[shown, 0])]

    width = 5 if groupby is None else width_for(len(members)) + 0.8
    drawn = axes(ax, figsize=(width, max(2.2, 1.1 + 0.19 * len(shown))))
    image = drawn.imshow(means[shown], aspect="auto", interpolation="nearest", cmap="viridis")
    drawn.figure.colorbar(image, ax=drawn, label="Mean local entropy", shrink=min(1, 12 / len(shown)))
    drawn.set_yticks(range(len(shown)), map(as_text, symbols[shown]), fontsize="small", fontstyle="italic")
    if groupby is None:
        drawn.set_xticks([-0.5, len(members) - 0.5], ["High", "Low"])
        drawn.set_xlabel(as_text(score_name(score)))
    else:
        label_groups(drawn, groups.names)
        drawn.set_xlim(-0.5, len(members) - 0.5)
    return finish(drawn, show=show, ax=ax)


def _volcano(result: Mapping[str, Any], x: str, labels: Mapping[str, str], n_labels: int, ax: Axes | None) -> Axes:
    if x not in labels:
        raise ValueError(f"x is {x!r}. Choose one of {list(labels)}.")
    genes = result["table"].dropna(subset="t")
    drawn = axes(ax, figsize=(5.6, 4.4))
    drawn.set(xlabel=labels[x], ylabel="−log₁₀ p")
    if genes.empty:
        return say_nothing_found(drawn, "No gene could be tested")
    genes = genes.assign(x=genes[x], y=-np.log10(genes["pvalue"].clip(lower=_SMALLEST_P)))
    found = genes[genes["significant"]]
    layers = [
        (genes[~genes["significant"]], FAINT, "Not significant"),
        (
            found[~found["transcription_factor"]],
            COLORS[0],
            f"{(found['t'] > 0).sum():,} up, {(found['t'] < 0).sum():,} down",
        ),
        (found[found["transcription_factor"]], COLORS[1], "Transcription factors"),
    ]
    for some, color, label in layers:
        drawn.scatter(some["x"], some["y"], s=7, color=color, label=label, linewidths=0, rasterized=True)
    # Bonferroni's bound is also Benjamini and Hochberg's for the first gene.
    rank = max(1, len(found)) if result["params"]["correction"] == "fdr" else 1
    drawn.axhline(-np.log10(result["params"]["alpha"] * rank / len(genes)), color=GREY, ls="--", lw=0.8)
    if genes["pvalue"].min() < _SMALLEST_P:
        drawn.set_ylabel("−log₁₀ p, capped at 300")
    reach = (1.6 if n_labels and len(found) else 1.05) * (genes["x"].abs().max() or 1)
    drawn.set_xlim(-reach, reach)
    _name_genes(drawn, found[found["t"] > 0][:n_labels], 1)
    _name_genes(drawn, found[found["t"] < 0][::-1][:n_labels], -1)
    style: dict[str, Any] = {"frameon": False, "fontsize": "small", "markerscale": 2, "handletextpad": 0}
    drawn.legend(loc="upper center", bbox_to_anchor=(0.5, -0.16), ncols=3, columnspacing=0.8, **style)
    return drawn


def _name_genes(ax: Axes, genes: pd.DataFrame, side: int) -> None:
    """Stack the names in the margin, where they cover neither the points nor each other."""
    height = 1.03
    low, high = ax.get_ylim()
    for place, gene in enumerate(genes.sort_values("y", ascending=False, kind="stable").itertuples()):
        step = min(0.06, 0.9 / len(genes))
        height = max(min(height - step, (gene.y - low) / (high - low)), step * (len(genes) - place))
        ax.annotate(
            as_text(gene.symbol),
            (gene.x, gene.y),
            (0.5 + 0.34 * side, height),
            textcoords="axes fraction",
            ha="left" if side > 0 else "right",
            va="center",
            fontsize="x-small",
            fontstyle="italic",
            arrowprops={"arrowstyle": "-", "color": GREY, "lw": 0.4, "relpos": (0.5 - side / 2, 0.5)},
        )
