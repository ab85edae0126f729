"""Volcano plots of gene rankings."""

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib.axes import Axes

from .._results import Record, stored
from .._utils import check_choice
from ._cells import FAINT
from ._common import COLORS, GREY, as_text, axes, finish, say_nothing_found
from ._labels import score_name

_SMALLEST_P = 1e-300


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
    {holder}
    {key}
    x
        What to put on the horizontal axis.
    n_labels
        How many of the top genes to name on each side.
    {ax_show_and_returns}

    {examples_on_intestine}
    >>> scp.tl.signalling_entropy(adata)
    >>> scp.tl.rank_genes_potency(adata)
    >>> ax = scp.pl.rank_genes_potency(adata, show=False)
    """
    result = stored(adata, key, "rank_genes_potency")
    params = result["params"]
    against = f"{params['state']} against other states" if "state" in params else score_name(params["score"])
    effect = "Difference in log₂ expression" if "state" in params else "Slope of log₂ expression"
    drawn = _volcano(result, x, {"coefficient": effect, "t": "t"}, n_labels, ax)
    drawn.set_title(as_text(against), fontsize="medium")
    return finish(drawn, show=show, ax=ax)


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
    {holder}
    {key}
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
    drawn = _volcano(result, x, {"difference": "Difference in local entropy", "t": "Moderated t"}, n_labels, ax)
    drawn.set_title(as_text("{group} against {reference}".format_map(result["params"])), fontsize="medium")
    return finish(drawn, show=show, ax=ax)


def _volcano(result: Record, x: str, labels: Mapping[str, str], n_labels: int, ax: Axes | None) -> Axes:
    check_choice("x", x, labels)
    genes = result["table"].dropna(subset="t")
    drawn = axes(ax, figsize=(5.6, 4.4))
    drawn.set(xlabel=labels[x], ylabel="−log₁₀ p")
    if genes.empty:
        return say_nothing_found(drawn, "No gene could be tested")
    genes = genes.assign(x=genes[x], y=-np.log10(genes["pvalue"].clip(lower=_SMALLEST_P)))
    found = genes[genes["significant"]]
    counts = f"{(found['t'] > 0).sum():,} up, {(found['t'] < 0).sum():,} down"
    layers = [
        (genes[~genes["significant"]], FAINT, "Not significant"),
        (found[~found["transcription_factor"]], COLORS[0], counts),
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
