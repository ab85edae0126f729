"""Volcano plots of gene rankings."""

from collections.abc import Hashable, Mapping
from typing import Any, Literal

import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib.axes import Axes

from .._genes import one_ranking
from .._results import Record, stored
from .._utils import check_choice
from ._common import COLORS, FAINT, GREY, as_text, axes, figure_size, finish, say_nothing_found
from ._labels import legend_below, score_in_text, score_name

_SMALLEST_P = 1e-300


def rank_genes_potency(
    adata: AnnData,
    *,
    key: str = "rank_genes_potency",
    within: Hashable | None = None,
    x: Literal["coefficient", "t"] = "coefficient",
    n_labels: int = 6,
    ax: Axes | None = None,
    show: bool | None = None,
) -> Axes:
    """Draw the genes' association with potency as a volcano plot, marking transcription factors.

    Parameters
    ----------
    {holder}
    {key}
    {level}
    x
        What to put on the horizontal axis. Slopes are drawn per standard deviation of the score.
    n_labels
        How many of the top genes to name on each side.
    {ax_show_and_returns}

    {examples_on_intestine}
    >>> scp.tl.potency(adata)
    >>> scp.tl.rank_genes_potency(adata)
    >>> ax = scp.pl.rank_genes_potency(adata, show=False)
    """
    result = stored(adata, key, "rank_genes_potency")
    params = result["params"]
    against = f"{params['state']} against other states" if "state" in params else score_name(params["score"])
    effect = "Difference in log₂ expression" if "state" in params else "Slope of log₂ expression"
    genes = one_ranking(result, within)
    if "coefficient_per_sd" in genes:
        genes, effect = (
            genes.assign(coefficient=genes["coefficient_per_sd"]),
            "Change in log₂ expression per SD of the score",
        )
    drawn = _volcano(result, genes, x, {"coefficient": effect, "t": "t"}, n_labels, ax)
    _set_title(drawn, against, params, within)
    return finish(drawn, show=show, ax=ax)


def rank_genes_entropy(
    adata: AnnData,
    *,
    key: str = "rank_genes_entropy",
    within: Hashable | None = None,
    x: Literal["difference", "t"] = "difference",
    n_labels: int = 6,
    ax: Axes | None = None,
    show: bool | None = None,
) -> Axes:
    """Draw the genes' differences in local entropy as a volcano plot, marking transcription factors.

    Parameters
    ----------
    {holder}
    {key}
    {level}
    x
        What to put on the horizontal axis.
    n_labels
        How many of the top genes to name on each side.
    {ax_show_and_returns}

    {examples_on_intestine}
    >>> scp.tl.rank_genes_entropy(adata, "label", group="Crypt")
    >>> ax = scp.pl.rank_genes_entropy(adata, show=False)
    """
    result = stored(adata, key, "rank_genes_entropy")
    labels = {"difference": "Difference in local entropy", "t": "Moderated t"}
    drawn = _volcano(result, one_ranking(result, within), x, labels, n_labels, ax)
    _set_title(drawn, "{group} against {reference}".format_map(result["params"]), result["params"], within)
    return finish(drawn, show=show, ax=ax)


def _set_title(ax: Axes, against: str, params: Record, within: Hashable | None) -> None:
    where = "" if within is None else f", in {within}"
    replicates = f", by {score_in_text(params['sample_key'])}" if "sample_key" in params else ""
    ax.set_title(as_text(against + where + replicates), fontsize="medium")


def _volcano(
    result: Record, genes: pd.DataFrame, x: str, labels: Mapping[str, str], n_labels: int, ax: Axes | None
) -> Axes:
    check_choice("x", x, labels)
    genes = genes.dropna(subset="t")
    drawn = axes(ax, figsize=figure_size(width=4.4, extra_height=0.4))
    drawn.set(xlabel=labels[x], ylabel="−log₁₀ p")
    if genes.empty:
        return say_nothing_found(drawn, "No gene could be tested")
    genes = genes.assign(x=genes[x], y=-np.log10(genes["pvalue"].clip(lower=_SMALLEST_P)))
    found = genes[genes["significant"]]
    up, down = found[found["t"] > 0], found[found["t"] < 0]
    factors = found[found["transcription_factor"]]
    dots: dict[str, Any] = {"s": 7, "rasterized": True}
    for some, color, label in [
        (genes[~genes["significant"]], FAINT, "Not significant"),
        (down, COLORS[0], f"{len(down):,} down"),
        (up, COLORS[1], f"{len(up):,} up"),
    ]:
        drawn.scatter(some["x"], some["y"], color=color, label=label, linewidths=0, **dots)
    rings: dict[str, Any] = {"facecolors": "none", "edgecolors": "black", "linewidths": 0.5}
    drawn.scatter(factors["x"], factors["y"], label="Transcription factors", **rings, **dots)
    # Bonferroni's bound is also Benjamini and Hochberg's for the first gene. Both are over all levels.
    everything, params = result["table"], result["params"]
    rank = max(1, everything["significant"].sum()) if params["correction"] == "fdr" else 1
    drawn.axhline(-np.log10(params["alpha"] * rank / everything["t"].count()), color=GREY, ls="--", lw=0.8)
    if genes["pvalue"].min() < _SMALLEST_P:
        drawn.set_ylabel("−log₁₀ p, capped at 300")
    reach = (1.6 if n_labels and len(found) else 1.05) * (genes["x"].abs().max() or 1)
    drawn.set_xlim(-reach, reach)
    _name_genes(drawn, up[:n_labels], 1)
    _name_genes(drawn, down[::-1][:n_labels], -1)
    legend_below(drawn, ncols=2, markerscale=2, handletextpad=0.2)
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
