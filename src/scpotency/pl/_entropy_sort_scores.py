"""Plots of gene pairs."""

import matplotlib as mpl
import numpy as np
from anndata import AnnData
from matplotlib.axes import Axes
from scipy.cluster import hierarchy

from .. import get
from .._sorting import Genes, gene_positions, stored_pairs
from .._utils import in_memory
from ._common import COLORS, GREY, axes, figure_size, finish
from ._labels import gene_labels, legend_below

_MOST_GENES, _MOST_NAMED = 2000, 40


def entropy_sort_scores(
    adata: AnnData,
    *,
    genes: Genes = None,
    cluster: bool = True,
    gene_symbols: str | None = None,
    key: str = "entropy_sort",
    ax: Axes | None = None,
    show: bool | None = None,
) -> Axes:
    """Draw the ESS from :func:`~scpotency.tl.entropy_sort_scores` as a heat map. Pairs not stored are grey.

    Parameters
    ----------
    {holder}
    genes
        Up to 2,000 genes, as names or a mask. By default those with scores, or the strongest 2,000 of them.
        Where only top partners are stored, up to 40: the strongest genes, each with its best partners.
    cluster
        Put similar genes side by side, or else keep their order.
    {gene_labels}
    {key}
    {ax_show_and_returns}

    {examples_on_synthetic}
    >>> scp.tl.entropy_sort_scores(adata, genes=adata.var_names[::10])
    >>> ax = scp.pl.entropy_sort_scores(adata)
    """
    pairs = stored_pairs(adata, key)
    if genes is not None:
        shown = gene_positions(in_memory(adata.var), genes)
    elif pairs.has_top_partners:
        shown = pairs.hubs_and_partners(_MOST_NAMED)
    else:
        shown = pairs.strongest_genes(_MOST_GENES)
    if not 0 < len(shown) <= _MOST_GENES:
        raise ValueError(f"There are {len(shown):,} genes to draw. Choose from 1 to {_MOST_GENES:,} that have scores.")
    ess = pairs.ess_among(shown)
    between_genes = ess.data[np.triu_indices(len(shown), 1)]
    order = np.arange(len(shown))
    if cluster and len(shown) > 2:
        order = hierarchy.leaves_list(hierarchy.linkage(1.0 - between_genes, "average"))
    limit = np.abs(between_genes).max(initial=0) or 1

    side = 1.2 + 0.14 * len(shown) if len(shown) <= _MOST_NAMED else 0  # Inches that the names need.
    drawn = axes(ax, figsize=figure_size(width=side + 1, extra_height=max(0, side - 3)))
    colors = mpl.colormaps["RdBu_r"].with_extremes(bad="0.85")
    image = drawn.imshow(ess[np.ix_(order, order)], cmap=colors, vmin=-limit, vmax=limit, aspect="auto")
    drawn.figure.colorbar(image, ax=drawn, label="Entropy sort score", shrink=0.7, extend="max")  # The diagonal is 1.
    drawn.spines[:].set_visible(False)
    drawn.grid(False)
    if len(shown) <= _MOST_NAMED:
        names = gene_labels(adata, adata.var_names[shown[order]], gene_symbols)
        drawn.set_xticks(range(len(names)), names, rotation=90, fontsize="small", fontstyle="italic")
        drawn.set_yticks(range(len(names)), names, fontsize="small", fontstyle="italic")
    else:
        drawn.set(xticks=[], yticks=[], xlabel=f"{len(shown):,} genes")
    return finish(drawn, show=show, ax=ax)


def entropy_sort_curve(
    adata: AnnData,
    gene: str,
    partner: str,
    *,
    gene_symbols: str | None = None,
    key: str = "entropy_sort",
    ax: Axes | None = None,
    show: bool | None = None,
) -> Axes:
    """Plot the entropy sort equation of a pair that :func:`~scpotency.tl.entropy_sort_scores` stored.

    The error potential of binary genes is the difference in steepness between the two straight lines.

    Parameters
    ----------
    {holder}
    gene, partner
        The pair, in any order.
    {gene_labels}
    {key}
    {ax_show_and_returns}

    {examples_on_synthetic}
    >>> scp.tl.entropy_sort_scores(adata, genes=["gene_0", "gene_1"])
    >>> ax = scp.pl.entropy_sort_curve(adata, "gene_0", "gene_1")
    """
    table = get.entropy_sort_curve(adata, gene, partner, key=key)
    drawn = axes(ax)
    points = table.set_index("point")
    observed, independent, end = (points.loc[name].to_numpy(float) for name in ("observed", "independent", "sorted"))
    drawn.plot(*points.loc["curve"].to_numpy().T, color="black", lw=1.2)
    drawn.plot(*np.transpose([independent, (end[0], 0)]), "o--", color=COLORS[1], markevery=[0], label="Independent")
    drawn.plot(*np.transpose([observed, end]), "o-", color=COLORS[0], markevery=[0], label="Observed", clip_on=False)
    drawn.plot(*end, "s", color=GREY, label="Fully sorted", clip_on=False)
    names = " and ".join(gene_labels(adata, [gene, partner], gene_symbols))
    scores = f"ESS {table.attrs['ess']:.3f}, EP {table.attrs['ep']:.2g}"
    drawn.set(xlabel="Overlap of the rarer states (cells)", ylabel="Conditional entropy (bits)", ylim=(0, None))
    drawn.set_title(f"{names}\n{scores.replace('-', '−')}", fontsize="medium")
    legend_below(drawn, ncols=2)
    return finish(drawn, show=show, ax=ax)
