"""Plots of gene weights."""

import numpy as np
from anndata import AnnData
from matplotlib.axes import Axes

from .. import get
from .._matrix import Mask
from ._common import COLORS, GREY, as_text, axes, finish
from ._labels import count_ticks, gene_labels, legend_below

_WIDEST_LINEAR = 20  # Times the median weight.


def esfw(
    adata: AnnData,
    *,
    n_labels: int = 5,
    gene_symbols: str | None = None,
    key: str = "esfw",
    ax: Axes | None = None,
    show: bool | None = None,
) -> Axes:
    """Plot the weights of :func:`~scpotency.pp.esfw` by rank, with the selection marked.

    Where a few genes far outweigh the rest, the axis is logarithmic, except near zero.

    Parameters
    ----------
    {holder}
    n_labels
        Name so many of the best genes.
    {gene_labels}
    {key}
    {ax_show_and_returns}

    {examples_on_synthetic}
    >>> scp.pp.esfw(adata, n_top_genes=900)
    >>> ax = scp.pl.esfw(adata)
    """
    table = get.esfw(adata, key=key)
    drawn = axes(ax)
    for name, is_selected, color in (("Selected", True, COLORS[0]), ("Other", False, GREY)):
        part = table[table["selected"] == is_selected]
        label = f"{name} ({len(part):,})"
        drawn.scatter(part["rank"], part["weight"], s=8, lw=0, color=color, label=label, rasterized=True)
    weights = table["weight"][table["weight"] > 0]
    if weights.max() > _WIDEST_LINEAR * weights.median():  # A few genes would flatten the rest.
        linear = 10 ** np.ceil(np.log10(weights.quantile(0.05)))
        drawn.set_yscale("symlog", linthresh=linear)
        drawn.set_ylim(table["weight"].min() - 0.3 * linear, 2 * weights.max())
    best = table.head(n_labels)
    for gene, label in zip(best.itertuples(), gene_labels(adata, best["gene"], gene_symbols), strict=True):
        drawn.annotate(
            label,
            (gene.rank, gene.weight),
            (0.3, 1.03 - 0.07 * gene.rank),
            textcoords="axes fraction",
            va="center",
            fontsize="small",
            fontstyle="italic",
            arrowprops={"arrowstyle": "-", "color": GREY, "lw": 0.5, "relpos": (0, 0.5)},
        )
    drawn.set(xlabel="Rank of the gene", ylabel="ESFW weight")
    count_ticks(drawn.xaxis)
    legend_below(drawn, ncols=2, markerscale=2, handletextpad=0.2)
    return finish(drawn, show=show, ax=ax)


def esfw_accuracy(
    adata: AnnData, *, truth: Mask = "structured", key: str = "esfw", ax: Axes | None = None, show: bool | None = None
) -> Axes:
    """Plot precision against recall of :func:`~scpotency.pp.esfw`, for genes known to be structured.

    Parameters
    ----------
    {holder}
    truth
        Those genes: a boolean array, or a column of `var`.
    key
        The `key_added` of that call. Draw several on one `ax` to compare them.
    {ax_show_and_returns}

    {examples_on_synthetic}
    >>> scp.pp.esfw(adata, flavor="binary", threshold="threshold")
    >>> ax = scp.pl.esfw_accuracy(adata)
    """
    table = get.esfw_accuracy(adata, truth=truth, key=key)
    drawn = axes(ax)
    average = (np.diff(table["recall"], prepend=0) * table["precision"]).sum()
    label = f"{as_text(key)} (average precision {average:.2f})"
    drawn.plot(table["recall"], table["precision"], color=COLORS[len(drawn.lines) % len(COLORS)], label=label)
    drawn.set(xlabel="Recall", ylabel="Precision", xlim=(0, 1.02), ylim=(0, 1.02))
    drawn.legend(frameon=False, loc="lower left")
    return finish(drawn, show=show, ax=ax)
