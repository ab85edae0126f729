"""The plot of what explains a difference in potency."""

from textwrap import fill, shorten
from typing import Literal

import numpy as np
from anndata import AnnData
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from .. import get
from .._potency import OTHER_GENES
from .._utils import check_counts
from ._common import COLORS, as_text, axes, figure_size, finish
from ._labels import gene_set_name, legend_below


def explain_potency(
    adata: AnnData,
    *,
    key: str = "explain_potency",
    table: Literal["genes", "gene_sets"] = "genes",
    group: str | None = None,
    n_top: int = 20,
    ax: Axes | None = None,
    show: bool | None = None,
) -> Axes:
    """Draw the genes or gene sets with the largest shares, either way, of a difference in potency.

    Parameters
    ----------
    {holder}
    {key}
    table
        Whether to draw genes or gene sets.
    group
        Which group, if they were explained separately. By default the first.
    n_top
        How many bars to draw.
    {ax_show_and_returns}

    {examples_on_intestine}
    >>> scp.tl.explain_potency(adata, "label", group="Crypt", reference="V6")
    >>> ax = scp.pl.explain_potency(adata, show=False)
    """
    check_counts(n_top=n_top)
    shares = get.explain_potency(adata, key=key, table=table, group=group)
    difference = shares.attrs["difference"]
    group, reference = (as_text(shorten(shares.attrs[side], 40, placeholder="…")) for side in ("group", "reference"))
    if table == "gene_sets":
        shares = shares[shares["gene_set"] != OTHER_GENES]
    top = shares.loc[shares["share"].abs().nlargest(n_top).index].sort_values("share", ascending=False)

    drawn = axes(ax, figsize=figure_size(height=1.9 + 0.2 * len(top)))
    title = fill(f"{group} against {reference}: {_signed(difference)}", 45)
    if table == "genes":
        labels = [as_text(symbol) for symbol in top["symbol"]]
        title += f"\nThese {len(top)} of {len(shares):,} genes give {_signed(top['share'].sum())}"
    else:
        labels = [gene_set_name(name) for name in top["gene_set"]]
    colors = np.where(top["expression_group"] > top["expression_reference"], COLORS[1], COLORS[0])
    drawn.barh(range(len(top)), top["share"], color=colors)
    keys = [Patch(color=COLORS[1], label=f"More in {group}"), Patch(color=COLORS[0], label=f"More in {reference}")]
    legend_below(drawn, handles=keys)
    drawn.axvline(0, color="black", lw=0.8)
    drawn.set_yticks(range(len(top)), labels, fontsize="small", fontstyle="italic" if table == "genes" else "normal")
    drawn.set_ylim(len(top) - 0.4, -0.6)
    drawn.locator_params(axis="x", nbins=5)
    drawn.set_xlabel("Share of the difference in potency")
    drawn.set_title(title, fontsize="small")
    return finish(drawn, show=show, ax=ax)


def _signed(number: float) -> str:
    return f"{number:+.3f}".replace("-", "−")
